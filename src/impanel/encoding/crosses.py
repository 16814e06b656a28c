"""Categories, alone and crossed, as the count and the class shares of their rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np
from sklearn.utils import murmurhash3_32

from .._runtime.storable import require, storable
from .._runtime.types import Floats, Ints
from ..table.dataset import Dataset
from ..table.privacy import is_shared
from ..table.schema import Schema, Table
from ..table.splits import Split
from .categories import MOST_INDICATORS, class_shares, cross_fitted_means, slots_of
from .step import Fitted, Output

KEY_MODULUS = 2**31 - 1  # a prime, below which a key fits the hash's input
_MOST_COLUMNS, _MOST_OUTPUTS = 12, 140
_MOST_TRIED = (60, 10)  # crosses of three columns, and of four
_MOST_ROWS_TO_CHOOSE_ON = 20_000
_CLEAR_GAIN = 2.0  # in standard errors

Columns = tuple[int, ...]


@storable("cross")
@dataclass(frozen=True, eq=False)
class Cross:
    """The combination `keys[i]` is written as `values[i]`, and any other as zeros.

    A key has a digit for each column, in the base of its size. A missing cell is the last digit.
    The key is then hashed, or a rare combination could be read as a part of somebody's row.
    """

    columns: list[int]
    sizes: list[int]
    keys: Ints  # rising
    values: Floats  # (keys, class shares and last the log count)
    hashed: bool = True

    def __post_init__(self) -> None:
        require(0 < len(self.keys) == len(self.values), "a cross's keys and values disagree")

    def transform(self, table: Table) -> Floats:
        keys = _keys(table, self.columns, self.sizes)
        keys = _hashes(keys, table.schema.salt) if self.hashed else keys
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places, None] == keys[:, None], self.values[places], 0.0).astype(
            float
        )

    def outputs(self, schema: Schema) -> list[Output]:
        name = " × ".join(schema.used_names[j] for j in self.columns)
        parts = [*(f"class share {i + 1}" for i in range(self.values.shape[1] - 1)), "count"]
        return [Output(f"{name}: {part}", tuple(self.columns)) for part in parts]


def _keys(table: Table, columns: Columns | list[int], sizes: list[int]) -> Ints:
    keys = np.zeros(len(table), dtype=np.int64)
    for column, size in zip(columns, sizes, strict=True):
        keys = keys * size + slots_of(table.matrix, column) % size
    return keys


def _hashes(keys: Ints, salt: int) -> Ints:
    return murmurhash3_32((keys % KEY_MODULUS).astype(np.int32), salt, True).astype(np.int64)


def _sizes(data: Dataset, columns: Columns) -> list[int]:
    schema = data.table.schema
    return [len(schema[j].categories) + 1 for j in columns]


def fit_crosses(data: Dataset, crosses: bool, seed: int) -> Iterator[Fitted]:
    if not crosses:
        return
    singles: list[Columns] = [(j,) for j in np.flatnonzero(data.table.schema.categorical).tolist()]
    chosen = [one for one in singles if _sizes(data, one)[0] > MOST_INDICATORS]
    step = -(-len(data) // _MOST_ROWS_TO_CHOOSE_ON)
    useful = _useful_crosses(data.take(np.arange(0, len(data), step)), singles, seed)
    splits = data.dependence.blocks(data.y, 10, seed)
    for columns in chosen + useful[: _MOST_OUTPUTS // max(data.n_classes, 2)]:
        sizes = _sizes(data, columns)
        keys, slots = np.unique(_keys(data.table, columns, sizes), return_inverse=True)
        shares, cross_fitted = class_shares(data, slots, len(keys), splits)
        counts = np.bincount(slots)
        values = np.column_stack([shares, _log_count(counts)]).astype(np.float32)
        # A new row is not among those counted, so a training row does not count itself.
        own = np.column_stack([cross_fitted, _log_count(counts[slots] - 1)])
        if max(sizes) <= MOST_INDICATORS:  # a hash would hide nothing among so few combinations
            people = data.people
            shared = is_shared(slots, people)
            kept = np.unique(slots[shared])
            keys, values, own = keys[kept], values[kept], own * shared[:, None]
        hashes, firsts = np.unique(_hashes(keys, data.table.schema.salt), return_index=True)
        if len(hashes):
            yield Cross(list(columns), sizes, hashes, values[firsts]), own


def _log_count(counts: Ints) -> Floats:
    return np.log1p(counts) / 3  # about as wide as scaled numbers


def _useful_crosses(data: Dataset, singles: list[Columns], seed: int) -> list[Columns]:
    """The crosses that explain what their parts leave unexplained, the clearest first.

    Those of a large category need no clear gain: its cells are too small to show one by one.
    """
    splits: list[Split] = data.dependence.blocks(data.y, 3, seed)
    truth = np.eye(data.n_classes)[data.y][:, int(data.n_classes == 2) :]
    residuals: dict[Columns, Floats] = {(): truth - truth.mean(axis=0)}
    n_cells: dict[Columns, int] = {(): 1}

    def gain(columns: Columns) -> float:
        parts = [part for part in combinations(columns, len(columns) - 1) if part in residuals]
        if prod(sizes := _sizes(data, columns)) >= 2**63:
            return -np.inf
        keys, slots = np.unique(_keys(data.table, columns, sizes), return_inverse=True)
        if len(keys) <= 1.002 * max(n_cells[part] for part in parts):  # one part implies the rest
            return -np.inf
        left = min((residuals[part] for part in parts), key=lambda r: np.square(r).sum())
        explained = cross_fitted_means(left, slots, len(keys), splits)
        residuals[columns], n_cells[columns] = left - explained, len(keys)
        agreement = (explained * left).sum(axis=1)
        return float(agreement.sum() / (np.sqrt(agreement @ agreement) + 1e-12))

    def ranked(gains: dict[Columns, float]) -> list[Columns]:
        bars = {c: -np.inf if large.intersection(c) else _CLEAR_GAIN for c in gains}
        return [c for c in sorted(gains, key=gains.__getitem__, reverse=True) if gains[c] > bars[c]]

    alone = {one: gain(one) for one in singles}
    large = {
        one[0]
        for one in singles
        if _sizes(data, one)[0] > MOST_INDICATORS and alone[one] > _CLEAR_GAIN
    }
    # A column that tells nothing alone may still do so in a pair, so none is ruled out by that.
    kept = sorted(j for (j,) in sorted(alone, key=alone.__getitem__)[-_MOST_COLUMNS:])
    kept = [j for j in kept if (j,) in residuals]
    newest: dict[Columns, float] = {pair: gain(pair) for pair in combinations(kept, 2)}
    gains = dict(newest)
    for most in _MOST_TRIED:
        grown = (tuple(sorted({*c, j})) for c in ranked(newest) for j in kept if j not in c)
        newest = {c: gain(c) for c in list(dict.fromkeys(grown))[:most]}
        gains |= newest
    return ranked(gains)
