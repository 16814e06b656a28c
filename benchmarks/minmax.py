"""Min-max modules against one SVC, their growth with the rows, and their gain from workers."""

from contextlib import nullcontext
from functools import partial
from itertools import product

import numpy as np
from common import best_seconds, geometric_mean, own_peak_megabytes, run, timed
from joblib import parallel_config
from public_tables import A9A_TRAINING_ROWS, load_table
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from impanel import MinMaxClassifier
from impanel.classifiers.minmax.modules import solve
from impanel.members.kernel import Kernel, resolved_gamma
from impanel.metrics import g_mean
from impanel.presets import m3_svm

TEST_ROWS = 5_000


def svm():
    return SVC(C=32, gamma=0.125)


def modular(**settings):
    return MinMaxClassifier(svm(), random_state=0, **settings)


def matrix_of(folder, name):
    frame, y = load_table(folder, name)
    X = frame.sparse.to_coo().tocsr()
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for libsvm
    return X, y.to_numpy(dtype=str)


def a9a_split(X, y, n_rows=A9A_TRAINING_ROWS):
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def generated(n_rows):
    settings = {"n_informative": 10, "weights": [0.8], "flip_y": 0.02, "random_state": 0}
    X, y = make_classification(200_000 + TEST_ROWS, 20, **settings)
    return X[:n_rows], y[:n_rows], X[-TEST_ROWS:], y[-TEST_ROWS:]


def measure(name, model, X, y, X_test, y_test):
    fitting, _ = timed(model.fit, X, y)
    predicting, predicted = timed(model.predict, X_test)
    modules = f", {len(model.members_)} modules" if hasattr(model, "members_") else ""
    print(
        f"{name:34} fit {fitting:6.2f} s, predict {predicting:5.2f} s, "
        f"G-mean {g_mean(y_test, predicted):.4f}{modules}"
    )
    return np.array([fitting, predicting])


def speed(args):
    X, y = matrix_of(args.data, "a9a")
    X = X.toarray()
    parts = a9a_split(X, y)
    modular().fit(X[:3000], y[:3000])  # loads the kernels
    ours = measure("a9a, min-max", modular(), *parts)
    fitting, predicting = measure("a9a, one SVC", svm(), *parts) / ours
    print(f"fits {fitting:.1f} and predicts {predicting:.1f} times as fast")


def solver(args):
    """The modules' own solver against libsvm, on the kernel matrices of five modules a table."""
    a9a, labels = matrix_of(args.data, "a9a")
    tables = {"a9a": (a9a.toarray(), labels), "generated": generated(20_000)[:2]}
    tables["spambase"] = load_table(args.data, "spambase")
    random, ratios = np.random.default_rng(0), []
    for (name, (X, labels)), (cost, gamma) in product(tables.items(), [(32, 0.125), (1, "scale")]):
        X, y = minmax_scale(X), np.unique(labels, return_inverse=True)[1]
        kernel, seconds = Kernel("rbf", resolved_gamma(gamma, X)), np.zeros(2)
        libsvm = SVC(C=cost, kernel="precomputed")
        for _ in range(5):
            rows = np.hstack([random.choice(np.flatnonzero(y == k), 1000, False) for k in (0, 1)])
            gram = kernel.gram(X[rows])
            ours = partial(solve, gram, y[rows], np.full(len(rows), float(cost)), libsvm.tol)
            theirs = partial(libsvm.fit, gram.astype(float), y[rows])
            with config_context(assume_finite=True):
                (own, solution), (peer, _) = best_seconds(ours), best_seconds(theirs)
            assert abs(solution[2] - libsvm.intercept_[0]) < 0.05
            seconds += own, peer
        ratios.append(seconds[1] / seconds[0])
        own, peer = 1000 * seconds / 5
        print(f"{name}, C={cost}: {own:.1f} ms, libsvm {peer:.1f} ms, ratio {ratios[-1]:.1f}")
    print(f"{geometric_mean(ratios):.1f} times as fast, as a geometric mean")


def accuracy(args):
    parts = a9a_split(*matrix_of(args.data, "a9a"))
    for rule in ("minmax", "mean", "vote", "medoid"):
        model = m3_svm(n_features=40, random_state=0).set_params(combine=rule)
        measure(f"a9a, m3_svm, 40 features, {rule}", model, *parts)
    model = m3_svm(n_features=40, score_func="relieff", random_state=0)
    measure("a9a, m3_svm, 40 by ReliefF", model, *parts)
    scores = cross_val_score(
        m3_svm(random_state=0),
        *matrix_of(args.data, "pcmac"),
        cv=StratifiedKFold(10, shuffle=True, random_state=0),
        scoring=lambda model, X, y: g_mean(y, model.predict(X)),
    )
    print(f"pcmac, m3_svm, 80 features, 10-fold G-mean {scores.mean():.4f}")


def growth(_):
    modular().fit(*generated(3000)[:2])
    small, large = (measure(f"{n:,} rows", modular(), *generated(n))[0] for n in (20_000, 200_000))
    peak = own_peak_megabytes() / 1024
    print(f"ten times the rows cost {large / small:.1f} times the time; peak {peak:.2f} GB")


def pairing(_):
    for n_rows in (20_000, 60_000):
        measure(f"{n_rows:,} rows, default pairing", modular(), *generated(n_rows))
        measure(f"{n_rows:,} rows, all pairs", modular(n_opponents=None), *generated(n_rows))


def workers(_):
    from distributed import Client, LocalCluster

    X, y, X_test, _ = generated(100_000)

    def fit_on(backend, n_jobs):
        with parallel_config(backend=backend) if backend else nullcontext():
            modular(n_jobs=n_jobs).fit(X[:20_000], y[:20_000])  # every worker loads the kernels
            seconds, model = timed(modular(n_jobs=n_jobs).fit, X, y)
        return seconds, model.predict_proba(X_test)

    setups = {"two jobs": (None, 2), "two Dask workers": ("dask", -1)}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    gains, identical = {name: [] for name in setups}, True
    # One pair of runs says little on a shared machine, so they take turns.
    with cluster, Client(cluster):
        for _ in range(7):
            one, expected = fit_on(None, 1)
            for name, setup in setups.items():
                seconds, proba = fit_on(*setup)
                gains[name].append(one / seconds)
                identical &= np.array_equal(proba, expected)
    for name, gain in gains.items():
        print(f"{name}: {np.median(gain):.2f} times as fast ({min(gain):.2f} to {max(gain):.2f})")
    print(f"identical predictions: {identical}")


if __name__ == "__main__":
    with threadpool_limits(1):
        run(__doc__, [growth, pairing, workers, accuracy, solver, speed])
