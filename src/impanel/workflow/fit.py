"""`impanel.fit`: from a labelled table to a model, with its estimate and its decision."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.cluster import on_cluster
from .._runtime.deadline import NEVER, stopping_on_interrupt
from .._runtime.types import Floats
from ..classifiers.auto.building import GOALS
from ..classifiers.base import TableClassifier
from ..classifiers.methods import DEFAULT_METHOD, make_method, method_name
from ..errors import InputError, choice_meant, is_none, keeping_notes, listed, note
from ..heldout.estimate import Estimate
from ..heldout.stored import aligned
from ..heldout.value import value_gains
from ..io.options import several
from ..io.outputs import check_outputs
from ..io.writing import check_table_name
from ..model.fitted import Abilities
from ..monitoring.review import GroupReview
from ..related.dating import column_named
from ..related.sources import paths_of
from ..reports.decision import counting
from ..reports.review import review_groups
from ..screening.screen import Roles
from ..storage import save
from ..table.cells import spelling
from ..table.classes import find_class, need_positive
from ..table.clock import Horizon
from ..table.dataset import Dataset
from ..table.dependence import dependence_in
from ..table.names import find_column, find_columns
from ..table.sentence_encoder import Source
from .held_out import write_held_out
from .inputs import columns_by
from .label_errors import write_suspects
from .related import HistoryRequest
from .request import DecisionRequest, constraint_settings, suggest_levels
from .training_rows import Timing, read_labelled, with_history
from .values import is_among, training_values, value_column

_FEW_ROWS_IN_A_CLASS = 500


class UnmetGoalError(InputError):
    """The model is sound, but cannot meet the goal. It is here as `model`, without a decision."""

    model: TableClassifier


def fit(
    table: Any,
    *,
    target: Any = None,
    related: Any = None,
    as_of: Any = None,
    link: Any = None,
    event: str | None = None,
    where: Any = None,
    weight: Any = None,
    counts: bool | None = None,
    method: str = DEFAULT_METHOD,
    time: float | str | None = None,
    metric: str | None = None,
    groups: str | None = None,
    order: str | None = None,
    in_order: bool = False,
    horizon: Any = None,
    cv: Any = None,
    independent: bool = False,
    text: Any = None,
    embed: Source = False,
    encoder: Any = None,
    use: Any = None,
    by: Any = None,
    exportable: bool = False,
    keep_rows: bool = False,
    increasing: Any = None,
    decreasing: Any = None,
    levels: Any = None,
    positive: Any = None,
    recall: float | None = None,
    precision: float | None = None,
    share: float | None = None,
    threshold: float | None = None,
    costs: Any = None,
    accuracy: float | None = None,
    value: str | None = None,
    output: Any = None,
    no_background: bool = False,
    report: Any = None,
    suspects: Any = None,
    held_out: Any = None,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
    **reading: Any,
) -> TableClassifier:
    """Train a model on a labelled table, and estimate its score on rows that it did not see.

    This is what the command `impanel fit` runs, and each of its flags is a keyword here.

    Parameters
    ----------
    table : path, list of paths or frame
        What `read_table` takes, or a pandas or polars frame, which may be lazy.
    target : str, int or array
        The label column, by name or position. With a frame, it may also be the labels themselves.
    related : list of paths or dict, optional
        Tables of events or attributes, from which columns are built. A dict names paths or frames.
    as_of : str or date, optional
        The column of each row's date, or one date for all. A row sees only earlier events.
    link : str or list of str, optional
        Such as "invoices.client=customer_id", or "invoices.booked=as_of" for a table's date.
    event, where : str, optional
        In place of a `target`: the label is whether an event of this table, with a value such as
        "kind=sale", follows within the `horizon`. `table` then has a row for each entity.
    weight : str, int or array, optional
        The column that says how much each row counts. With a frame, it may also be the weights.
    counts : bool, optional
        Whether the weights count cases, so that a row of weight 100 is 100 rows. Otherwise each row
        is one case, as in a survey. By default the table decides, and a note says which it is.
    method : str, default="auto"
        The name of a method, such as "eabc" or "adacost".
    time, metric, text, exportable : optional
        For "auto": the `time_budget` and the other settings of `AutoClassifier`. A `time` of "none"
        lifts the budget.
    keep_rows : bool, default=False
        Whether the model may learn and store what rests on fewer than five people.
    embed : bool, default=False
        Whether to read text by its meaning too, through a pretrained sentence encoder. It is
        downloaded the first time. For "auto", and for the methods that select from a pool.
    encoder : str or path, optional
        As `embed`, but with this encoder: its name on the Hugging Face hub, or its folder.
    groups : str, optional
        Rows that share their value in this column, such as one person's, are kept together.
    order : str, optional
        The column of times. The model is then tested on later rows than it trained on.
    in_order : bool, default=False
        Whether the rows are oldest first, which has the same effect as `order`.
    horizon : str or timedelta, optional
        How long after its row a label is known, such as "90d" or "3mo". No split then learns from a
        label that was not known when its test rows begin. A bare number counts steps of `order`.
    cv : int, float or splitter, optional
        The folds, the share of rows or the splits on which the model is tested.
    independent : bool, default=False
        Whether to take the rows as independent, and look for no groups and no order in time.
    use : list of str, optional
        Columns to learn from, even if they would be left out.
    by : str or list of str, optional
        Columns by whose groups the report gives its figures. They need not be features.
    increasing, decreasing : str or list of str, optional
        Columns whose higher values may only raise, or only lower, the probability of the class of
        interest. That is `positive` if given, or else a label such as 1 or "yes", or else the
        rarer class. With `levels` it is the higher levels. For "auto" and "scorecard".
    levels : str or list, optional
        The classes from lowest to highest, such as "low,medium,high". For "auto" and "scorecard".
    positive, recall, precision, share, threshold, costs, accuracy : optional
        The class of interest and at most one goal, as for `with_decision`. `costs` may be a file.
    value : str, optional
        The column of what each row is worth. The report counts gains in it, and the model's ranked
        lists go by probability times value. It stays a feature unless it is dropped.
    output, report, suspects : path, optional
        Where to write the model, its report, and the rows whose labels may be wrong.
    held_out : path, optional
        Where to write each held-out row's probabilities, which give back the estimate's scores.
    no_background : bool, default=False
        Whether the model's file does without the reference rows that reasons are measured against.
    seed : int, default=0
        Seeds every random choice.
    jobs : int, default=-1
        The cores to use. -1 means all.
    scheduler : str, optional
        The address of a Dask cluster to train on.
    **reading
        How to read a file: the options of `read_table`.

    Returns
    -------
    classifier
        Fitted, with its verdict in `estimate_["verdict"]`.

    Raises
    ------
    InputError
        If the table or a setting is at fault. If only the goal is beyond the model, the model is
        written all the same, and the error holds it as `model`.
    """
    method, horizon = method_name(method), Horizon.of(horizon)
    abilities, embed = make_method(method).abilities, encoder or embed
    settings = _auto_settings(
        method, abilities, time_budget=time, metric=metric, text=text, exportable=exportable
    )
    is_constrained = any(one is not None for one in (increasing, decreasing, levels))
    for is_at_fault, message in [
        (
            embed and not abilities.embeds,
            f"{method} cannot use --embed. Choose auto, or a pool such as eabc.",
        ),
        (
            is_constrained and not abilities.keeps_constraints,
            f"{method} cannot use --increasing, --decreasing or --levels. Choose auto or "
            "scorecard.",
        ),
        (horizon and independent, "Give either --horizon or --independent, not both."),
        (in_order and order is not None, "Give either --order or --in-order, not both."),
        (
            (target is None) == (event is None),
            "Give either --target, the label's column, or --event with --related.",
        ),
        (
            event is not None and weight is not None,
            "--weight cannot go with --event, which makes rows of its own.",
        ),
    ]:
        if is_at_fault:
            raise InputError(message)
    history = HistoryRequest(related, as_of, horizon, link, event, where)
    lists = [Path(path) for path in (suspects, held_out) if path is not None]
    for path in lists:
        if str(path) == "-":
            raise InputError("--held-out and --suspects take the name of a file, such as rows.csv.")
        check_table_name(path)
    check_outputs([table, costs, paths_of(related)], model=output, report=report, table=lists)
    goals = {"recall": recall, "precision": precision, "share": share, "threshold": threshold}
    request = DecisionRequest.of(positive, **goals, costs=costs, accuracy=accuracy)
    clock = order or (as_of if isinstance(as_of, str) else None)
    timing = Timing(clock, in_order, horizon, independent)
    value, by = value_column(value), columns_by(by)
    # A value that is no feature is read as the columns of `by` are.
    unread = [*several(reading.get("drop")), *several(weight if isinstance(weight, str) else ())]
    is_unread = value and is_among(value, unread, by_position=True)
    apart = [value] if value and is_unread and not is_among(value, by) else []
    how: Any = {
        "weight": weight,
        "seed": seed,
        "timing": timing,
        "counts": counts,
        "by": (*by, *apart),
    }
    read: Any = partial(read_labelled, table, target, **how)
    recipe = None
    with keeping_notes() as notes:
        with on_cluster(scheduler):
            if related:
                rows, recipe = with_history(history, table, read, reading, how["by"], seed, jobs)
                groups = groups or (recipe.outcome.entity if recipe.outcome else None)
                if recipe.clock.columns and not (order or in_order or independent):
                    order = column_named(rows.X, recipe.clock.columns[0])
                horizon = horizon if order or in_order else None
            X, y, weights, grouping, counted = rows if related else read(reading)
            names = list(X.columns)
            request.check(classes := sorted(map(spelling, y.unique().tolist())))
            if value is not None:
                if len(classes) > 2:
                    need_positive(classes, find_class(classes, positive), "A value")
                valued = training_values(value, grouping if is_unread else X, y.name)
                value = valued.name
                grouping = grouping.drop(columns=[value] if apart else [])
            when = np.arange(len(X)) if in_order else order and find_column(names, order)
            X, dependence = dependence_in(X, groups and find_column(names, groups), when, horizon)
            text, use = (one and find_columns(list(X), one) for one in (settings.get("text"), use))
            settings |= {"text": text, "use": use, "embed": embed}
            settings |= {"independent": independent, "keep_rows": keep_rows}
            settings |= constraint_settings(X, y, increasing, decreasing, levels, positive)
            model = make_method(method, random_state=seed, n_jobs=jobs, **settings)
            model.cv = model.cv if cv is None else cv
            is_split = independent or not isinstance(cv, Real | None)
            built = recipe.built if recipe else ()
            roles = Roles(use, independent=is_split, keeps_rows=keep_rows, built=built)
            with stopping_on_interrupt() if abilities.has_budget else nullcontext(NEVER) as stop:
                data = model.prepare(X, y, weights, dependence, roles)
                estimate = model.train(data, seed=seed, positive=positive)
        if abilities.keeps_constraints and levels is None:
            suggest_levels(model.class_names_)
        if abilities.has_budget and not embed and not exportable:
            _suggest_embedding(model)
        model, unmet = _decided(model, request, is_saved=bool(output))
        if value is not None:
            model.record_.value = _held_out_gains(model, estimate, value, valued.values)
            model.record_.value_notation = valued.notation
        if grouping.shape[1]:
            model.record_.groups = _held_out_by_group(model, data, estimate, grouping)
    notes = model.shareable(notes, [*names, *grouping, *(recipe.names if recipe else ())])
    model.record_ = replace(
        model.record_, notes=notes, recipe=recipe, method=method, counted=counted
    )
    if output is not None:
        save(model, output, background=not no_background)
    if report is not None:
        model.report(report)
    if held_out is not None:
        write_held_out(model, data, estimate, y, Path(held_out), None if event is None else rows.X)
    if suspects is not None:
        write_suspects(model, data, estimate, X, y, Path(suspects), may_refit=not stop.passed)
    if unmet is not None:
        raise unmet
    return model


def _decided(
    model: TableClassifier, request: DecisionRequest, is_saved: bool
) -> tuple[TableClassifier, UnmetGoalError | None]:
    """A goal that is out of reach is no reason to lose the model, so its error has to wait."""
    try:
        return request.applied(model), None
    except InputError as error:
        saved = " The model is saved without a decision: give one to `impanel predict`."
        unmet = UnmetGoalError(f"{error}{saved * is_saved}")
        unmet.model = model
        return model, unmet


def _held_out_gains(model: TableClassifier, estimate: Estimate, name: str, values: Floats) -> Any:
    tested = estimate.held_out
    label = need_positive(model.class_names_, model.positive_index(), "A value")
    cases = round(counting(tested, label, False)[0] * tested.row_weights.sum())
    return value_gains(tested, values[estimate.rows], name, label, cases, is_stored=True)


def _held_out_by_group(
    model: TableClassifier, data: Dataset, estimate: Estimate, grouping: pd.DataFrame
) -> GroupReview:
    # The decision was chosen on probabilities of the final model's scale, so it is tried on those.
    rows = aligned(estimate.held_out, data.places_of(estimate.rows), data, model.predict_proba)
    rows = replace(rows, decided=model.decide(rows.support))
    return review_groups(model, rows, grouping.iloc[estimate.rows], model.positive_index())


def _auto_settings(method: str, abilities: Abilities, **settings: Any) -> dict[str, Any]:
    """Return the settings that were given, if the method is the one that takes them."""
    given = {name: one for name, one in settings.items() if one is not None and one is not False}
    if isinstance(given.get("metric"), str):  # or else it is a scorer
        given["metric"] = choice_meant("--metric", given["metric"], GOALS)
    if given and not abilities.has_budget:
        note(
            "--time, --metric, --text and --exportable are for auto. They have no effect on "
            f"{method}."
        )
        return {}
    return given | ({"time_budget": None} if is_none(given.get("time_budget")) else {})


def _suggest_embedding(model: TableClassifier) -> None:
    """Counting words is weakest where a class has few texts, so that most wordings are unseen."""
    schema, rows_in_a_class = model.schema_, (model.record_.rows or 0) / len(model.classes_)
    if schema.free_text.any() and rows_in_a_class < _FEW_ROWS_IN_A_CLASS:
        note(
            f"With so few rows in a class, --embed may help: it also reads "
            f"{listed(np.array(schema.used_names)[schema.free_text])} by meaning. It is for "
            "sentences in English; --encoder takes an encoder for other languages."
        )
