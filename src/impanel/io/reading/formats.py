"""Telling a file's format from its first bytes, so that pipes and odd suffixes work too."""

import codecs
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from ...errors import InputError
from ...tables.names import name_key
from . import svmlight
from .arff import looks_like_arff, open_arff
from .delimited import open_delimited
from .line_shapes import SAMPLE_BYTES
from .options import ReadOptions
from .parquet import open_parquet
from .raw import RawTable
from .source import Source

_WORKBOOK = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(
    r"""\s*(\[?\s*\{\s*"[^"]*"\s*:|<(\?xml|!doctype|html|table)\b)""", re.IGNORECASE
)


def open_table(
    source: Source,
    wanted: Sequence[str],
    options: ReadOptions,
    *,
    for_model: bool = False,
    at_once: float = 0,
) -> RawTable:
    """Open a table that should have the columns `wanted`.

    Delimited text of up to `at_once` bytes may come as one chunk, which is faster.
    """
    if source.head.startswith(_WORKBOOK):
        from .excel import open_excel

        return open_excel(source.seekable(), wanted, options)
    if source.head.startswith(b"PAR1\x15"):
        return open_parquet(source.seekable(), wanted)
    stream = source.utf8(options.encoding)
    for _ in islice(stream, options.skip_rows or 0):
        pass
    sample = (stream.read(SAMPLE_BYTES) + stream.readline()).removeprefix(codecs.BOM_UTF8)
    text, first_line = sample.decode(), 1 + (options.skip_rows or 0)
    lines = enumerate(map(bytes.decode, chain(io.BytesIO(sample), stream)), first_line)
    if source.suffix == ".arff" or looks_like_arff(text):
        return open_arff(lines, wanted)
    if source.suffix in svmlight.SUFFIXES or svmlight.looks_like_svmlight(text):
        return svmlight.open_svmlight(lines, wanted if for_model else None)
    if _MARKUP.match(text):
        raise InputError("This is JSON, HTML or XML. Save the table as CSV or as a workbook.")
    if for_model and [name_key(text.partition("\n")[0])] == [*map(name_key, wanted)]:
        options = replace(options, sep=options.sep or "\t")  # its one column has no separator
    whole = source.file and source.file.stat().st_size <= at_once and not options.skip_rows
    return open_delimited(sample, stream, source.file if whole else None, wanted, options)
