"""Reads the rows to train on. Of a file too large for memory, those are the newest, or random."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..errors import InputError, listed, note, without_notes
from ..heldout.rows import effective_rows
from ..io.sources import LabelledRows, is_path, open_source, read_options, whole_table
from ..io.training import SAMPLED_FROM, Ages
from ..related.recipe import Recipe
from ..related.sources import paths_of
from ..screening.screen import in_found_order, refuse_continuous
from ..table.dataset import Dataset
from ..table.dependence import dependence_in
from ..table.names import find_column, find_columns
from ..table.schema import Schema
from .counts import weights_are_counts, written_out
from .related import HistoryRequest

_PILOT_ROWS, _UNEVEN = 30_000, 0.02


class Timing(NamedTuple):
    """What the user said of the rows' order."""

    order: Any = None
    in_order: bool = False
    horizon: Any = None
    independent: bool = True


class TrainingRows(NamedTuple):
    """The rows that have a label, indexed by position among the table's rows."""

    X: pd.DataFrame
    y: pd.Series
    weights: Floats | None
    by: pd.DataFrame  # the columns to report by, even if they are dropped
    are_counted: bool  # whether the weights were counts of cases, and are written out


def read_labelled(
    table: Any,
    target: Any,
    reading: dict[str, Any],
    weight: Any = None,
    seed: int = 0,
    timing: Timing | None = None,
    counts: bool | None = None,
    by: Sequence[str | int] = (),
) -> TrainingRows:
    """`seed` draws the sample of a large file. If that shows a clock, the file is read again."""
    source, timing = open_source(table, read_options(reading, table)), timing or Timing()
    ages: Ages | None = _by_place if timing.in_order else None
    rows = source.for_training(target, weight, by, seed, ages)
    refuse_continuous(rows.y.astype(str))
    if n_rows := rows.X.attrs.pop(SAMPLED_FROM, None):
        if ages is None and _can_be_read_again(table) and (ages := _by_clock(rows, timing)):
            del rows
            with without_notes():
                rows = source.for_training(target, weight, by, seed, ages)
        which = "a random" if ages is None else "the newest"
        note(f"The file is large, so {which} {len(rows.y):,} of its {n_rows:,} rows are used.")
    are_counts = weights_are_counts(rows, counts, rows.X)
    X, y, weights, grouping = written_out(rows) if are_counts else rows
    if weights is not None:
        _note_odd_weights(weights, y)
    return TrainingRows(X, y, None if weights is None else weights.to_numpy(), grouping, are_counts)


def _note_odd_weights(weights: pd.Series, y: pd.Series) -> None:
    totals = weights.groupby(y.to_numpy()).sum()
    if len(empty := totals.index[totals == 0]):
        note(
            f"Every row of {listed(empty)} has the weight 0, so the model cannot learn that class."
        )
    if (n_rows := effective_rows(weights.to_numpy())) < _UNEVEN * np.count_nonzero(weights):
        note(
            f"The weights are so uneven that the {len(y):,} rows count as about {n_rows:,.0f}. "
            "Check the largest ones."
        )


def with_history(
    request: HistoryRequest,
    table: Any,
    read: Callable[[dict[str, Any]], TrainingRows],
    reading: dict[str, Any],
    by: Sequence[Any],
    seed: int,
    n_jobs: int,
) -> tuple[TrainingRows, Recipe]:
    """The rows that `read` gives, or else snapshots of the table, with their built columns."""
    options = read_options(reading, table, *paths_of(request.related))
    own = request.of_rows(options)
    if request.event is None:
        rows = read(reading | {"drop": own.drop} if is_path(table) else {"drop": own.drop})
        X, recipe, *_ = request.learn(rows.X, options, rows.y.name, seed, n_jobs)
        rows = rows._replace(X=X)
    else:
        # The columns `by` are reported on even if they are dropped.
        entities = whole_table(table, replace(own, drop=()) if by else own)
        dropped = find_columns([*map(str, entities)], own.drop if by else ())
        X, recipe, y, places, _ = request.learn(
            entities.drop(columns=dropped), options, None, seed, n_jobs
        )
        assert y is not None
        if y.nunique() < 2:
            raise InputError(
                f"Every label is {y.iloc[0]!r}. Check the spelling in --where, or try another "
                "--horizon."
            )
        whole = X.assign(**{name: entities[name].array[places] for name in dropped})
        whole.attrs = entities.attrs
        rows = TrainingRows(X, y, None, whole[find_columns(list(whole), by)], False)
    one_date = [name for name in recipe.clock.columns if name in X and X[name].nunique() == 1]
    return rows._replace(X=X.drop(columns=one_date)), recipe


def _can_be_read_again(table: Any) -> bool:
    paths = table if isinstance(table, list | tuple) else [table]
    with suppress(OSError):  # a database's address may be no name of a file
        return not any(str(path) == "-" or Path(path).is_fifo() for path in paths)
    return True


def _by_place(chunk: pd.DataFrame) -> Floats:
    return 1 / (2.0 + chunk.index.to_numpy())


def _by_clock(rows: LabelledRows, timing: Timing) -> Ages | None:
    """The ages of any of the file's rows, by the clock that is named or that a sample shows."""
    if timing.order is None and timing.independent:
        return None
    X, y = (one.iloc[:: 1 + len(rows.y) // _PILOT_ROWS] for one in (rows.X, rows.y))
    with without_notes(), suppress(InputError):  # which the fit will raise in its turn
        order = timing.order and find_column(list(X.columns), timing.order)
        dependence = dependence_in(X, None, order, timing.horizon)[1]
        if order is None:
            dependence = in_found_order(Dataset.of(X, y, None, dependence)).dependence
        if (clock := dependence.clock) is None or dependence.times is None:
            return None
        if not clock.columns:
            return _by_place
        schema, times = Schema.infer(X[clock.columns]), dependence.times
        last, span = dependence.start_of_the_present, np.ptp(times[np.isfinite(times)]) or 1
        return lambda chunk: 0.5 + np.arctan((last - clock.read(chunk, schema)).clip(0) / span) / 4
    return None
