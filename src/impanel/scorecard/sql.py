"""A card as one SQL expression. Users' names and categories appear only inside quotes."""

from collections.abc import Iterable, Iterator

from ..errors import InputError
from ..table.categories import loose_key, markers_of
from ..table.cells import NO_QUANTITY, TRUTHS, spelling
from ..table.column import Column
from ..table.notation.base import DATE, TRUTH
from ..table.schema import Schema
from .card import POINTS_TO_DOUBLE, Card, Groups, Ranges


def probability_sql(card: Card, schema: Schema, label: int) -> str:
    """Return the expression for the probability of the class at position `label`."""
    total = "\n  + ".join(_points(lines, schema[lines.name]) for lines in card.columns)
    doubles = f"CAST({POINTS_TO_DOUBLE} AS DOUBLE PRECISION)"
    at_least = [
        f"1 / (1 + POWER(2, ({even} - (\n    {total}\n)) / {doubles}))" for even in card.even_totals
    ]
    level = card.order.tolist().index(label)
    return f"({' - '.join(['1', *at_least][level : level + 2])})"


def _points(lines: Ranges | Groups, column: Column) -> str:
    name = _quoted(column.name, '"')
    # A table that was imported from a CSV file may hold numbers as text, and blanks as ''.
    text = f"TRIM(CAST({name} AS TEXT))"
    blanks = markers_of(column.notation.na).difference(column.categories)
    if isinstance(lines, Groups):
        tests, other = list(_in_groups(lines, column, text)), lines.other
    else:
        tests, other = list(_in_ranges(lines, column, name, text)), -2
        blanks |= NO_QUANTITY
    tests.insert(0, (f"COALESCE({text}, '') IN {_listed(map(_quoted, sorted(blanks)))}", -1))
    cases = "".join(f"\n      WHEN {test} THEN {lines.points[line]}" for test, line in tests)
    return f"CASE{cases}\n      ELSE {lines.points[other]} END"


def _in_ranges(lines: Ranges, column: Column, name: str, text: str) -> Iterator[tuple[str, int]]:
    number = f"CAST({name} AS DOUBLE PRECISION)"
    if column.notation.form == TRUTH:
        truths = ["1", "1.0", *(word for word, value in TRUTHS.items() if value)]
        number = f"CASE WHEN LOWER({text}) IN {_listed(map(_quoted, truths))} THEN 1 ELSE 0 END"
    is_date = column.kind == DATE
    for line, cut in enumerate(lines.cut_texts(column)):
        yield f"{text} < '{cut}'" if is_date else f"{number} <= {cut}", line


def _in_groups(lines: Groups, column: Column, text: str) -> Iterator[tuple[str, int]]:
    lookup, by_line = column.lookup, lines.categories(column)
    ignores_case = all(
        lookup.find(name) == lookup.find(name.swapcase())
        for names in by_line
        for name in filter(str.isascii, names)
    )
    folded = "LOWER({})" if ignores_case else "{}"
    for line, names in enumerate(by_line):
        spellings = [name.strip(" ") for name in names]
        for name in names:  # a database may hold the category 1 as 1.0, and true as 1
            if isinstance(key := loose_key(name), float):
                own = lookup.find(name)
                spellings += [one for one in (spelling(key), str(key)) if lookup.find(one) == own]
        if names:
            values = (folded.format(_quoted(one)) for one in dict.fromkeys(spellings))
            yield f"{folded.format(text)} IN {_listed(values)}", line


def _quoted(text: str, mark: str = "'") -> str:
    if "\0" in text:
        raise InputError(
            f"SQL cannot hold the NUL character in {text!r}. Remove it, and fit again."
        )
    return mark + text.replace(mark, mark * 2) + mark


def _listed(values: Iterable[str]) -> str:
    return f"({', '.join(values)})"
