"""`impanel.drift`: how a table differs from a model's training table."""

from typing import Any

from ..io.options import several
from ..io.outputs import check_outputs
from ..reports.of_drift import Drift
from ..table.names import find_columns
from .inputs import NewTable, name_of


def drift(
    model: Any,
    table: Any,
    *,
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
    **reading
        How to read a file: the options of `read_table`.

    Returns
    -------
    Drift
        It prints, and has `drifted`, `verdict`, `columns`, `expected`, `to_dict()` and
        `to_html(path)`.
    """
    check_outputs([model, table, background], report=report)
    new = NewTable(model, table, reading, background)
    ignored = find_columns(new.model.schema_.names, several(ignore))
    findings, columns = new.model.find_drift(new.features(), new.background())
    columns = columns[~columns["column"].isin(ignored)].reset_index(drop=True)
    against = "the training table" if background is None else name_of(background, "the background")
    result = Drift(columns, findings, new.model.class_names_, against, new.title)
    if report is not None:
        result.to_html(report)
    return result
