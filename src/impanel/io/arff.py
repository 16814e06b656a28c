"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.limits import MAX_COLUMNS
from ..errors import InputError
from ..table.containers import sparse_columns
from ..table.names import unique_names
from ..table.notation.times import date_readings, in_utc
from .raw import FILE_WEIGHT, InputFile, RawTable, Request, check_width

_WORD = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s,{}'"]+)"""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{_WORD})(?:\s*(?P<levels>\{{\s*{_WORD}(?:\s*,\s*{_WORD})*\s*\}})"
    r"|\s+(?P<type>numeric|real|integer|string|date)\b(?P<detail>.*))\s*(?:%.*)?",
    re.IGNORECASE,
)
# Commas, spaces and tabs all separate values. Between two commas stands a missing one.
_TOKEN = re.compile(rf"%.*|[{{}}]|{_WORD}|(?<=,)(?=\s*,)")
_JAVA_DATE = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_JAVA_DATE |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z"}
_JAVA_DATE |= {"X": "%z", "EEEE": "%A", "E": "%a"}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

Lines = Iterator[tuple[int, str]]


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


def open_arff(file: InputFile, request: Request) -> Iterator[RawTable]:
    lines = file.lines()
    attributes = _attributes(lines)
    check_width(len(attributes), MAX_COLUMNS)
    names = unique_names([attribute.name for attribute in attributes], request.wanted)
    rows, weights, is_sparse = _rows(lines, attributes)

    def chunks(as_typed: Collection[str], _: str) -> Iterator[pd.DataFrame]:
        if is_sparse:
            columns = _sparse_columns(rows, attributes, [name in as_typed for name in names])
        else:
            columns = [_column(rows, i, attribute) for i, attribute in enumerate(attributes)]
        frame = pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)
        yield frame.assign(**{FILE_WEIGHT: weights}) if {*weights} - {1} else frame

    text_columns = {name for name, a in zip(names, attributes, strict=True) if a.type != "numeric"}
    yield RawTable(names, chunks, declared_text=text_columns)


def _attributes(lines: Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        line = line.strip()
        keyword = line.lower()
        if keyword.startswith("@data"):
            return attributes
        if keyword.startswith("@attribute"):
            match = _ATTRIBUTE.fullmatch(line)
            if match is None:
                raise InputError(
                    f"Line {number} is not a numeric, nominal, string or date attribute: "
                    f"{line[:60]!r}. Put quotes around names and values that hold spaces."
                )
            kind = (match["type"] or "nominal").lower()
            kind = "numeric" if kind in ("real", "integer") else kind
            levels = [_unquoted(word) for word in re.findall(_WORD, match["levels"] or "")]
            pattern = re.match(r"""\s*('(?:\\.|[^'\\])*'|".*?"|[^%]*)""", match["detail"] or "")
            date_format = _unquoted(pattern[1].strip()) if pattern else ""
            attributes.append(_Attribute(_unquoted(match["name"]), kind, levels, date_format))
    raise InputError("This is not valid ARFF: it has no @data line.")


def _rows(lines: Lines, attributes: list[_Attribute]) -> tuple[list[dict], list[float], bool]:
    """Each row's values by position, its weight, and whether every row is written sparsely."""
    rows, weights, is_sparse = [], [], True
    levels = [{*attribute.levels} for attribute in attributes]
    levels_have_percent = any("%" in level for known in levels for level in known)

    def value(position: int, word: str) -> Any:
        if word in ("?", "", "<null>"):  # the last is KEEL's
            return None
        if attributes[position].type == "numeric":
            return float(word.strip("'\""))
        if (text := _unquoted(word)) not in levels[position] and levels[position]:
            raise ValueError(f"{text!r} is not a value of {attributes[position].name!r}")
        return text

    for number, line in lines:
        if "%" in line and not levels_have_percent:  # a comment may touch the last value
            line = re.sub(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|%.*""", r"\1", line)
        if not (words := [word for word in _TOKEN.findall(line) if word[:1] != "%"]):
            continue
        weighted = len(words) > 3 and words[-3] == "{" and words[-1] == "}"
        words, weight = (words[:-3], words[-2]) if weighted else (words, "1")
        try:
            weights.append(float(weight))
            if words[0] == "{" and words[-1] == "}":
                pairs = zip(map(int, words[1:-1:2]), words[2:-1:2], strict=True)
            elif len(words) == len(attributes):
                pairs, is_sparse = zip(range(len(words)), words, strict=True), False
            else:
                raise ValueError(f"it has {len(words)} values for {len(attributes)} attributes")
            rows.append({range(len(attributes)).index(i): value(i, word) for i, word in pairs})
        except (ValueError, IndexError) as error:
            raise InputError(f"This is not valid ARFF, at line {number}: {error}.") from None
    return rows, weights, is_sparse


def _unquoted(word: str) -> str:
    if word[:1] not in ("'", '"'):
        return word
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), word[1:-1])


def _column(rows: list[dict[int, Any]], position: int, attribute: _Attribute) -> Any:
    absent = attribute.levels[0] if attribute.levels else 0  # from a sparse row
    values = [row.get(position, absent) for row in rows]
    if attribute.type == "date":
        return _dates(values, attribute)
    return np.array(values, dtype=float if attribute.type == "numeric" else object)


def _dates(values: list[Any], attribute: _Attribute) -> pd.Series:
    """The moments, or the times of day, in the attribute's Java date pattern."""
    texts = pd.Series([value or None for value in values], dtype=object)
    pattern = attribute.date_format
    fields = re.sub("'.*?'", "", pattern)
    if pattern and "z" not in fields:
        form = re.sub(r"'(.*?)'|([a-zA-Z])\2*", _directive, pattern)
        try:
            dates = in_utc(pd.to_datetime(texts, format=form, utc=True, errors="coerce"))
        except (ValueError, re.error):
            dates = pd.Series(pd.NaT, texts.index)
    else:  # ISO 8601, or with a zone's name, of which strptime knows few
        month_first = fields.find("M") < fields.find("d")
        dates = pd.Series(date_readings([value or "" for value in values])[month_first])
    if len(failed := texts[dates.isna()].dropna()):
        raise InputError(
            f"The date {failed.iloc[0]!r} in {attribute.name!r} does not have the form "
            f"{pattern or 'yyyy-MM-ddTHH:mm:ss'}."
        )
    if pattern and not re.search("[yMd]", fields):
        return dates - dates.dt.normalize()
    return dates.mask(np.array([value == 0 for value in values]), pd.Timestamp(0))


def _directive(field: re.Match[str]) -> str:
    """A field of a Java date pattern, as strptime has it."""
    return _JAVA_DATE.get(field[0]) or _JAVA_DATE.get(field[2]) or field[1] or field[0]


def _sparse_columns(
    rows: list[dict[int, Any]], attributes: list[_Attribute], as_typed: list[bool]
) -> list[Any]:
    """Sparse arrays where an absent cell means the number 0, and full columns elsewhere."""
    kept_sparse = [a.zero_if_absent and not t for a, t in zip(attributes, as_typed, strict=True)]
    cells = [(r, c, v) for r, row in enumerate(rows) for c, v in row.items() if kept_sparse[c]]
    at_row, at_column, values = np.array(cells, dtype=float).reshape(-1, 3).T
    places, shape = (at_row.astype(int), at_column.astype(int)), (len(rows), len(attributes))
    columns: list[Any] = sparse_columns(sparse.coo_matrix((values, places), shape))
    for i, attribute in enumerate(attributes):
        if not kept_sparse[i]:
            columns[i] = _column(rows, i, attribute)
    return columns
