"""Finds columns that give the label away, as one that was filled in afterwards does."""

import numpy as np
import pandas as pd

from .._runtime.types import Bools, Floats, Ints
from ..table.dataset import Dataset
from ..table.findings import Finding, Kind
from .quick_model import N_FOLDS, affordable, is_clearly_positive, quick_predictions

_LEAST_PART = 0.15  # of a class, that a column must give away
_STRAY_CELLS = 0.06  # how often the other classes may be filled in, beside the class that is
# Rows of other classes, as a share of what chance would put there. The far end of any good
# measurement has few, so a range is held to a stricter standard than being filled in at all.
_EXCEPTIONS, _EXCEPTIONS_IN_A_RANGE = 0.2, 0.03
_FEWEST_EXPECTED = 12  # rows that chance would put there, for their absence to tell
_FEWEST_MISTAKES = 5  # about so many more must be made without a column, for it to matter
_MOST_LEAKS = 3  # more such columns are the table's nature, as with the attributes of products
_NEARLY_DECIDES = 0.75  # the share of the loss that the column alone takes away


def filled_in_afterwards(data: Dataset) -> list[int]:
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
    # Columns that are filled in together, such as a claim's date and amount, are one leak.
    patterns = {filled[:, j].tobytes() for j in incomplete[leaks]}
    is_the_tables_nature = len(patterns) > max(_MOST_LEAKS, filled.shape[1] / 4)
    return [] if is_the_tables_nature else incomplete[leaks].tolist()


def find_giveaway(data: Dataset, skip: list[int]) -> Finding | None:
    """The column whose values decide all or many labels, where the others fall far short."""
    data = affordable(data)
    columns = np.setdiff1d(np.flatnonzero(~data.table.schema.free_text), skip)[:500]
    if data.table.matrix.shape[1] < 2 or not len(columns):
        return None
    explained, part = np.transpose([_told_by_column(data, j) for j in columns])
    is_partial = explained.max() < _NEARLY_DECIDES
    if is_partial and part.max() < _LEAST_PART:
        return None
    # A status and its date give away the same rows, and each would stand in for the other.
    strength = np.where(part >= _LEAST_PART, explained, 0) if is_partial else explained
    suspects = columns[strength >= (0.99 if is_partial else 0.95) * strength.max()].tolist()
    if len(suspects) > _MOST_LEAKS or len(suspects) == data.table.matrix.shape[1]:
        return None
    if not (splits := data.dependence.inner_splits(N_FOLDS, data.y, 0)):
        return None
    with_them, without = quick_predictions(data, splits), quick_predictions(data, splits, suspects)
    loss, loss_without = with_them.squared_errors, without.squared_errors
    if loss.mean() > (0.87 if is_partial else 0.4) * loss_without.mean():
        return None
    # A column that decides all rows has proved itself, even where they are too few for a test.
    is_worth_telling = explained.max() > 0.97 and np.sum(loss_without - loss) > _FEWEST_MISTAKES
    if not is_worth_telling and not is_clearly_positive(loss_without - loss):
        return None
    # A plain yes or no that rules a class out is common. It matters if the others know little.
    is_flag = all(len(np.unique(data.table.matrix[:, j])) == 2 for j in suspects)
    by_chance = 1 - np.square(np.bincount(without.y) / len(without.y)).sum()
    if is_partial and is_flag and loss_without.mean() < 0.7 * by_chance:
        return None
    names = [data.table.schema[j].name for j in suspects]
    kind = Kind.PARTIAL_GIVEAWAY if is_partial else Kind.GIVEAWAY
    return Finding(kind, names, evidence={"without": without})


def _told_by_column(data: Dataset, column: int) -> tuple[float, float]:
    """The share of the loss that a column takes away, and the most of a class that it decides.

    It may do so by its ranges, or by differing from a placeholder: 0, "none" or an empty cell.
    """
    ranges, counts = _ranges(data, column), np.bincount(data.y, minlength=data.n_classes)
    sizes, is_empty = np.bincount(ranges), np.isnan(data.table.matrix[:, column])
    cuts = [is_empty] * bool(is_empty.any())
    if sizes.max() >= len(data) / 3:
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
    counts = np.zeros((ranges.max() + 1, y.max() + 1))
    np.add.at(counts, (ranges, y), 1)
    return counts, counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / len(y)


def _explained(ranges: Ints, y: Ints) -> float:
    """How often a row agrees with another of its range, from 0 for chance to 1 for always."""
    if len(np.unique(y)) < 2:
        return 0.0
    counts, sizes, shares = _class_counts(ranges, y)
    by_chance = np.square(shares).sum()
    agreeing = (counts * (counts - 1) / np.maximum(sizes - 1, 1)).sum()
    agreeing += by_chance * np.count_nonzero(sizes == 1)
    return float((agreeing / len(y) - by_chance) / (1 - by_chance))


def _decided(ranges: Ints, y: Ints, exceptions: float) -> Bools:
    """Which rows lie in a range that holds hardly any class but theirs."""
    counts, sizes, shares = _class_counts(ranges, y)
    expected = sizes * (1 - shares)  # rows of other classes
    is_decided = (sizes - counts <= exceptions * expected) & (expected >= _FEWEST_EXPECTED)
    return (is_decided & (shares <= 0.6))[
        ranges, y
    ]  # a class that most rows have is no sign of a leak
