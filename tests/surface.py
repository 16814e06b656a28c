"""What the package offers in public: names, parameters and flags."""

import inspect
from importlib import import_module

import typer

import impanel
from impanel.cli import app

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


def parameters():
    """By public name: the parameters that can go by position, and those that need a keyword."""
    found = {}
    for path, public in public_objects().items():
        takes_any = inspect.ismodule(public) or (
            inspect.isclass(public) and issubclass(public, Exception)
        )
        own = [] if takes_any else inspect.signature(public).parameters.values()
        found[path] = {
            "positional": [p.name for p in own if p.kind is not p.KEYWORD_ONLY],
            "keyword": [p.name for p in own if p.kind is p.KEYWORD_ONLY],
        }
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
