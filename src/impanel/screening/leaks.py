"""Finds the columns that give the label away: alone, together, or by a word."""

from collections.abc import Collection
from itertools import combinations

import numpy as np
import pandas as pd

from .._runtime.types import Bools, Floats, Ints
from ..table.dataset import Dataset
from ..table.findings import Finding, Kind
from ..table.splits import stratified_sample
from .quick_model import N_FOLDS, affordable, most_telling, quick_predictions, term_counts, tested
from .ties import is_clear

_LEAST_PART = 0.1  # of a class, that a column must give away

_STRAY_CELLS = 0.06  # how often the other classes may be filled in, beside the class that is

# Rows of other classes, as a share of what chance would put there. The far end of any good
# measurement has few, so a range is held to a stricter standard than being filled in at all.
_EXCEPTIONS, _EXCEPTIONS_IN_A_RANGE = 0.2, 0.03

_FEWEST_EXPECTED = 12  # rows that chance would put there, for their absence to tell

_FEWEST_MISTAKES = 5  # about so many more must be made without a column, for it to matter
_NEARLY_DECIDES, _DECIDE_TOGETHER = 0.75, 0.85  # the share of the loss that is taken away
_MOST_CELLS, _MOST_SETS = 150_000, 2  # more sets are the table's nature, as in a key to species
_MOST_COLUMNS, _MOST_IN_PAIRS, _MOST_IN_TRIPLES = 100, 12, 7


def filled_in_afterwards(data: Dataset) -> list[str]:
    """The columns that are filled in for many rows of some classes, and for few of the others."""
    filled = ~np.isnan(data.table.matrix)
    incomplete = np.flatnonzero(~filled.all(axis=0))
    counts = np.bincount(data.y)
    rates = pd.DataFrame(filled[:, incomplete]).groupby(data.y).mean().to_numpy()
    counts = counts[counts > 0, None]
    # A class of a few rows may be filled in by chance.
    highest = np.where(counts * rates >= 5, rates, 0).max(axis=0, initial=0)
    is_spared = rates <= _STRAY_CELLS * highest
    n_filled = (counts * rates).sum(axis=0)
    expected = n_filled * (counts * is_spared).sum(axis=0) / len(data)
    leaks = (highest >= _LEAST_PART) & (is_spared.sum(axis=0) >= len(counts) / 3)
    leaks &= (expected >= _FEWEST_EXPECTED) & (
        (counts * rates * is_spared).sum(axis=0) <= _EXCEPTIONS * expected
    )
    # Where each class has columns of its own, as products have attributes, none is a leak.
    if len({is_spared[:, j].tobytes() for j in np.flatnonzero(leaks)}) > 1:
        return []
    return [data.table.schema[j].name for j in incomplete[leaks].tolist()]


