"""Text by its meaning: accuracy from few labels, what --embed can cost, and what --unsure gains.

Every fit races a clock, so use an idle machine. The parts `few` and `unsure` fit the same texts
many times, so they keep the vectors on disk. `--tables` also takes CSV files with a column `class`.
"""

import pickle
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import CACHE, option, run, show, timed_fit
from public_tables import load_table, paths_in, scores_of, split

import impanel
from impanel.table.sentence_encoder import SentenceEncoder

WITH_TEXT = ("banking-intents", "employee-salaries", "open-payments")
N_TESTED = 3_000


@contextmanager
def remembered_vectors():
    path, encode = CACHE / "vectors.pickle", SentenceEncoder.vector
    known = pickle.loads(path.read_bytes()) if path.exists() else {}

    def vector(encoder, text):
        if text not in known:
            known[text] = encode(encoder, text)
        return known[text]

    with patch.object(SentenceEncoder, "vector", vector):
        yield
    CACHE.mkdir(exist_ok=True)
    path.write_bytes(pickle.dumps(known))


def draws(args):
    """The rows in random order, whatever their class, and 3,000 other rows to test on."""
    X, y = load_table(args.data, "banking-intents")
    for seed in range(args.draws):
        tested, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [N_TESTED])
        yield X.iloc[rest], y.iloc[rest], (X.iloc[tested], y.iloc[tested])


@remembered_vectors()
def few(args):
    for n_labels in (400, 3_000):
        found = [
            timed_fit(X[:n_labels], y[:n_labels], args.seconds, embed=True)[0].score(*test)
            for X, y, test in draws(args)
        ]
        print(f"{n_labels:,} labels: accuracy {np.mean(found):.3f}", np.round(found, 3))


def tables(args):
    """Two thirds of each table train. The encoding is done anew, inside the budget."""
    paths = paths_in(args.data, "business")
    for table in args.tables or WITH_TEXT:
        X, X_test, y, y_test = split(paths.get(table, table))
        found = {}
        for embed in (False, True):
            model, seconds = timed_fit(X[: args.rows], y[: args.rows], args.seconds, embed=embed)
            found[embed] = scores_of(model, X_test, y_test)
            found[embed] |= {
                "seconds": seconds,
                "embedding": sum("embed" in m for m in model.members_),
            }
        ratio = found[True]["log_loss"] / found[False]["log_loss"]
        show(pd.DataFrame(found).T.rename_axis("embed"))
        print(f"{Path(table).name}: log loss with --embed is {ratio:.3f} of that without")


@remembered_vectors()
def unsure(args):
    """From 200 labels: five rounds of 100 rows from --unsure, against 500 random rows."""

    def fitted(X, y):
        return timed_fit(X, y, args.seconds, embed=not args.words_only)[0]

    found = []
    for X, y, test in draws(args):
        labelled = X.index[:200]
        for _ in range(5):
            model = fitted(X.loc[labelled], y[labelled])
            labelled = labelled.append(impanel.predict(model, X.drop(labelled), unsure=100).index)
        found.append(
            [fitted(X.loc[rows], y[rows]).score(*test) for rows in (labelled, X.index[:700])]
        )
        print("chosen {:.3f}, random {:.3f}".format(*found[-1]))
    chosen, random = np.mean(found, axis=0)
    print(f"--unsure {chosen:.3f}, random {random:.3f}: {100 * (chosen - random):+.1f} points")


if __name__ == "__main__":
    run(
        __doc__,
        [few, tables, unsure],
        option("--draws", 5),
        option("--seconds", 60.0, "the budget of each fit"),
        option("--rows", None, "for `tables`: train on this many rows only", type=int),
        option("--words-only", False, "for `unsure`: do not embed"),
    )
