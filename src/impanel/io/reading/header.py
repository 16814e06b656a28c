"""Finding the header among the first rows of delimited text or of a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import InputError, listed, note
from ...limits import MAX_COLUMNS
from ...tables.names import name_key, unique_names
from ...tables.notation.numbers import parse_number
from ...tables.notation.times import looks_like_date
from ...tables.notation.values import MISSING
from .options import ReadOptions
from .raw import check_width

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 50
_MOST_DESCRIBING_ROWS = 3
_ORANGE_TYPE = re.compile(r"([cdst]|continuous|discrete|string|text|time)|\S+( \S+)+|")
_SURVEY_MONKEY = {"Response", "Open-Ended Response"}
_ORANGE_QUANTITIES = ("", "c", "continuous", "t", "time")
_ORANGE_ROLE = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S+=\S*)( |$))*")

Row = Sequence[str]


@dataclass
class Layout:
    names: list[str]
    first_data_row: int  # among the rows given
    row_length: int  # more than there are names, if rows end in a separator
    head: dict[str, tuple[str, ...]]  # by column, the first cells of data
    text: set[str]  # the columns that a row under the header declares as text


def find_layout(rows: Sequence[Row], wanted: Sequence[str], options: ReadOptions) -> Layout:
    """Lay out a table from its first rows that are not blank. `wanted` are names it should have."""
    if not rows:
        raise InputError(
            "Nothing is left after --skip-rows." if options.skip_rows else "The file is empty."
        )
    check_width(max(map(len, rows)), MAX_COLUMNS)
    start = 0 if options.header is False else _header_position(rows, wanted, options) + 1
    header = list(rows[start - 1]) if start else []
    describing, types = _describing_rows(rows[start:], options) if start else (0, ())
    if describing:
        shown = listed([" ".join(row).strip()[:40] for row in rows[start : start + describing]])
        note(
            f"Skipped what describes the columns, under the header: {shown}. If that is data, "
            "pass --header."
        )
    start += describing
    body = rows[start:] or rows[-1:]
    length = _usual([len(row) for row in body])
    body = [row for row in body if len(row) == length]
    filled = max(map(_extent, body))
    if filled == length == len(header) + 1 > 2 and 1 < len({row[0] for row in body}) == len(body):
        note("The header is one name short, so each row's first cell counts as the row's name.")
        header.insert(0, "")
    header = header[: max(filled, _extent(header))] if start else [""] * filled
    names = unique_names(header, wanted)
    text = {
        name for name, kind in zip(names, types, strict=False) if kind not in _ORANGE_QUANTITIES
    }
    head = dict(zip(names, zip(*body, strict=True), strict=False))
    return Layout(names, start, max(length, len(header)), head, text)


def _describing_rows(rows: Sequence[Row], options: ReadOptions) -> tuple[int, Row]:
    """How many rows under the header hold units, questions or types; and those types."""
    top = [[cell.strip() for cell in row] for row in rows[:_MOST_DESCRIBING_ROWS]]
    if options.header or not top:
        return 0, ()
    for count, row in enumerate(top, 1):
        qualtrics = any(cell.startswith('{"ImportId"') for cell in row)
        if qualtrics or (count == 1 and not row[0] and _SURVEY_MONKEY.intersection(row)):
            return count, ()
    markers = MISSING.union(options.na or ())
    if any(map(_is_quantity, top[0])) or not markers.isdisjoint(top[0]) or len(top[0]) < 2:
        return 0, ()
    types = [_ORANGE_TYPE.fullmatch(cell) for cell in top[0]]
    if all(types) and any(match and match[1] for match in types):
        roles = len(top) > 1 and all(map(_ORANGE_ROLE.fullmatch, top[1]))
        if not _likeness(top[0], rows[1 + roles :], markers)[0]:
            return 1 + roles, top[0]
    for count in range(len(top), 0, -1):
        votes = ((row, *_likeness(row, rows[count:], markers)) for row in top[:count])
        if all(not alike and sure >= min(2, sum(map(bool, row))) for row, alike, _, sure in votes):
            return count, ()
    return 0, ()


def _header_position(rows: Sequence[Row], wanted: Sequence[str], options: ReadOptions) -> int:
    keys = {name_key(name) for name in wanted}
    top = rows[: _MOST_TITLE_ROWS if options.skip_rows is None else 1]
    half = _usual([_extent(row) for row in rows]) / 2
    broad = [i for i, row in enumerate(top) if sum(map(bool, map(str.strip, row))) > half]
    hits = [len(keys.intersection(map(name_key, row))) if keys else 0 for row in top]
    # A title may hold a wanted name too, but it does not span the table.
    position = max(range(len(top)), key=lambda i: (hits[i], i in broad, -i))
    row, body = rows[position], rows[position + 1 :]
    named = hits[position] > len(keys) / 2 and (position == 0 or len(keys) > 1)
    if options.header is None and not named and _looks_like_data(row, body, bool(hits[position])):
        raise InputError(
            f"The first row looks like data, not like column names: {listed(row, most=4)}. "
            "Pass --no-header if it is data, or --header if these are the names."
        )
    if position:
        titles = listed([next(filter(str.strip, row)) for row in rows[:position]], most=2)
        note(f"Skipped what stands above the header: {titles}. To choose, pass --skip-rows.")
    return position


def _looks_like_data(row: Row, body: Sequence[Row], holds_target: bool) -> bool:
    cells = [cell.strip() for cell in row]
    if not holds_target and cells == [str(number) for number in range(len(cells))]:
        return False  # the names that pandas gives
    alike, unlike, _ = _likeness(cells, body or [row], MISSING)
    return alike > unlike


def _likeness(cells: Row, body: Sequence[Row], markers: frozenset[str]) -> tuple[int, int, int]:
    """How many cells are like those below them, how many are not, and how many surely not."""
    columns = zip(*(other for other in body if len(other) >= len(cells)), strict=False)
    alike = unlike = surely = 0
    for cell, column in zip(cells, columns, strict=False):
        below = Counter(text for text in map(str.strip, column) if text and text not in markers)
        if not cell or cell in markers or not below:
            continue
        if all(map(_is_quantity, below)):
            fits, sure = _is_quantity(cell), not cell[0].isdigit()
        elif len(below) <= len(body) / 2:
            fits, sure = cell in below, len(body) >= 10 and min(below.values()) > 1
        else:
            continue
        alike, unlike, surely = alike + fits, unlike + (not fits), surely + (sure and not fits)
    return alike, unlike, surely


def _is_quantity(text: str) -> bool:
    return parse_number(text) is not None or looks_like_date(text)


def _extent(row: Row) -> int:
    """How many cells there are up to the last filled one."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def _usual(lengths: list[int]) -> int:
    counts = Counter(lengths)
    return max(counts, key=lambda length: (counts[length], length))
