"""The graph encodes as the model does."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from messy import messy_table, new_rows

from impanel._runtime.limits import MAX_TEXT_CHARACTERS
from impanel.encoding.categories import Cross
from impanel.encoding.encoder import Encoder
from impanel.encoding.step import Encoding
from impanel.encoding.text import TextScores
from impanel.table.dataset import Dataset
from impanel.table.schema import Schema

pytest.importorskip("onnxruntime")

from impanel.export import writing  # noqa: F401  (registers every part)
from impanel.export.columns import declare_inputs, input_names, read_columns
from impanel.export.graph import Graph, transform
from impanel.export.writing import feed, run


def encoded_by_graph(encoder, schema, X):
    graph = Graph(input_names(schema))
    matrix = transform(encoder, read_columns(schema, declare_inputs(graph, schema)))
    graph.output("label", matrix.argmax(), int, [])
    graph.output("probabilities", matrix, float, [len(encoder.outputs(schema))])
    return run(graph.model({}), feed(schema, X))[1]


@pytest.mark.parametrize("categories", ["onehot", "codes", "target", "sparse"])
@pytest.mark.parametrize(("seed", "scale"), list(enumerate(["none", "standard", "unit", "rank"])))
def test_each_encoding(scale, categories, seed):
    data = Dataset.of(*messy_table(3, seed))
    encoding = Encoding(scale, scale != "none", flag_missing=True, categories=categories)
    encoder, X, schema = (
        Encoder.fit_transform(data, encoding)[0],
        new_rows(3, seed),
        data.table.schema,
    )
    expected = dense(encoder.transform(schema.encode(X)))
    np.testing.assert_allclose(
        encoded_by_graph(encoder, schema, X), expected, rtol=1e-14, atol=1e-14
    )


def test_every_day_of_four_centuries_has_its_parts():
    X = pd.DataFrame({"day": pd.date_range("1800-01-01 06:00", "2201-01-01", freq="D")})
    data = Dataset.of(X[:4], [0, 1, 0, 1])
    encoder = Encoder.fit_transform(data, Encoding("none"))[0]
    day = X["day"].dt
    expected = np.column_stack([day.month - 1, day.day - 1, day.day_of_week, day.hour])
    np.testing.assert_array_equal(encoded_by_graph(encoder, data.table.schema, X)[:, 1:], expected)


def dense(matrix):
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def test_crosses_of_seen_missing_and_unseen_categories():
    codes = np.random.default_rng(0).integers(4, size=(900, 3))
    X = pd.DataFrame(codes).astype(str).radd("c").mask(codes == 3)
    data = Dataset.of(X[:600], codes[:600, :2].sum(axis=1) % 2)
    encoder = Encoder.fit_transform(data, Encoding(crosses=True))[0]
    assert [0, 1] in [step.columns for step in encoder.steps if isinstance(step, Cross)]
    X.iloc[::7, 0], schema = "unseen", data.table.schema
    expected = encoder.transform(schema.encode(X))
    np.testing.assert_array_equal(encoded_by_graph(encoder, schema, X), expected)


PIECES = [
    *"aAb_1ßẞİıΣσςǅKé字ก่٣²\u0301😀<>.,'-\0",
    *" \t\n\r\x1c\x85\xa0\u2003\u3000",
    *["  ", " a ", "ΟΔΟΣ", "İstanbul", "not good"],
]


@pytest.mark.parametrize("text", ["ngrams", "scores"])
@pytest.mark.parametrize("seed", range(3))
def test_text_in_any_script_is_cut_as_the_model_cuts_it(text, seed):
    random = np.random.default_rng(seed)
    picks = (random.integers(len(PIECES), size=size) for size in random.integers(15, size=300))
    cells = ["".join(PIECES[i] for i in pick) for pick in picks]
    X = pd.DataFrame({"text": [*cells, None, " ", "b " * (MAX_TEXT_CHARACTERS // 2 - 1) + "aaa a"]})
    data = Dataset.of(X[:200], np.arange(200) % 3)
    schema = Schema.infer(X).with_texts(["text"], [])
    data = replace(data, table=schema.encode(X[:200]))
    encoder = Encoder.fit_transform(data, Encoding(text=text))[0]
    assert isinstance(encoder.steps[0], TextScores) == (text == "scores")
    for rows in (X[:-1], X[-3:-2], X[-2:]):
        expected = dense(encoder.transform(schema.encode(rows)))
        np.testing.assert_allclose(encoded_by_graph(encoder, schema, rows), expected, atol=1e-12)
