"""From an entry of a config to a method: a built-in, `file.py:Class` or `module:Class`."""

from __future__ import annotations

import hashlib
import json
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from enum import EnumType
from importlib import import_module
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    SourceFileLoader,
)
from pathlib import Path
from types import CodeType, ModuleType, UnionType
from typing import TYPE_CHECKING, Any, Union, get_origin

from cdplab.config.spec import as_number_or_truth, explaining, types_in, unknown, validate
from cdplab.errors import CdplabError

if TYPE_CHECKING:
    from cdplab.method import Method
    from cdplab.method_state import SomeMethod

OWN_FORMS = "A class of your own is named as file.py:Class or package.module:Class."
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def from_config(base: type[SomeMethod], entry: Any, within: str, only_built_in: bool) -> SomeMethod:
    place = f"{within}: " if within else ""
    if not isinstance(entry, dict):
        raise CdplabError(f"{place}expected 'key: value' settings, not {entry!r:.100}.")
    settings = dict(entry)
    name = settings.pop("method", None)
    try:
        kind, module = find_method(name, base.built_ins, only_built_in)
    except CdplabError as error:
        raise CdplabError(f"{place}{error}") from None
    if not issubclass(kind, base):
        raise CdplabError(f"{place}{name} has to be a subclass of cdplab.{base.__name__}.")
    with explaining(kind, path=within):
        method: SomeMethod = kind.model_validate(_typed(kind, settings) if module else settings)
    method._note(name=name, module=module)
    if module:
        check_survives(method, place)
    return method


def check_survives(method: Method, place: str = "") -> None:
    """Jobs and model files hold its settings as JSON, which has to read back as the same ones."""
    kind = type(method)
    fault = f"{place}{kind.__name__}'s settings have to read back from JSON as they were"
    written = json.loads(json.dumps(method._settings(mode="json")))
    again = validate(kind, _typed(kind, written) if method._status.module else written, fault)
    for name in kind.model_fields:
        if getattr(again, name) != getattr(method, name):
            raise CdplabError(
                f"{fault}, and {name} went from {getattr(method, name)!r:.80} to "
                f"{getattr(again, name)!r:.80}. Give it an exact type, and no alias or validator "
                "that works one way only."
            )


def _typed(kind: type[Method], settings: dict[str, Any]) -> dict[str, Any]:
    """A config's values are text. Where a type doesn't say what to make of that, this guesses."""
    typed = dict(settings)
    for key, field in kind.settings().items():
        types = list(types_in(field.annotation))
        is_open = any(each in (Any, object, dict, list, tuple) for each in types)
        enums: list[Any] = [each for each in types if isinstance(each, EnumType)]
        choices = types + [member.value for each in enums for member in each]
        has_numbers = any(isinstance(each, int | float) for each in choices)  # as a Literal may
        is_union = get_origin(field.annotation) in (Union, UnionType)
        is_either = is_union and str in types and (float in types or bool in types)
        if key in typed and (is_open or has_numbers or is_either):
            typed[key] = _guessed(typed[key])
    return typed


def _guessed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _guessed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_guessed(each) for each in value]
    if not isinstance(value, str) or isinstance(guess := as_number_or_truth(value), str):
        return value
    return float(guess) if "." in value else guess  # to scikit-learn, 1.0 isn't 1


# Finding the class


def built_in_names(package: str) -> dict[str, str]:
    """The name of each class in `cdplab.attacks` or `cdplab.authenticators`, by its config name."""
    return {_in_snake_case(name): name for name in import_module(package).__all__}


def name_of(kind: type) -> str:
    if kind.__module__.startswith("cdplab."):
        return _in_snake_case(kind.__name__)
    return f"{kind.__module__}:{kind.__name__}"


def find_method(name: Any, package: str, only_built_in: bool = False) -> tuple[Any, str | None]:
    """The class and, if it isn't built in, the name of the module that was run to find it."""
    known = built_in_names(package)
    if not isinstance(name, str):
        raise CdplabError(f"method needs a value. Allowed: {', '.join(known)}. {OWN_FORMS}")
    if name in known:
        return getattr(import_module(package), known[name]), None
    source, _, class_name = (part.strip() for part in name.rpartition(":"))
    if only_built_in or not source:
        raise CdplabError(unknown("method", name, known) + f" {OWN_FORMS}" * (not only_built_in))
    with _importing(source):
        module = _run_file(Path(source)) if source.endswith(".py") else _import(source)
    if not isinstance(kind := getattr(module, class_name, None), type):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise CdplabError(f"{source}: {unknown('class', class_name, own)}")
    return kind, module.__name__


def _in_snake_case(class_name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])(?!Net)", "_", class_name).lower()


def _run_file(path: Path) -> ModuleType:
    """Runs it once for each content."""
    if not (path := path.expanduser().absolute()).is_file():
        raise CdplabError(f"there is no file {path}. A path starts from the working folder.")
    text = path.read_bytes()
    name = f"{path.stem.replace('.', '_')}_{hashlib.sha256(bytes(path) + text).hexdigest()[:8]}"
    if name not in sys.modules:
        _search_too(path.parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import(module: str) -> ModuleType:
    if not all(map(str.isidentifier, module.split("."))):
        raise CdplabError(f"this is neither a .py file nor a module. {OWN_FORMS}")
    _search_too(Path.cwd())
    return import_module(module)


def _search_too(folder: Path) -> None:
    """Last, so that no file of the user's hides a library, and never through Python's cache.

    That goes by a file's size and the second of its last change, so it can miss an edit. The old
    code would then run under the digest of the new.
    """
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    if _find_uncached not in sys.path_hooks:
        sys.path_hooks.insert(0, _find_uncached)
        sys.path_importer_cache.clear()


def _find_uncached(folder: str) -> FileFinder:
    if holds_libraries(folder) or not Path(folder).is_dir():
        raise ImportError  # which leaves it to Python's own finder
    return FileFinder(folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_Uncached, [".py"]))


class _Uncached(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def holds_libraries(folder: str) -> bool:
    """Whether it lies within the standard library, an installed one, or cdplab."""
    path = Path(folder).absolute()
    homes = Path(sysconfig.get_path("stdlib")), Path(__file__).parent
    return bool(LIBRARY_FOLDERS & set(path.parts)) or any(map(path.is_relative_to, homes))


@contextmanager
def _importing(source: str) -> Iterator[None]:
    try:
        yield
    except CdplabError as error:
        raise CdplabError(f"{source}: {error}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if each.name == "<module>"]
        place = f" ({own[0].filename}, line {own[0].lineno})" if own else ""
        missing = isinstance(error, ModuleNotFoundError)
        advice = f" It is imported by {sys.executable}, so install that there." * missing
        fault = f"{type(error).__name__}: {str(error).rstrip('.')}"
        raise CdplabError(f"{source} can't be imported{place}: {fault}.{advice}") from None
