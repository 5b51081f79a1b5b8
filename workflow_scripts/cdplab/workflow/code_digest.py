"""Which source files a job runs, and a digest of them."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path, PurePosixPath

from cdplab.errors import CdplabError

PACKAGE_FOLDER = Path(__file__).parents[1]

# These only declare settings, whose values are in a job's identity already. Leaving them out
# lets a method be added to a table without rerunning the others.
_DECLARATIONS = {f"config/{name}.py" for name in ("attacks", "authenticators", "training", "spec")}


@cache
def source_files(*modules: str) -> tuple[str, ...]:
    """The files of `modules` and of all that they import from cdplab, relative to the package."""
    found: set[str] = set()
    waiting = list(modules)
    while waiting:
        for file in _files_run_by(waiting.pop()) - found:
            found.add(file)
            waiting += _imports(file)
    found -= _DECLARATIONS
    # A module's data, such as an HTML template, lies beside it under the same stem.
    data = {file.removesuffix(".py") + suffix for file in found for suffix in (".html", ".csv")}
    return tuple(sorted(found | {file for file in data if (PACKAGE_FOLDER / file).is_file()}))


@cache
def code_digest(files: tuple[str, ...]) -> str:
    return digest_files(PACKAGE_FOLDER / file for file in files)


def digest_files(paths: Iterable[Path]) -> str:
    digests = b"".join(hashlib.sha256(path.read_bytes()).digest() for path in paths)
    return hashlib.sha256(digests).hexdigest()


def digest_of_users_file(path: str, within: str) -> str:
    try:
        return digest_files([Path(path)])
    except OSError as error:
        raise CdplabError(f"{within}: {path}: {error.strerror}") from None


@cache
def _files_run_by(module: str) -> frozenset[str]:
    """Importing a module runs its file, and the `__init__.py` of each package on the way."""
    path = PurePosixPath(*module.split(".")[1:])
    files = [f"{path}.py", *(str(package / "__init__.py") for package in (path, *path.parents))]
    return frozenset(file for file in files if (PACKAGE_FOLDER / file).is_file())


@cache
def _imports(file: str) -> list[str]:
    """Every cdplab name that a file imports, at any depth. Some are not modules."""
    names, package = [], ".".join(["cdplab", *PurePosixPath(file).parent.parts])
    for node in ast.walk(ast.parse((PACKAGE_FOLDER / file).read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return [name for name in names if name.partition(".")[0] == "cdplab"]
