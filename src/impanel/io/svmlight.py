"""svmlight (LIBSVM) text: a label, then `index:value` pairs."""

import io
import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.limits import MAX_EMPTY_COLUMNS, MAX_SPARSE_COLUMNS
from ..errors import InputError, note
from ..table.containers import sparse_columns
from .raw import InputFile, RawTable, Request, check_width

LABEL = "class"
_CHUNK_ROWS = 20_000
_LINE = re.compile(r"(?:[^\s,;:]+\s+)?(?:qid:\d+\s+)?(?:\d+:[-+.\deE]+(?:\s+|$))+")


def looks_like_svmlight(sample: str) -> bool:
    lines = (content for line in sample.split("\n") if (content := _content(line)))
    return any(_LINE.fullmatch(line) for line in islice(lines, 1))


def open_svmlight(file: InputFile, request: Request) -> Iterator[RawTable]:
    """Features are named by their index."""
    rows = ((n, text) for n, line in file.lines() if (text := _content(line)))
    yield _for_model(rows, request.wanted) if request.for_model else _for_training(list(rows))


def _for_training(rows: list[tuple[int, str]]) -> RawTable:
    labels, matrix = _parse(rows)
    start = 0 if (matrix.indices == 0).any() else 1
    features: Iterable[int] = range(start, matrix.shape[1])
    # Each column costs time and memory, and hashed features leave millions of them empty.
    if matrix.shape[1] - start - len(used := np.unique(matrix.indices)) > MAX_EMPTY_COLUMNS:
        features = used.tolist()
        note(f"Read only the {len(used):,} features that occur, of {used[-1]:,}.")
    frame = _frame(labels, matrix, {str(i): i for i in features})
    return RawTable(list(frame.columns), lambda *_: iter([frame]))


def _for_model(rows: Iterator[tuple[int, str]], known: Sequence[str]) -> RawTable:
    """The table with the model's `known` features, whichever of them the file has."""
    named = [match for name in known if (match := re.fullmatch("(x?)([0-9]{1,7})", name))]
    of_matrix = any(match[1] for match in named)  # then the first feature is called x0
    last = max((int(match[2]) for match in named), default=0)

    def chunks(*_: object) -> Iterator[pd.DataFrame]:
        indices: dict[str, int] = {}
        beyond = False
        while batch := list(islice(rows, _CHUNK_ROWS)):
            labels, matrix = _parse(batch)
            has_zero = (matrix.indices == 0).any()
            if not indices:
                # A batch may lack feature 0 by chance. Only one past the model's last is a sign.
                shift = int(of_matrix and not has_zero and matrix.shape[1] == last + 2)
                indices = {match[0]: int(match[2]) + shift for match in named}
                width = last + shift + 1
                if of_matrix and not has_zero:
                    note(
                        f"Feature {shift} counts as the first column of the model's matrix. To "
                        "leave no doubt, fit on the file itself, or on the frame from read_table."
                    )
            if has_zero and 0 not in indices.values():
                raise InputError("This file counts features from 0, but the model's start at 1.")
            beyond |= matrix.shape[1] > width
            matrix.resize(len(batch), width)
            yield _frame(labels, matrix, indices)
        if beyond:
            note(f"Ignored the features past {width - 1}, which the model has never seen.")

    return RawTable([*(match[0] for match in named), LABEL], chunks)


def _content(line: str) -> str:
    return line.partition("#")[0].strip()


def _parse(rows: list[tuple[int, str]]) -> tuple[list[str], sparse.csr_matrix]:
    labels, pairs = [], []
    for _, text in rows:
        first = text.split(maxsplit=1)[0]
        labels.append("" if ":" in first else first)
        pairs.append(text[len(labels[-1]) :])
    if not rows:
        raise InputError("There are no data rows.")
    if (matrix := _matrix(pairs)) is None:
        line, text = rows[
            bisect(range(len(rows)), False, key=lambda i: _matrix(pairs[: i + 1]) is None)
        ]
        raise InputError(
            f"Line {line} is not svmlight: {text[:60]!r}. A line is a label, then index:value "
            f"pairs with rising indices up to {MAX_SPARSE_COLUMNS:,}."
        )
    check_width(matrix.shape[1] - 1, MAX_SPARSE_COLUMNS)
    return labels, matrix


def _matrix(pairs: list[str]) -> sparse.csr_matrix | None:
    from sklearn.datasets import load_svmlight_file

    # scikit-learn would turn the labels into floats, so it gets none of them.
    text = "".join(f"0 {line}\n" for line in pairs)
    try:
        return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0]
    except (ValueError, OverflowError):
        return None


def _frame(labels: list[str], matrix: sparse.csr_matrix, indices: dict[str, int]) -> pd.DataFrame:
    columns = dict(zip(indices, sparse_columns(matrix[:, list(indices.values())]), strict=True))
    return pd.DataFrame({**columns, LABEL: np.array(labels, dtype=object)}, copy=False)
