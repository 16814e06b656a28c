"""Where the records of delimited text end and how many cells each has, found without parsing.

pandas pads a short row without a word, and cannot say on which line a fault stands.
"""

import csv
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._typing import Bools, Ints
from ...errors import InputError

SAMPLE_BYTES = 20_000
_SAMPLE_LINES = 100
_NEWLINE, _SPACE, _ZERO = b"\n 0"

Words = np.ndarray


@dataclass
class Dialect:
    """The keyword arguments that the `csv` module and pandas share."""

    delimiter: str
    quotechar: str
    escapechar: str | None
    skipinitialspace: bool


def detect_dialect(sample: str, sep: str | None) -> Dialect:
    whole_lines = sample[: sample.rfind("\n", 0, SAMPLE_BYTES) + 1 or SAMPLE_BYTES]
    top = "\n".join(whole_lines.split("\n")[:_SAMPLE_LINES])
    bare = re.sub('"[^"]*"', "", top).splitlines()
    commas = {line.count(",") for line in bare}
    if (
        len(commas) == 1
        and re.match(r'[\w "]*[^\W\d][\w "]*,', top)
        and not re.search(r"[;\t|\\]|,'", top)
    ):
        sep, found = sep or ",", None  # which spares the slow import
    else:
        import clevercsv

        found = clevercsv.Detector().detect(top, delimiters=[sep] if sep else list(",;\t| "))
    if found is None and sep is None:
        raise InputError(
            "Cannot tell what separates the cells. Name it with --sep, as in --sep ';'."
        )
    sep = sep or (found and found.delimiter) or ","  # a single column has none
    return Dialect(
        sep,
        # The sample may end before the first quoted cell.
        quotechar="'" if found and found.quotechar == "'" else '"',
        escapechar="\\" if found and found.escapechar == "\\" else None,
        # Skipping spaces slows pandas by a third, so it is left off where no cell has any.
        skipinitialspace=sep == " " or f"{sep} " in re.sub('"[^"]*"', "", sample),
    )


