"""Finding the header among the first rows of delimited text or of a sheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import InputError, listed, note
from ...limits import MAX_COLUMNS
from .names import name_key, unique_names
from .numbers import spelling
from .options import ReadOptions
from .raw import MISSING, check_width

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 50

Row = Sequence[str]


@dataclass
class Layout:
    names: list[str]
    first_data_row: int  # among the rows given
    row_length: int  # more than there are names, if rows end in a separator


def find_layout(rows: Sequence[Row], wanted: Sequence[str], options: ReadOptions) -> Layout:
    """Lay out a table from its first rows that are not blank. `wanted` are names it should have."""
    if not rows:
        raise InputError(
            "Nothing is left after --skip-rows." if options.skip_rows else "The file is empty."
        )
    check_width(max(map(len, rows)), MAX_COLUMNS)
    start = 0 if options.header is False else _header_position(rows, wanted, options) + 1
    body = rows[start:] or rows[-1:]
    length = _usual([len(row) for row in body])
    filled = max(_extent(row) for row in body if len(row) == length)
    header = rows[start - 1] if start else [""] * filled
    header = header[: max(filled, _extent(header))]
    return Layout(unique_names(header, wanted), start, max(length, len(header)))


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
    columns = zip(*(other for other in body if len(other) == len(row)), strict=True)
    alike = unlike = 0
    for cell, column in zip(cells, columns if body else ([cell] for cell in cells), strict=False):
        below = {text.strip() for text in column} - MISSING - {""}
        if not cell or cell in MISSING or not below:
            continue
        if all(map(spelling, below)):
            alike, unlike = (alike + 1, unlike) if spelling(cell) else (alike, unlike + 1)
        elif body and len(below) <= len(body) / 2:
            alike, unlike = (alike + 1, unlike) if cell in below else (alike, unlike + 1)
    return alike > unlike


def _extent(row: Row) -> int:
    """How many cells there are up to the last filled one."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def _usual(lengths: list[int]) -> int:
    counts = Counter(lengths)
    return max(counts, key=lambda length: (counts[length], length))
