"""Telling a file's format from its first bytes, so that pipes and odd suffixes work too."""

import io
import re
from collections.abc import Sequence
from itertools import chain, islice

from ...errors import InputError
from . import svmlight
from .arff import looks_like_arff, open_arff
from .delimited import open_delimited
from .excel import open_excel
from .options import ReadOptions
from .parquet import open_parquet
from .raw import RawTable
from .records import SAMPLE_CHARS
from .source import Source

_WORKBOOK = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(
    r"""\s*(\[?\s*\{\s*"[^"]*"\s*:|<(\?xml|!doctype|html|table)\b)""", re.IGNORECASE
)


def open_table(
    source: Source, wanted: Sequence[str], options: ReadOptions, *, for_model: bool = False
) -> RawTable:
    """Open a table that should have the columns `wanted`."""
    if source.head.startswith(_WORKBOOK):
        return open_excel(source.binary().read(), wanted, options)
    if source.head.startswith(b"PAR1\x15"):
        return open_parquet(source.seekable(), wanted, chunked=source.chunked)
    stream = source.text(options.encoding)
    for _ in islice(iter(stream.readline, ""), options.skip_rows or 0):
        pass
    sample = (stream.read(SAMPLE_CHARS) + stream.readline()).removeprefix("\ufeff")
    if source.suffix == ".arff" or looks_like_arff(sample):
        return open_arff(sample + stream.read(), wanted)
    if source.suffix in svmlight.SUFFIXES or svmlight.looks_like_svmlight(sample):
        lines = chain(io.StringIO(sample), stream)
        first_line = 1 + (options.skip_rows or 0)
        return svmlight.open_svmlight(
            lines, first_line, wanted if for_model else None, source.chunked
        )
    if _MARKUP.match(sample):
        raise InputError("This is JSON, HTML or XML. Save the table as CSV or as a workbook.")
    return open_delimited(source, sample, stream, wanted, options)
