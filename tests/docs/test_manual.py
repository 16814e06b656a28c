"""The manual's examples run, its links lead somewhere, and its references are complete."""

import doctest
import pkgutil
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from surface import flags, public_objects

import impanel
from impanel.classifiers.methods import METHODS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", text_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def modules_with_examples():
    names = [module.name for module in pkgutil.walk_packages(impanel.__path__, "impanel.")]
    return [import_module(name) for name in names if ">>>" in text_of(Path(find_spec(name).origin))]


@pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
@pytest.mark.parametrize(
    "page",  # tests/workflow runs the tutorial
    [page for page in PAGES if EXAMPLE.search(text_of(page)) and page.stem != "tutorial"],
    ids=lambda page: page.name,
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "import onnxruntime" in text_of(page):
        pytest.importorskip("onnxruntime")
    exec(compile("\n".join(EXAMPLE.findall(text_of(page))), page.name, "exec"), {})


@pytest.mark.parametrize("module", modules_with_examples(), ids=lambda module: module.__name__)
def test_docstring_examples_hold(module):
    result = doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert (result.failed, result.attempted > 0) == (0, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text_of(page)):
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text_of(PAGES[0])] == []


def test_the_references_name_everything_public():
    reference = text_of("quick-reference.md")
    methods = text_of("methods.md") + text_of("selection.md")
    names = [path.rpartition(".")[2] for path in public_objects()]
    assert [name for name in names if f"`{name}" not in reference] == []
    every_flag = {flag for own in flags().values() for flag in own}
    assert [flag for flag in every_flag if flag not in reference] == []
    assert [name for name in METHODS if f"`{name}`" not in methods] == []
