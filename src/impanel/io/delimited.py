"""CSV and its relatives, parsed by pandas.

pandas pads a short row and follows a stray quote without a word, and cannot say on which line a
fault stands. So a block whose lines are not all regular rows is first checked and written anew.
"""

import csv
import io
import re
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain, islice, starmap
from pathlib import Path
from typing import IO, Any, TextIO

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..errors import InputError, counted, note
from ..table.categories import na_is_a_code
from ..table.cells import MISSING, lacks_digits
from ..table.names import name_key
from ..table.notation.numbers import DecimalEvidence
from .header import (
    HEAD_ROWS,
    PREAMBLE_ROWS,
    Likeness,
    find_layout,
    is_title,
    note_preamble,
    preamble_length,
    repeats,
    usual_length,
)
from .raw import InputFile, RawTable, Request

_BLOCK_CHARACTERS = 2**20
_BLOCK_CHARACTERS_PER_COLUMN = 2**12  # a block costs time per column, so wide ones are longer
_HEAD_CELLS = 20_000

_LONGEST_CELL = 2**27
_DIALECT_LINES = 100


def open_delimited(file: InputFile, request: Request) -> Iterator[RawTable]:
    if count := _preamble_lines(file, request):
        file.skip(count)
        note_preamble(count)
    table = _Delimited(file, request)
    layout, headerless = table.layout, request.options.header is False
    decimals = DecimalEvidence(layout.head, table.dialect.delimiter)
    yield RawTable(layout.names, table.chunks, decimals, layout.text, headerless)


def _preamble_lines(file: InputFile, request: Request) -> int:
    """How many lines of a long preamble stand above the table. They would hide its dialect."""
    top = file.head[:_BLOCK_CHARACTERS].decode(file.text.encoding, errors="ignore")
    lines = [*islice(io.StringIO(top.removeprefix("\ufeff"), newline=None), PREAMBLE_ROWS)]
    for sep in request.options.sep or (s for s in "\t;|, " if s in "".join(lines[-30:])):
        reader, rows, ends = csv.reader(lines, delimiter=sep, skipinitialspace=True), [], [0]
        with suppress(csv.Error):
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        if (count := preamble_length(rows, request)) is not None:
            return ends[count]
    return 0


