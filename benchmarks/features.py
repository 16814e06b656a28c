"""ReliefF against fast-select on one thread, and NewtonImputer against the median."""

import subprocess
import sys

import numpy as np
from common import best_seconds, run
from public_tables import load_table
from sklearn.datasets import make_classification

from impanel import features
from impanel.preprocessing import NewtonImputer

FIRST_CALL = """
import time, numpy
from impanel._kernels.relief import search_dense
from impanel.features import relieff
start = time.perf_counter()
relieff(numpy.random.rand(50, 5), [0, 1] * 25)
seconds, compiled = time.perf_counter() - start, len(search_dense.stats.cache_misses)
print(f"second process: first call {seconds:.2f} s, kernels compiled {compiled}")
"""


def fast_select(X, y):
    from fast_select import ReliefF

    peer = ReliefF(discrete_limit=0, n_neighbors=10, backend="cpu", n_jobs=1)
    return peer.fit(X, y).feature_importances_


def race(name, y, dense, **other_forms):
    fast_select(dense[::20], y[::20])  # compiles
    theirs, expected = best_seconds(lambda: fast_select(dense, y), 2)
    for form, X in {"dense": dense, **other_forms}.items():
        ours, scores = best_seconds(lambda X=X: features.relieff(X, y), 4)
        print(
            f"{name:12} {form:7} {ours:6.3f} s, fast-select {theirs:6.3f} s, "
            f"{theirs / ours:5.1f} times as fast, greatest gap {abs(scores - expected).max():.1e}"
        )


def relieff(args):
    for n_rows, width in [(2_000, 500), (10_000, 50)]:
        X, y = make_classification(n_rows, width, n_informative=10, random_state=0)
        race(f"{n_rows} x {width}", y, X)
    subprocess.run([sys.executable, "-c", FIRST_CALL], check=True)
    frame, y = load_table(args.data, "pcmac")
    matrix = frame.sparse.to_coo().tocsr()
    race("pcmac", y.factorize()[0], matrix.toarray(), sparse=matrix, frame=frame)


def imputer(args):
    for name in args.chosen(["vehicle", "segment", "wine", "glass", "pima-diabetes", "sonar"]):
        X = load_table(args.data, name)[0].astype(float)
        X = X.loc[:, X.std() > 0]
        hidden = np.random.default_rng(0).random(X.shape) < 0.1
        holed = X.mask(hidden)
        newton, median = (
            ((filled - X) / X.std()).to_numpy()[hidden]
            for filled in (NewtonImputer().fit_transform(holed), holed.fillna(holed.median()))
        )
        print(
            f"{name:14} mean error {abs(newton).mean():.3f} against {abs(median).mean():.3f} "
            f"standard deviations, ratio {abs(newton).mean() / abs(median).mean():.2f}; "
            f"of root mean squares {np.linalg.norm(newton) / np.linalg.norm(median):.2f}"
        )


if __name__ == "__main__":
    run(__doc__, [relieff, imputer])
