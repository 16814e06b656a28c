"""The formats of files, told apart by their content, so that pipes and odd suffixes work too."""

import re
import zipfile
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from ..errors import InputError, listed, note
from .arff import looks_like_arff, open_arff
from .delimited import open_delimited
from .jsonl import open_json_lines
from .outputs import TABLE_NAME, is_aside
from .parquet import open_parquet
from .raw import InputFile, RawTable, Request
from .statistical import open_statistical
from .svmlight import looks_like_svmlight, open_svmlight

HEAD_BYTES = 2**22
_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*" *:')
# Up to Stata 12, a file starts with its release, its byte order and a 1.
_OLD_STATA = [bytes([release, order, 1]) for release in range(104, 116) for order in (1, 2)]
_OF_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
_MARKUP = re.compile(
    r"""\s*(\[\s*\{\s*"[^"]*"\s*:|<(\?xml|!doctype|html|table)\b)""", re.IGNORECASE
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

    content = file.in_memory()
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError):
        archive = zipfile.ZipFile(content)
        if file.head.startswith(b"PK") and _OF_A_WORKBOOK.isdisjoint(archive.namelist()):
            return _open_members(archive, request)
    content.seek(0)
    return open_excel(content, request)


def _open_members(archive: zipfile.ZipFile, request: Request) -> Iterable[RawTable]:
    """The tables in a zip archive."""
    names = sorted(n for n in archive.namelist() if n[-1:] != "/" and not is_aside(Path(n)))
    if not (tables := names if len(names) == 1 else [*filter(TABLE_NAME.fullmatch, names)]):
        raise InputError("This zip archive holds no file that is named like a table. Unpack it.")
    if others := [name for name in names if name not in tables]:
        note(f"Passed over {listed(others, most=20)} in the archive. To read them, unpack it.")
    for name in tables:
        try:
            member = archive.open(name)
        except (RuntimeError, ValueError) as error:  # a password, or a rare compression
            raise InputError(f"Cannot open this zip archive ({error}). Unpack it.") from None
        for table in open_file(Path(name), request, member):
            yield replace(table, place=f"{name} {table.place}".strip()) if tables[1:] else table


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
    Format(partial(open_statistical, "dta"), magic=(b"<stata_dta>", *_OLD_STATA)),
    Format(partial(open_statistical, "sav"), magic=(b"$FL2", b"$FL3")),
    Format(partial(open_statistical, "por"), suffixes=(".por",)),
    Format(partial(open_statistical, "sas7bdat"), magic=(bytes(12) + b"\xc2\xea\x81\x60",)),
    Format(partial(open_statistical, "xport"), magic=(b"HEADER RECORD*******LIB",)),
    Format(open_json_lines, looks_like=_JSON_OBJECT.match),
    Format(open_arff, suffixes=(".arff",), looks_like=looks_like_arff),
    Format(
        open_svmlight, suffixes=(".svm", ".svmlight", ".libsvm"), looks_like=looks_like_svmlight
    ),
    Format(
        _refuse("This is JSON, HTML or XML. Save the table as CSV, JSON Lines or a workbook."),
        looks_like=_MARKUP.match,
    ),
]


def open_file(path: Path, request: Request, member: IO[bytes] | None = None) -> Generator[RawTable]:
    """The parts of the table in a file or in "-". One of no other format is delimited text."""
    with closing(InputFile(path, request.options, HEAD_BYTES, member)) as file:
        opener = next((each.open for each in FORMATS if each.matches(file)), open_delimited)
        yield from opener(file, request)
