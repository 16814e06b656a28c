"""`impanel.evaluate`: the scores of a fitted model, or of several, on labelled rows."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from .._runtime.types import Ints
from ..errors import InputError, keeping_notes, listed, note, without_notes
from ..io.outputs import check_outputs
from ..model.fitted import FittedModel
from ..model.scoring import groups_in
from ..pool.candidates import numbered
from ..related.sources import paths_of
from ..reports.contest import Contest, attributed
from ..reports.evaluation import Evaluation
from ..table.dependence import dependence_in
from ..table.names import find_column, find_columns
from .counts import weights_are_counts, written_out
from .inputs import NewTable, columns_by
from .request import DecisionRequest
from .values import value_column


def evaluate(
    model: Any,
    table: Any,
    *,
    related: Any = None,
    as_of: Any = None,
    target: Any = None,
    weight: Any = None,
    counts: bool | None = None,
    groups: str | None = None,
    by: Any = None,
    positive: Any = None,
    recall: float | None = None,
    precision: float | None = None,
    share: float | None = None,
    threshold: float | None = None,
    costs: Any = None,
    accuracy: float | None = None,
    value: str | None = None,
    report: Any = None,
    **reading: Any,
) -> Evaluation | Contest:
    """Score a fitted model on a labelled table, which should hold rows that it never saw.

    Parameters
    ----------
    model : classifier or path, or a list or dict of them
        A fitted classifier of impanel's, or its file. Several are scored on the same rows and set
        against the first, so give the old one first. A dict names them.
    table : path or frame
        A file, which is read as the model's training table was, or a pandas or polars frame.
    target : str, int or array, optional
        The label column, if it has another name than in training. With a frame, it may also be
        the labels themselves.
    weight : str, int or array, optional
        The column that says how much each row counts. With a frame, it may also be the weights.
    counts : bool, optional
        Whether the weights are counts of cases, as in `fit`.
    groups : str, optional
        Rows that share their value in this column count together in every interval. Without it,
        the column by which the fit kept rows together does that.
    by : str or list of str, optional
        Columns by whose groups the figures are given too. They need not be features.
    positive, recall, precision, share, threshold, costs, accuracy : optional
        The class of interest and at most one goal, as for `with_decision`. `costs` may be a file.
    value : str, optional
        The column of what each row is worth, in which gains are then counted. By default it is
        that of the fit, if it had one. "none" turns that off.
    report : path, optional
        Also write the result's page here.
    related, as_of : optional
        The related tables of a model that was fitted with some, and the rows' date or its column.
    **reading
        How to read a file: the options of `read_table`.

    Returns
    -------
    Evaluation, or Contest for several models
        It prints, and has `verdict`, `to_dict()` and `to_html(path)`. An `Evaluation` also has
        `scores`, and a `Contest` has `best` and each model's evaluation in `models`.
    """
    models = _by_name(model)
    check_outputs([*models.values(), table, costs, paths_of(related)], report=report)
    request = DecisionRequest.of(
        positive,
        recall=recall,
        precision=precision,
        share=share,
        threshold=threshold,
        costs=costs,
        accuracy=accuracy,
    )
    tables = {
        name: NewTable(
            one,
            table,
            reading,
            related=related,
            as_of=as_of,
            with_labels=target is None,
            value=value,
        )
        for name, one in models.items()
    }
    first, *others = tables.values()
    target, by = _target([first, *others], target), columns_by(by)

    are_counts = None

    def scored(new: NewTable) -> Evaluation:
        nonlocal are_counts
        with keeping_notes() as notes:
            decided = request.applied(new.model)
            valued = value_column(value, decided)
            more = [name for name in (groups, valued) if name is not None]
            rows = new.labelled(target, weight, (*by, *more))
            if are_counts is None:  # the first model settles it for all
                features = rows.X.filter(decided.schema_.used_names)
                are_counts = weights_are_counts(rows, counts, features, decided.record_.counted)
            X, y, weights, grouping = written_out(rows) if are_counts else rows
            units = _groups(decided, X, grouping, groups)
            values = None
            if valued is not None:
                values = pd.Series(new.values(valued).of(grouping), name=valued)
            grouping = grouping[find_columns(list(grouping), by)] if more else grouping
            title = f"Scores of {new.title}"
            return Evaluation(decided, X, y, weights, grouping, title, notes, units, values)

    title = f"{len(tables)} models on {first.name}"
    result = Contest(_each(scored, tables), title) if others else scored(first)
    if report is not None:
        result.to_html(report)
    return result


def _groups(
    model: FittedModel, X: pd.DataFrame, columns: pd.DataFrame, name: str | None
) -> Ints | None:
    """Each row's group: by the column that is named, or else as the fit found them."""
    if name is not None:
        return dependence_in(columns, find_column(list(columns), name), None)[1].groups
    if (found := groups_in(model, X)) is None and model.record_.has_people:
        key = model.record_.key
        lacks = f"this table has no column {key.column!r}" if key else "no column names them"
        note(
            f"The fit kept groups of rows together, but {lacks}. If its rows come in groups too, "
            "the intervals here are too narrow: name their column with --groups (in Python, "
            "groups=)."
        )
    return found


def _each(
    scored: Callable[[NewTable], Evaluation], tables: dict[str, NewTable]
) -> dict[str, Evaluation]:
    """Score several models, so that an error or a note says which of them it is about."""
    results = {}
    for name, new in tables.items():
        try:
            with without_notes():
                results[name] = scored(new)
        except InputError as error:
            raise InputError(f"For {name!r}: {error}") from error
    for text in attributed({name: one.notes for name, one in results.items()}):
        note(text)
    return results


def _by_name(given: Any) -> dict[str, Any]:
    """A file is called by its path as it was given, and any other model by its place."""
    if isinstance(given, Mapping):
        names, models = list(map(str, given)), list(given.values())
    else:
        models = list(given) if isinstance(given, list | tuple) else [given]
        names = [
            str(one) if isinstance(one, str | os.PathLike) else f"model {place}"
            for place, one in enumerate(models, 1)
        ]
    if not models:
        raise InputError("Give at least one model to evaluate.")
    return dict(zip(numbered(names, "{} ({})"), models, strict=True))


def _target(tables: list[NewTable], given: Any) -> Any:
    """The label column, which must be one and the same for all the models."""
    if len(tables) > 1 and tables[0].frame is None and str(tables[0].source) == "-":
        raise InputError(
            "Each model reads the table in its own way, and standard input can be read only once. "
            "Save it to a file."
        )
    if given is not None:
        return given
    names = list(dict.fromkeys(filter(None, (new.model.target_name_ for new in tables))))
    if len(names) == 1:
        return names[0]
    fault = "The model does not name its label column"
    if names:
        fault = f"The models differ in their label column, which is {listed(names)}"
    raise InputError(f"{fault}. Give it with --target (in Python, target=).")
