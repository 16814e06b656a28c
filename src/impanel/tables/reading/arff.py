"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import arff
import numpy as np
import pandas as pd
from scipy import sparse

from ...errors import InputError
from ...limits import MAX_COLUMNS
from .names import unique_names
from .raw import RawTable, check_width
from .sparse import sparse_columns

_WORD = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s,{}'"]+)"""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{_WORD})(?:\s*(?P<levels>\{{\s*{_WORD}(?:\s*,\s*{_WORD})*\s*\}})"
    r"|\s+(?P<type>numeric|real|integer|string|date)\b(?P<detail>.*))\s*(?:%.*)?",
    re.IGNORECASE,
)
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "dd": "%d", "HH": "%H"}
_JAVA_DATE |= {"mm": "%M", "ss": "%S", "SSS": "%f", "'": ""}


@dataclass
class _Attribute:
    name: str
    type: str  # numeric, string, date or nominal
    levels: list[str]
    date_format: str

    @property
    def zero_if_absent(self) -> bool:
        digits = self.levels[:1] == ["0"] and all(map(str.isdecimal, self.levels))
        return self.type == "numeric" or digits


def looks_like_arff(sample: str) -> bool:
    return re.match(r"(?:\s*+%.*+)*+\s*+@relation\b", sample, re.IGNORECASE) is not None


def open_arff(text: str, wanted: Sequence[str]) -> RawTable:
    lines = text.split("\n")
    attributes, is_sparse = _rewrite_header(lines)
    check_width(len(attributes), MAX_COLUMNS)
    names = unique_names([attribute.name for attribute in attributes], wanted)
    try:
        rows = arff.load(lines, return_type=arff.LOD if is_sparse else arff.DENSE)["data"]
    except (arff.ArffException, ValueError, IndexError, csv.Error) as error:
        raise InputError(f"This is not valid ARFF. {_reason(error)}") from None

    def chunks(as_typed: Collection[str]) -> Iterator[pd.DataFrame]:
        if is_sparse:
            columns = _sparse_columns(rows, attributes, [name in as_typed for name in names])
        else:
            columns = [_column([row[i] for row in rows], a) for i, a in enumerate(attributes)]
        yield pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)

    text_columns = {name for name, a in zip(names, attributes, strict=True) if a.type != "numeric"}
    return RawTable(names, chunks, decimal=".", not_numbers=text_columns)


def _rewrite_header(lines: list[str]) -> tuple[list[_Attribute], bool]:
    """Replace what liac-arff cannot read, line for line. Says whether all rows are sparse."""
    attributes: list[_Attribute] = []
    for number, line in enumerate(map(str.strip, lines)):
        keyword = line.lower()
        if keyword.startswith("@data"):
            rows = (row.lstrip() for row in lines[number + 1 :])
            is_sparse = all(row[:1] in ("{", "%", "") for row in rows)
            lines[number:] = [row.replace("<null>", "?") for row in lines[number:]]  # KEEL
            return attributes, is_sparse
        lines[number] = "@relation table" if keyword.startswith("@relation") else "%"
        if keyword.startswith("@attribute"):
            match = _ATTRIBUTE.fullmatch(line)
            if match is None:
                raise InputError(
                    f"Line {number + 1} is not a numeric, nominal, string or date attribute: "
                    f"{line[:60]!r}. Put quotes around names and values that hold spaces."
                )
            kind = (match["type"] or "nominal").lower()
            kind = "numeric" if kind in ("real", "integer") else kind
            levels = [_unquoted(word) for word in re.findall(_WORD, match["levels"] or "")]
            date_format = _unquoted((match["detail"] or "").strip())
            attributes.append(_Attribute(_unquoted(match["name"]), kind, levels, date_format))
            declared = match["levels"] or ("numeric" if kind == "numeric" else "string")
            lines[number] = f"@attribute a{number} {declared}"
    raise InputError("This is not valid ARFF: it has no @data line.")


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word[:1] in ("'", '"') else word


def _reason(error: Exception) -> str:
    try:
        return str(error)[:200]
    except (TypeError, ValueError):  # liac-arff formats its message with the row's own % signs
        return f"Line {getattr(error, 'line', '?')} does not match the attributes."


def _column(values: list[Any], attribute: _Attribute) -> Any:
    if attribute.type == "numeric":
        return np.array(values, dtype=float)
    if attribute.type != "date":
        return np.array(values, dtype=object)
    fields = "|".join(_JAVA_DATE)
    form = re.sub(fields, lambda match: _JAVA_DATE[match[0]], attribute.date_format)
    # A sparse row leaves out a date that is zero milliseconds after 1970.
    dates = pd.Series(values, dtype=object)
    try:
        parsed = pd.to_datetime(dates.mask(dates == "0"), format=form or "ISO8601", utc=True)
    except (ValueError, re.error):
        raise InputError(
            f"Not every date in {attribute.name!r} has the form "
            f"{attribute.date_format or 'yyyy-MM-ddTHH:mm:ss'}."
        ) from None
    return parsed.mask(dates == "0", pd.Timestamp(0, tz="UTC"))


def _sparse_columns(
    rows: list[dict[int, Any]], attributes: list[_Attribute], as_typed: list[bool]
) -> list[Any]:
    """Sparse arrays where an absent cell means the number 0, and full columns elsewhere."""
    kept_sparse = [a.zero_if_absent and not t for a, t in zip(attributes, as_typed, strict=True)]
    cells = [(r, c, v) for r, row in enumerate(rows) for c, v in row.items() if kept_sparse[c]]
    at_row, at_column, values = np.array(cells, dtype=float).reshape(-1, 3).T
    columns: list[Any] = sparse_columns(
        sparse.coo_matrix(
            (values, (at_row.astype(int), at_column.astype(int))), (len(rows), len(attributes))
        )
    )
    for i, attribute in enumerate(attributes):
        if not kept_sparse[i]:
            absent = attribute.levels[0] if attribute.levels else "0"
            columns[i] = _column([row.get(i, absent) for row in rows], attribute)
    return columns
