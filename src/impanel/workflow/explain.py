"""`impanel.explain`: what each column does to a model's answers on a table, or on one row."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ..errors import InputError, check_count
from ..io.outputs import check_outputs
from ..related.sources import paths_of
from ..reports.explanation import ColumnEffects, RowReasons, fewer_if_wordy, rows_to_explain
from ..table.classes import find_class
from .inputs import NewTable

_ROWS = 300


def explain(
    model: Any,
    table: Any,
    *,
    related: Any = None,
    as_of: Any = None,
    row: int | None = None,
    positive: Any = None,
    sample: int | None = None,
    background: Any = None,
    report: Any = None,
    seed: int = 0,
    jobs: int = -1,
    **reading: Any,
) -> ColumnEffects | RowReasons:
    """Rank the columns by their effect on a model's answers, or say why one row gets its own.

    For the Shapley values themselves, as arrays, call the model's own `explain`.

    Parameters
    ----------
    model : classifier or path
        A fitted classifier of impanel's, or its file.
    table : path or frame
        A file, which is read as the model's training table was, or a pandas or polars frame.
    row : int, optional
        Explain only this data row. The first is 1, as in the column `row` of a ranked list.
    positive : label, optional
        The class to explain. Otherwise it is the row's predicted class, or the positive class.
    sample : int, optional
        How many rows to draw for the ranking: 300 unless given, and fewer of a very wide table.
    background : path or frame, optional
        The rows to compare with, in place of the model's own.
    report : path, optional
        Also write the result's page here.
    seed, jobs : int
        The seed of every random choice, and the cores to use, where -1 means all.
    related, as_of : optional
        The related tables of a model that was fitted with some, and the rows' date or its column.
    **reading
        How to read a file: the options of `read_table`.

    Returns
    -------
    ColumnEffects, or RowReasons for a `row`
        It prints, and has `verdict`, `to_dict()` and `to_html(path)`.
    """
    check_outputs([model, table, background, paths_of(related)], report=report)
    for name, count in {"row": row, "sample": sample}.items():
        if count is not None:
            check_count(name, count)
    new = NewTable(model, table, reading, background, related=related, as_of=as_of)
    model, label = new.model, find_class(new.model.class_names_, positive)
    explainer = replace(model.explainer(new.background(), seed), n_jobs=jobs)
    result: ColumnEffects | RowReasons
    if row is None:
        drawn, n_rows = new.sample(sample or rows_to_explain(model, _ROWS), seed)
        drawn = drawn if sample else fewer_if_wordy(model, drawn, seed)
        result = ColumnEffects(model, explainer, drawn, n_rows, label, new.title)
    else:
        result = RowReasons(model, explainer, _one_row(new, row), label, new.title)
    if report is not None:
        result.to_html(report)
    return result


def _one_row(new: NewTable, row: int) -> pd.DataFrame:
    n_rows = 0
    for features in new.features():
        if row <= (n_rows := n_rows + len(features)):
            return features.loc[[row - 1]]
    raise InputError(f"There is no row {row:,}: {new.name} has {n_rows:,} data rows.")
