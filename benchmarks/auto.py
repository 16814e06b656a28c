"""AutoClassifier beside default CatBoost, LightGBM and XGBoost, and AutoGluon, on every CSV table.

The peers' scores are cached. Run it on an idle machine: two of the contestants race a clock.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    compile_kernels,
    geometric_mean,
    one_row_seconds,
    option,
    own_peak_megabytes,
    run,
    show,
    timed_fit,
)
from peers import AUTOGLUON, autogluon_scores, booster_scores
from public_tables import paths_in, scores_of, split

from impanel import load, save

BOOSTERS = ["catboost", "lightgbm", "xgboost"]


def own_scores(path, seed, seconds, keep_as=None):
    X, X_test, y, y_test = split(path, seed)
    model, spent = timed_fit(X, y, seconds)
    with tempfile.TemporaryDirectory() as folder:
        save(model, file := keep_as or Path(folder) / "model")
        loaded, size = load(file), file.stat().st_size
    return scores_of(loaded, X_test, y_test) | {
        "estimate": model.estimate_["scores"]["panel"]["accuracy"],
        "seconds": spent,
        "tried": len(model.tried_),
        "members": len(model.members_),
        "selector": type(model.selector_).__name__,
        "megabytes": size / 1e6,
        "one_row": one_row_seconds(loaded.predict_proba, X_test),
    }


def report_against(name, own, peer):
    hard = (own.log_loss >= 0.01) | (peer.log_loss >= 0.01)
    open_ended = (own.log_loss >= 0.01) & (peer.log_loss >= 0.01)  # no ratio of near-zero losses
    ratios = own.log_loss.clip(1e-15) / peer.log_loss
    print(
        f"{name:10} log loss lower on {(ratios < 1).sum()} of {len(ratios)} tables; ratio "
        f"{geometric_mean(ratios[hard]):.3f} on the {hard.sum()} that are not both under 0.01, "
        f"{geometric_mean(ratios[open_ended]):.3f} on the {open_ended.sum()} where neither is, "
        f"{geometric_mean(ratios):.3f} on all; accuracy {own.accuracy.mean():.4f} to "
        f"{peer.accuracy.mean():.4f}"
    )


def accuracy(args):
    paths = args.chosen(paths_in(args.data))
    peers = {
        name: pd.DataFrame({t: booster_scores(name, p, args.seed) for t, p in paths.items()}).T
        for name in args.peers
    }
    rows = {}
    for table, path in paths.items():
        rows[table] = own_scores(
            path, args.seed, 60, args.models and args.models / f"{table}.impanel"
        )
        print(table, json.dumps(rows[table]))
    own = pd.DataFrame.from_dict(rows, orient="index")
    if args.autogluon:
        peers["autogluon"] = autogluon_scores(args.autogluon, paths, args.seed)
    losses = pd.DataFrame({name: peer.log_loss for name, peer in peers.items()})
    show(own.join(losses))
    for name, peer in peers.items():
        report_against(name, own, peer)
    gaps = 100 * (own.estimate - own.accuracy)
    print(
        f"estimate less test accuracy: {gaps.mean():+.2f} points, {gaps.abs().mean():.2f} absolute"
    )
    print(
        f"median fit {own.seconds.median():.1f} s, longest {own.seconds.max():.1f} s; at most "
        f"{own.members.max()} members"
    )
    if args.autogluon:
        speed = peers["autogluon"].one_row / own.one_row
        print(
            f"one row: {geometric_mean(speed):.1f} times as fast as AutoGluon, 5 times or more on "
            f"{(speed >= 5).sum()} tables, least {speed.min():.1f} ({speed.idxmin()})"
        )


def own(args):
    """Without the peers, for comparing two runs or two releases. Equal losses mean equal models."""
    for table, path in args.chosen(paths_in(args.data)).items():
        print(table, json.dumps(own_scores(path, args.seed, args.time)))


def short_budget(args):
    spent = {}
    for table, path in args.chosen(paths_in(args.data)).items():
        X, X_test, y, y_test = split(path, args.seed)
        model, spent[table] = timed_fit(X, y, 5)
        loss = scores_of(model, X_test, y_test)["log_loss"]
        print(f"{table:26} {spent[table]:.1f} s, {len(model.tried_)} tried, log loss {loss:.4f}")
    print(f"longest fit with a budget of 5 s: {max(spent.values()):.1f} s")


def million_rows(_):
    random = np.random.default_rng(0)
    X = random.normal(size=(1_050_000, 30))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:10].sum(axis=1) / 3
    y = (2 * signal > random.logistic(size=len(X))).astype(int)
    X, X_test, y, y_test = X[:1_000_000], X[1_000_000:], y[:1_000_000], y[1_000_000:]
    for seconds in (5, 60):
        model, spent = timed_fit(X, y, seconds)
        result = scores_of(model, X_test, y_test)
        peak = own_peak_megabytes() / 1024
        print(f"1,000,000 x 30 in {seconds} s: took {spent:.1f} s, peak {peak:.1f} GB, {result}")


if __name__ == "__main__":
    run(
        __doc__,
        [accuracy, own, short_budget, million_rows],
        AUTOGLUON,
        option("--time", 60, "for the part `own`"),
        option("--seed", 0, "of the split"),
        option("--models", None, "save the models here", metavar="DIR"),
        option("--peers", BOOSTERS, choices=BOOSTERS),
        warm_up=compile_kernels,
    )
