"""`impanel.drift`: how a table differs from a model's training table."""

from dataclasses import replace
from typing import Any

from ..io.options import several
from ..io.outputs import check_outputs
from ..related.sources import paths_of
from ..reports.drift import Drift
from ..table.names import find_columns
from .inputs import NewTable, name_of


def drift(
    model: Any,
    table: Any,
    *,
    related: Any = None,
    as_of: Any = None,
    ignore: Any = None,
    background: Any = None,
    report: Any = None,
    **reading: Any,
) -> Drift:
    """Say how a table differs from a model's training table. It needs no labels.

    Parameters
    ----------
    model : classifier or path
        A fitted classifier of impanel's, or its file.
    table : path or frame
        A file, which streams and may be of any length, or a pandas or polars frame.
    ignore : str or list of str, optional
        Columns that are meant to change, such as a year.
    background : path or frame, optional
        Compare with up to 50,000 of these rows, in place of the training table.
    report : path, optional
        Also write the result's page here.
    related, as_of : optional
        The related tables of a model that was fitted with some, and the rows' date or its column.
    **reading
        How to read a file: the options of `read_table`.

    Returns
    -------
    Drift
        It prints, and has `drifted`, `verdict`, `columns`, `expected`, `withheld`, `to_dict()`
        and `to_html(path)`.
    """
    check_outputs([model, table, background, paths_of(related)], report=report)
    new = NewTable(model, table, reading, background, related=related, as_of=as_of)
    ignored = find_columns(new.model.schema_.names, several(ignore))
    against = "the training table" if background is None else name_of(background, "the background")
    result = Drift.of(new.model, new.features(), new.background(), against, new.title)
    kept = result.columns[~result.columns["column"].isin(ignored)]
    result = replace(result, columns=kept.reset_index(drop=True))
    if report is not None:
        result.to_html(report)
    return result
