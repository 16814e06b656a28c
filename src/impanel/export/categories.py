"""The graph's twin of `Lookup`: from cells in any spelling to category codes."""

import numpy as np

from ..table.categories import LARGEST_CODE, NUMBER_PATTERN, UNSEEN, Lookup
from ..table.cells import TRUTHS
from ..table.spellings import MATCHING
from . import spellings
from .graph import Value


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
    keys = plain = spellings.plain(cells)
    rules = np.array([lookup.matching for lookup in lookups])
    for rule in np.unique(rules):
        keys = columns.look_up(rules == rule).where(spellings.folded(plain, MATCHING[rule]), keys)
    first, second = map(lookups[0].salt_of, range(2))
    both = [spellings.digests(plain, first), _digests_of_keys(keys, second)]
    found = _found(cells.graph.hstack([(one + columns).reshape(-1, 1) for one in both]), table)
    by_form, by_key = (found.op("Gather", level, axis=1) for level in range(2))
    return by_form.op("Equal", UNSEEN).where(by_key, by_form)


def _digests_of_keys(keys: Value, salt: int) -> Value:
    """A key that is a number or a truth value is hashed as a double."""
    typed = spellings.replaced(keys, {word: str(value) for word, value in TRUTHS.items()})
    is_number = spellings.matches(typed, NUMBER_PATTERN)
    pieces = spellings.characters(is_number.where(typed, "0"))
    numbers = spellings.joined(spellings.replaced(pieces, {",": "."})).cast(float)
    numbers = numbers.op("Equal", 0.0).where(0.0, numbers)  # not -0.0
    is_number = is_number.op("And", numbers.op("Abs") < LARGEST_CODE)
    return is_number.where(spellings.digests(numbers, salt), spellings.digests(keys, salt))


def _found(cells: Value, codes: dict) -> Value:
    keys = np.array([*codes], dtype=object if isinstance(next(iter(codes)), str) else int)
    return cells.mapped(keys, np.array([*codes.values()]), UNSEEN)
