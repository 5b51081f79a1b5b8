"""Modules that are imported at their first use. The stub beside this file lists them.

The planner reads every method's class where numpy may not be installed, and has to start quickly.
So the built-in methods take their libraries from here. Yours can import them as usual.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

from cdplab.lazy import exports


class _DeferredModule:
    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # as tools ask of everything that they see
            raise AttributeError(attribute)
        return getattr(import_module(self.__name), attribute)


globals().update({name: _DeferredModule(path) for name, path in exports(Path(__file__)).items()})
