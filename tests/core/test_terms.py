"""The kernels that count, weigh and multiply a text's terms, against plain Python."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from impanel.encoding.encoder import Encoder, Unjoined
from impanel.encoding.step import Encoding
from impanel.encoding.text import NGrams
from impanel.table import texts
from impanel.table.dataset import Dataset
from impanel.table.schema import Schema
from impanel.table.spellings import caseless, digest, plain

STRINGS = [
    "",
    "a",
    " a  a\ta\na ",
    "Straße café",
    "東京 😀x",
    "a\0b \x01",
    "\ud800 ?",
    "long" * 9,
    "!",
]


def plain_terms(string, analyzer):
    text = caseless(plain(string))
    if analyzer == texts.WORDS:
        words = texts.ANALYZERS[analyzer].words(text)
        return [*words, *map(" ".join, pairwise(words))]
    words = [f" {word} " for word in text.split()]
    return [w[i : i + n] for w in words for n in (1, 2, 3, 4) for i in range(len(w) - n + 1)]


@pytest.mark.parametrize("analyzer", [texts.WORDS, texts.CHARACTERS])
@pytest.mark.parametrize(("salt", "room"), [(0, 2**16), (2**31 - 2, 1)])
def test_terms_are_counted_as_in_plain_python(analyzer, salt, room, monkeypatch):
    monkeypatch.setattr(texts, "_TERMS_AT_FIRST", room)
    found = texts.ANALYZERS[analyzer].count(STRINGS, salt)
    for string, row in zip(STRINGS, found.matrix.toarray(), strict=True):
        expected = Counter(digest(term, salt) for term in plain_terms(string, analyzer))
        assert dict(zip(found.terms[row > 0], row[row > 0], strict=True)) == expected


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    words = random.choice(["red", "green", "blue", "sky", "grass", "is", "very"], (300, 12))
    X = pd.DataFrame({"text": list(map(" ".join, words)), "x": random.normal(size=300)})
    X["kind"] = words[:, 0]
    table = Schema.infer(X).with_texts(["text"], []).encode(X)
    return Dataset(table, np.arange(300) % 3, [0, 1, 2], None, np.arange(300))


def test_ngrams_are_weighed_as_in_plain_python(data):
    step, table = NGrams.fit(data, 0, texts.CHARACTERS), data.table.take(slice(5, 9))
    for i, row in enumerate(step.transform(table).toarray()):
        terms = plain_terms(table.texts[0][i], texts.CHARACTERS)
        counts = Counter(digest(term, table.schema.salt) for term in terms)
        expected = step.idf * [1 + np.log(counts[t]) if counts[t] else 0 for t in step.vocabulary]
        np.testing.assert_allclose(row, expected / np.linalg.norm(expected))


def test_steps_multiply_as_their_joined_matrix_does(data):
    encoder, X = Encoder.fit_transform(data, Encoding(text="ngrams", categories="sparse"))
    weights = np.random.default_rng(0).normal(size=(X.shape[1], 3)).astype(np.float32)
    table = data.table.take(np.array([7, 3, 7, 299]))
    expected = encoder.transform(table) @ weights
    np.testing.assert_allclose(Unjoined(encoder, table) @ weights, expected, atol=1e-12)
    with pytest.raises(ValueError, match="disagree"):
        Unjoined(encoder, table) @ weights[:-20]
