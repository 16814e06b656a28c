"""Delimited text split into records, where a quote that is never closed swallows no rows."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

from ..errors import InputError, note
from ..table.names import name_key
from .header import Likeness, usual_length
from .raw import Request

_LONGEST_CELL = 2**27
_GLANCED_LINES = 100


@dataclass
class Dialect:
    """The keyword arguments that the `csv` module and pandas share."""

    delimiter: str
    quotechar: str
    escapechar: str | None
    skipinitialspace: bool


def detect_dialect(sample: str, request: Request) -> Dialect:
    """How the cells are written. A first line with the wanted names shows its own separator."""
    top, quote, escape = sample.replace("\0", "").split("\n")[:_GLANCED_LINES], '"', None
    keys, header = {*map(name_key, request.wanted)}, top[0].replace('"', "")
    used = "".join(s for s in "\t,;|" if all(s in line for line in top[:2]))
    tried = used + "\t,;|" * request.for_model  # a model's one column has no separator
    fitting = (s for s in tried if keys and keys <= {*map(name_key, header.split(s))})
    sep = request.options.sep or next(fitting, None)
    # An apostrophe that opens a cell and closes none is a spreadsheet's guard, as in '-12.5.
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
    return Dialect(sep, quote, escape, sep == " " or f"{sep} " in re.sub('"[^"]*"', "", sample))


class Records:
    """Splits `text`, whose first lines are `sample`, and keeps count of its lines."""

    def __init__(self, sample: str, text: TextIO, dialect: Dialect, line: int) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self.line, self.stray_lines, self._joined_line = line, list[int](), 0
        self._text, self._dialect = text, dialect
        self._padding = re.compile(f"{dialect.quotechar} +(?=[{re.escape(dialect.delimiter)}\n])")
        rows = [row for row in csv.reader(io.StringIO(sample), **vars(dialect)) if row][:200]
        self._width = usual_length([*map(len, rows)] or [0])
        self._likeness = Likeness(rows[len(rows) // 4 + 1 :], self._width)

    def of(self, block: str) -> Iterator[tuple[int, list[str]]]:
        """Each record that starts in `block`, with its line. The last may run on into the text."""
        pending, taken = deque(io.StringIO(block)), list[str]()

        def next_line() -> str:
            taken.append(pending.popleft() if pending else self._text.readline())
            return taken[-1].replace("\0", "")

        while pending:
            reader = csv.reader(iter(next_line, ""), **vars(self._dialect))
            while pending and (not taken or taken[-1]):  # a reader is spent at the text's end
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
                    cells, self.line = self._alone(taken[0]), start + 1
                    self.stray_lines.append(start)
                elif len(taken) > 1 and self._width == 1 and not self._joined_line:
                    self._joined_line = start  # with one column, any line looks like a row
                    note(
                        f"Read lines {start} to {self.line - 1} as one cell, as they are within "
                        "quotes. If they are rows, remove the quotes."
                    )
                yield start, cells
            taken.clear()

    def _alone(self, line: str) -> list[str]:
        """A line's cells, if a quote that is still open at its end is a character like any."""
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
        rows, like = [*map(self._alone, lines)], 0
        for row in (row for row in rows if len(row) == self._width):
            alike, unlike, _ = self._likeness.votes([c * (quote not in c) for c in row])
            # Free text cannot vote, but chance does not give many lines the right length.
            like += alike > unlike or (
                len(rows) > 4 and len(row) > 1 and not self._likeness.columns
            )
        return like > max(1, 0.75 * len(rows))
