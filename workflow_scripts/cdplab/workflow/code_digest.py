"""Which source files a job runs, cdplab's and the user's own, and a digest of them."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from cdplab.errors import CdplabError
from cdplab.lazy import exports
from cdplab.method import Method
from cdplab.method_names import holds_libraries

PACKAGE_FOLDER = Path(__file__).parents[1]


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
        own_modules, own_files = _source_of(type(method), method._status.module)
        modules += own_modules
        for path in _paths_in(method):
            files += _files_in(path) if path.is_dir() else [path]
        files += own_files
    return tuple(dict.fromkeys(modules)), {str(file): _digest_once(file) for file in files}


def _paths_in(setting: Any) -> Iterator[Path]:
    """At any depth of lists, mappings and nested settings."""
    if isinstance(setting, Path):
        yield setting
    elif isinstance(setting, list | tuple | set | frozenset):
        yield from sorted(path for each in setting for path in _paths_in(each))
    elif isinstance(setting, dict):
        yield from _paths_in([*setting, *setting.values()])
    elif isinstance(setting, BaseModel):
        yield from _paths_in([getattr(setting, name) for name in type(setting).model_fields])
    elif is_dataclass(setting):
        yield from _paths_in([getattr(setting, each.name) for each in fields(setting)])


def _files_in(folder: Path) -> list[Path]:
    found = os.walk(folder, followlinks=True)
    files = (Path(place, name) for place, _, names in found for name in names)
    return sorted(file for file in files if file.is_file() and file.parent.name != "__pycache__")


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
def _source_of(kind: type[Method], named_in: str | None) -> tuple[list[str], list[Path]]:
    """A class's modules in cdplab, and its other files with all that those import.

    Installed libraries are left out, but not the package that the class itself is from.
    """
    homes = {each.__module__ for each in kind.__mro__ if each not in Method.__mro__[1:]}
    homes |= {named_in} if named_in else set()
    modules = [name for name in homes if name.partition(".")[0] == "cdplab"]
    waiting: list[tuple[Path, Path]] = []
    packages: dict[str, Path] = {}
    for name in homes - set(modules):
        if source := getattr(sys.modules[name], "__file__", None):
            depth = name.count(".") + (Path(source).stem == "__init__")
            root = packages[name.partition(".")[0]] = Path(source).parents[depth]
            waiting += [(file, root) for file in [Path(source), *_files_now(name, root)]]
    roots = [Path(each).absolute() for each in sys.path if not holds_libraries(each)]
    found: set[Path] = set()
    while waiting:
        file, root = waiting.pop()
        if file in found:
            continue
        found.add(file)
        for name in _users_imports(file, root):
            if (top := name.partition(".")[0]) == "cdplab":
                modules.append(name)
                continue
            _check_one_meaning(name, file, root, roots)
            for each in [packages[top]] if top in packages else roots:
                waiting += [(imported, each) for imported in _files_now(name, each)]
    # Relative where they can be, so that moving the project reruns nothing.
    nearby = [Path(os.path.relpath(f)) if f.is_relative_to(Path.cwd()) else f for f in found]
    return sorted(set(modules)), sorted(nearby)


def _users_imports(file: Path, root: Path) -> list[str]:
    """Also those that `import_module` is given as plain text."""
    try:
        tree = ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        raise CdplabError(f"{file}, line {error.lineno}: {error.msg}.") from None
    names = [
        node.args[0].value
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant)
        if ast.unparse(node.func).endswith(("import_module", "__import__"))
    ]
    package = file.parent.relative_to(root).parts
    by_text = [
        resolve_name(name, ".".join(package))
        for name in names
        if isinstance(name, str) and len(name) - len(name.lstrip(".")) <= len(package)
    ]
    return [*filter(None, by_text), *_names_in(tree, package)]


def _check_one_meaning(name: str, importer: Path, root: Path, roots: list[Path]) -> None:
    """Python has one module of each name, so a method would run another's helper for its own."""
    if root in roots and (own := _files_now(name, root)):
        first = next(filter(None, (_files_now(name, each) for each in roots)))
        if digest_files(first) != digest_files(own):
            raise CdplabError(
                f"{importer} imports {own[-1]}, but Python would find {first[-1]} under that "
                "name. Rename one of them."
            )


def _files_now(name: str, root: Path) -> list[Path]:
    """Importing a dotted name runs the file of each module and package on the way to it."""
    steps = name.split(".")
    places = [root.joinpath(*steps[: count + 1]) for count in range(len(steps))]
    files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
    return list(filter(Path.is_file, files))


_files_run_by = cache(_files_now)  # for cdplab's own, which stay where they are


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
