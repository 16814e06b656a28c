"""MkDocs hooks that add the README, the changelog, the examples and the Python reference."""

from importlib import import_module
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
MODULES = ["presets", "selection", "features", "preprocessing", "evaluation", "metrics", "errors"]
INHERITED_BY_ALL = "impanel.classifiers.base.TableClassifier"


def entry(path, inherited=False):
    return f"::: {path}\n    options: {{heading_level: 3, inherited_members: {inherited}}}"


def reference():
    parts = ["# Python reference", "This page is generated from the docstrings."]
    for module in map(import_module, ["impanel", *(f"impanel.{name}" for name in MODULES)]):
        public = [getattr(module, name) for name in module.__all__]
        entries = [entry(f"{one.__module__}.{one.__name__}") for one in public if callable(one)]
        parts += [f"## `{module.__name__}`", *(one for one in entries if one not in parts)]
    parts += ["## What every classifier does", entry(INHERITED_BY_ALL, inherited=True)]
    return "\n\n".join(parts)


def on_files(files, config):
    def add(name, content):
        files.append(File.generated(config, name, content=content))

    for name, source in {"index.md": "README.md", "CHANGELOG.md": "CHANGELOG.md"}.items():
        add(name, (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "]("))
    for path in [ROOT / "LICENSE", *ROOT.glob("examples/*.*"), *ROOT.glob("benchmarks/*.py")]:
        add(path.relative_to(ROOT).as_posix(), path.read_bytes())
    add("reference.md", reference())
    return files


def on_page_markdown(markdown, **_):
    """On the site, what lies above `docs` in the repository lies beside the pages."""
    return markdown.replace("](../README.md", "](index.md").replace("](../", "](")
