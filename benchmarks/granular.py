"""The granular ensemble's accuracy and cost, and the time and memory of tolerance information."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from common import best_seconds, in_turns, means_by, own_peak_megabytes, run, show, timed
from public_tables import load_table
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline

from impanel import GranularClassifier
from impanel.features import tolerance_information
from impanel.presets import ntmiseca

INCOMPLETE = ["housing-loan", "credit-approval", "water-potability", "mammographic"]
INCOMPLETE += ["horse-colic", "cylinder-bands"]


def imputer():
    """Medians and commonest categories. The fallback alone keeps a missing category as one more."""
    return make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=SimpleImputer(strategy="most_frequent"),
    ).set_output(transform="pandas")


def accuracy(args):
    from xgboost import XGBClassifier

    records = []
    for name in args.chosen(INCOMPLETE):
        X, labels = load_table(args.data, name)
        y = pd.factorize(labels, sort=True)[0]
        text = dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category")
        for seed in range(3):
            folds = StratifiedKFold(5, shuffle=True, random_state=seed)
            fallback = ntmiseca(random_state=seed).set_params(max_granules=0)
            runs = {
                "ntmiseca": (ntmiseca(random_state=seed), X),
                "granules alone": (ntmiseca(random_state=seed).set_params(fallback_weight=0), X),
                "fallback alone": (fallback, X),
                "imputed networks": (make_pipeline(imputer(), fallback), X),
                "XGBoost": (XGBClassifier(enable_categorical=True, n_jobs=1), X.astype(text)),
            }
            scores = {
                method: cross_val_score(model, table, y, cv=folds, error_score="raise").mean()
                for method, (model, table) in runs.items()
            }
            records.append({"table": name, **scores})
    show(means_by(records), mean=True)


def square_information(X, y, delta=0.5):
    """The definition, with a boolean for every pair of rows."""
    near = np.ones((len(X), len(X)), dtype=bool)
    for _, column in X.items():
        if pd.api.types.is_numeric_dtype(column):
            cells = column.to_numpy(np.float32)
            reach = delta * (np.nanmax(cells) - np.nanmin(cells))
            near &= ~(np.abs(cells[:, None] - cells) > reach)
        else:
            codes = pd.factorize(column)[0].astype(np.int16)
            near &= (codes[:, None] == codes) | (codes[:, None] < 0) | (codes < 0)
    labels = pd.factorize(y)[0].astype(np.int16)
    same = labels[:, None] == labels
    h_b, h_d, h_both = (1 - np.count_nonzero(one) / one.size for one in (near, same, near & same))
    return h_b + h_d - h_both


def information(args):
    X, y = load_table(args.data, "adult")
    seconds, value = best_seconds(lambda: tolerance_information(X, y))
    peak = own_peak_megabytes()
    print(f"{len(X):,} rows: {value:.6f} in {seconds:.2f} s; the process peaked at {peak:.0f} MB")
    X, y = X[:10_000], y[:10_000]
    ours, value = best_seconds(lambda: tolerance_information(X, y))
    peer, expected = best_seconds(lambda: square_information(X, y), 2)
    print(
        f"10,000 rows: {value:.6f} in {ours:.3f} s, NumPy {expected:.6f} in {peer:.2f} s, "
        f"ratio {peer / ours:.0f}"
    )


def bounded(args):
    X, y = load_table(args.data, "ecommerce-shipping")
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    GranularClassifier().fit(X[:100], y[:100])  # loads the kernels
    times = []
    for model in (GranularClassifier(), GranularClassifier(max_granules=None)):
        model.set_params(random_state=0)
        times.append(timed(model.fit, X, y)[0])
        predict, score = timed(model.score, X_test, y_test)
        print(
            f"{len(model.members_) - 1} granules: fit {times[-1]:.2f} s, "
            f"predict {predict:.2f} s, accuracy {score:.4f}"
        )
    print(f"ratio {times[1] / times[0]:.1f}")


def growing(args):
    """Ten batches through `partial_fit`, and a refit on all rows so far after each batch."""
    X, y = load_table(args.data, "adult")
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    GranularClassifier().partial_fit(X[:99], y[:99]).partial_fit(
        X[99:198], y[99:198]
    )  # the kernels
    grown, refitted = GranularClassifier(random_state=0), GranularClassifier(random_state=0)
    seconds = np.zeros(2)
    for start, stop in pairwise(np.linspace(0, len(y), 11, dtype=int)):
        steps = [
            partial(grown.partial_fit, X[start:stop], y[start:stop]),
            partial(refitted.fit, X[:stop], y[:stop]),
        ]
        seconds += in_turns(steps, 1)[0]
    for name, model, spent in zip(
        ["ten batches", "ten refits"], [grown, refitted], seconds, strict=True
    ):
        score, loss = model.score(X_test, y_test), log_loss(y_test, model.predict_proba(X_test))
        print(f"{name}: {spent:.1f} s, accuracy {score:.4f}, log loss {loss:.4f}")
    print(f"ratio {seconds[0] / seconds[1]:.2f}")


if __name__ == "__main__":
    # Memory comes first, while the process's peak is still its own.
    run(__doc__, [information, bounded, growing, accuracy])
