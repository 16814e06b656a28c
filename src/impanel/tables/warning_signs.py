"""Notes on what would make a score mislead: give-aways, tiny classes, repeated people, drift."""

import re

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from .._typing import Floats, Ints
from ..errors import listed, note
from .dataset import Dataset

FEWEST_ROWS_TO_TELL = 20
_TINY_CLASS = 5  # rows
_PERSON = (
    r"patient|subject|participant|person|customer|client|user|member|account|household|student"
)
_NAMES_A_PERSON = re.compile(
    rf"(?i:(^|[\W_])(uu)?id$|({_PERSON})([\W_]?(id|no|nr|number|code|key))?$)|[a-z]I[dD]$"
)
_N_STRETCHES = 10


def note_warning_signs(data: Dataset) -> None:
    _note_tiny_classes(data)
    if data.table.schema.sparse:
        return
    if (units := data.dependence.units) is not None:  # a row's copy would bear it out
        _note_giveaways(data.take(np.sort(np.unique(units, return_index=True)[1])))
    else:
        _note_giveaways(data)
    if data.dependence.groups is None:
        _note_repeated_people(data)
    if data.dependence.times is None:
        _note_drift(data)


def _note_tiny_classes(data: Dataset) -> None:
    counts = np.bincount(data.y, minlength=data.n_classes)
    if tiny := [name for name, n in zip(data.class_names, counts, strict=True) if n < _TINY_CLASS]:
        note(
            f"Under {_TINY_CLASS} rows have the class {listed(tiny)}, too few to learn or score. "
            "Check the spelling, add rows, or merge classes."
        )


def _note_giveaways(data: Dataset) -> None:
    """Name the columns that alone tell the label, as one that was filled in afterwards would."""
    matrix, schema = data.table.matrix, data.table.schema
    per_class = max(500_000 // (matrix.shape[1] * data.n_classes), FEWEST_ROWS_TO_TELL)
    shuffled = np.random.default_rng(0).permutation(len(data))
    place_in_class = pd.Series(data.y[shuffled]).groupby(data.y[shuffled]).cumcount().to_numpy()
    rows = shuffled[place_in_class < min(per_class, 1_000)]
    # Sorted by such a column, neighbouring rows hardly ever differ in class.
    order = np.argsort(matrix[rows], axis=0, kind="stable")
    values, y = np.take_along_axis(matrix[rows], order, axis=0), data.y[rows][order]
    compared = ~(schema.categorical & (np.diff(np.nan_to_num(values, nan=-1), axis=0) != 0))
    changes = (compared & (np.diff(y, axis=0) != 0)).sum(axis=0)
    changes -= np.where(schema.categorical, 0, data.n_classes - 1)  # from each class to the next
    by_chance = compared.sum(axis=0) * (1 - np.square(np.bincount(data.y[rows]) / len(rows)).sum())
    telling = (by_chance >= FEWEST_ROWS_TO_TELL) & (changes <= 0.02 * by_chance)
    # Categories that agree within a few pairs of rows say nothing of all the other rows.
    telling &= (compared.mean(axis=0) >= 0.5 if len(rows) > 1 else False) & ~schema.free_text
    if names := [schema.used_names[j] for j in np.flatnonzero(telling)]:
        note(
            f"{listed(names)} alone gives the label away. If it is known only once the label is, "
            "the scores are too good: drop that column and fit again."
        )


def _note_repeated_people(data: Dataset) -> None:
    table = data.table
    names = [
        name
        for j, name in enumerate(table.schema.used_names)
        if _NAMES_A_PERSON.search(name) and _repeats_a_few_times(table.matrix[:, j])
    ]
    if names:
        note(
            f"{listed(names)} may identify people or things that have several rows. If new rows "
            f"will be of new ones, the estimate is too good: add --groups {names[0]} (in Python, "
            "give fit groups=)."
        )


def _repeats_a_few_times(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    return bool((present % 1 == 0).all() and 10 <= len(pd.unique(present)) <= len(present) / 1.4)


def _note_drift(data: Dataset) -> None:
    schema = data.table.schema
    for j in np.flatnonzero(schema.dates)[:10]:
        days = data.table.matrix[:, j]
        dated = np.flatnonzero(~np.isnan(days))
        # Shuffled first, or the file's order would stand in for the date's within one day.
        dated = np.random.default_rng(0).permutation(dated)
        if _shares_shift(data.y[dated[np.argsort(days[dated], kind="stable")]], data.n_classes):
            name = schema.used_names[j]
            note(
                f"The classes' shares change along {name!r}. If you will predict later rows, the "
                f"estimate is too good: add --order {name} (in Python, sort the rows and give "
                'cv="time").'
            )
            return
    changes = np.mean(data.y[1:] != data.y[:-1])
    by_chance = 1 - np.square(np.bincount(data.y) / len(data)).sum()
    is_sorted_by_class = changes < 0.1 * by_chance and changes * len(data) < 5 * data.n_classes
    comes_in_runs = changes < 0.8 * by_chance - 4 * np.sqrt(by_chance / len(data))
    if not is_sorted_by_class and (comes_in_runs or _shares_shift(data.y, data.n_classes)):
        note(
            "The classes' shares change along the table's rows. If those are oldest first and you "
            "will predict later ones, the estimate is too good: add --in-order (in Python, "
            'cv="time").'
        )


def _shares_shift(y: Ints, n_classes: int) -> bool:
    """Whether stretches of these labels differ both beyond chance and by enough to matter."""
    if len(y) < FEWEST_ROWS_TO_TELL * _N_STRETCHES:
        return False
    stretch = np.arange(len(y)) * _N_STRETCHES // len(y)
    counts = np.bincount(stretch * n_classes + y, minlength=_N_STRETCHES * n_classes)
    counts = counts.reshape(_N_STRETCHES, -1)
    counts = counts[:, counts.sum(axis=0) >= 2 * _N_STRETCHES]
    if counts.shape[1] < 2:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    chi_squared = (np.square(counts - expected) / np.maximum(expected, 1e-9)).sum()
    freedom = (_N_STRETCHES - 1) * (counts.shape[1] - 1)
    return bool(chdtrc(freedom, chi_squared) < 1e-4 and chi_squared - freedom > 0.01 * len(y))
