"""The three pages, made by their commands from a table with awkward names."""

import html
import shutil

import pytest
from samples import mixed_table

from impanel.cli import main

SCRIPT = "<script>alert(1)</script>"
MARKUP = "<img src=x onerror=alert(2)>"
FIGURES = {"fit": 14, "evaluate": 9, "compare": 4, "ranks": 1}


@pytest.fixture(scope="module")
def pages(tmp_path_factory, few_trees):
    folder = tmp_path_factory.mktemp("reports")
    train, test, model = folder / "train.csv", folder / "测试.csv", folder / "model"
    for seed, path in enumerate([train, test]):
        X, y = mixed_table(90, 3, seed)
        X["诊断"] = y.map({"no": "良性", "yes": "$x_$", "maybe": MARKUP})
        X.rename(columns={"height": SCRIPT, "income": "年收入"}).to_csv(path, index=False)
    flags = ["--target", "诊断", "--jobs", 1]
    rivals = [*flags, "--methods", "naive-bayes,svm,majority", "--folds", 3]
    commands = {
        "fit": ["fit", train, *flags, "--method", "greedy", "-o", model],
        "evaluate": ["evaluate", model, test],
        "compare": ["compare", train, *rivals],
        "ranks": ["compare", train, test, *rivals],
    }
    for name, command in commands.items():
        with pytest.raises(SystemExit) as stopped:
            main([*map(str, command), "--report", str(folder / f"{name}.html")])
        assert stopped.value.code == 0
    return {name: folder / f"{name}.html" for name in commands}


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("name", FIGURES)
def test_a_page_holds_its_figures_and_no_users_markup(pages, name):
    text = pages[name].read_text(encoding="utf-8")
    assert text.count("<svg") == FIGURES[name]
    assert text.index('class="verdict"') < text.index("<table")
    assert "<script" not in text
    assert "<img" not in text
    assert html.escape(MARKUP) in text
    assert "良性" in text


@pytest.mark.parametrize("name", FIGURES)
def test_in_a_browser_a_page_fits_a_phone_and_asks_for_nothing(pages, browser, name):
    page, events = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("request", lambda request: events.append(request.url))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: events.append(message.text))  # reports a blocked request
    page.goto(pages[name].as_uri())

    assert [event for event in events if not event.startswith("data:")] == [pages[name].as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)"
    )
    assert page.locator(".verdict").bounding_box()["y"] < 150
    widths = [figure.bounding_box()["width"] for figure in page.locator("figure > svg").all()]
    assert len(widths) == FIGURES[name]
    assert min(widths) > 300
    if name != "ranks":
        assert page.get_by_role("rowheader", name=SCRIPT).first.is_visible()
        assert page.get_by_role("rowheader", name="年收入").first.is_visible()
    if name in ("fit", "evaluate"):
        assert {SCRIPT, "年收入", "良性", "$x_$"} <= set(page.locator("text").all_text_contents())
