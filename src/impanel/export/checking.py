"""Runs a graph on probe rows, and compares it with the model.

The rows are made from the model alone: typical, missing, unseen, and at its thresholds.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from sklearn.base import BaseEstimator

from .._kernels.trees import SPLITS_CATEGORIES
from .._runtime.types import Floats, Ints, TableLike
from ..classifiers.base import TableClassifier
from ..classifiers.minmax.network import MinMaxNetwork
from ..encoding.encoder import Encoder
from ..encoding.numbers import Numbers
from ..encoding.scaling import AffineScaler, RankScaler
from ..errors import InputError, without_notes
from ..members.base import Partial
from ..members.ordered import Ladder
from ..members.trees import Trees
from ..scorecard.card import Ranges
from ..table.cells import spelling
from ..table.column import as_dates
from ..table.notation.numbers import LARGEST_NUMBER
from ..table.schema import Schema
from .columns import OUTPUTS, input_names, takes_strings

TOLERANCE = 1e-6
N_ROWS = 400
_UNSEEN = "an unseen category"
_WORDS = ["the", "and", "not", "station", "12", "über", "İstanbul", "не", "नहीं", "没有"]
_TYPICAL_DAY, _MOST_DAYS = 19_000, 80_000  # since 1970; pandas holds no date far beyond


def feed(schema: Schema, X: TableLike) -> dict[str, Any]:
    """A table as the graph's inputs."""
    table, inputs = schema.encode(X), {}
    matrix = table.dense()
    for j, (name, is_string) in enumerate(
        zip(input_names(schema), takes_strings(schema), strict=True)
    ):
        if is_string:
            cells = table.cells(j)
            inputs[name] = np.array(
                [["" if pd.isna(c) else spelling(c)] for c in cells], dtype=object
            )
        else:
            inputs[name] = matrix[:, [j]]
    return inputs


def run(graph: onnx.ModelProto, inputs: dict[str, Any]) -> tuple[Any, Floats]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return session.run(list(OUTPUTS), inputs)


