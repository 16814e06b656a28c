"""Short lists from a table of any length: the likeliest rows, and those to label next."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from math import ceil

import numpy as np
import pandas as pd

from .._runtime.parallel import one_core
from .._runtime.types import Bools, Floats, Ints, Matrix
from ..classifiers.base import TableClassifier
from ..encoding.encoder import Encoder
from ..encoding.step import Encoding
from ..encoding.text import Embedding
from ..errors import note
from ..io.for_model import TYPED_LABEL, Chunk
from ..table.cells import MISSING, spelling
from ..table.dataset import Dataset
from ..table.dependence import row_hashes

_FEWEST_CANDIDATES, _MOST_CANDIDATES = 2, 10  # for each row that is wanted
_MOST_CLUSTERS = 250  # at once, so that the time grows in step with the rows wanted
# What a row's doubt, which is from 0 to 1, loses if the row is a copy or has a label already.
_IF_A_COPY, _IF_LABELLED = 2, 4


def highest_rows(
    chunks: Iterable[Chunk], score: Callable[[pd.DataFrame, pd.DataFrame], Floats], n_rows: int
) -> tuple[Floats, Chunk]:
    """Return the highest scores and their rows, of equals the earlier. Only those are kept."""

    def first(scores: pd.Series, *frames: pd.DataFrame) -> list[pd.DataFrame]:
        order = np.argsort(-scores.to_numpy(), kind="stable")[:n_rows]
        return [part.iloc[order] for part in (scores, *frames)]

    best: list[pd.DataFrame] = []
    for features, kept in chunks:
        parts = first(pd.Series(score(features, kept), kept.index), features, kept)
        best = first(*map(pd.concat, zip(best, parts, strict=True))) if best else parts
    return best[0].to_numpy(), (best[1], best[2])


def rows_to_label(model: TableClassifier, chunks: Iterable[Chunk], n_rows: int) -> Chunk:
    """Return rows that the model is unsure of and that are unlike each other, most unsure first.

    The most doubtful rows tend to be alike, and one label would settle them all. So they are
    clustered, and each cluster sends one typical row.
    """
    counts = []

    def score(features: pd.DataFrame, kept: pd.DataFrame) -> Floats:
        has_label, table = _have_labels(kept, model), model.encode(features)
        counts.append(np.count_nonzero(~has_label) or len(kept))
        second, first = np.sort(model.predict_proba(table))[:, -2:].T
        is_copy = pd.Index(row_hashes(table)).duplicated()
        return 1 - (first - second) - _IF_A_COPY * is_copy - _IF_LABELLED * has_label

    doubts, (features, kept) = highest_rows(chunks, score, _MOST_CANDIDATES * n_rows)
    if doubts[0] < -_IF_A_COPY:
        note("Every row has a label already, so the list is drawn from all of them.")
        doubts = doubts + _IF_LABELLED
    # Of a small table too, only the more doubtful part should be a candidate.
    n_candidates = max(sum(counts) // _MOST_CANDIDATES, _FEWEST_CANDIDATES * n_rows)
    is_copy = pd.Index(row_hashes(model.encode(features))).duplicated()  # of another chunk's row
    chosen = np.flatnonzero((doubts >= 0) & ~is_copy)[:n_candidates]
    if len(chosen) < n_rows:
        note(f"There are only {len(chosen):,} different rows to label.")
    elif len(chosen) > n_rows:
        points, n_parts = _as_points(model, features.iloc[chosen]), ceil(n_rows / _MOST_CLUSTERS)
        parts = [np.arange(i, len(chosen), n_parts) for i in range(n_parts)]
        typical = [
            rows[_typical(points[rows], doubts[chosen[rows]], len(range(i, n_rows, n_parts)))]
            for i, rows in enumerate(parts)
        ]
        chosen = chosen[np.sort(np.concatenate(typical))]
    return features.iloc[chosen], kept.iloc[chosen].drop(columns=TYPED_LABEL, errors="ignore")


def _have_labels(kept: pd.DataFrame, model: TableClassifier) -> Bools:
    """A marker such as NA, or scikit-learn's -1, is no label unless the model has that class."""
    if TYPED_LABEL not in kept:
        return np.zeros(len(kept), dtype=bool)
    blanks, cells = {"", "-1", *MISSING}.difference(model.class_names_), kept[TYPED_LABEL]
    return np.array([not pd.isna(cell) and spelling(cell).strip() not in blanks for cell in cells])


def _as_points(model: TableClassifier, features: pd.DataFrame) -> Matrix:
    """Rows as points that are near where the rows are alike: in meaning, if the model reads it."""
    voters = model.panel_.voters if model.abilities.has_panel else []
    steps = (step for voter in voters if voter.encoder for step in voter.encoder.steps)
    encoder = next((step.encoder for step in steps if isinstance(step, Embedding)), None)
    table, rows = model.encode(features), np.arange(len(features))
    if table.texts:  # a text's length says little of what it is about
        table = replace(table, matrix=np.where(table.schema.free_text, 0, table.matrix))
    data = Dataset(table, 0 * rows, model.classes_, None, rows, sentence_encoder=encoder)
    encoding = Encoding(
        scale="standard" if table.schema.sparse else "rank",
        categories="sparse",
        text="none" if encoder else "ngrams",
        embed="vectors",
    )
    return Encoder.fit_transform(data, encoding)[1]


def _typical(points: Matrix, doubts: Floats, n_clusters: int) -> Ints:
    """For each cluster, a row of its own that is near its centre and in much doubt."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    weights, clusters = doubts + 1e-6, KMeans(n_clusters, max_iter=20, random_state=0)
    with one_core(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        distances = clusters.fit_transform(points, sample_weight=weights).min(axis=1)
    best_first = np.argsort(distances / weights, kind="stable")
    is_spare = pd.Index(clusters.labels_[best_first]).duplicated()  # for any empty clusters
    return best_first[np.argsort(is_spare, kind="stable")][:n_clusters]
