"""`impanel.history`: the rows with the columns that their related tables give them."""

from typing import Any

import pandas as pd

from .._runtime.cluster import on_cluster
from ..errors import InputError
from ..io.sources import read_options, whole_table
from ..related.sources import paths_of
from ..table.names import find_column
from .inputs import NewTable
from .related import HistoryRequest


def history(
    table: Any,
    *,
    related: Any,
    as_of: Any = None,
    horizon: Any = None,
    link: Any = None,
    target: Any = None,
    event: str | None = None,
    where: Any = None,
    model: Any = None,
    jobs: int = -1,
    scheduler: str | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Add to each row what the related tables knew of it before its date.

    Parameters
    ----------
    table : path or frame
        The rows, or with `event` the entities.
    related, as_of, horizon, link, target, event, where, jobs, scheduler
        As for `fit`, which builds the same columns.
    model : classifier or path, optional
        Build this model's columns, as its `predict_proba` and its exported graph take them.
    **reading
        How to read a file: the options of `read_table`.

    Returns
    -------
    DataFrame
        The rows' own columns, and then the built ones. With `event`, a row for each entity and
        date, and last its label.
    """
    if model is not None:
        if any(one is not None for one in (horizon, link, target, event, where)):
            raise InputError("A model has its own recipe. Give it only related= and as_of=.")
        new = NewTable(model, table, reading, related=related, as_of=as_of)
        if new.model.record_.recipe is None:
            raise InputError("This model was fitted without related tables.")
        return new.frame
    request, options = (
        HistoryRequest(related, as_of, horizon, link, event, where),
        read_options(reading, table, *paths_of(related)),
    )
    rows = whole_table(table, request.of_rows(options))
    label = [] if target is None else [find_column(list(rows), target)]
    with on_cluster(scheduler):
        found, _, labels, *_ = request.learn(
            rows.drop(columns=label), options, next(iter(label), None), 0, jobs
        )
    labels = rows[label] if labels is None and label else labels
    return found if labels is None else pd.concat([found, labels], axis=1)
