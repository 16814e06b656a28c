"""The sections of a comparison's text and page."""

from collections.abc import Iterator
from typing import Any

from ..reports.formats import Cell, Sheet, cell_text, tables_by_method
from ..reports.sections import (
    Block,
    Page,
    Picture,
    Section,
    classes_text,
    columns_section,
    height_for,
    sheet_of,
)
from .comparison import Comparison

_MAIN_METRICS = ("accuracy", "f1", "auc", "log_loss", "fit_seconds")  # as many as fit a terminal
_MAIN_OF_LEVELS = ("mean_distance", "quadratic_kappa", "log_loss", "fit_seconds")


def comparison_page(result: Comparison) -> Page:
    tables, n_methods = result._tables, result.scores["method"].nunique()
    facts: dict[str, Any] = {"Folds": result._protocol}
    main = _MAIN_OF_LEVELS if "mean_distance" in result.scores else _MAIN_METRICS
    scores: list[Block] = [result._caption, result._sheet(main)]
    sections = [Section("Scores", scores, ["The best are in bold."]), *_failures(result)]
    if result._many_tables:
        subject = f"{len(tables)} tables"
        sections += _over_tables(result)
    else:
        [(name, table)] = tables.items()
        subject = "one table" if name == "table" else name
        facts = _table_facts(table) | facts
        sections += [
            Section("Every score", details=[result._sheet()]),
            Section("Figures", details=_over_folds(result)),
            *_test(result),
            columns_section(table["columns"]),
        ]
    title = f"{n_methods} method{'s' * (n_methods > 1)} on {subject}"
    return Page(title, result.verdict, sections, facts)


def _table_facts(table: dict[str, Any]) -> dict[str, str]:
    return {
        "Rows": f"{table['rows']:,}",
        "Features": f"{len(table['columns']):,}",
        "Missing cells": f"{table['missing_cells']:,}",
        "Classes": classes_text(table["classes"]),
    }


def _over_folds(result: Comparison) -> Iterator[Block]:
    from ..reports.plots.curves import MOST_CURVES, curve_pictures

    if result._paired.empty:
        return
    best_first = result._paired.mean().sort_values(ascending=not result._higher_is_better).index
    best = [name for name in best_first[:MOST_CURVES] if name in result._answers]
    # Methods without probabilities go last, so that the others keep their colours in calibration.
    best.sort(key=lambda name: not result._answers[name].is_proba)
    drawn = {name: result._answers[name] for name in best}
    height = height_for(len(best_first))
    folds = Picture("Fold by fold", "Each dot is a fold, and each bar a mean.", result.plot, height)
    text = (
        "Every point comes from rows that the method did not see. The areas pool the folds, so "
        "they can differ a little from the table's means."
    )
    if len(best_first) > MOST_CURVES:
        text += f" The curves are of the best {MOST_CURVES} methods."
    yield text
    yield folds
    yield from curve_pictures(drawn, result._positive_class)


def _over_tables(result: Comparison) -> list[Section]:
    sections = []
    if result.test is not None:
        caption = (
            "Rank 1 is the best. A bar joins methods that Nemenyi's test of all pairs cannot tell "
            "apart. The verdict rests on Wilcoxon's test, which also counts the size of each gap."
        )
        height = 1.2 + 0.3 * result._paired.shape[1]
        ranks = Picture("Critical difference", caption, result.plot, height)
        sections = [Section("Ranks", details=[ranks])]
    times = tables_by_method(result.summary(), "fit_seconds", ceilings=result._oracles)
    about = [{"table": name, **_table_facts(table)} for name, table in result._tables.items()]
    return [
        *sections,
        *_test(result),
        Section("Time", details=["Median seconds for one fit, on one core.", times]),
        Section(
            "Tables", details=[sheet_of([{k.lower(): v for k, v in t.items()} for t in about])]
        ),
    ]


def _test(result: Comparison) -> list[Section]:
    """The test that the verdict rests on."""
    if (test := result.wilcoxon or result.test) is None:
        return []
    symbol, text = "t", "The corrected resampled t-test, which allows for folds that overlap"
    if result._many_tables:
        symbol, text = "sum of signed ranks", "Wilcoxon's signed-rank test over the tables"
    rows = [
        [name, f"{statistic:.2f}", cell_text(p), cell_text(p_holm), "yes" if significant else "no"]
        for name, statistic, p, p_holm, significant, *_ in test.comparisons.itertuples()
    ]
    sheet = Sheet(
        ["method", symbol, "p", "Holm's p", "significant"], [[*map(Cell, r)] for r in rows]
    )
    text += f", with Holm's correction. A positive {symbol} favours {test.control}."
    return [Section(f"Against {test.control}", details=[text, sheet])]


def _failures(result: Comparison) -> list[Section]:
    failed = result.scores.dropna(subset="error").groupby(["method", "table"], sort=False)["error"]
    rows = [
        {"method": method, "table": table, "folds": len(errors), "first error": errors.iloc[0]}
        for (method, table), errors in failed
    ]
    return [Section("Failures", [sheet_of(rows)])] if rows else []
