"""Telling a file's format from its first bytes, so that pipes and odd suffixes work too."""

import gzip
import io
import re
import sys
from collections.abc import Generator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from ..errors import InputError, note
from . import svmlight
from .arff import looks_like_arff, open_arff
from .delimited import open_delimited
from .parquet import open_parquet
from .raw import RawTable, Request

HEAD_BYTES = 2**22
_SAMPLE_CHARACTERS = 20_000
_WORKBOOK = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(
    r"""\s*(\[?\s*\{\s*"[^"]*"\s*:|<(\?xml|!doctype|html|table)\b)""", re.IGNORECASE
)


def open_file(file: Path, request: Request) -> Generator[RawTable]:
    """The table in a file or in "-": in one part, or in several if it is a workbook."""
    with ExitStack() as stack:
        raw: Any = sys.stdin.buffer if str(file) == "-" else stack.enter_context(file.open("rb"))
        stream: Any = io.BufferedReader(raw, HEAD_BYTES)  # so that `peek` sees far, even in a pipe
        stack.callback(stream.detach)  # which leaves standard input open
        if zipped := stream.peek().startswith(b"\x1f\x8b"):
            stream = io.BufferedReader(gzip.GzipFile(fileobj=stream), HEAD_BYTES)
        head, on_disk = stream.peek(), not zipped and str(file) != "-" and file.is_file()
        if head.startswith(_WORKBOOK):
            from .excel import open_excel

            yield from open_excel(io.BytesIO(stream.read()), request)
        elif head.startswith(b"PAR1\x15"):
            yield open_parquet(file if on_disk else io.BytesIO(stream.read()), request.wanted)
        elif head.startswith(b"SQLite format 3\0"):
            raise InputError('This is a database. Say what to read: --query "SELECT * FROM t".')
        else:
            text = io.TextIOWrapper(stream, request.options.encoding or _encoding_of(head))
            stack.callback(text.detach)
            yield _open_text(file, text, request, on_disk)


def _encoding_of(head: bytes) -> str:
    if head.isascii():  # which every code page would fit
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(head, encoding_era=era, max_bytes=HEAD_BYTES, prefer_superset=True)
    if (encoding := found["encoding"]) is None:
        raise InputError("This is neither text nor a known format. If it is text, pass --encoding.")
    if not encoding.lower().startswith("utf"):
        note(f"Read the text as {encoding}. If letters look wrong, pass --encoding.")
    return encoding


def _open_text(file: Path, text: TextIO, request: Request, on_disk: bool) -> RawTable:
    options = request.options
    for _ in islice(text, options.skip_rows or 0):
        pass
    sample = (text.read(_SAMPLE_CHARACTERS) + text.readline()).removeprefix("\ufeff")
    lines = enumerate(chain(io.StringIO(sample), text), 1 + (options.skip_rows or 0))
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    if suffix == ".arff" or looks_like_arff(sample):
        return open_arff(lines, request.wanted)
    if suffix in svmlight.SUFFIXES or svmlight.looks_like_svmlight(sample):
        return svmlight.open_svmlight(lines, request.wanted if request.for_model else None)
    if _MARKUP.match(sample):
        raise InputError("This is JSON, HTML or XML. Save the table as CSV or as a workbook.")
    whole = on_disk and file.stat().st_size <= request.at_once
    return open_delimited(sample, text, file if whole else None, request)
