"""The graph's twins of `table/spellings.py` and `Lookup`: from strings to category codes.

The runtime's own lower-casing rests on the machine's locale, and its idea of a letter on its
release. So it only cuts strings into characters, which are looked up in tables that Python makes.
"""

import sys
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from ..table.categories import LARGEST_CODE, NUMBER_PATTERN, UNSEEN, Lookup
from ..table.cells import TRUTHS
from ..table.spellings import HIGH_HALF, MATCHING, PADDING, PAIRS, all_characters, decomposed
from .graph import Value

_COMBINING_CLASSES = 256
_LEAST_POWER = -323  # of ten; a smaller number is 0 as a double


def plain(cells: Value) -> Value:
    pieces = characters(cells, with_pairs=True)
    filled = matches(pieces, f"[{character_ranges(PADDING)}]*").op("Not").cast(int)
    inside = filled.op("CumSum", 1) * filled.op("CumSum", 1, reverse=1) > 0
    pieces = characters(joined(inside.where(replaced(pieces, _changes(decomposed)), "")))
    # Decomposition also puts the marks on each letter in the order of their classes.
    classes = pieces.mapped(*_combining_classes(), 0)
    ranks = (classes < 1).cast(int).op("CumSum", 1) * _COMBINING_CLASSES + classes
    order = cells.graph.ops("TopK", [ranks, ranks.op("Shape", start=1)], 2, largest=0)[1]
    return joined(pieces.op("GatherElements", order, axis=1))


def folded(cells: Value, fold: Callable[[str], str], *, are_plain: bool = True) -> Value:
    if not (changes := _changes(fold, are_plain)):
        return cells
    return joined(replaced(characters(cells, with_pairs=True), changes))


def cut(cells: Value, most_characters: int) -> Value:
    return joined(characters(cells).op("Slice", [0], [most_characters], [1]))


def digests(keys: Value, salt: int) -> Value:
    high, low = (keys.op("MurmurHash3", seed=salt + i, positive=1).cast(int) for i in range(2))
    return high * HIGH_HALF + low


def matches(cells: Value, pattern: str) -> Value:
    return cells.op("RegexFullMatch", pattern=pattern)


def character_ranges(characters: Iterable[str]) -> str:
    """The inside of a class of these characters, in RE2's syntax."""
    codes = np.unique([*map(ord, characters)])
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    return "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in runs)


def characters(cells: Value, with_pairs: bool = False) -> Value:
    """A row of characters for each string, filled up with at least one empty string."""
    # The operator needs a character in some string, so each gets one that is then left out.
    spaced = cells.graph.op("StringConcat", " ", cells)
    how = {"tokenexp": "(?s)" + "|".join([*PAIRS, "."])} if with_pairs else {"separators": [""]}
    pieces = spaced.op("Tokenizer", mark=0, mincharnum=1, pad_value="", **how)
    return with_an_empty_column(pieces.op("Slice", [1], [sys.maxsize], [1]))


def with_an_empty_column(pieces: Value) -> Value:
    return pieces.graph.hstack([pieces, pieces.per_row(np.array([""], dtype=object))])


def joined(pieces: Value) -> Value:
    """Each row's pieces as one string. Every step joins neighbours, and so halves the row."""

    def halved(_: Value, row: Value) -> Value:
        firsts = row.op("Slice", [0], [sys.maxsize], [1], [2])
        seconds = with_an_empty_column(row).op("Slice", [1], [sys.maxsize], [1], [2])
        return firsts.op("StringConcat", seconds)

    times = (pieces.op("Shape", start=1) > 2 ** np.arange(32)).cast(int).sum(0, False)
    return pieces.graph.repeat(times, pieces, str, halved).reshape(-1)


def replaced(cells: Value, changes: dict[str, str]) -> Value:
    """The cells, where each that is among `changes` has its replacement."""
    places = cells.mapped(np.array([*changes], dtype=object), np.arange(len(changes)), -1)
    return (places < 0).where(cells, places.look_up(np.array([*changes.values()], dtype=object)))


@cache
def _changes(fold: Callable[[str], str], are_plain: bool = False) -> dict[str, str]:
    """What `fold` makes of each character that it changes, and that can occur."""
    possible = [one for one in all_characters() if not are_plain or decomposed(one) == one]
    return {one: new for one in (*possible, *PAIRS) if (new := fold(one)) != one}


