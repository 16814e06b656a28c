"""A training table in a few numbers for each column, and the same numbers of any other rows."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats, Ints
from ..screening.clocks import times_or_dates
from ..table.column import are_unseen
from ..table.containers import take
from ..table.dataset import Dataset
from ..table.privacy import coarse_quantiles, enough_people, is_shared, shared_words
from ..table.schema import Schema, Table
from ..table.unseen import as_if_new
from .shifts import angle

# Finer in the tails, which are all that moves when a column of mostly zeros changes its unit.
_TAIL = np.array([0, 0.005, 0.01, 0.025, 0.05])
LEVELS = np.concatenate([_TAIL, np.arange(1, 10) / 10, 1 - _TAIL[::-1]])

_MOST_ROWS, _MOST_ROWS_OF_TEXT, _FEWEST_ROWS, _MOST_CELLS = 20_000, 2_000, 100, 2**21
_MOST_SPARSE_COLUMNS = 1_000
_FEWEST_TO_BE_COMMON = 10  # rows with a category or a word
_FEWEST_TO_POOL = 30  # rarer categories may be among the commonest by luck
_CHARACTERS_READ = 200
_SAME_NUMBER = 2e-7  # a number that has been through float32 has not moved

_MOST_STRETCHES, _FEWEST_STRETCHES = 128, 8
_ROWS_IN_A_STRETCH, _PEOPLE_IN_A_STRETCH = 50, 20  # at least
_STRETCHES_IN_A_PERIOD = (1, 4, 16)
_PROFILES_COUNTED = 4  # so that a table costs a few times its profile, however long it is
_CHANCE = 2  # standard errors of a period's share, which are not put down to its time
_STEP = 0.02  # of a stored angle


@storable_dataclass("column_counts")
class Counts:
    """Rows of some table, by column of a profile."""

    rows: int
    missing: Ints
    unseen: Floats  # with a category that training never saw; of training itself, an estimate
    below: Ints  # (columns, marks)
    at_most: Ints
    with_word: Ints  # (columns of free text, words)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: own + getattr(other, name) for name, own in vars(self).items()})

    @property
    def present(self) -> Ints:
        return self.rows - self.missing


@storable_dataclass("profile")
class Profile:
    columns: Ints  # of the matrix: all, but of a sparse one only the fullest
    marks: Floats  # coarse quantiles at `LEVELS`, or the common categories' codes; else NaN
    words: dict[int, list[str]]  # the commonest, by column of free text
    counts: Counts
    period_rows: Ints | None = None  # the lengths of the periods, rising, if the rows had times
    period_swings: Floats | None = None  # (lengths, down and up, columns, shares of `tallies`)

    def __post_init__(self) -> None:
        shapes = {self.marks.shape, self.counts.below.shape, self.counts.at_most.shape}
        require(shapes == {(len(self.columns), len(LEVELS))}, "profile's arrays disagree")
        if self.period_swings is not None:
            shape = *np.asarray(self.period_rows).shape, 2, len(self.columns), 4 * len(LEVELS) + 3
            require(self.period_swings.shape == shape, "profile's periods disagree")

    @classmethod
    def of(cls, table: Table, shuffled: Ints, people: Ints, fewest: int = 1) -> "Profile":
        """Profile as many of the rows `shuffled` as are quick to count.

        It names no number, category or word that only a few of the `people` have. The model knows
        the categories of at least `fewest`.
        """
        schema = table.schema
        most_rows = _MOST_ROWS_OF_TEXT if schema.free_text.any() else _MOST_ROWS
        width = min(len(schema), _MOST_SPARSE_COLUMNS) if schema.sparse else len(schema)
        rows = shuffled[: min(max(_MOST_CELLS // width, _FEWEST_ROWS), most_rows)]
        sample, everyone, people = table.take(rows), people[shuffled], people[rows]
        columns = sample.fullest_columns(width)
        cells = sample.dense(columns)
        marks = np.sort(coarse_quantiles(cells, people, LEVELS[:, None]).T, axis=1)
        unseen, enough = np.zeros(width), enough_people(people)
        for j in np.flatnonzero(schema.categorical[columns]).tolist():
            marks[j] = _common_codes(cells[is_shared(cells[:, j], people, enough), j])
            unseen[j] = _unseen_share(table.matrix[shuffled, j], everyone, fewest) * len(sample)
        texts = [j for j in sample.texts if schema.free_text[j]]
        words = {j: _common_words(sample, j, people) for j in texts}
        counts = _counts(sample, _sorted_columns(sample, columns), marks, words)
        missing = counts.missing - are_unseen(cells).sum(axis=0) * schema.categorical[columns]
        return cls(columns, marks, words, replace(counts, missing=missing, unseen=unseen))

    @classmethod
    def of_any(cls, table: Table) -> "Profile":
        """Of rows that need not be training's, and so may hold unseen categories themselves."""
        rows = np.arange(len(table))
        return cls.of(table, np.random.default_rng(0).permutation(rows), rows).recounted(table)

    def recounted(self, table: Table) -> "Profile":
        """The same marks and words, with the counts of these rows."""
        counts = self.count(table)
        expected = self.counts.unseen * counts.rows / self.counts.rows
        return replace(self, counts=replace(counts, unseen=np.maximum(counts.unseen, expected)))

    def count(self, table: Table) -> Counts:
        blocks = map(table.take, row_blocks(len(table), _MOST_CELLS // len(self.columns)))
        first, *rest = (
            _counts(block, _sorted_columns(block, self.columns), self.marks, self.words)
            for block in blocks
        )
        counts, unseen = sum(rest, first), np.zeros(len(self.columns), dtype=int)
        for j in np.flatnonzero(table.schema.categorical[self.columns] & (counts.missing > 0)):
            unseen[j] = are_unseen(table.matrix[:, j]).sum()
        return replace(counts, missing=counts.missing - unseen, unseen=unseen)

    def tallies(self, counts: Counts, schema: Schema) -> dict[str, Floats]:
        """By kind, the rows behind each share that is compared, and the rows that it is a share of.

        Each array has the shape (2, columns, shares). Categories are the common ones, and last all
        the rare ones. Numbers are those below each mark, and then those at most at it.
        """
        own, known = self.counts, schema.categorical[self.columns, None] & ~np.isnan(self.marks)
        equal = (counts.at_most - counts.below) * known
        frequent = own.at_most - own.below >= _FEWEST_TO_POOL
        # Up to their usual share, unseen categories are just more of the rare ones.
        excess = counts.unseen - own.unseen * counts.present / np.maximum(own.present, 1)
        rare = counts.present - np.maximum(excess, 0) - (equal * frequent).sum(axis=1)
        with_word = np.zeros(self.marks.shape)
        with_word[list(self.words)] = counts.with_word
        of_present = {
            "unseen": counts.unseen[:, None],
            "category": np.column_stack([equal, rare * (known & frequent).any(axis=1)]),
            "number": np.hstack([counts.below, counts.at_most]),
            "word": with_word,
        }
        pairs = {kind: (rows, counts.present[:, None]) for kind, rows in of_present.items()}
        return {
            kind: np.array(np.broadcast_arrays(*pair), dtype=float)
            for kind, pair in ({"missing": (counts.missing[:, None], counts.rows)} | pairs).items()
        }

    def swings(self, n_rows: int) -> Floats | None:
        """Those of the longest periods that have no more rows, or else of the shortest."""
        if self.period_rows is None or self.period_swings is None:
            return None
        return self.period_swings[np.count_nonzero(self.period_rows[1:] <= n_rows)]


def _sorted_columns(table: Table, columns: Ints) -> Floats:
    """Of shape (columns, rows), with the missing cells last."""
    ordered = np.array((table.dense(columns) if table.schema.sparse else table.matrix).T, order="C")
    ordered.sort(axis=1)
    return ordered


def _counts(table: Table, ordered: Floats, marks: Floats, words: dict[int, list[str]]) -> Counts:
    slack = _SAME_NUMBER * np.abs(marks)
    limits = np.hstack([marks - slack, np.nextafter(marks + slack, np.inf)])
    places = [cells.searchsorted(own) for cells, own in zip(ordered, limits, strict=True)]
    below, at_most = np.hsplit(np.array(places), 2)
    with_word = np.zeros((len(words), len(LEVELS)), dtype=int)
    for counts, (j, common) in zip(with_word, words.items(), strict=True):
        rows = _rows_by_word(table.texts[j].words(table.schema[j].analyzer, _CHARACTERS_READ))
        counts[: len(common)] = [rows[word] for word in common]
    missing = np.count_nonzero(np.isnan(ordered), axis=1)
    return Counts(len(table), missing, np.zeros(len(marks)), below, at_most, with_word)


def _unseen_share(codes: Floats, people: Ints, fewest: int) -> float:
    """After Good and Turing: the share of rows whose category would be unseen without their own."""
    is_present = ~np.isnan(codes)
    pairs = pd.DataFrame({"code": codes, "person": people})[is_present]
    n_people = pairs.groupby("code")["person"].transform("nunique")
    return float(((n_people <= fewest).sum() + are_unseen(codes).sum()) / len(codes))


def _rows_by_code(codes: Floats) -> Ints:
    return np.bincount(codes[~np.isnan(codes)].astype(np.intp))


def _common_codes(codes: Floats) -> Floats:
    rows = _rows_by_code(codes)
    common = np.argsort(-rows, kind="stable")[: len(LEVELS)]
    common = common[rows[common] >= _FEWEST_TO_BE_COMMON]
    return np.append(common, np.full(len(LEVELS) - len(common), np.nan))


def _rows_by_word(words_by_row: list[list[str]]) -> Counter[str]:
    return Counter(word for row in words_by_row for word in dict.fromkeys(row))


def _common_words(table: Table, column: int, people: Ints) -> list[str]:
    commonest = _rows_by_word(
        shared_words(
            table.texts[column].words(table.schema[column].analyzer, _CHARACTERS_READ), people
        )
    ).most_common(len(LEVELS))
    return [word for word, rows in commonest if rows >= _FEWEST_TO_BE_COMMON]


def with_periods(profile: Profile, data: Dataset, used: Ints) -> Profile:
    """The profile with how far each share moved down and up in any period, if the rows have times.

    A week varies more than a quarter, so there are periods of several lengths. Only the rounded
    extremes are kept, and not when they occurred. The profile is of the columns that the model
    `used`, which may be fewer than `data` has.
    """
    if (times := times_or_dates(data)) is None:
        return profile
    rows = np.arange(len(data)) if data.weight is None else np.flatnonzero(data.weight)
    n_people = len(np.unique(data.people[rows]))
    # If only the newest rows were trained on, the older ones still show what is usual.
    whole = data.sampled_from
    if whole is not None and whole.times is not None:
        times, rows = whole.times, np.arange(len(whole.times))
    counted = np.random.default_rng(0).permutation(rows)[: _PROFILES_COUNTED * profile.counts.rows]
    counted = counted[np.argsort(times[counted], kind="stable")]
    n_stretches = min(
        _MOST_STRETCHES, len(counted) // _ROWS_IN_A_STRETCH, n_people // _PEOPLE_IN_A_STRETCH
    )
    if n_stretches < _FEWEST_STRETCHES:
        return profile
    columns = np.searchsorted(data.table.schema.used, used)
    if whole is not None and whole.times is not None:
        table = data.table.schema.encode(take(whole.X, counted)).of_columns(columns)
        profile = profile.recounted(table)
    else:
        table = as_if_new(data.table.take(counted)).of_columns(columns)
    running = np.cumsum(_tallies_by_stretch(profile, table, n_stretches), axis=0)
    overall = np.concatenate(list(profile.tallies(profile.counts, table.schema).values()), axis=2)
    lengths = [n for n in _STRETCHES_IN_A_PERIOD if n * _FEWEST_STRETCHES <= n_stretches]
    return replace(
        profile,
        period_rows=np.array(lengths) * len(rows) // n_stretches,
        period_swings=np.array([_swings(running[n:] - running[:-n], overall) for n in lengths]),
    )


def _tallies_by_stretch(profile: Profile, table: Table, n_stretches: int) -> list[Floats]:
    """The profile's tallies side by side, of no rows and then of each stretch of the table."""
    # A later period's unseen categories are those that the first half of the rows lacks.
    is_new = np.zeros((len(table), len(profile.columns)), dtype=bool)
    for j in np.flatnonzero(table.schema.categorical[profile.columns]):
        codes = table.matrix[:, j]
        is_new[:, j] = ~np.isin(codes, codes[: len(table) // 2]) & ~np.isnan(codes)
    tallies = []
    for rows in np.array_split(np.arange(len(table)), n_stretches):
        kinds = profile.tallies(profile.count(table.take(rows)), table.schema)
        kinds["unseen"][0, :, 0] += is_new[rows].sum(axis=0)
        tallies.append(np.concatenate(list(kinds.values()), axis=2))
    return [0 * tallies[0], *tallies]


def _swings(periods: Floats, whole: Floats) -> Floats:
    """The farthest that any period's share lay below the whole's, and above it, as Cohen's h."""
    among = np.maximum(periods[:, 1], 1)
    moved = angle(periods[:, 0] / among) - angle(whole[0] / np.maximum(whole[1], 1))
    chance = np.where(periods[:, 1] > 0, _CHANCE / np.sqrt(among), np.inf)
    farthest = np.array([(side * moved - chance).max(axis=0) for side in (-1, 1)])
    return (np.rint(np.maximum(farthest, 0) / _STEP) * _STEP).astype(np.float32)