def suspects_in(data: Dataset, skip: Collection[str]) -> dict[str, float]:
    """Every column that gives labels away, with the share of the loss that it takes away.

    That is 0 for one that decides only some rows. Small sets are then sought among the others.
    """
    data = data.take(stratified_sample(data.y, _MOST_CELLS // len(data.table.schema) + 500, 0))
    schema, found = data.table.schema, {}
    columns = most_telling(data.table.matrix, data.y)[:_MOST_COLUMNS].tolist()
    columns = [
        j for j in dict.fromkeys([*columns, *schema.text_columns]) if schema[j].name not in skip
    ]
    for j in columns:
        explained, part = _told_by_words(data, j) if schema[j].is_text else _told_by_column(data, j)
        if explained >= _NEARLY_DECIDES or part >= _LEAST_PART:
            found[j] = explained * (explained >= _NEARLY_DECIDES)
    rest = [j for j in columns if j not in found and not schema[j].is_text]
    sets: list[tuple[int, ...]] = []
    while len(sets) <= _MOST_SETS and (together := _deciding_set(data, rest)):
        sets, rest = [*sets, together], [j for j in rest if j not in together]
    found |= {j: _DECIDE_TOGETHER for together in sets for j in together if len(sets) <= _MOST_SETS}
    return {schema[j].name: found[j] for j in sorted(found)}


def _deciding_set(data: Dataset, columns: list[int]) -> tuple[int, ...]:
    """Two or three columns whose values together decide the label, or two whose difference does."""
    ranges = {j: _ranges(data, j) for j in columns}
    coarse = [j for j in columns if ranges[j].max() < 8 or data.table.schema.categorical[j]]
    numbers = [j for j in columns if j not in coarse]
    sets = [*combinations(coarse[:_MOST_IN_PAIRS], 2), *combinations(coarse[:_MOST_IN_TRIPLES], 3)]
    for together in sets:
        cells = pd.factorize(sum(ranges[j] * len(data) ** i for i, j in enumerate(together)))[0]
        if _explained(cells, data.y) >= _DECIDE_TOGETHER:
            return together
    for first, second in combinations(numbers[:_MOST_IN_PAIRS], 2):
        difference = data.table.matrix[:, first] - data.table.matrix[:, second]
        if (
            _explained(np.nan_to_num(np.sign(difference) + 1, nan=3).astype(int), data.y)
            >= _DECIDE_TOGETHER
        ):
            return first, second
    return ()


def confirmed(
    data: Dataset, suspects: dict[str, float], left_out: Collection[str]
) -> Finding | None:
    """The suspects with the score without them, if the other columns fall far short."""
    data = data.take(affordable(data, data.dependence.units, times=3))
    splits = data.dependence.for_testing().inner_splits(N_FOLDS, data.y, 0)
    if not (splits and 0 < len(suspects) < len(data.table.schema) - len(left_out)):
        return None
    if (new := data.dependence.new_entities) is not None:  # as the headline is for new ones
        splits = [(train, test[new[test] >= 0]) for train, test in splits if new[test].max() >= 0]
    with_them, without = (
        tested(quick_predictions(data, splits, one)) for one in (left_out, [*left_out, *suspects])
    )
    loss, loss_without = with_them.squared_errors, without.squared_errors
    by_chance = 1 - np.square(np.bincount(without.y) / len(without.y)).sum()
    if any(suspects.values()):  # a panel may find a set that a few trees miss
        loss = loss * min((1 - max(suspects.values())) * by_chance / (loss.mean() + 1e-12), 1)
    is_partial = not any(suspects.values()) and loss.mean() > 0.3 * by_chance
    if loss.mean() > (0.87 if is_partial else 0.5) * loss_without.mean():
        return None
    if (lost := np.sum(loss_without - loss)) < max(_FEWEST_MISTAKES, 0.08 * by_chance * len(loss)):
        return None
    if is_partial and not is_clear(lost / np.linalg.norm(loss_without - loss), 1):
        return None
    # A plain yes or no that rules a class out is common. It matters if the others know little.
    [first, *others] = (data.table.values(data.table.schema.index(name)) for name in suspects)
    if (
        is_partial
        and not others
        and len(np.unique(first)) == 2
        and loss_without.mean() < 0.7 * by_chance
    ):
        return None
    kind = Kind.PARTIAL_GIVEAWAY if is_partial else Kind.GIVEAWAY
    return Finding(kind, list(suspects), evidence={"without": without})


def _told_by_words(data: Dataset, column: int) -> tuple[float, float]:
    """As `_told_by_column`, for the word that decides the most of a class."""
    terms, counts = term_counts(data.table, column), np.bincount(data.y, minlength=data.n_classes)
    rows = terms.T @ np.eye(data.n_classes)[data.y]
    parts = rows * _is_decided(rows, counts / len(data), _EXCEPTIONS_IN_A_RANGE) / counts.clip(1)
    if not parts.any():
        return 0, 0
    has_word = terms[:, [parts.max(axis=1).argmax()]].toarray().ravel().astype(int)
    # Any text about the label has some sure words, so a leak's must cover much more.
    return _explained(has_word, data.y), float(parts.max()) / 3


def _told_by_column(data: Dataset, column: int) -> tuple[float, float]:
    """The share of the loss that a column takes away, and the most of a class that it decides.

    It may do so by its ranges, or by differing from a placeholder: 0, "none" or an empty cell.
    """
    ranges, counts = _ranges(data, column), np.bincount(data.y, minlength=data.n_classes)
    sizes, is_empty = np.bincount(ranges), np.isnan(data.table.matrix[:, column])
    cuts = [is_empty] * bool(is_empty.any())
    if sizes.max() >= len(data) / 3 and len(sizes) > 3:  # a plain yes or no has no placeholder
        cuts.append(ranges == sizes.argmax())
    decided = [_decided(cut.astype(int), data.y, _EXCEPTIONS) for cut in cuts]
    # Any good measurement is sure at its far end, and some of many categories are of one class.
    # A leak stands out by saying nothing of the other rows.
    in_ranges = _decided(ranges, data.y, _EXCEPTIONS_IN_A_RANGE)
    if in_ranges.any() and _explained(ranges[~in_ranges], data.y[~in_ranges]) < 0.1:
        decided.append(in_ranges)
    parts = [np.bincount(data.y, rows, len(counts)) / counts.clip(1) for rows in decided]
    explained = max(_explained(cut.astype(int), data.y) for cut in (ranges, *cuts))
    return explained, float(np.max(parts, initial=0))


def _ranges(data: Dataset, column: int) -> Ints:
    """A number for each category, or for each of some ranges. Missing cells have their own."""
    values = data.table.matrix[:, column]
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    n_ranges = int(np.clip(len(values) // 25, 4, 40))
    if data.table.schema.categorical[column] or len(distinct) <= n_ranges:
        return places
    # A common value, such as zero, is a range of its own.
    first, last = (
        n * n_ranges // len(values) for n in (np.cumsum(counts) - counts, np.cumsum(counts))
    )
    ranges = np.where(np.isnan(distinct), -1, 2 * first + (last - first > 1))
    return np.unique(ranges, return_inverse=True)[1][places]


def _class_counts(ranges: Ints, y: Ints) -> tuple[Floats, Floats, Floats]:
    """The rows of each range and class, of each range, and the classes' shares of all."""
    n_classes = y.max() + 1
    cells = np.bincount(ranges * n_classes + y, minlength=(ranges.max() + 1) * n_classes)
    counts = cells.reshape(-1, n_classes).astype(float)
    return counts, counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / len(y)


def _explained(ranges: Ints, y: Ints) -> float:
    """How often a row agrees with another of its range, from 0 for chance to 1 for always."""
    if not len(y) or y.min() == y.max():
        return 0.0
    counts, sizes, shares = _class_counts(ranges, y)
    by_chance = np.square(shares).sum()
    agreeing = (counts * (counts - 1) / np.maximum(sizes - 1, 1)).sum()
    agreeing += by_chance * np.count_nonzero(sizes == 1)
    return float((agreeing / len(y) - by_chance) / (1 - by_chance))


def _decided(ranges: Ints, y: Ints, exceptions: float) -> Bools:
    """Which rows lie in a range that holds hardly any class but theirs."""
    counts, _, shares = _class_counts(ranges, y)
    return _is_decided(counts, shares, exceptions)[ranges, y]


def _is_decided(counts: Floats, shares: Floats, exceptions: float) -> Bools:
    sizes = counts.sum(axis=1, keepdims=True)
    expected = sizes * (1 - shares)  # rows of other classes
    is_pure = (sizes - counts <= exceptions * expected) & (expected >= _FEWEST_EXPECTED)
    return is_pure & (shares <= 0.6)  # to be sure of a class that most rows have is common