@cache
def _combining_classes() -> tuple[np.ndarray, np.ndarray]:
    marks = list(filter(unicodedata.combining, all_characters()))
    return np.array(marks, dtype=object), np.array([*map(unicodedata.combining, marks)])


def category_codes(columns: list[Value], lookups: list[Lookup]) -> Value:
    """A matrix of what each column's lookup finds for its cells."""
    graph = columns[0].graph
    exact = [_found(cells, lookup.exact) for cells, lookup in zip(columns, lookups, strict=True)]
    codes = graph.hstack(exact).reshape(-1)
    others = codes.op("Equal", UNSEEN).op("NonZero").reshape(-1)

    def respelled(_: Value, known: Value) -> Value:
        cells = others.look_up(graph.hstack(columns).reshape(-1))
        found = _by_digest(cells, others.op("Mod", len(columns)), lookups)
        return known.op("ScatterElements", others, found)

    # Taking cells apart is slow, so it runs once if some cell needs it, and else not at all.
    times = others.op("Size").op("Min", 1)
    return graph.repeat(times, codes, int, respelled).reshape(-1, len(columns))


def _by_digest(cells: Value, columns: Value, lookups: list[Lookup]) -> Value:
    """One table serves all columns, since a column's number is added to its digests."""
    table = {
        digest + column: code
        for column, lookup in enumerate(lookups)
        for digest, code in lookup.by_digest().items()
    }
    keys = forms = plain(cells)
    rules = np.array([lookup.matching for lookup in lookups])
    for rule in np.unique(rules):
        keys = columns.look_up(rules == rule).where(folded(forms, MATCHING[rule]), keys)
    first, second = map(lookups[0].salt_of, range(2))
    both = [digests(forms, first), _digests_of_keys(keys, second)]
    found = _found(cells.graph.hstack([(one + columns).reshape(-1, 1) for one in both]), table)
    by_form, by_key = (found.op("Gather", level, axis=1) for level in range(2))
    return by_form.op("Equal", UNSEEN).where(by_key, by_form)


def _digests_of_keys(keys: Value, salt: int) -> Value:
    """A key that is a number or a truth value is hashed as a double."""
    typed = replaced(keys, {word: str(value) for word, value in TRUTHS.items()})
    is_number = matches(typed, NUMBER_PATTERN)
    numbers = _as_doubles(is_number.where(typed, "0"))
    numbers = numbers.op("Equal", 0.0).where(0.0, numbers)  # not -0.0
    is_number = is_number.op("And", numbers.op("Abs") < LARGEST_CODE)
    return is_number.where(digests(numbers, salt), digests(keys, salt))


def _as_doubles(cells: Value) -> Value:
    """Strings that match `NUMBER_PATTERN`, as doubles. A huge one is only kept above 1e19.

    The runtime's cast takes its decimal mark from the host's locale, and fails beyond a double's
    range. So it gets 1.5 as 15e-1, with an exponent that is in range.
    """
    pieces = characters(cells)

    def has(pattern: str) -> Value:
        return matches(pieces, pattern).cast(int)

    def since(pattern: str) -> Value:
        return has(pattern).op("CumSum", 1).op("Min", 1)

    in_exponent = since("e")
    digits = has("[0-9]") - has("[0-9]") * in_exponent
    n_decimals, n_digits = ((digits * since(one)).sum(1, False) for one in ("[.,]", "[1-9]"))
    exponent = joined((in_exponent > has("e")).where(pieces, ""))
    size = replaced(exponent, {"": "0"}).cast(int) - n_decimals + n_digits
    power = (size.op("Clip", -300, 20) - n_digits).cast(str)
    whole = joined((in_exponent + has("[.,]") > 0).where("", pieces))
    numbers = whole.op("StringConcat", "e").op("StringConcat", power).cast(float)
    return (size < _LEAST_POWER).where(0.0, numbers)


def _found(cells: Value, codes: dict) -> Value:
    keys = np.array([*codes], dtype=object if isinstance(next(iter(codes)), str) else int)
    return cells.mapped(keys, np.array([*codes.values()]), UNSEEN)
