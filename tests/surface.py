"""What the package offers in public: names, methods, parameters, flags and the keys of JSON."""

import inspect
import io
import json
import re
from contextlib import chdir, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path

import typer
from samples import mixed_table

import impanel
from impanel.cli import app, main

# Deeper packages have an `__all__` only to serve the ones that users import from.
PUBLIC_MODULES = [
    "errors",
    "evaluation",
    "features",
    "metrics",
    "preprocessing",
    "presets",
    "selection",
]


def public_objects():
    modules = [impanel, *(import_module(f"impanel.{name}") for name in PUBLIC_MODULES)]
    return {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}


def documented_members(cls):
    """The methods and properties that impanel gives a class, and that the manual names."""
    root = Path(impanel.__file__).parents[2]
    manual = " ".join(page.read_text() for page in [root / "README.md", *root.glob("docs/*.md")])
    shown = set(re.findall(r"[`.]([a-z]\w*)[`(\[]", manual))
    own = {name for base in cls.__mro__ if "impanel" in base.__module__ for name in vars(base)}
    return sorted(own & shown - getattr(cls, "__dataclass_fields__", {}).keys())


def parameters_of(public):
    """The parameters that can go by position, and those that need a keyword."""
    takes_any = not callable(public) or (inspect.isclass(public) and issubclass(public, Exception))
    own = [] if takes_any else inspect.signature(public).parameters.values()
    own = [p for p in own if not p.name.startswith("_") and p.kind is not p.VAR_KEYWORD]
    return {
        "positional": [p.name for p in own if p.kind is not p.KEYWORD_ONLY],
        "keyword": [p.name for p in own if p.kind is p.KEYWORD_ONLY],
    }


def parameters():
    return {path: parameters_of(public) for path, public in public_objects().items()}


def members():
    """By class and member, as `parameters`. An inherited one counts where users first meet it."""
    found, seen = {}, set()
    for path, cls in public_objects().items():
        for name in documented_members(cls) if inspect.isclass(cls) else ():
            origin = next(base for base in reversed(cls.__mro__) if name in vars(base))
            own = parameters_of(getattr(cls, name))
            if (key := (origin, name, str(own))) not in seen:
                seen.add(key)
                found[f"{path}.{name}"] = own
    return found


JSON_COMMANDS = [
    "fit t.csv --target answer --method damped-adaboost --recall 0.8 -o m --jobs 1",
    "show m",
    "evaluate m t.csv",
    "explain m few.csv --jobs 1",
    "drift m t.csv",
    "features t.csv --target answer --jobs 1",
    "compare t.csv --target answer --methods damped-adaboost,adacost --folds 2 --jobs 1",
]
_KEYED_BY_DATA = {"columns", "facts", "reliance"}


def json_keys(folder):
    """By command, the path to each key of its JSON, such as `estimate.skill.value`."""

    def paths(value, path):
        if isinstance(value, list):
            return {one for item in value or [None] for one in paths(item, path)}
        if not isinstance(value, dict) or (path and path[-1] in _KEYED_BY_DATA):
            return {".".join(path)}
        return {one for key, item in value.items() for one in paths(item, [*path, key])}

    X, y = mixed_table(120)
    X.join(y).to_csv(folder / "t.csv", index=False)
    X.head(3).to_csv(folder / "few.csv", index=False)
    found = {}
    for command in map(str.split, JSON_COMMANDS):
        printed = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
        with chdir(folder), redirect_stdout(printed), suppress(SystemExit):
            main([*command, "--json"])
        printed.seek(0)
        found[command[0]] = sorted(paths(json.load(printed), []))
    return found


def flags():
    return {
        name: [
            flag
            for parameter in command.params
            for flag in parameter.opts + parameter.secondary_opts
            if flag.startswith("-")
        ]
        for name, command in typer.main.get_command(app).commands.items()
    }
