"""The commands only turn flags into calls that anyone can make."""

import ast
import inspect
from dataclasses import fields
from pathlib import Path

import pytest
import typer

import impanel
from impanel.cli import app
from impanel.io.options import ReadOptions

CLI = Path(impanel.__file__).parent / "cli"


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_uses(source):
    """Another object's private attributes, and private names that are imported."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) != "self":
            yield from filter(is_private, [node.attr])
        elif isinstance(node, ast.ImportFrom):
            yield from filter(is_private, [alias.name for alias in node.names])
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) == "getattr":
            yield from filter(is_private, [str(getattr(node.args[1], "value", ""))])


def test_no_command_uses_anything_private():
    prying = "from a import _b\nmodel._c(self._d, x.__name__, getattr(model, '_e'))"
    assert sorted(private_uses(prying)) == ["_b", "_c", "_e"]
    found = {path.name: [*private_uses(path.read_text("utf-8"))] for path in CLI.glob("*.py")}
    assert "training.py" in found
    assert {name: uses for name, uses in found.items() if uses} == {}


@pytest.mark.parametrize("name", ["fit", "predict", "evaluate", "explain", "drift"])
def test_every_flag_is_a_keyword_with_the_same_default(name):
    own = inspect.signature(getattr(impanel, name)).parameters
    defaults = {field.name: None for field in fields(ReadOptions)}
    defaults |= {key: None if p.default is p.empty else p.default for key, p in own.items()}
    for option in typer.main.get_command(app).commands[name].params:
        flag = max(option.opts, key=len)
        if flag.startswith("--") and flag != "--json":
            assert defaults[flag[2:].replace("-", "_")] == option.default, flag
