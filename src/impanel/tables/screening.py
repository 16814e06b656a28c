"""Finds columns that nothing should be learned from, and targets that are not classes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from .._typing import Floats
from ..errors import InputError, listed, note
from .dataset import Dataset
from .schema import Schema, Table

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|no|number)$)|[a-z]I[dD]$")
_FEWEST_ROWS_TO_TELL = 20


def screened(data: Dataset) -> Dataset:
    """The data without its useless columns. Notes name those, and whatever else looks wrong."""
    useless = set(_useless_columns(data.table))
    kept = np.flatnonzero([name not in useless for name in data.table.schema.used_names])
    data = replace(data, table=data.table.of_columns(kept))
    _warn_of_giveaways(data)
    return data


def _useless_columns(table: Table) -> list[str]:
    """The constant and the identifier columns, with a note that names them. One is always left."""
    if sparse.issparse(table.matrix):
        return []
    schema = table.schema
    constant, identifiers = [], []
    for j, name in enumerate(schema.used_names):
        values = table.matrix[:, j]
        present = values[~np.isnan(values)]
        if not len(present) or (len(present) == len(values) and present.min() == present.max()):
            constant.append(name)
        elif len(present) < _FEWEST_ROWS_TO_TELL or schema.dates[j]:
            continue
        elif (
            _names_rows(present) if schema.categorical[j] else _numbers_rows(present, name, schema)
        ):
            identifiers.append(name)
    if len(constant) + len(identifiers) == len(schema.used):
        return []
    if constant:
        note(f"Left out as constant: {listed(constant)}.")
    if identifiers:
        note(f"Left out as identifiers, since they differ in most rows: {listed(identifiers)}.")
    return constant + identifiers


def _names_rows(codes: Floats) -> bool:
    """Text that is mostly different in every row, such as names and ticket codes."""
    return bool(len(pd.unique(codes)) > 0.7 * len(codes))


def _numbers_rows(values: Floats, name: str, schema: Schema) -> bool:
    """Whole numbers that count the rows, or that hardly repeat under a name such as `user_id`."""
    if (values != values.round()).any():
        return False
    n_distinct = len(pd.unique(values))
    counts_rows = n_distinct == len(values) and np.ptp(values) < 1.1 * len(values)
    # A frame saved with its index has one column without a name, which readers make up.
    is_index = name == "Unnamed: 0" or (name == "column_0" and "column_1" not in schema.names)
    named_so = is_index or _ID_NAME.search(name)
    return bool(counts_rows or (named_so and n_distinct > 0.9 * len(values)))


def _warn_of_giveaways(data: Dataset) -> None:
    """Name the columns that alone tell the label, as one that was filled in afterwards would."""
    if data.table.schema.sparse:
        return
    matrix, schema = data.table.matrix, data.table.schema
    per_class = max(2_000_000 // (matrix.shape[1] * data.n_classes), _FEWEST_ROWS_TO_TELL)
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
    telling = (by_chance >= _FEWEST_ROWS_TO_TELL) & (changes <= 0.02 * by_chance)
    if names := [schema.used_names[j] for j in np.flatnonzero(telling)]:
        note(
            f"{listed(names)} alone gives the label away. If it is known only once the label is, "
            "the scores are too good: drop that column and fit again."
        )


def refuse_continuous(labels: pd.Series) -> None:
    """Stop where labels read from a file as text are measurements or identifiers."""
    distinct = pd.Series(labels.unique())
    numbers = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce")
    mostly_distinct = len(distinct) > max(_FEWEST_ROWS_TO_TELL, len(labels) / 2)
    if numbers.notna().mean() > 0.9:
        fractional = (numbers.dropna() % 1 != 0).any()
        # Numbered classes are consecutive and each has many rows; ages and prices are not.
        scattered = len(distinct) > 30 and labels.value_counts().quantile(0.1) < 5
        if mostly_distinct or scattered or (fractional and len(distinct) > 12):
            raise InputError(
                f"The target {labels.name!r} looks continuous: it has {len(distinct):,} different "
                f"numbers, such as {listed(distinct[:3])}. impanel predicts classes, so cut it "
                "into ranges or choose another column."
            )
    elif mostly_distinct:
        raise InputError(
            f"The target {labels.name!r} has {len(distinct):,} different values in "
            f"{len(labels):,} rows, so it looks like a name and not a class. Choose another column."
        )
