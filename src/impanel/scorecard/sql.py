"""A card as one SQL expression, which gives the card's answer or ends the query with an error.

It uses only what SQLite, DuckDB and PostgreSQL share, and cannot know a column's type, so it checks
each cell's text before it reads it. Users' names and categories appear only inside quotes.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, reduce

import numpy as np

from ..errors import InputError
from ..table.categories import loose_key, markers_of
from ..table.cells import NO_QUANTITY, TRUTHS, spelling
from ..table.column import Column
from ..table.notation.base import DATE, DURATION, TRUTH
from ..table.notation.numbers import ColumnReadings
from ..table.schema import Schema
from ..table.spellings import EXACT, MATCHING, PADDING, all_characters, decomposed
from .card import POINTS_TO_DOUBLE, Card, Groups, Ranges, named_by

Case = tuple[str, object]  # a condition, and the points of a cell that meets it

_DIGITS = "0123456789"
_NOT_FINITE = {sign + word for sign in ("", "-") for word in ("inf", "Inf", "Infinity", "nan")}
# Editors and `read_text` change a carriage return, so the expression holds none.
_PADDING = PADDING.replace("\r", "")
_IN_SQLITE = "CAST(0.50 AS TEXT) = '0.5'"


def probability_sql(card: Card, schema: Schema, label: int) -> str:
    """Return the expression for the probability of the class at position `label`."""
    total = "\n  + ".join(_points(lines, schema[lines.name]) for lines in card.columns)
    doubles = _double(POINTS_TO_DOUBLE)
    at_least = [
        f"1 / (1 + POWER(2, ({even} - (\n    {total}\n)) / {doubles}))" for even in card.even_totals
    ]
    level = card.order.tolist().index(label)
    return f"({' - '.join(['1', *at_least][level : level + 2])})"


def _points(lines: Ranges | Groups, column: Column) -> str:
    name = _quoted(column.name, '"')
    # A table that was imported from a CSV file may hold numbers as text, and blanks as ''.
    if isinstance(lines, Groups):
        text = f"TRIM(CAST({name} AS TEXT), {_literal(_PADDING)})"
        blanks = markers_of(column.notation.na).difference(column.categories)
        cases, other = list(_in_groups(lines, column, name, text)), lines.other
    else:
        text = f"TRIM(CAST({name} AS TEXT))"
        blanks = NO_QUANTITY.union(_NOT_FINITE, column.notation.na or ())
        read = {DATE: _in_dates, DURATION: _in_times}.get(column.notation.form, _in_numbers)
        cases, other = list(read(lines, column, name, text)), -2
    cases.insert(0, (_among(f"COALESCE({text}, '')", blanks), lines.points[-1]))
    return _case(cases, lines.points[other])


def _in_numbers(lines: Ranges, column: Column, name: str, text: str) -> Iterator[Case]:
    notation, written = column.notation, _double(text)
    for truth in (0, 1) if notation.form == TRUTH else ():
        words = [word for word, value in TRUTHS.items() if value == truth]
        yield _among(f"LOWER({text})", words), lines.points[lines.lines_of(np.array(truth))]
    error = _error(column, text, "Write a plain number")
    yield f"NOT ({_is_number(f'LOWER({text})')})", error
    if notation.style == ",":  # the card takes the text 1.234 for 1234
        yield f"LENGTH(LTRIM({text}, '+-{_DIGITS}')) = 4 AND {_is_text(name)}", error
    markers = ColumnReadings.of(notation.na or []).preferring(notation.style)
    for marker in markers[np.isfinite(markers)].tolist():
        yield f"{written} = {_number(marker)}", lines.points[-1]
    number = written if notation.form == TRUTH else _double(name)
    if notation.form != TRUTH and any(named_by(cut) == cut for cut in lines.cuts.tolist()):
        # A cut is on a value. Only its text makes a `real` 0.1 the double 0.1, but SQLite's rounds.
        number = f"CASE WHEN {_IN_SQLITE} THEN {number} ELSE {written} END"
    yield from _up_to_cuts(lines, number)


def _in_times(lines: Ranges, column: Column, name: str, text: str) -> Iterator[Case]:
    shapes = ["__:__:__", "__:__:__."] + ["__:__"] * (column.notation.style != "ms")
    has_shape = " OR ".join(f"SUBSTR({text}, 1, 9) LIKE '{shape}'" for shape in shapes)
    is_time = f"({has_shape}) AND {_made_of(text, _DIGITS + ':.')}"
    yield f"NOT ({is_time})", _error(column, text, "Write a time as 14:30:00")
    hours, minutes = (_double(f"SUBSTR({text}, {start}, 2)") for start in (1, 4))
    seconds = _double(f"'0' || SUBSTR({text}, 7)")
    yield from _up_to_cuts(lines, f"3600 * {hours} + 60 * {minutes} + {seconds}")


def _up_to_cuts(lines: Ranges, number: str) -> Iterator[Case]:
    for cut, points in zip(lines.cuts.tolist(), lines.points, strict=False):
        yield f"{number} <= {_number(cut)}", points


def _in_dates(lines: Ranges, column: Column, name: str, text: str) -> Iterator[Case]:
    """A date's text rests on the connection's style and zone, so only ISO in UTC is read."""
    year, month, day = (f"SUBSTR({text}, {span})" for span in ("1, 4", "6, 2", "9, 2"))
    is_leap = f"(CAST({year} AS INTEGER) & 3) = 0 AND {year} NOT IN ('1900', '2100')"
    last_day = (
        f"CASE WHEN {month} IN ('04', '06', '09', '11') THEN '30' WHEN {month} <> '02' THEN '31' "
        f"WHEN {is_leap} THEN '29' ELSE '28' END"
    )
    date, zone = f"SUBSTR({text}, 1, 10)", f"LTRIM(SUBSTR({text}, 12), '{_DIGITS}:.')"
    error = _error(column, text, "Write a date as 2024-01-31, with DateStyle ISO and the zone UTC")
    yield f"{date} NOT LIKE '____-__-__' OR NOT {_made_of(f'{year} || {month} || {day}')}", error
    yield f"{month} NOT BETWEEN '01' AND '12' OR {day} NOT BETWEEN '01' AND {last_day}", error
    yield f"SUBSTR({text}, 11, 1) NOT IN ('', ' ', 'T')", error
    yield f"{zone} NOT IN ('', 'Z', '+00', '+00:00')", error
    for cut, points in zip(lines.cut_texts(column), lines.points, strict=False):
        yield f"{date} < '{cut}'", points


def _in_groups(lines: Groups, column: Column, name: str, text: str) -> Iterator[Case]:
    """The twin of `Lookup.find`. What a database cannot fold as that does is an error."""

    def points_of(cell: str) -> int:
        return lines.points[lines.lines_of(np.array([column.code(cell)]))[0]]

    lookup, rule, other = column.lookup, column.matching, lines.points[lines.other]
    swaps = {one: _fold(one, rule) for one in " \xa0ßıIİ" if _fold(one, rule) != one}
    lowered, table = "{}" if rule == EXACT else "LOWER({})", str.maketrans(swaps)
    key = lowered.format(_replaced(text, swaps))
    named = [one for line in lines.categories(column) for one in line if points_of(one) != other]
    codes = {loose_key(one, rule) for one in (*named, *(column.notation.na or ()))}
    numbers = sorted(code for code in codes if isinstance(code, float))
    words = [*named, *(word for word, value in TRUTHS.items() if value in numbers)]
    spelled = {word: _usual_forms(word, rule) for word in words}
    forms = {form for own in spelled.values() for form in own}
    for points in sorted({*map(points_of, forms)} - {other}):
        own = {form for form in forms if points_of(form) == points}
        # A key that two categories share finds neither.
        loose = {form for form in own if lookup.find_loosely(form) == lookup.find(form)}
        if own - loose:
            yield _among(text, own - loose), points
        if loose:
            keys = {form.translate(table) for form in loose}
            keys = {one.lower() if one.isascii() and rule != EXACT else one for one in keys}
            listed = (("{}" if k.isascii() else lowered).format(_literal(k)) for k in sorted(keys))
            yield f"{key} IN ({', '.join(listed)})", points

    if numbers:  # a database may write the code 1 as 1.00, and the marker -999 as -999.0
        code, cases = f"REPLACE({key}, ',', '.')", ""
        for number in numbers:
            as_text, stored = points_of(f"{number:+.20f}"), points_of(spelling(number))
            either = f"CASE WHEN {_is_text(name)} THEN {as_text} ELSE {stored} END"
            cases += f" WHEN {_number(number)} THEN {stored if stored == as_text else either}"
        yield _is_number(code), f"CASE {_double(code)}{cases} ELSE {other} END"

    error = _error(column, text, "Check the column's name, and spell its categories as on the card")
    if column.name not in column.categories:  # SQLite takes an unknown name for a text
        yield f"{text} = {_literal(column.name)}", error
    # The text of binary cells and of dates differs between databases and connections.
    binary = "\\x"
    is_binary = any(one.startswith(binary) for one in named)
    yield "1 = 1" if is_binary else f"SUBSTR({text}, 1, 2) = {_literal(binary)}", error
    if named and all(re.match(r"\d{4}-\d\d-\d\d", one) for one in named):
        yield " AND ".join(sorted({f"{text} NOT LIKE '{_shape(one)}'" for one in named})), error
    for test in _may_be_respelled(spelled, rule, key, table, _DIGITS + "+-.,e" if numbers else ""):
        yield test, error


def _may_be_respelled(
    spelled: dict[str, set[str]], rule: str, key: str, table: dict[int, str], also: str
) -> Iterator[str]:
    """Tests for cells that have no usual form of a word, but that the card might take for one."""
    usual = set(also)
    for word, forms in spelled.items():
        usual |= (letters := set("".join(forms).translate(table)))
        if not word.isascii():  # its usual letters, in an unusual mix of cases or compositions
            pieces = unicodedata.normalize("NFC", word).translate(table)
            pattern = "".join(
                "_%" if not one.isascii() and len(_usual_forms(one, rule)) > 1 else one
                for one in pieces
            )
            pattern = re.sub(r"[A-Z\\]", lambda one: one[0].lower().replace("\\", "_"), pattern)
            yield f"{_made_of(key, letters)} AND LOWER({key}) LIKE {_literal(pattern)}"
    # Vietnamese may put the dot below after a letter that has its other mark already.
    folded = "\0".join([also, *(_fold(word, rule) for word in spelled)])
    folded += folded.replace("\u0323", "")
    odd = {one for one, fold in _folds(rule).items() if fold in folded} | {"\u0307"}
    odd = {one for one in odd - usual if one >= " " and ord(one) not in table}
    rest = f"LTRIM({key}, {_literal(''.join(sorted(usual | odd)))})"
    # Only a control character, or nothing at all, sorts before a space.
    yield f"NOT {_made_of(key, usual)} AND SUBSTR({rest}, 1, 1) < ' '"
    yield f"{key} <> '' AND SUBSTR({key}, LENGTH({key})) < ' '"


def _usual_forms(word: str, rule: str) -> set[str]:
    cases = (word, _fold(word, rule), word.lower(), word.upper(), word.title(), word.capitalize())
    forms = {unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD")}
    return {word} | {form for form in forms if _fold(form, rule) == _fold(word, rule)}


def _fold(text: str, rule: str) -> str:
    return MATCHING[rule](decomposed(text))


@cache
def _folds(rule: str) -> dict[str, str]:
    """What the rule makes of each character that it changes, apart from A to Z."""
    folds = {one: _fold(one, rule) for one in all_characters() if not "A" <= one <= "Z"}
    return {one: fold for one, fold in folds.items() if fold != one}


def _shape(date: str) -> str:
    return re.sub(r"[^-: ]", "_", date)


def _is_number(text: str) -> str:
    """SQLite casts any text to a number, so that `1,200` would be 1."""
    rest = _replaced(text, {"e-": "e", "e+": "e", "..": "x", "--": "x"})
    for part in ("+-", _DIGITS, ".", _DIGITS, "e", _DIGITS):
        rest = f"LTRIM({rest}, '{part}')"
    first = f"SUBSTR(LTRIM({text}, '+-.') || 'x', 1, 1)"
    last = f"SUBSTR({text}, LENGTH({text}))"
    return f"{rest} = '' AND {_made_of(first)} AND {_made_of(last, _DIGITS + '.')}"


def _is_text(name: str) -> str:
    """A numeric type makes 0 of '00'. SQLite has no types, but sorts all numbers before text."""
    keeps_zeros = f"CAST(COALESCE(NULLIF({name}, {name}), '00') AS TEXT) = '00'"
    return f"{keeps_zeros} AND COALESCE({name}, {name}) > '+0'"


def _error(column: Column, text: str, remedy: str) -> str:
    """The cast fails and shows the message. In SQLite it gives 0, and then ABS overflows."""
    message = _literal(f"The card cannot read a cell of {column.name}. {remedy}. The cell is: ")
    return f"ABS(CAST({message} || {text} AS BIGINT) - {2**63 - 1} - 1)"


def _case(cases: list[Case], otherwise: object) -> str:
    whens = "".join(f"\n      WHEN {test} THEN {result}" for test, result in cases)
    return f"CASE{whens}\n      ELSE {otherwise} END"


def _made_of(text: str, characters: Iterable[str] = _DIGITS) -> str:
    return f"(LTRIM({text}, {_literal(''.join(sorted(characters)))}) = '')"


def _replaced(text: str, changes: dict[str, str]) -> str:
    return reduce(lambda sql, old: f"REPLACE({sql}, '{old}', '{changes[old]}')", changes, text)


def _among(text: str, values: Iterable[str]) -> str:
    return f"{text} IN ({', '.join(map(_literal, sorted(values)))})"


def _double(value: object) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def _number(value: float) -> str:
    """Without an exponent it would be a decimal, which DuckDB may round to another double."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def _literal(text: str) -> str:
    """Two backslashes start with one, whether or not the connection takes them for an escape."""
    return " || SUBSTR('\\\\', 1, 1) || ".join(map(_quoted, text.split("\\")))


def _quoted(text: str, mark: str = "'") -> str:
    if "\0" in text:
        raise InputError(
            f"SQL cannot hold the NUL character in {text!r}. Remove it, and fit again."
        )
    return mark + text.replace(mark, mark * 2) + mark
