"""Exports that are imported on first use, so that `impanel --help` needs no scikit-learn."""

import ast
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(name: str) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__all__`, `__getattr__` and `__dir__`: what it imports under `TYPE_CHECKING`.

    Editors and type checkers read the same imports, so each name is listed only once.
    """
    module: Any = sys.modules[name]
    statements = ast.parse(module.__spec__.loader.get_source(name)).body
    homes = {
        imported.name: "." * line.level + (line.module or "")
        for block in statements
        if isinstance(block, ast.If)
        for line in block.body
        if isinstance(line, ast.ImportFrom)
        for imported in line.names
    }

    def find(attribute: str) -> Any:
        if attribute not in homes:
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        return getattr(import_module(homes[attribute], module.__package__), attribute)

    return list(homes), find, lambda: [*homes, *vars(module)]
