"""AutoClassifier on business tables: text, many categories, groups and time.

The peers' scores are cached. Run `peers`, `order` and `budget` on an idle machine: they race a
clock.
"""

import json

import numpy as np
import pandas as pd
from common import compile_kernels, geometric_mean, option, repeatable_auto, run, show, timed_fit
from peers import AUTOGLUON, autogluon_scores, booster_scores, tfidf_scores
from public_tables import IN_TIME_ORDER, paths_in, scores_of, split, usual_cv

from impanel import AutoClassifier, save

TOO_SLOW_FOR_CATBOOST = ("banking-intents",)  # over ten minutes
QUICK_FAMILIES = ["linear", "svm", "neighbors", "bayes"]


def own_scores(name, path, args, cv):
    X, X_test, y, y_test = split(path, args.seed)
    model, seconds = timed_fit(X, y, 60, cv=cv)
    if args.models and cv == usual_cv(name):
        save(model, args.models / f"{name}.impanel")
    result = scores_of(model, X_test, y_test)
    result |= {"estimate": model.estimate_["scores"]["panel"]["log_loss"], "seconds": seconds}
    print(name, cv, json.dumps(result))
    return result


def peers(args):
    paths = args.chosen(paths_in(args.data, "business"))
    own = pd.DataFrame({n: own_scores(n, p, args, usual_cv(n)) for n, p in paths.items()}).T
    rivals = pd.DataFrame(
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
        rivals["autogluon"] = autogluon_scores(args.autogluon, paths, args.seed).log_loss
    ratios = own.log_loss / rivals.min(axis=1)
    show(own.join(rivals).assign(ratio=ratios))
    mean = geometric_mean(ratios.drop("letter", errors="ignore"))
    print(f"to the best peer, without letter: {mean:.3f}; at most {ratios.max():.3f}")


def own(args):
    for name, path in args.chosen(paths_in(args.data, "business")).items():
        own_scores(name, path, args, usual_cv(name))


def order(args):
    """The estimated log loss less that on later rows, with folds in time and with shuffled ones."""
    for name, path in args.chosen(paths_in(args.data, "business")).items():
        if name in IN_TIME_ORDER:
            runs = [own_scores(name, path, args, cv) for cv in ("time", 5)]
            in_time, shuffled = (run["estimate"] - run["log_loss"] for run in runs)
            print(f"{name}: folds in time err by {in_time:+.4f}, shuffled ones by {shuffled:+.4f}")


def words(args):
    """Without a clock, so that the column is the only difference. Tables of up to 1,000 rows."""
    random, ratios = np.random.default_rng(0), []
    vocabulary = ["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(500)]
    for name, path in args.chosen(paths_in(args.data)).items():
        X, X_test, y, y_test = split(path, args.seed)
        if len(X) + len(X_test) > 1000:
            continue
        losses = []
        for _ in range(2):
            model = AutoClassifier(time_budget=None, n_jobs=args.jobs, random_state=0).fit(X, y)
            losses.append(scores_of(model, X_test, y_test)["log_loss"])
            X, X_test = (
                part.assign(remark=list(map(" ".join, random.choice(vocabulary, (len(part), 8)))))
                for part in (X, X_test)
            )
        assert model.schema_["remark"].is_text
        ratios.append(losses)
        print(f"{name:26} {losses[0]:.4f} without, {losses[1]:.4f} with")
    without, with_words = np.mean(ratios, axis=0)
    print(f"random words change the mean log loss by {with_words / without - 1:+.2%}")


def noise(args):
    """The estimated accuracy where the truth is one half."""

    def estimate(seed, n_rows, copies=1, blur=0.0):
        random = np.random.default_rng(seed)
        groups = np.arange(n_rows).repeat(copies)
        X, y = random.normal(size=(n_rows, 10))[groups], groups % 2
        X += blur * random.normal(size=X.shape)
        model = repeatable_auto(QUICK_FAMILIES, seed).fit(X, y, groups=groups if blur else None)
        return model.estimate_["scores"]["panel"]["accuracy"]

    for label, n_seeds, case in (
        ("100 rows", 200, (100,)),
        ("200 rows, each twice", 30, (200, 2)),
        ("200 groups of 3 alike rows", 30, (200, 3, 0.1)),
    ):
        found = 100 * np.array([estimate(seed, *case) for seed in range(n_seeds)])
        error = found.std(ddof=1) / np.sqrt(n_seeds)
        print(f"{label}: {found.mean():.1f}% ± {error:.1f} over {n_seeds} seeds")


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
            print(f"{label}: {timed_fit(X, y, seconds)[1]:.1f} s of {seconds}")


if __name__ == "__main__":
    run(
        __doc__,
        [peers, own, order, words, noise, budget],
        AUTOGLUON,
        option("--models", None, "save the models here", metavar="DIR"),
        option("--seed", 0, "of the split"),
        option("--jobs", 2, "for the part `words`"),
        warm_up=compile_kernels,
    )
