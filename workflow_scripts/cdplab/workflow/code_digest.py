"""Which source files a job runs, cdplab's and the user's own, and a digest of them."""

import ast
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.util import resolve_name
from pathlib import Path

from cdplab.errors import CdplabError
from cdplab.lazy import exports
from cdplab.method import Method

PACKAGE_FOLDER = Path(__file__).parents[1]
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")


@cache
def source_files(*modules: str) -> tuple[str, ...]:
    """The files of `modules` and of all that they import from cdplab, relative to the package."""
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        if (name := waiting.pop()).partition(".")[0] == "cdplab":
            waiting += _behind_stub(name)
            for file in set(_files_run_by(name, PACKAGE_FOLDER.parent)) - found:
                found.add(file)
                waiting += _imports(file, PACKAGE_FOLDER.parent)
    # A module's data, such as an HTML template, lies beside it under the same stem.
    data = {file.with_suffix(suffix) for file in found for suffix in (".html", ".csv")}
    found.update(filter(Path.is_file, data))
    return tuple(sorted(file.relative_to(PACKAGE_FOLDER).as_posix() for file in found))


def code_of(*methods: Method) -> tuple[tuple[str, ...], dict[str, str]]:
    """The modules of cdplab that these use, and the digest of each file of the user's.

    Those are the source of a method that isn't built in, and any file that a `Path` setting names.
    """
    modules: list[str] = []
    files: list[Path] = []
    for method in methods:
        own_modules, own_files = _source_of(type(method))
        modules += own_modules
        settings = [getattr(method, name) for name in type(method).model_fields]
        values = [v for each in settings for v in (each if isinstance(each, list) else [each])]
        for path in (value for value in values if isinstance(value, Path)):
            files += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        files += own_files
    return tuple(dict.fromkeys(modules)), {str(file): _digest_once(file) for file in files}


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


_digests: dict[tuple[Path, int, int], str] = {}


def _digest_once(file: Path) -> str:
    """Thousands of jobs may name one large file. A job checks the contents again as it starts."""
    try:
        status = file.stat()
        if (key := (file.absolute(), status.st_ctime_ns, status.st_size)) not in _digests:
            _digests[key] = digest_files([file])
    except OSError as error:
        raise CdplabError(f"{file}: {error.strerror}") from None
    return _digests[key]


@lru_cache(maxsize=64)
def _source_of(kind: type[Method]) -> tuple[list[str], list[Path]]:
    """A class's modules in cdplab, and its other files with all that those import.

    Installed libraries are left out, but not the package that the class itself is from.
    """
    classes = [each for each in kind.__mro__ if each not in Method.__mro__[1:]]
    modules = [each.__module__ for each in classes if each.__module__.startswith("cdplab.")]
    waiting: list[tuple[Path, Path]] = []
    installed: dict[str, Path] = {}
    for name in {each.__module__ for each in classes} - set(modules):
        if source := getattr(sys.modules[name], "__file__", None):
            depth = name.count(".") + (Path(source).stem == "__init__")
            root = installed[name.partition(".")[0]] = Path(source).parents[depth]
            waiting += [
                (file, root) for file in [Path(source), *_files_run_by.__wrapped__(name, root)]
            ]
    roots = [Path(each).absolute() for each in sys.path if not _holds_libraries(each)]
    found: set[Path] = set()
    while waiting:
        file, root = waiting.pop()
        if file in found:
            continue
        found.add(file)
        for name in _imports.__wrapped__(file, root):
            if (top := name.partition(".")[0]) == "cdplab":
                modules.append(name)
                continue
            for each in [installed[top]] if top in installed else roots:
                waiting += [(imported, each) for imported in _files_run_by.__wrapped__(name, each)]
    # Relative where they can be, so that moving the project reruns nothing.
    nearby = [Path(os.path.relpath(f)) if f.is_relative_to(Path.cwd()) else f for f in found]
    return sorted(set(modules)), sorted(nearby)


def _holds_libraries(folder: str) -> bool:
    path = Path(folder).absolute()
    return path.name in _LIBRARY_FOLDERS or path.is_relative_to(sysconfig.get_path("stdlib"))


@cache
def _files_run_by(name: str, root: Path) -> list[Path]:
    """Importing a dotted name runs the file of each module and package on the way to it."""
    steps = name.split(".")
    places = [root.joinpath(*steps[: count + 1]) for count in range(len(steps))]
    files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
    return list(filter(Path.is_file, files))


@cache
def _behind_stub(name: str) -> list[str]:
    """A lazy module imports just the name that is asked of it, but any if it is taken whole."""

    def stub_of(module: str) -> dict[str, str]:
        place = PACKAGE_FOLDER.parent.joinpath(*module.split("."))
        return exports(place / "__init__.py") or exports(place.with_suffix(".py"))

    module, _, last = name.rpartition(".")
    asked = stub_of(module) if module else {}
    behind = [*stub_of(name).values(), *(v for k, v in asked.items() if last in (k, "*"))]
    return [each for each in behind if each != name]


@cache
def _imports(file: Path, root: Path) -> list[str]:
    """Every dotted name that a file imports, at any depth. Some are not modules."""
    return list(_names_in(ast.parse(file.read_bytes()), file.parent.relative_to(root).parts))


def _names_in(tree: ast.AST, package: tuple[str, ...]) -> Iterator[str]:
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.expr):  # which is most of a file, and holds no import
            continue
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            node.body = []
        yield from _names_in(node, package)
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(package))
            yield from (f"{module}.{alias.name}" for alias in node.names)