class Records:
    """The whole records of a block of UTF-8 that starts at the file's line `first_line`."""

    def __init__(self, block: bytes, dialect: Dialect, first_line: int) -> None:
        self.block, self._first_line, self._dialect = block, first_line, dialect
        unescaped = re.sub(rb"(?s)\\.", b"__", block) if dialect.escapechar else block
        self._bytes = data = np.frombuffer(unescaped, np.uint8)
        separators, line_ends = data == ord(dialect.delimiter), data == _NEWLINE
        if dialect.delimiter == " ":  # a run of spaces is one separator, and an indent is none
            separators &= ~np.roll((data == _SPACE) | line_ends, 1)
        self.ends: Ints = np.flatnonzero(line_ends)
        self._line_ends = self.ends
        self._separators, self._line_bits = _bits(separators), _bits(line_ends)
        self.stray_quote: int | None = None  # one that runs over lines and ends in mid-cell
        if dialect.quotechar.encode() in block:
            quoted = self._quoted()
            self._separators &= ~quoted
            if (self._line_bits & quoted).any():
                self.ends = _places(self._line_bits & ~quoted)
        self.starts = np.append(0, self.ends + 1)[:-1]
        self.size = int(self.ends[-1]) + 1 if len(self.ends) else 0
        self.cells = np.diff(_count_before(self._separators, self.ends), prepend=0) + 1

    def line_at(self, places: Any) -> Any:
        return self._first_line + np.searchsorted(self._line_ends, places)

    def text(self, record: Any) -> bytes:
        return self.block[self.starts[record] : self.ends[record]]

    def cells_of(self, record: Any) -> list[str]:
        try:
            return next(csv.reader([self.text(record).decode()], **vars(self._dialect)))
        except csv.Error:
            raise InputError(
                f"Line {self.line_at(self.starts[record])} opens a quote that is never closed, or "
                f"has a cell of over {csv.field_size_limit():,} characters."
            ) from None

    def trailing(self, width: int, length: int) -> Bools | np.bool_:
        """Which records are longer than `width` only by the last separator that `length` allows."""
        if length != width + 1:
            return np.False_
        return (self.cells == length) & (self._bytes[self.ends - 1] == ord(self._dialect.delimiter))

    def blank(self) -> Bools:
        """Which records have no cell filled."""
        filler = f"{self._dialect.delimiter}{self._dialect.quotechar} \t\n".encode()
        is_filler = np.bincount(list(filler), minlength=256) > 0
        blank = is_filler[self._bytes[self.starts]]
        blank[blank] = is_filler[self._bytes[np.minimum(self.starts[blank] + 1, self.ends[blank])]]
        blank[blank] = [not self.text(record).strip(filler) for record in np.flatnonzero(blank)]
        return blank

    def zero_padded(self, start: int) -> list[int]:
        """The columns in which, past `start`, a cell may be like 007, which pandas reads as 7."""
        data = self._bytes
        borders = self._separators | _bits(data <= ord("'"))  # line ends, spaces and quotes too
        digits = _shifted(_bits(data >= _ZERO) & ~self._separators, -1)
        at = _places(~_shifted(~borders, 1) & _bits(data == _ZERO) & digits)
        at = at[(start <= at) & (at < self.size)]
        starts = self.starts[np.searchsorted(self.ends, at)]
        before, above = _count_before(self._separators, np.array([at, starts]))
        return np.unique(before - above).tolist()

    def _quoted(self) -> Words:
        """Which bytes stand within quotes."""
        sep, quote = self._dialect.delimiter, self._dialect.quotechar
        quotes = _bits(self._bytes == ord(quote))
        quoted, inner = _odd_so_far(quotes), ~(self._separators | self._line_bits | quotes)
        if not (quotes & (quoted & _shifted(inner, 1) | ~quoted & _shifted(inner, -1))).any():
            return quoted
        # A quote in mid-cell, as in 5" disk, opens nothing.
        inner_byte = f"[^{re.escape(sep)}\\n]"
        start = f"(?<!{inner_byte})" + " *+" * self._dialect.skipinitialspace
        spill = " *+" * (sep != " ") + inner_byte
        cell = f"{start}{quote}(?:[^{quote}]++|{quote}{quote})*+(?:{quote}({spill})?)?"
        flags = np.zeros(len(self._bytes), bool)
        for found in re.finditer(cell.encode(), self._bytes.data):
            flags[found.start() : found.start(1) if found[1] else found.end()] = True
            if found[1] and b"\n" in found[0] and self.stray_quote is None:
                self.stray_quote = found.start()
        return _bits(flags)


def _bits(flags: Bools) -> Words:
    """Flags packed 64 to a word, in which form they are far quicker to combine and count."""
    packed = np.packbits(flags, bitorder="little")
    packed.resize(8 * -(-len(packed) // 8), refcheck=False)
    return packed.view("<u8")


def _places(bits: Words) -> Ints:
    words = np.flatnonzero(bits)
    at = np.flatnonzero(np.unpackbits(bits[words].view(np.uint8), bitorder="little").view(bool))
    return words[at >> 6] * 64 + (at & 63)


def _shifted(bits: Words, by: int) -> Words:
    """The flags one place later or earlier."""
    padded = np.pad(bits, 1)
    return bits << 1 | padded[:-2] >> 63 if by > 0 else bits >> 1 | padded[2:] << 63


def _odd_so_far(bits: Words) -> Words:
    for step in (1, 2, 4, 8, 16, 32):
        bits = bits ^ (bits << step)
    ends_odd = bits >> 63
    return bits ^ -(np.bitwise_xor.accumulate(ends_odd) ^ ends_odd)


def _count_before(bits: Words, places: Ints) -> Ints:
    totals, words = np.bitwise_count(bits).cumsum(dtype=np.int64), places >> 6
    return totals[words] - np.bitwise_count(bits[words] >> (places & 63).astype(np.uint64))