class _Delimited:
    """A file whose dialect and header are found, and whose rows are yet to be parsed."""

    def __init__(self, file: InputFile, request: Request) -> None:
        sample, text = file.sample, file.text
        self._text, self._request = text, request
        self._whole = file.on_disk and file.path.stat().st_size <= request.at_once  # as one chunk
        self.dialect = _detect_dialect(sample, request)
        self._records = _Records(sample, text, self.dialect, file.first_line)
        self._head: list[tuple[int, list[str]]] = []
        filled: list[int] = []
        for block in chain([sample], iter(text.readline, "")):
            for line, cells in self._records.split(block):
                filled += [len(self._head)] * bool("".join(cells).strip())
                self._head.append((line, cells))
            width = len(self._head[filled[-1]][1]) if filled else 1
            if len(filled) >= max(20, min(_HEAD_CELLS / width, HEAD_ROWS)):
                break
        self.layout = find_layout([self._head[i][1] for i in filled[:HEAD_ROWS]], request)
        first = self.layout.first_data_row
        del self._head[: filled[first - 1] + 1 if first else 0]
        self._length, self._empty_rows = self.layout.row_length, 0
        # From a path, pandas parses on several threads, and can pass over a header of one line.
        self._header_lines, starts_there = first, self._head and self._head[0][0] == first + 1 <= 2
        is_utf8 = text.encoding.lower().startswith("utf-8")
        self._path = file.path if self._whole and starts_there and is_utf8 else None

    def chunks(self, as_typed: Collection[str], decimal: str) -> Iterator[pd.DataFrame]:
        blocks = starmap(self._checked, self._blocks(self._text, str.encode))
        (head, head_rows), (top, top_rows) = self._rewritten(self._head), next(blocks, (b"", 0))
        typed = {i for i, name in enumerate(self.layout.names) if name in as_typed}
        parse = partial(self._parse, typed, self._zero_padded((head + top).decode()), decimal)
        every = chain([(head + top, head_rows + top_rows)], blocks)
        if (
            self._path
            and len(top) >= _BLOCK_CHARACTERS
            and (rows := self._regular_file(self._path))
        ):
            yield parse(None, rows)
        else:
            for chunk in [every] if self._whole else ([block] for block in every):
                pieces, counts = zip(*chunk, strict=True)
                if sum(counts):
                    yield parse(b"".join(pieces), sum(counts))
        if self._empty_rows:
            note(f"Skipped {counted(self._empty_rows, 'row')} with no cell filled.")
        if lines := self._records.stray_lines:
            note(
                f"Read a stray quote as part of the text in {counted(len(lines), 'row')}, starting "
                f"at line {lines[0]}. As a quotation mark it would have swallowed the next rows."
            )

    def _blocks(self, stream: IO, as_bytes: Callable[[Any], bytes]) -> Iterator[tuple[bytes, int]]:
        """Blocks of whole lines, each with the number of its rows if all are regular, or with 0."""
        size = max(_BLOCK_CHARACTERS, _BLOCK_CHARACTERS_PER_COLUMN * self._length)
        quote = self.dialect.quotechar.encode()
        while block := as_bytes(stream.read(size) + stream.readline()):
            if not (rows := self._regular_rows(block)) and block.count(quote) % 2:
                for line in map(as_bytes, islice(stream, 100)):  # it may end within a cell
                    block += line
                    if line.count(quote) % 2:
                        break
                rows = self._regular_rows(block)
            yield block, rows

    def _regular_file(self, path: Path) -> int:
        """The number of rows, if pandas can safely read the file as it is, and otherwise 0."""
        with path.open("rb") as stream:
            if self._header_lines:
                stream.readline()
            counts = [rows for _, rows in self._blocks(stream, bytes)]
        return sum(counts) * all(counts)

    def _regular_rows(self, block: bytes) -> int:
        """The number of rows, if the block's separators, quotes and line ends are all in place."""
        sep, quote, escape, _ = (str(each).encode() for each in vars(self.dialect).values())
        end = b"\r\n" if b"\r" in block else b"\n"
        if self._length > 1 and (block.endswith(end * 2) or not block.endswith(end)):
            block = block.rstrip(end) + end
        data = np.frombuffer(block, np.uint8)
        # Keep only the separators, quotes and line ends, and compare those with whole rows.
        masks = (data == byte for byte in sep + end + quote * (quote in block))
        skeleton = data.compress(reduce(np.logical_or, masks)).tobytes()
        pieces = skeleton.replace(quote * 2, b"").split(quote)  # every second one is within quotes
        bare, row = b"".join(pieces[::2]), sep * (self._length - 1) + end
        rows, spare = len(bare) // len(row), self._length - len(self.layout.names)
        oddities = [b"\0", b"\n" + row, *[escape] * (escape == b"\\")]
        oddities += [b"  ", b" " + end, b"\n "] * (sep == b" ")
        is_regular = (
            bare == row * rows
            and len(pieces) % 2
            and not any(b"\n" in p and p.count(sep) >= row.count(sep) for p in {*pieces[1::2]})
            and block.endswith(end)
            and not block.startswith((row, b" "))
            and not any(oddity in block for oddity in oddities)
            and (not spare or block.count(sep * spare + end) == rows)
        )
        return rows if is_regular else 0

    def _checked(self, block: bytes, regular_rows: int) -> tuple[bytes, int]:
        """The block as pandas can safely read it, and the number of its rows."""
        if not regular_rows:
            return self._rewritten(self._records.split(block.decode()))
        self._records.line += block.count(b"\n")
        return block, regular_rows

    def _rewritten(self, records: Iterable[tuple[int, list[str]]]) -> tuple[bytes, int]:
        """The data rows with every cell quoted, and their number.

        A ragged row is an error, since nothing shows which cell it lacks or has spare.
        """
        width, length, sep = len(self.layout.names), self._length, self.dialect.delimiter
        rows, records = [], list(records)
        for at, (line, cells) in enumerate(records):
            if not "".join(cells).strip():
                is_row = width == 1 or len(cells) in (width, length)
                if is_row and self._request.every_row:
                    rows.append([""] * length)
                else:
                    self._empty_rows += is_row and width > 1
                continue
            may_trail = len(cells) == length or (sep == " " and len(cells) > width)
            if len(cells) != width and (not may_trail or "".join(cells[width:]).strip()):
                following = (row for _, row in records[at:] if not is_title(row, width))
                if is_title(cells, width) and repeats(next(following, ()), self.layout.names):
                    rows.append(cells[:width] + [""] * (length - len(cells[:width])))
                    continue  # it is skipped with the header below it
                remedy = f"Put quotes around cells that hold {sep!r}"
                raise InputError(
                    f"Line {line} has {counted(len(cells), 'cell')}, but the table has "
                    f"{counted(width, 'column')}. "
                    f"{remedy if len(cells) > width else 'Complete the line, or mend its quotes'}. "
                    f"If the separator is not {sep!r}, pass --sep; to pass over lines at the top, "
                    "--skip-rows."
                )
            rows.append(cells[:width] + [""] * (length - width))
        text, form = io.StringIO(), vars(self.dialect)
        csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n", **form).writerows(rows)
        return text.getvalue().encode(), len(rows)

    def _zero_padded(self, text: str) -> set[int]:
        """The columns that have a cell like 007, which pandas would read as 7."""
        border = f"[{re.escape(self.dialect.delimiter)}\\n\"' ]"
        if not re.search(rf"0(?<={border}0)\d+{border}", text):
            return set()
        columns = zip(*csv.reader(io.StringIO(text), **vars(self.dialect)), strict=False)
        return {
            i for i, cells in enumerate(columns) if re.search(r"\n *0\d", "\n".join(("", *cells)))
        }

    def _parse(
        self, typed: set[int], padded: set[int], decimal: str, data: bytes | None, rows: int
    ) -> pd.DataFrame:
        """The `rows` rows of `data`, or else of the whole file."""
        names = self.layout.names
        head = [self.layout.head.get(name, ()) for name in names]
        dtypes = {i: "str" for i in typed | padded if not any(map(_is_word, head[i]))}
        if self._whole and pd.StringDtype().storage == "python":  # it saves hashing every string
            dtypes |= {i: "category" for i, cells in enumerate(head) if _are_levels(cells)}
        markers = ["", *(MISSING if self._request.options.na is None else ())]
        as_typed = typed | {i for i, cells in enumerate(head) if na_is_a_code({"NA", *cells})}

        def read() -> pd.DataFrame:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self._path if data is None else io.BytesIO(data),
                    compression=None,
                    header=None,
                    names=list(range(self._length)),
                    index_col=False,
                    skiprows=self._header_lines if data is None else 0,
                    skip_blank_lines=self._length > 1,
                    dtype=dtypes,
                    na_values={i: markers for i in range(self._length) if i not in as_typed},
                    keep_default_na=False,
                    decimal=decimal,
                    **vars(self.dialect),
                )

        unclear = InputError("Cannot tell where the rows end. Check the quotes, or pass --sep.")
        try:
            frame = read()
        except pd.errors.ParserError:
            raise unclear from None
        if len(frame) != rows:
            raise unclear
        # Where pandas' own conversion has changed a cell, read again as text. That is slow.
        texts = typed | {i for i, one in enumerate(frame.dtypes[: len(names)]) if one.kind == "O"}
        changed = [i for i in texts if dtypes.get(i) != "str" and not _is_text(frame[i])]
        # Among postcodes of five digits, a smaller number may have lost a zero.
        digits = {i: _code_length(cells) for i, cells in enumerate(head) if i not in texts}
        changed += [i for i, n in digits.items() if n and frame[i].min() < 10 ** (n - 1)]
        changed += [i for i, cells in frame.items() if lacks_digits(cells)]
        if changed:
            dtypes |= dict.fromkeys(changed, "str")
            frame = read()
        return frame.iloc[:, : len(names)].set_axis(names, axis=1)


