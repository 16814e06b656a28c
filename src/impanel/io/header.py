"""Finding the header among the first rows of delimited text or of a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from .._runtime.limits import MAX_COLUMNS
from ..errors import InputError, listed, note
from ..table.cells import MISSING
from ..table.names import name_key, unique_names
from ..table.notation.numbers import parse_number
from ..table.notation.times import looks_like_date
from .raw import Request, check_width

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 50
PREAMBLE_ROWS = 5_000
_FEWEST_PREAMBLE_ROWS = 10  # fewer are titles, which may be part of the header
_MOST_SEARCHED_CELLS = 20_000
_MOST_DESCRIBING_ROWS = 3
_ORANGE_TYPE = re.compile(r"([cdst]|continuous|discrete|string|text|time)|\S+( \S+)+|")
_SURVEY_MONKEY = {"Response", "Open-Ended Response"}
_ORANGE_QUANTITIES = ("", "c", "continuous", "t", "time")
_ORANGE_ROLE = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S+=\S*)( |$))*")
_UNIT = re.compile(r"[(\[].+[)\]]|[%°$€£]\w?|([kcm][gm]|m[ls])(/\w+)?|(year|day)s|EUR|USD")

Row = Sequence[str]


@dataclass
class Layout:
    names: list[str]
    first_data_row: int  # among the rows given
    row_length: int  # more than there are names, if rows end in a separator
    head: dict[str, tuple[str, ...]]  # by column, the first cells of data
    text: set[str]  # the columns that a row under the header declares as text


class Likeness:
    """Tells whether a row is like the rows of `body`, by its quantities and its categories."""

    def __init__(self, body: Sequence[Row], width: int, markers: frozenset[str] = MISSING) -> None:
        self._body, self._markers = [row for row in body if len(row) >= width], markers | {""}

    @cached_property
    def columns(self) -> dict[int, tuple[Counter[str], bool]]:
        """Each column of quantities or of categories: its cells, counted, and which it is."""
        found = {}
        for i, column in enumerate(zip(*self._body, strict=False)):
            below = Counter(text for text in map(str.strip, column) if text not in self._markers)
            quantities = all(map(_is_quantity, below))
            if below and (quantities or len(below) <= len(column) / 2):
                found[i] = below, quantities
        return found

    def votes(self, row: Row) -> tuple[int, int, int]:
        """How many cells are like those of their column, how many are not, and how many surely."""
        alike = unlike = surely = 0
        for i, (below, quantities) in self.columns.items():
            if i >= len(row) or (cell := row[i].strip()) in self._markers:
                continue
            if quantities:
                fits, sure = _is_quantity(cell), not cell[0].isdigit()
            else:
                fits, sure = cell in below, len(self._body) >= 10 and min(below.values()) > 1
            alike, unlike, surely = alike + fits, unlike + (not fits), surely + (sure and not fits)
        return alike, unlike, surely

    def is_described_by(self, row: Row) -> bool:
        alike, _, surely = self.votes(row)
        return not alike and surely >= min(2, sum(map(bool, row)))


def find_layout(rows: Sequence[Row], request: Request) -> Layout:
    """Lay out a table from its first rows that are not blank."""
    options = request.options
    if not rows:
        raise InputError(
            "Nothing is left after --skip-rows." if options.skip_rows else "The file is empty."
        )
    check_width(max(map(len, rows)), MAX_COLUMNS)
    header, start = ([], 0) if options.header is False else _find_header(rows, request)
    rows = [*rows[:start], *_without_repeats(rows[start:], rows[start - 1] if start else ())]
    describing, types = _describing_rows(rows[start:], request) if start else (0, ())
    if describing:
        shown = listed([" ".join(row).strip()[:40] for row in rows[start : start + describing]])
        note(
            f"Skipped what describes the columns, under the header: {shown}. If that is data, "
            "pass --header."
        )
    start += describing
    body = rows[start:] or rows[-1:]
    length = usual_length([len(row) for row in body])
    body = [row for row in body if len(row) == length]
    filled = max(map(_extent, body))
    if filled == length == len(header) + 1 > 2 and 1 < len({row[0] for row in body}) == len(body):
        note("The header is one name short, so each row's first cell counts as the row's name.")
        header.insert(0, "")
    header = header[: max(filled, _extent(header))] if start else [""] * filled
    names = unique_names(header, request.wanted)
    text = {
        name for name, kind in zip(names, types, strict=False) if kind not in _ORANGE_QUANTITIES
    }
    head = dict(zip(names, zip(*body, strict=True), strict=False))
    return Layout(names, start, max(length, len(header)), head, text)


def preamble_length(rows: Sequence[Row], request: Request) -> int | None:
    """How many rows to pass over so that the header is near the top, or None if none is seen.

    The header is as long as the last rows, and holds a wanted name or starts a run of such rows.
    """
    if request.options.skip_rows is not None or request.options.header is False:
        return 0
    filled = [i for i, row in enumerate(rows) if "".join(row).strip()]
    if not (lengths := [len(rows[i]) for i in filled[-30:] if len(rows[i]) > 1]):
        return None
    keys, length = {*map(name_key, request.wanted)}, usual_length(lengths)
    half = usual_length([_extent(rows[i]) for i in filled[-30:] if len(rows[i]) == length]) / 2
    spanning = 0
    for place, i in enumerate(filled):
        row, is_comment = rows[i], rows[i][0].startswith("#")
        if len(row) < length - 1 or sum(map(bool, map(str.strip, row))) <= half:
            continue
        if keys:
            is_header = 2 * len(keys.intersection(map(name_key, row))) > len(keys)
        else:
            is_header = not is_comment and {len(rows[j]) for j in filled[place:][:5]} == {length}
            if is_header and (2 * spanning > place or any(map(_is_quantity, row))):
                return 0  # what is above may be data, or the header may be
        if is_header and place < _FEWEST_PREAMBLE_ROWS:
            return 0
        if is_header:
            below = [len(rows[j]) == length for j in filled[place + 1 :]]
            if sum(below) < max(0.8 * len(below), 1 if keys else 3):
                return None  # no table follows, as happens with the wrong separator
            return i - (len(rows[i - 1]) == len(row) and not rows[i - 1][0].startswith("#"))
        if (spanning := spanning + (not is_comment)) * length > _MOST_SEARCHED_CELLS:
            break
    return None


def note_preamble(count: int) -> None:
    note(f"Skipped the first {count:,} lines, above the header. To choose, pass --skip-rows.")


def is_title(row: Row, width: int) -> bool:
    """Whether a row that stands above a repeated header is blank or a title, and so not data."""
    filled = [cell for cell in map(str.strip, row) if cell]
    if len(filled) > 1:  # as in "Region:,South"
        return _extent(row) == 2 and width > 4 and not _is_quantity(filled[0])
    return width > 2 or not any(map(_is_quantity, filled))


def _without_repeats(rows: Sequence[Row], header: Row) -> list[Row]:
    """The rows, less those that repeat the `header` and the titles above them."""
    kept: list[Row] = []
    for row in rows:
        if not repeats(row, header):
            kept.append(row)
            continue
        while kept and is_title(kept[-1], len(header)):
            kept.pop()
    return kept


def repeats(row: Row, header: Row) -> bool:
    pairs = zip_longest(row, header, fillvalue="")
    return len(header) > 1 and all(a.strip().casefold() == b.strip().casefold() for a, b in pairs)


def _find_header(rows: Sequence[Row], request: Request) -> tuple[list[str], int]:
    """The names, from one row or from several, and the position of the row after them."""
    keys, options = {name_key(name) for name in request.wanted}, request.options
    top = rows[: _MOST_TITLE_ROWS if options.skip_rows is None else 1]
    half = usual_length([_extent(row) for row in rows]) / 2
    spanning = [i for i, row in enumerate(top) if sum(map(bool, map(str.strip, row))) > half]

    def found(*names: Row) -> int:
        return len(keys.intersection(name_key(n) for row in names for n in row)) if keys else 0

    at_top = 0 in spanning and found(top[0]) == len(keys)
    hits = [found(row) for row in top[: 1 if at_top else None]]
    if max(hits) < len(keys):  # the names may be spread over two rows
        near = zip([[], *rows], top, [*rows[1:], []], strict=False)
        hits = [found(b, _completed(a, b, b), _completed(b, c, b)) for a, b, c in near]
    # A title may hold a wanted name too, but it does not span the table.
    first = last = max(range(len(hits)), key=lambda i: (hits[i], i in spanning, -i))
    header = [cell.strip() for cell in rows[first]]
    body = _without_repeats(rows[first + 1 :], header)
    rows = [*rows[: first + 1], *body]
    named = hits[first] > len(keys) / 2 and (first == 0 or len(keys) > 1)
    numbered = not hits[first] and header == [*map(str, range(len(header)))]  # as pandas names them
    if options.header is None and not named and not numbered:
        alike, unlike, _ = Likeness(body or [header], len(header)).votes(header)
        if alike > unlike:
            raise InputError(
                f"The first row looks like data, not like column names: {listed(header, most=4)}. "
                "Pass --no-header if it is data, or --header if these are the names."
            )
    # A blank or repeated name is completed from the rows below it, or else from the row above.
    for below in () if options.header else body[: _MOST_DESCRIBING_ROWS - 1]:
        names = _completed(header, below, header)
        gain, has_twins = found(names) - found(header), len({*header, ""}) <= sum(map(bool, header))
        if names == header or gain < 0 or (request.every_row and not gain and not has_twins):
            break
        # A row of sub-headings is blank under the names that need none, the label's among them.
        alone = [cell for cell, a, b in zip(below, header, names, strict=False) if a == b != ""]
        fills_gaps = hits[first] and alone and not any(alone) and not request.every_row
        if not (
            gain or fills_gaps or Likeness(rows[last + 2 :], len(below)).is_described_by(below)
        ):
            break
        header, last = names, last + 1
    if first and len(above := rows[first - 1]) == len(header) and len({*above, ""}) > 2:
        names = _completed(above, header, header)
        if names != header and found(names) >= found(header):
            header, first = names, first - 1
    if last > first:
        note(f"The header has {last - first + 1} rows, which give the names {listed(header)}.")
    if first:
        titles = listed([next(filter(str.strip, row)) for row in rows[:first]], most=2)
        note(f"Skipped what stands above the header: {titles}. To choose, pass --skip-rows.")
    return header, last + 1


def _completed(upper: Row, lower: Row, own: Row) -> list[str]:
    """The names in `own`, which is one of two rows. A blank or repeated one is made from both."""
    pairs, group = [], ""
    for above, below in zip_longest(map(str.strip, upper), map(str.strip, lower), fillvalue=""):
        group = above or (below and group)  # a merged cell spans the blanks to its right
        pairs.append((group, below))
    names = [pair[own is lower] for pair in pairs[: len(own)]]
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else " ".join(dict.fromkeys(pair)).strip()
        for name, pair in zip(names, pairs, strict=False)
    ]


def _describing_rows(rows: Sequence[Row], request: Request) -> tuple[int, Row]:
    """How many rows under the header hold units, questions or types; and those types."""
    top = [[cell.strip() for cell in row] for row in rows[:_MOST_DESCRIBING_ROWS]]
    if request.options.header or not top:
        return 0, ()
    for count, row in enumerate(top, 1):
        qualtrics = any(cell.startswith('{"ImportId"') for cell in row)
        if qualtrics or (count == 1 and not row[0] and _SURVEY_MONKEY.intersection(row)):
            return count, ()
    markers, width = MISSING.union(request.options.na or ()), len(top[0])
    if any(map(_is_quantity, top[0])) or not markers.isdisjoint(top[0]) or width < 2:
        return 0, ()
    types = [_ORANGE_TYPE.fullmatch(cell) for cell in top[0]]
    if all(types) and any(match and match[1] for match in types):
        roles = len(top) > 1 and all(map(_ORANGE_ROLE.fullmatch, top[1]))
        if not Likeness(rows[1 + roles :], width, markers).votes(top[0])[0]:
            return 1 + roles, top[0]
    # In a table to predict, a row of words such as "unknown" may be data, so only units count.
    most = any(map(_UNIT.fullmatch, top[0])) if request.every_row else len(top)
    for count in range(most, 0, -1):
        if all(map(Likeness(rows[count:], width, markers).is_described_by, top[:count])):
            return count, ()
    return 0, ()


def _is_quantity(text: str) -> bool:
    return parse_number(text) is not None or looks_like_date(text)


def _extent(row: Row) -> int:
    """How many cells there are up to the last filled one."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def usual_length(lengths: list[int]) -> int:
    counts = Counter(lengths)
    return max(counts, key=lambda length: (counts[length], length))