def check(model: TableClassifier, graph: onnx.ModelProto) -> None:
    schema = model.schema_
    rows = probe_rows(model)
    if not schema.named:
        rows = rows.reindex(columns=schema.names)
    for column in schema.category_columns.values():
        if "" in column.categories:  # the graph has no other way to say that the cell is missing
            rows[column.name] = rows[column.name].fillna("")
    with without_notes():
        try:
            expected = model.predict_proba(rows)
        except ValueError:  # a pipeline without an imputer
            rows = rows[: N_ROWS // 2]
            expected = model.predict_proba(rows)
        proba = run(graph, feed(schema, rows))[1]
    gaps = np.nan_to_num(np.abs(proba - expected), nan=1).max(axis=1)
    if (gaps > TOLERANCE).any():
        raise InputError(
            f"The graph's probabilities differ from the model's on {(gaps > TOLERANCE).sum()} of "
            f"{len(rows)} probe rows, by up to {gaps.max():.2g}, so nothing was written. Upgrade "
            f"onnxruntime (this is {onnxruntime.__version__}), or deploy the model file itself."
        )


def probe_rows(model: TableClassifier) -> pd.DataFrame:
    """The first half is complete. In the rest cells are missing or unseen, in the last row all."""
    schema, random = model.schema_, np.random.default_rng(0)
    landmarks: dict[int, list[Floats]] = defaultdict(list)
    for column, values in _landmarks(model, schema, None):
        landmarks[column].append(values[np.abs(values) < LARGEST_NUMBER])
    gap_rates = np.append(np.zeros(N_ROWS // 2), np.linspace(0, 1, N_ROWS // 2) ** 3)
    columns: dict[str, Any] = {}
    for j, is_string in enumerate(takes_strings(schema)):
        gaps, name = random.random(N_ROWS) < gap_rates, schema.used_names[j]
        if is_string:
            words = _common_words(model, j) if j in schema.text_columns else []
            texts = [*schema[j].categories, *_sentences(words, random)] or [_UNSEEN]
            drawn = [texts[i] for i in random.integers(len(texts), size=N_ROWS)]
            known = np.array([_respelled(text, random) for text in drawn], dtype=object)
            odd = random.choice(np.array([None, _UNSEEN, " NA"], dtype=object), N_ROWS)
            columns[name] = pd.Series(np.where(gaps, odd, known), dtype=object)
            continue
        values = np.where(gaps, np.nan, _numbers(np.concatenate([[], *landmarks[j]]), random))
        if schema.sparse:
            values *= random.random(N_ROWS) < 20 / len(schema)
        if schema.dates[j]:
            columns[name] = as_dates(np.where(np.abs(values) > _MOST_DAYS, _TYPICAL_DAY, values))
        else:
            columns[name] = values
    return pd.DataFrame(columns)


def _common_words(model: TableClassifier, column: int) -> list[str]:
    """The vocabulary cannot be read, but the drift profile has some of its words."""
    profile = model.record_.profile
    return [*(profile.words.get(column, []) if profile else []), *_WORDS]


def _respelled(text: str, random: np.random.Generator) -> str:
    forms = [text.upper(), f" {text}\xa0", unicodedata.normalize("NFD", text), f"{text}.0"]
    return forms[i] if (i := random.integers(4 * len(forms))) < len(forms) else text


def _sentences(terms: list[str], random: np.random.Generator) -> Iterator[str]:
    for places in random.integers(len(terms), size=(N_ROWS, 6)) if terms else ():
        first, second, *rest = (terms[i] for i in places)
        yield f"{first.upper()},  {second.title()}\n{' '.join(rest)}!"


def _numbers(landmarks: Floats, random: np.random.Generator) -> Floats:
    """Each at a landmark, at the next number above one, or between two."""
    if not len(landmarks):
        return random.normal(size=N_ROWS)
    at, other = random.choice(landmarks, (2, N_ROWS))
    between = at + random.random(N_ROWS) * (other - at)
    return np.choose(random.integers(3, size=N_ROWS), [at, np.nextafter(at, np.inf), between])


def _landmarks(part: Any, schema: Schema, sources: Ints | None) -> Iterator[tuple[int, Any]]:
    """Columns with values that the model knows of. `sources` are the columns behind its input."""
    if isinstance(part, MinMaxNetwork) and (kept := part.columns) is not None:
        found = _landmarks(replace(part, columns=None), schema.of_columns(kept), None)
        yield from ((kept[column], values) for column, values in found)
        return
    if isinstance(encoder := getattr(getattr(part, "_subsets", part), "encoder", None), Encoder):
        sources = np.array([output.sources[0] for output in encoder.outputs(schema)])
    if isinstance(part, Partial) and part.columns is not None and sources is not None:
        sources = sources[part.columns]
    if isinstance(part, Ladder) and sources is not None:  # its codes come from no column
        sources = np.pad(sources, (part.codes.shape[1], 0), constant_values=-1)
    if isinstance(part, Trees) and sources is not None:
        on_numbers = (part.flags & SPLITS_CATEGORIES == 0) & (sources[part.feature] >= 0)
        thresholds = pd.Series(part.threshold[on_numbers])
        for column, own in thresholds.groupby(sources[part.feature[on_numbers]]):
            yield column, own.to_numpy()
    elif isinstance(part, Ranges):
        yield schema.index(part.name), part.cuts
    elif type(part) is Numbers:
        yield from zip(part.columns.tolist(), _usual_values(part), strict=True)
    else:
        for inner in _parts_of(part):
            yield from _landmarks(inner, schema, sources)


def _usual_values(step: Numbers) -> Floats:
    if isinstance(step.scaler, RankScaler):
        return step.scaler.knots
    if isinstance(step.scaler, AffineScaler):
        return step.scaler.centre[:, None] + np.outer(step.scaler.spread, np.linspace(-2, 2, 41))
    return np.empty((len(step.columns), 0)) if step.fill is None else step.fill[:, None]


def _parts_of(part: Any) -> list[Any]:
    if isinstance(part, list):
        return part
    if is_dataclass(part) and not isinstance(part, Schema | BaseEstimator):
        inner = [getattr(part, field.name) for field in fields(part)]
        return [one for one in inner if not isinstance(one, BaseEstimator)]  # its columns differ
    return list(vars(part).values()) if isinstance(part, TableClassifier) else []