def _is_text(column: pd.Series) -> bool:
    return infer_dtype(column.cat.categories if column.dtype == "category" else column) == "string"


def _code_length(cells: Sequence[str]) -> int:
    """How many digits the cells have, if all have as many, and three or more."""
    lengths = {len(cell) for cell in cells if cell.isdigit()}
    return min(lengths) if len(lengths) == 1 and 2 < min(lengths) < 19 else 0


def _are_levels(cells: Sequence[str]) -> bool:
    return len(set(cells)) <= len(cells) / 8 and any(map(_is_word, cells))


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha() and cell.lower() not in ("true", "false")


@dataclass
class _Dialect:
    """The keyword arguments that the `csv` module and pandas share."""

    delimiter: str
    quotechar: str
    escapechar: str | None
    skipinitialspace: bool


def _detect_dialect(sample: str, request: Request) -> _Dialect:
    """How the cells are written. A first line with the wanted names shows its own separator."""
    top, quote, escape = sample.replace("\0", "").split("\n")[:_DIALECT_LINES], '"', None
    keys, header = {*map(name_key, request.wanted)}, top[0].replace('"', "")
    used = "".join(s for s in "\t,;|" if all(s in line for line in top[:2]))
    tried = used + "\t,;|" * request.for_model  # a model's one column has no separator
    fitting = (s for s in tried if keys and keys <= {*map(name_key, header.split(s))})
    sep = request.options.sep or next(fitting, None)
    # An apostrophe that opens a cell and closes none is a spreadsheet's escape, as in '-12.5.
    encloses = re.search(r"(?m)(?:^|[,;\t| ])'[^'\n]*+(?<![,;\t|])'(?:$|[,;\t| ])", sample)
    if sep is None or encloses or "\\" in sample:
        import clevercsv

        candidates = list(sep or ",;\t|" + " " * (not used))  # or sentences pass for rows
        found = clevercsv.Detector().detect("\n".join(top)[:20_000], candidates)
        if found is None and sep is None and len(used) != 1:
            raise InputError(
                "Cannot tell what separates the cells. Name it with --sep, as in --sep ';'."
            )
        sep = sep or (found.delimiter if found else used) or ","  # a single column has none
        # The sample may end before the first quoted cell.
        quote = "'" if encloses and found and found.quotechar == "'" else '"'
        escape = "\\" if found and found.escapechar == "\\" else None
    # Skipping spaces slows pandas by a third, so it is left off where no cell has any.
    return _Dialect(sep, quote, escape, sep == " " or f"{sep} " in re.sub('"[^"]*"', "", sample))


