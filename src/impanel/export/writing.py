"""Builds the whole graph, runs it on probe rows to compare it with the model, and writes it.

The rows are made from the model alone: typical, missing, unseen, and at its thresholds.
"""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import onnx
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._kernels.trees import SPLITS_CATEGORIES
from .._runtime import VERSION
from .._runtime.onnx_runtime import onnx_runtime
from .._runtime.types import Floats, Ints, TableLike
from ..classifiers.base import TableClassifier
from ..classifiers.minmax.network import MinMaxNetwork
from ..encoding.encoder import Encoder
from ..encoding.numbers import AffineScaler, Numbers, RankScaler
from ..errors import InputError, note, without_notes
from ..io.outputs import check_writable, replacing
from ..members.base import Partial
from ..members.ordered import ContinuationRatio
from ..members.trees import Trees
from ..metrics.confusion import distances
from ..reports.decision import rule_text
from ..scorecard.card import Ranges
from ..table.cells import spelling
from ..table.column import CATEGORY, as_dates
from ..table.notation.base import DATE, NUMBER, TEXT
from ..table.notation.numbers import LARGEST_NUMBER
from ..table.schema import Schema
from . import classifiers, steps  # noqa: F401  (they register their parts)
from .columns import OUTPUTS, answer, declare_inputs, input_names, read_columns, takes_strings
from .graph import Graph, NotExportableError, Value

onnxruntime = onnx_runtime()

_ROWS_PER_BLOCK = 64
_HOW_TO_PASS = {
    NUMBER: "doubles; NaN if missing; true is 1 and false is 0",
    DATE: "doubles: days since 1970-01-01 00:00 UTC, with the time as a fraction; NaN if missing",
    CATEGORY: 'strings, in any spelling that the model knows; "" if missing',
    TEXT: 'strings; "" if missing',
}

TOLERANCE = 1e-6
N_ROWS = 400
_UNSEEN = "an unseen category"
_WORDS = ["the", "and", "not", "station", "12", "über", "İstanbul", "не", "नहीं", "没有"]
_TYPICAL_DAY, _MOST_DAYS = 19_000, 80_000  # since 1970; pandas holds no date far beyond


def write_graph(model: TableClassifier, path: str | os.PathLike[str] | None) -> onnx.ModelProto:
    if not isinstance(model, TableClassifier):
        raise InputError(f"to_onnx takes impanel's classifiers, not {type(model).__name__}.")
    check_is_fitted(model)
    if path is not None:
        check_writable(path, "graph")
    try:
        graph = _build(model)
    except NotExportableError as part:
        raise InputError(
            f"Cannot export {part}. Fit again without it: `impanel fit --exportable` and "
            "AutoClassifier(exportable=True) keep to what exports."
        ) from None
    check(model, graph)
    for column, name in zip(model.schema_.used_names, input_names(model.schema_), strict=True):
        if name != column:
            note(f"An input cannot be named {column!r}, so pass that column as {name!r}.")
    if path is not None:
        with replacing(path, "graph") as draft:
            draft.write_bytes(graph.SerializeToString())
    return graph


def _build(model: TableClassifier) -> onnx.ModelProto:
    schema, labels = model.schema_, _labels(model.classes_)
    graph = Graph(input_names(schema))
    inputs = declare_inputs(graph, schema)

    def of_block(cut: Callable[[Value], Value]) -> Value:
        return answer(model, read_columns(schema, [*map(cut, inputs)]))

    proba = graph.in_blocks(inputs[0], _ROWS_PER_BLOCK, len(labels), of_block)
    decided = _decided(model, proba)
    graph.output(OUTPUTS[0], decided.look_up(labels), labels.dtype, [])
    graph.output(OUTPUTS[1], proba, float, [len(labels)])
    if model.decision_ is not None and model.decision_.sure_from is not None:
        sureness = proba.op("GatherElements", decided.reshape(-1, 1), axis=1).reshape(-1)
        graph.output(unsure_output(schema), sureness < model.decision_.sure_from, bool, [])
    kinds = {name: column.kind for name, column in zip(input_names(schema), schema, strict=True)}
    metadata = {
        "classes": json.dumps(labels.tolist()),
        "columns": json.dumps(kinds),
        **{kind: how for kind, how in _HOW_TO_PASS.items() if kind in kinds.values()},
    }
    if (positive := model.positive_index()) is not None:
        metadata["positive"] = json.dumps(labels.tolist()[positive])
    if model.decision_ is not None:
        metadata["decision"] = rule_text(model.decision_, model.class_names_)
    return graph.model(metadata, producer_name="impanel", producer_version=VERSION)


def unsure_output(schema: Schema) -> str:
    """An input keeps its name, as in a graph without this output."""
    name = "unsure"
    while name in schema.used_names:
        name += "_"
    return name


def _decided(model: TableClassifier, proba: Value) -> Value:
    decision, order, n_classes = model.decision_, model.record_.order, len(model.classes_)
    if decision is None or decision.sure_from is not None:
        return (proba if order is None else proba @ -distances(order)).argmax()
    if decision.payoffs is not None:
        return (proba @ decision.payoffs).argmax()
    is_positive = proba.graph.constant(np.arange(n_classes) == decision.positive)
    return is_positive.where((proba < decision.threshold).where(-1.0, 2.0), proba).argmax()


def _labels(classes: Any) -> Any:
    """As booleans, int64, doubles or else strings, which every runtime can return."""
    typed = np.array(classes.tolist())
    if classes.dtype.kind not in "Mm" and typed.dtype.kind in "bif":
        return typed
    return np.array([str(label) for label in classes], dtype=object)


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
    if isinstance(part, ContinuationRatio) and sources is not None:  # its codes come from no column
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
