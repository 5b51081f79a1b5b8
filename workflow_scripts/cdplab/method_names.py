"""From the `method` of a config to a class: a built-in, `file.py:Class` or `module:Class`."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from cdplab.config.spec import unknown
from cdplab.errors import CdplabError

OWN_FORMS = "A class of your own is named as file.py:Class or package.module:Class."


def built_in_names(package: str) -> dict[str, str]:
    """The name of each class in `cdplab.attacks` or `cdplab.authenticators`, by its config name."""
    return {_in_snake_case(name): name for name in import_module(package).__all__}


def name_of(kind: type) -> str:
    if kind.__module__.startswith("cdplab."):
        return _in_snake_case(kind.__name__)
    return f"{kind.__module__}:{kind.__name__}"


def find_method(name: Any, package: str, only_built_in: bool = False) -> Any:
    """The class. Naming one that isn't built in runs its module."""
    known = built_in_names(package)
    if not isinstance(name, str):
        raise CdplabError(f"method needs a value. Allowed: {', '.join(known)}. {OWN_FORMS}")
    if name in known:
        return getattr(import_module(package), known[name])
    source, _, class_name = (part.strip() for part in name.rpartition(":"))
    if only_built_in or not source:
        raise CdplabError(unknown("method", name, known) + f" {OWN_FORMS}" * (not only_built_in))
    with _importing(source):
        module = _run_file(Path(source)) if source.endswith(".py") else _import(source)
    if not isinstance(kind := getattr(module, class_name, None), type):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise CdplabError(f"{source}: {unknown('class', class_name, own)}")
    return kind


def _in_snake_case(class_name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])(?!Net)", "_", class_name).lower()


def _run_file(path: Path) -> ModuleType:
    """Runs it once for each content, and never from Python's cache, which can miss a quick edit."""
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
    """Last, so that no file of the user's hides a library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


@contextmanager
def _importing(source: str) -> Iterator[None]:
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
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
    finally:
        sys.dont_write_bytecode = wrote_none