class _Records:
    """Splits `text`, whose first lines are `sample`, and keeps count of its lines."""

    def __init__(self, sample: str, text: TextIO, dialect: _Dialect, line: int) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self.line, self.stray_lines, self._joined_line = line, list[int](), 0
        self._text, self._dialect = text, dialect
        self._padding = re.compile(f"{dialect.quotechar} +(?=[{re.escape(dialect.delimiter)}\n])")
        rows = [row for row in csv.reader(io.StringIO(sample), **vars(dialect)) if row][:200]
        self._width = usual_length([*map(len, rows)] or [0])
        self._likeness = Likeness(rows[len(rows) // 4 + 1 :], self._width)

    def split(self, block: str) -> Iterator[tuple[int, list[str]]]:
        """Each record that starts in `block`, with its line. The last may run on into the text."""
        pending, taken = deque(io.StringIO(block)), list[str]()

        def next_line() -> str:
            taken.append(pending.popleft() if pending else self._text.readline())
            return taken[-1].replace("\0", "")

        while pending:
            reader = csv.reader(iter(next_line, ""), **vars(self._dialect))
            while pending and (not taken or taken[-1]):  # at the text's end, a new reader is needed
                taken.clear()
                try:
                    cells = next(reader, [])
                except csv.Error:
                    raise InputError(
                        f"Line {self.line} opens a quote that is never closed."
                    ) from None
                start, self.line = self.line, self.line + len(taken)
                if len(taken) > 1 and self._opens_with_stray_quote(taken):
                    pending.extendleft(line for line in reversed(taken[1:]) if line)
                    cells, self.line = self._cells_of_line(taken[0]), start + 1
                    self.stray_lines.append(start)
                elif len(taken) > 1 and self._width == 1 and not self._joined_line:
                    self._joined_line = start  # with one column, any line looks like a row
                    note(
                        f"Read lines {start} to {self.line - 1} as one cell, as they are within "
                        "quotes. If they are rows, remove the quotes."
                    )
                yield start, cells
            taken.clear()

    def _cells_of_line(self, line: str) -> list[str]:
        """The cells of one line, reading a quote that it leaves open as an ordinary character."""
        *cells, last = next(csv.reader([line.rstrip("\n") + "\n"], **vars(self._dialect))) or [""]
        if not last.endswith("\n"):
            return [*cells, last]
        return cells + (self._dialect.quotechar + last[:-1]).split(self._dialect.delimiter)

    def _opens_with_stray_quote(self, lines: list[str]) -> bool:
        """Whether these lines are no valid record, or each looks like a whole row of the table."""
        quote = self._dialect.quotechar
        unpadded = (self._padding.sub(quote, line) for line in lines)
        try:
            next(csv.reader(unpadded, strict=True, **vars(self._dialect)))
        except csv.Error:
            return True
        lines, sep = [line for line in lines[:20] if line.strip()], self._dialect.delimiter
        if sum(line.count(sep) >= self._width - 1 for line in lines) <= 0.75 * len(lines):
            return False
        rows, like = [*map(self._cells_of_line, lines)], 0
        for row in (row for row in rows if len(row) == self._width):
            alike, unlike, _ = self._likeness.votes([c * (quote not in c) for c in row])
            # Free text cannot vote, but chance does not give many lines the right length.
            by_length = len(rows) > 4 and len(row) > 1 and not self._likeness.columns
            like += alike > unlike or by_length
        return like > max(1, 0.75 * len(rows))
