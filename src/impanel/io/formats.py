"""The formats of files, told apart by their content, so that pipes and odd suffixes work too."""

import re
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .arff import looks_like_arff, open_arff
from .delimited import open_delimited
from .parquet import open_parquet
from .raw import InputFile, RawTable, Request
from .svmlight import looks_like_svmlight, open_svmlight

HEAD_BYTES = 2**22
_MARKUP = re.compile(
    r"""\s*(\[?\s*\{\s*"[^"]*"\s*:|<(\?xml|!doctype|html|table)\b)""", re.IGNORECASE
)

Opener = Callable[[InputFile, Request], Iterable[RawTable]]


@dataclass(frozen=True)
class Format:
    """How to open the files that have any of these signs."""

    open: Opener  # gives the table in one part, or in several such as sheets
    magic: tuple[bytes, ...] = ()  # the first bytes
    suffixes: tuple[str, ...] = ()
    looks_like: Callable[[str], object] | None = None  # a test of the first lines of text

    def matches(self, file: InputFile) -> bool:
        if file.head.startswith(self.magic) or file.suffix in self.suffixes:
            return True
        return self.looks_like is not None and bool(self.looks_like(file.sample))


def _open_workbook(file: InputFile, request: Request) -> Iterable[RawTable]:
    from .excel import open_excel  # its imports would slow every start

    return open_excel(file.in_memory(), request)


def _refuse(message: str) -> Opener:
    def refuse(file: InputFile, request: Request) -> Iterable[RawTable]:
        raise InputError(message)

    return refuse


# The first that matches counts. Binary formats come first, since `looks_like` decodes the file.
FORMATS = [
    Format(_open_workbook, magic=(b"PK\3\4", b"\xd0\xcf\x11\xe0")),
    Format(open_parquet, magic=(b"PAR1\x15",)),
    Format(
        _refuse('This is a database. Say what to read: --query "SELECT * FROM t".'),
        magic=(b"SQLite format 3\0",),
    ),
    Format(open_arff, suffixes=(".arff",), looks_like=looks_like_arff),
    Format(
        open_svmlight, suffixes=(".svm", ".svmlight", ".libsvm"), looks_like=looks_like_svmlight
    ),
    Format(
        _refuse("This is JSON, HTML or XML. Save the table as CSV or as a workbook."),
        looks_like=_MARKUP.match,
    ),
]


def open_file(path: Path, request: Request) -> Generator[RawTable]:
    """The parts of the table in a file or in "-". One of no other format is delimited text."""
    with closing(InputFile(path, request.options, HEAD_BYTES)) as file:
        opener = next((each.open for each in FORMATS if each.matches(file)), open_delimited)
        yield from opener(file, request)
