"""Cluster undersampling: a large class is stood for by the rows nearest its clusters' centres."""

import warnings

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from ..._runtime.parallel import one_core
from ..._runtime.types import Ints, Matrix
from ...encoding.encoder import Encoder
from ...encoding.step import Encoding
from ...table.dataset import Dataset

_FEWEST_ROWS_LEFT = 30
_ROWS_AT_ONCE = 2_000  # k-means with a centre for every few rows takes quadratic time


def undersampled(data: Dataset, seed: int) -> Ints:
    """The rows that are left when no class is larger than the median one: of two, the smaller."""
    sizes = np.bincount(data.y)
    most = max(int(np.quantile(sizes[sizes > 0], 0.5, method="lower")), _FEWEST_ROWS_LEFT)
    X, random = Encoder.fit_transform(data, Encoding())[1], np.random.default_rng(seed)
    kept = [np.flatnonzero(sizes[data.y] <= most)]
    for label in np.flatnonzero(sizes > most):
        rows = random.permutation(np.flatnonzero(data.y == label))
        n_parts = min(-(-len(rows) // _ROWS_AT_ONCE), most)
        for i in range(n_parts):
            part = rows[i::n_parts]
            kept.append(part[central_rows(X[part], len(range(i, most, n_parts)), seed)])
    return np.sort(np.concatenate(kept))


def central_rows(X: Matrix, count: int, seed: int) -> Ints:
    """The row nearest each of `count` centres; where repeats leave fewer, the next nearest too."""
    # k-means++ would seek out the outliers, and take longer than the clustering.
    clusters = KMeans(count, init="random", n_init=1, max_iter=20, random_state=seed)
    with one_core(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        distance = pd.Series(clusters.fit_transform(X).min(axis=1))
    rank = distance.groupby(clusters.labels_).rank(method="first").to_numpy()
    # By their rank in proportion to the cluster, large clusters give the further rows.
    turn = (rank - 1) / np.bincount(clusters.labels_)[clusters.labels_]
    return np.argsort(turn, kind="stable")[:count]
