"""AutoClassifier on business tables: text, many categories, groups and time.

`--data` is the folder of business tables and `--small` that of the small ones. The peers' scores
are cached. Run the parts `peers`, `order` and `budget` on an idle machine: they race a clock.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from auto import geometric_mean, timed_fit
from common import parser_for
from holdout import IN_TIME_ORDER, csv_tables, scores, split
from peers import autogluon_scores, booster_scores, tfidf_scores
from sklearn.datasets import load_wine

from impanel import AutoClassifier, save

TOO_SLOW_FOR_CATBOOST = ("banking-intents",)  # over ten minutes
QUICK_FAMILIES = ["linear", "svm", "neighbors", "bayes"]


def tables_of(args):
    return {n: p for n, p in csv_tables(args.data).items() if n in (args.tables or [n])}


def own_scores(name, path, args, cv):
    X, X_test, y, y_test = split(path, args.seed)
    model, seconds = timed_fit(X, y, 60, cv=cv)
    if args.models and cv == usual_cv(name):
        save(model, args.models / f"{name}.impanel")
    result = scores(y_test, model.predict_proba(X_test), model.classes_)
    result |= {"estimate": model.estimate_["scores"]["panel"]["log_loss"], "seconds": seconds}
    print(name, cv, json.dumps(result), flush=True)
    return result


def usual_cv(name):
    return "time" if name in IN_TIME_ORDER else 5


def against_peers(args):
    paths = tables_of(args)
    own = pd.DataFrame({n: own_scores(n, p, args, usual_cv(n)) for n, p in paths.items()}).T
    peers = pd.DataFrame(
        {
            "catboost": {
                name: booster_scores("catboost", path, args.seed)["log_loss"]
                for name, path in paths.items()
                if name not in TOO_SLOW_FOR_CATBOOST
            },
            "tfidf": {n: tfidf_scores(p, args.seed)["log_loss"] for n, p in paths.items()},
        }
    )
    if args.autogluon:
        peers["autogluon"] = autogluon_scores(args.autogluon, args.data, args.seed, paths).log_loss
    ratios = own.log_loss / peers.min(axis=1)
    print(own.join(peers).assign(ratio=ratios).round(4).to_string())
    mean = geometric_mean(ratios.drop("letter", errors="ignore"))
    print(f"to the best peer, without letter: {mean:.3f}; at most {ratios.max():.3f}")


def time_order(args):
    """The estimated log loss less that on later rows, with folds in time and with shuffled ones."""
    for name, path in tables_of(args).items():
        if name in IN_TIME_ORDER:
            runs = [own_scores(name, path, args, cv) for cv in ("time", 5)]
            in_time, shuffled = (run["estimate"] - run["log_loss"] for run in runs)
            print(f"{name}: folds in time err by {in_time:+.4f}, shuffled ones by {shuffled:+.4f}")


def random_words(args):
    """Without a clock, so that the column is the only difference. Tables of up to 1,000 rows."""
    random, ratios = np.random.default_rng(0), []
    words = ["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(500)]
    for name, path in csv_tables(args.small).items():
        X, X_test, y, y_test = split(path, args.seed)
        if len(X) + len(X_test) > 1000:
            continue
        losses = []
        for _ in range(2):
            model = AutoClassifier(time_budget=None, n_jobs=args.jobs, random_state=0).fit(X, y)
            losses.append(scores(y_test, model.predict_proba(X_test), model.classes_)["log_loss"])
            X, X_test = (
                part.assign(remark=list(map(" ".join, random.choice(words, (len(part), 8)))))
                for part in (X, X_test)
            )
        assert "remark" in model.schema_.texts
        ratios.append(losses)
        print(f"{name:26} {losses[0]:.4f} without, {losses[1]:.4f} with", flush=True)
    without, with_words = np.mean(ratios, axis=0)
    print(f"random words change the mean log loss by {with_words / without - 1:+.2%}")


def noise(args):
    """The estimated accuracy where the truth is one half."""

    def estimate(seed, n_rows, copies=1, blur=0.0):
        random = np.random.default_rng(seed)
        groups = np.arange(n_rows).repeat(copies)
        X, y = random.normal(size=(n_rows, 10))[groups], groups % 2
        X += blur * random.normal(size=X.shape)
        model = AutoClassifier(time_budget=None, portfolio=QUICK_FAMILIES, n_jobs=1)
        model.set_params(random_state=seed).fit(X, y, groups=groups if blur else None)
        return model.estimate_["scores"]["panel"]["accuracy"]

    for label, n_seeds, case in (
        ("100 rows", 200, (100,)),
        ("200 rows, each twice", 30, (200, 2)),
        ("200 groups of 3 alike rows", 30, (200, 3, 0.1)),
    ):
        found = 100 * np.array([estimate(seed, *case) for seed in range(n_seeds)])
        error = found.std(ddof=1) / np.sqrt(n_seeds)
        print(f"{label}: {found.mean():.1f}% ± {error:.1f} over {n_seeds} seeds", flush=True)


def budget(_):
    random = np.random.default_rng(0)
    wide = pd.DataFrame(random.normal(size=(200, 20_000))).add_prefix("x")
    many = np.arange(10_000) % 1_000
    for label, X, y in (
        ("200 x 20,000", wide, wide["x0"] + random.normal(size=200) > 0),
        (
            "1,000 classes",
            random.normal(size=(1_000, 20))[many] + random.normal(size=(10_000, 20)),
            many,
        ),
    ):
        for seconds in (3, 15):
            print(f"{label}: {timed_fit(X, y, seconds)[1]:.1f} s of {seconds}", flush=True)


if __name__ == "__main__":
    parts = {
        "peers": against_peers,
        "order": time_order,
        "words": random_words,
        "noise": noise,
        "budget": budget,
    }
    parser = parser_for(__doc__)
    parser.add_argument("--small", type=Path, metavar="DIR")
    parser.add_argument("--autogluon", metavar="PYTHON", help="the Python that has AutoGluon")
    parser.add_argument("--models", type=Path, metavar="DIR", help="save the models here")
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.add_argument("--jobs", type=int, default=2, help="for the part `words`")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("tables", nargs="*")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    X, y = load_wine(return_X_y=True, as_frame=True)
    timed_fit(
        X.assign(note=[f"wine of kind {i}" for i in range(len(y))]), y, None, cv=0.5
    )  # compiles
    for part in [arguments.only] if arguments.only else parts:
        parts[part](arguments)
