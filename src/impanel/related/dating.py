"""Each row's date, from a column or given for all, and the row's own dates that lie beyond it."""

from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..errors import InputError, did_you_mean
from ..screening.clocks import describes_someone, is_headed_as_time
from ..table.clock import UNIX_TIME
from ..table.column import Column
from ..table.dependence import per_row
from ..table.names import match_names
from ..table.notation.base import DATE, Context
from .recipe import Recipe

AS_OF = "as_of"  # the rows' date, where the table has no column for it


def column_named(rows: pd.DataFrame, given: Any) -> str | None:
    return match_names([*map(str, rows)], [given]).get(given) if isinstance(given, str) else None


def dated(recipe: Recipe, rows: pd.DataFrame, given: Any) -> tuple[pd.DataFrame, Floats]:
    """The rows with the recipe's column of dates, and those as times."""
    if not recipe.clock.columns:
        return rows, np.full(len(rows), np.inf)
    [name] = recipe.clock.columns
    if (column := column_named(rows, name if given is None else given)) is not None:
        cells = per_row(rows, column, "--as-of")
    elif given is None:
        raise InputError(
            f"The rows have no column {name!r}. Say as of when to take their history, as in "
            "--as-of 2024-12-31 (in Python, as_of=)."
        )
    else:
        cells = pd.Series(_moment(given, rows, recipe.schema[name].kind == DATE), rows.index)
    rows = rows.assign(**{column_named(rows, name) or name: cells})
    times = recipe.clock.read(cells.to_frame(name), recipe.schema)
    if not (is_read := np.isfinite(times)).all():
        raise InputError(
            f"{cells.iloc[is_read.argmin()]!r} in row {is_read.argmin() + 1} of {name!r} is no "
            "date. Write it like 2024-12-31."
        )
    return rows, times


def _moment(given: Any, rows: pd.DataFrame, is_a_date: bool) -> Any:
    cell = pd.Series([given])
    if ((column := Column.infer(AS_OF, cell)).kind == DATE) != is_a_date or column.categories:
        raise InputError(
            f"--as-of takes a column or {'a date like 2024-12-31' if is_a_date else 'a number'}, "
            f"and {given!r} is neither.{did_you_mean(given, rows.columns)}"
        )
    return column.parse(cell, Context(in_memory=True)).iloc[0]


def _own_dates(recipe: Recipe, rows: pd.DataFrame) -> dict[str, Floats]:
    found = match_names([*map(str, rows)], [*recipe.own_dates])
    times = {
        own: recipe.own_dates[name].read(rows[own].to_frame(name), recipe.schema)
        for name, own in found.items()
    }
    return {name: np.where(np.isfinite(own), own, np.nan) for name, own in times.items()}


def without_later_dates(recipe: Recipe, rows: pd.DataFrame, as_of: Floats) -> pd.DataFrame:
    """An entity's row is today's, so a date such as `cancelled_on` may not have come yet."""
    later = {
        name: rows[name].mask(days >= as_of) for name, days in _own_dates(recipe, rows).items()
    }
    return rows.assign(**later)


def known_since(recipe: Recipe, entities: pd.DataFrame) -> Floats:
    """Each entity's earliest own date, such as that of signing up, but not that of birth."""
    dates = _own_dates(recipe, entities)
    proofs = [
        days
        for name, days in dates.items()  # a large number may only look like Unix time
        if not describes_someone(name, days) and not _is_a_bare_number(recipe, name)
    ]
    return np.fmin.reduce([np.full(len(entities), np.nan), *proofs])


def _is_a_bare_number(recipe: Recipe, name: str) -> bool:
    clock = recipe.own_dates.get(name)
    return clock is not None and clock.form == UNIX_TIME and not is_headed_as_time(name)
