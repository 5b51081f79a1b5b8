"""Names that are imported only when they are used. Each module's `.pyi` stub lists them.

This does lazy-loader's job, since planning runs in Snakemake's environment, which lacks that.
"""

import ast
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


@cache
def exports(source: Path) -> dict[str, str]:
    """The dotted name behind each name in the stub beside a module's `source`, if it has one."""
    stub, names = source.with_suffix(".pyi"), dict[str, str]()
    for node in ast.parse(stub.read_bytes()).body if stub.exists() else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            within = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names |= {alias.asname or alias.name: within + alias.name for alias in node.names}
    return names


def attach(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`."""
    names = exports(Path(str(sys.modules[package].__file__)))

    def get(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}", name=name)
        module = names[name].rpartition(".")[0]
        if module == package:
            return import_module(names[name])
        return getattr(import_module(module), name)

    return get, lambda: list(names), list(names)
