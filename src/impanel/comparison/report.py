"""The page of `compare`."""

from functools import partial
from typing import Any

from ..estimation.verdict import p_text
from ..reports.formats import Cell, Sheet, tables_by_method
from ..reports.page import (
    Section,
    classes_text,
    columns_section,
    height_for,
    picture,
    render,
    sheet_of,
)
from ..reports.plots.curves import MOST_CURVES, draw_calibration, draw_precision_recall, draw_roc
from .results import Results


def comparison_page(result: Results) -> str:
    tables, n_methods = result._tables, result.scores["method"].nunique()
    facts: dict[str, Any] = {"Folds": result._protocol}
    sections = [
        Section("Scores", f"{result._caption} The best are in bold.", [result._sheet()]),
        *_failures(result),
    ]
    if result._many_tables:
        subject = f"{len(tables)} tables"
        sections += _over_tables(result)
    else:
        [(name, table)] = tables.items()
        subject = "one table" if name == "table" else name
        facts = _table_facts(table) | facts
        sections += [*_over_folds(result), *_test(result), columns_section(table["columns"])]
    title = f"{n_methods} method{'s' * (n_methods > 1)} on {subject}"
    return render(title, result.verdict, facts, sections)


def _table_facts(table: dict[str, Any]) -> dict[str, str]:
    return {
        "Rows": f"{table['rows']:,}",
        "Features": f"{len(table['columns']):,}",
        "Missing cells": f"{table['missing_cells']:,}",
        "Classes": classes_text(table["classes"]),
    }


def _over_folds(result: Results) -> list[Section]:
    if result._paired.empty:
        return []
    best_first = result._paired.mean().sort_values(ascending=not result._higher_is_better).index
    best = [name for name in best_first[:MOST_CURVES] if name in result._answers]
    # Methods without probabilities go last, so that the others keep their colours in calibration.
    best.sort(key=lambda name: not result._answers[name].is_proba)
    drawn = {name: result._answers[name] for name in best}
    with_proba = {name: predictions for name, predictions in drawn.items() if predictions.is_proba}
    positive, height = result._positive_class, height_for(len(best_first))
    pictures = [
        picture("Fold by fold", "Each dot is a fold, and each bar a mean.", result.plot, height),
        picture(
            "ROC curves",
            "Nearer the top left is better. The areas pool the folds, so they can differ a "
            "little from the table's means.",
            partial(draw_roc, drawn, positive),
        ),
        picture(
            "Precision and recall",
            "Nearer the top right is better.",
            partial(draw_precision_recall, drawn, positive),
        ),
        picture(
            "Calibration",
            "On the diagonal, probabilities can be taken at their word.",
            partial(draw_calibration, with_proba, positive),
        ),
    ]
    text = "Every point comes from rows that the method did not see."
    if len(best_first) > MOST_CURVES:
        text += f" The curves are of the best {MOST_CURVES} methods."
    return [Section("Figures", text, pictures=pictures if with_proba else pictures[:-1])]


def _over_tables(result: Results) -> list[Section]:
    sections = []
    if result.test is not None:
        caption = (
            "Rank 1 is the best. A bar joins methods that Nemenyi's test of all pairs cannot tell "
            "apart; that test is stricter than the verdict's."
        )
        height = 1.2 + 0.3 * result._paired.shape[1]
        ranks = picture("Critical difference", caption, result.plot, height)
        sections = [Section("Ranks", pictures=[ranks])]
    times = tables_by_method(result.summary(), "fit_seconds", ceilings=result._oracles)
    about = [{"table": name, **_table_facts(table)} for name, table in result._tables.items()]
    return [
        *sections,
        *_test(result),
        Section("Time", "Median seconds for one fit, on one core.", [times]),
        Section("Tables", sheets=[sheet_of([{k.lower(): v for k, v in t.items()} for t in about])]),
    ]


def _test(result: Results) -> list[Section]:
    if (test := result.test) is None:
        return []
    if test.p_value is None:
        symbol, text = "t", "The corrected resampled t-test, which allows for folds that overlap"
    else:
        symbol = "z"
        text = (
            f"Friedman's χ² is {test.statistic:.2f} ({p_text(test.p_value)}). Then a test of ranks"
        )
    rows = [
        [name, f"{statistic:.2f}", f"{p:.4f}", f"{p_holm:.4f}", "yes" if significant else "no"]
        for name, statistic, p, p_holm, significant in test.comparisons.itertuples()
    ]
    sheet = Sheet(
        ["method", symbol, "p", "Holm's p", "significant"], [[*map(Cell, r)] for r in rows]
    )
    text += f", with Holm's correction. A positive {symbol} favours {test.control}."
    return [Section(f"Against {test.control}", text, [sheet])]


def _failures(result: Results) -> list[Section]:
    failed = result.scores.dropna(subset="error").groupby(["method", "table"], sort=False)["error"]
    rows = [
        {"method": method, "table": table, "folds": len(errors), "first error": errors.iloc[0]}
        for (method, table), errors in failed
    ]
    return [Section("Failures", sheets=[sheet_of(rows)])] if rows else []
