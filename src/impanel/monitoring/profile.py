"""A training table in a few numbers for each column, and the same numbers of any other rows."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Bools, Floats, Ints
from ..screening.clocks import dated_ties
from ..table.clock import Clock
from ..table.column import are_unseen
from ..table.containers import take
from ..table.dataset import Dataset
from ..table.privacy import coarse_quantiles, enough_people, is_shared, shared_words, to_digits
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
_FASTEST = 1.5  # times its usual speed, at which a number may go on growing
_STEADILY = 0.7  # the net share of pairs of periods between which a quantile moved the same way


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
    clock: Clock | None = None  # if one column holds the times
    span: Floats | None = None  # about the first and the last of the times
    growth: Floats | None = None  # of each mark in a unit of time; 0 unless it moved steadily
    turnover: Floats | None = None  # by column, the rate at which rows go over to new categories

    def __post_init__(self) -> None:
        shapes = {self.marks.shape, self.counts.below.shape, self.counts.at_most.shape}
        require(shapes == {(len(self.columns), len(LEVELS))}, "profile's arrays disagree")
        if self.period_swings is not None:
            shape = *np.asarray(self.period_rows).shape, 2, len(self.columns), 4 * len(LEVELS) + 3
            require(self.period_swings.shape == shape, "profile's periods disagree")
        if self.span is not None:
            trends = [np.asarray(one).shape for one in (self.span, self.growth, self.turnover)]
            require(trends == [(2,), self.marks.shape, self.columns.shape], "bad trends")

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
        # Unseen categories beyond their usual share may have taken the place of rare ones or of
        # common ones. They have a test of their own, so here they count as whichever fits.
        scale = counts.present / np.maximum(own.present, 1)
        usual = (own.present - ((own.at_most - own.below) * known * frequent).sum(axis=1)) * scale
        most = counts.present - (equal * frequent).sum(axis=1)
        rare = np.clip(usual, most - np.maximum(counts.unseen - own.unseen * scale, 0), most)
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

    def elapsed(self, times: Floats) -> Floats:
        """Since training ended. A row without a time is taken to be a third of its span later."""
        first, last = (0, 0) if self.span is None else self.span
        return np.where(np.isfinite(times), np.maximum(times - last, 0), (last - first) / 3)

    def outgrown(self, table: Table, elapsed: Floats) -> Ints:
        """How many more rows lie below each mark, and at most at it, once it has grown on."""
        more = np.zeros((len(self.columns), 2, len(LEVELS)), dtype=int)
        growth = np.zeros(self.marks.shape) if self.growth is None else self.growth
        for j, i in np.argwhere(growth):
            values, mark = table.values(self.columns[j]), self.marks[j, i]
            grown = mark + _FASTEST * growth[j, i] * elapsed
            grown = grown if (self.marks[j] % 1).any() else np.rint(grown)  # counts grow by steps
            for sign, at in (1, grown), (-1, mark):
                more[j, :, i] += sign * np.sum([values < at, values <= at], axis=1)
        return more.reshape(len(more), -1)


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
    times, clock = data.dependence.times, data.dependence.clock
    if times is None and data.table.schema.dates.any() and (ties := dated_ties(data)):
        times, clock = ties[0].times, ties[0].clock
    if times is None:
        return profile
    rows = np.arange(len(data)) if data.weight is None else np.flatnonzero(data.weight)
    n_people = len(np.unique(data.people[rows]))
    # If only the newest rows were trained on, the older ones still show what is usual.
    whole = data.sampled_from
    if whole is not None and whole.times is not None:
        times, rows = whole.times, np.arange(len(whole.times))
    counted = np.random.default_rng(0).permutation(rows)[: _PROFILES_COUNTED * profile.counts.rows]
    counted = counted[np.argsort(times[counted], kind="stable")]
    n_stretches = min(_MOST_STRETCHES, len(counted) // _ROWS_IN_A_STRETCH)
    if n_stretches < _FEWEST_STRETCHES:
        return profile
    columns = np.searchsorted(data.table.schema.used, used)
    if whole is not None and whole.times is not None:
        table = data.table.schema.encode(take(whole.X, counted)).of_columns(columns)
        profile, people = profile.recounted(table), counted
    else:
        table, people = (
            as_if_new(data.table.take(counted)).of_columns(columns),
            data.people[counted],
        )
    # The model knows a category of so many people, of whom only some may have been counted.
    is_new = _new_categories(
        table, people, data.dependence.fewest_people * len(counted) / len(rows)
    )
    if (has_time := np.isfinite(times := times[counted])).mean() > 0.5:
        timed = np.flatnonzero(has_time)
        profile = _with_trends(
            profile, table.take(timed), times[timed], people[timed], is_new[timed]
        )
    profile = replace(profile, clock=clock if clock and len(clock.columns) == 1 else None)
    # The same people may fill every stretch, or else each stretch needs its own.
    fewest = min(len(np.unique(own)) for own in np.array_split(people, n_stretches))
    if fewest < _PEOPLE_IN_A_STRETCH:
        n_stretches = min(n_stretches, n_people // _PEOPLE_IN_A_STRETCH)
    if n_stretches < _FEWEST_STRETCHES:
        return profile
    running = np.cumsum(_tallies_by_stretch(profile, table, is_new, n_stretches), axis=0)
    overall = np.concatenate(list(profile.tallies(profile.counts, table.schema).values()), axis=2)
    lengths = [n for n in _STRETCHES_IN_A_PERIOD if n * _FEWEST_STRETCHES <= n_stretches]
    return replace(
        profile,
        period_rows=np.array(lengths) * len(rows) // n_stretches,
        period_swings=np.array([_swings(running[n:] - running[:-n], overall) for n in lengths]),
    )


def _new_categories(table: Table, people: Ints, fewest: float) -> Bools:
    """The cells of the later half of the rows that a model of the earlier half would not know."""
    half, categorical = len(table) // 2, np.flatnonzero(table.schema.categorical).tolist()
    is_new = np.zeros((len(table), len(categorical)), dtype=bool)
    for later, codes in zip(is_new[half:].T, map(table.values, categorical), strict=True):
        n_people = pd.Series(people[:half]).groupby(codes[:half]).nunique()
        is_known = np.isin(codes[half:], n_people.index[n_people >= fewest])
        later[:] = ~(is_known | np.isnan(codes[half:]))
    return is_new


def _with_trends(
    profile: Profile, table: Table, times: Floats, people: Ints, is_new: Bools
) -> Profile:
    """Add how fast numbers grow and categories are replaced, over rows that are in time order."""
    schema, parts = table.schema, np.array_split(np.arange(len(table)), _FEWEST_STRETCHES)
    span = coarse_quantiles(times[:, None], people, np.array([[0], [1]]))[:, 0]
    if not span[1] > span[0]:
        return profile
    cells, middles = table.dense(profile.columns), np.array([times[rows].mean() for rows in parts])
    # Coarse quantiles are nobody's cells, so neither is a slope that is made of them.
    quantiles = np.array([coarse_quantiles(cells[i], people[i], LEVELS[:, None]).T for i in parts])
    earlier, later = np.nonzero(middles[:, None] < middles)
    rises = np.nan_to_num(quantiles[later] - quantiles[earlier])
    n_moved = np.maximum((rises != 0).sum(axis=0), len(rises) / 2)  # one late jump is no trend
    is_steady = np.abs(np.sign(rises).sum(axis=0)) > _STEADILY * n_moved
    is_steady &= ~(schema.categorical | schema.dates)[profile.columns, None]
    growth = is_steady * rises.sum(axis=0) / ((middles[later] - middles[earlier]).sum() or np.inf)

    # Half of the rows would have known fewer categories even at once. That is no turnover.
    turnover, (soon, last) = np.zeros(len(profile.columns)), (parts[len(parts) // 2], parts[-1])
    gone = -np.log1p(
        -np.array([is_new[rows].sum(axis=0) / (len(rows) + 1) for rows in (soon, last)])
    )
    is_clear = is_new[last].sum(axis=0) - is_new[soon].sum(axis=0) > _CHANCE * np.sqrt(
        is_new[last].sum(axis=0) + is_new[soon].sum(axis=0) + FEWEST_PEOPLE
    )
    rate = (gone[1] - gone[0]) / (times[last].mean() - times[soon].mean() or np.inf)
    turnover[schema.categorical[profile.columns]] = is_clear * rate
    rounded = [to_digits(one, 2, of=np.abs(one)) for one in (growth, turnover)]
    return replace(profile, span=span, growth=rounded[0], turnover=rounded[1])


def _tallies_by_stretch(
    profile: Profile, table: Table, is_new: Bools, n_stretches: int
) -> list[Floats]:
    """The profile's tallies side by side, of no rows and then of each stretch of the table."""
    categorical = table.schema.categorical[profile.columns]
    tallies = []
    for rows in np.array_split(np.arange(len(table)), n_stretches):
        kinds = profile.tallies(profile.count(table.take(rows)), table.schema)
        kinds["unseen"][0, categorical, 0] += is_new[rows].sum(axis=0)
        tallies.append(np.concatenate(list(kinds.values()), axis=2))
    return [0 * tallies[0], *tallies]


def _swings(periods: Floats, whole: Floats) -> Floats:
    """The farthest that any period's share lay below the whole's, and above it, as Cohen's h."""
    among = np.maximum(periods[:, 1], 1)
    moved = angle(periods[:, 0] / among) - angle(whole[0] / np.maximum(whole[1], 1))
    chance = np.where(periods[:, 1] > 0, _CHANCE / np.sqrt(among), np.inf)
    # A share that clearly went to none or all of the rows could go no farther to show it.
    chance[(periods[:, 0] % among == 0) & (np.abs(moved) > 2 * chance)] = 0
    farthest = np.array([(side * moved - chance).max(axis=0) for side in (-1, 1)])
    return (np.rint(np.maximum(farthest, 0) / _STEP) * _STEP).astype(np.float32)
