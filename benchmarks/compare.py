"""What `compare` promises: rank tests as its peers', chance on shuffled labels, a shared pool."""

from functools import partial

import numpy as np
import pandas as pd
from common import best_seconds, load_table, parser_for
from scikit_posthocs import posthoc_siegel_friedman
from scipy.stats import friedmanchisquare
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from statsmodels.stats.multitest import multipletests

from impanel import SelectiveClassifier, compare, features, selection
from impanel.classifiers.methods import BASELINES, METHODS
from impanel.evaluation import friedman_holm

SHUFFLES = 20


def ranks(_):
    random, gaps = np.random.default_rng(0), []
    for _ in range(500):
        scores = random.random((random.integers(4, 40), random.integers(3, 12))).round(1)
        ours = friedman_holm(scores, control=0)
        holm = multipletests(posthoc_siegel_friedman(scores).iloc[0, 1:], method="holm")[1]
        theirs = [*friedmanchisquare(*scores.T), *holm]
        gaps.append(np.r_[ours.statistic, ours.p_value, ours.comparisons["p_holm"]] - theirs)
    print(f"largest gap over {len(gaps)} score tables: {np.abs(np.concatenate(gaps)).max():.1e}")


def shuffled(args):
    X, y = make_classification(500, 8, weights=[0.6], random_state=0)
    X = pd.DataFrame(X).add_prefix("x").mask(np.random.default_rng(0).random(X.shape) < 0.01)
    X["kind"] = pd.qcut(X.pop("x0"), 12, labels=list("abcdefghijkl"))
    _show_shuffled(args, [*METHODS, *BASELINES], X, y)


def wide(args):
    X, y = make_classification(500, 1_000, weights=[0.6], random_state=0)
    choosers = {
        "SelectKBest": SelectKBest(),
        **{score: features.BlockFeatureSelector(score) for score in ("fisher", "relieff", "gain")},
    }
    chosen = [(name, make_pipeline(chooser, GaussianNB())) for name, chooser in choosers.items()]
    _show_shuffled(args, ["auto", "m3-svm", "improved-adaboost", *chosen], X, y)


def _show_shuffled(args, methods, X, y):
    tables = {seed: (X, np.random.default_rng(seed).permutation(y)) for seed in range(SHUFFLES)}
    settings = {"cache": args.cache, "n_jobs": args.jobs, "progress": True}
    scores = compare(methods, tables, cv=0.5, time_budget=1, **settings).means("balanced_accuracy")
    means = scores.mean(skipna=False)
    print(means.round(4).to_string())
    print(
        f"{len(means)} methods; furthest from chance: {(means - 0.5).abs().max(skipna=False):.4f}"
    )


def sharing(args):
    X, y = load_table(args.data, "vehicle")
    static = ["Greedy", "SingleBest", "All", "ConfusionEntropy", "KnoraE", "Ola"]
    pools = {
        "seven classifiers": [
            SelectiveClassifier(selector=getattr(selection, s)()) for s in static
        ],
        "100 bagged trees": ["knora-e", "knora-u", "ola", "lca", "mcb", "des-p"],
        "100 bagged trees, costlier rules": [
            "knora-e",
            "knora-u",
            "des-knn",
            "knop",
            "meta-des",
            "rrc",
        ],
    }
    for pool, methods in pools.items():
        run = partial(compare, X=X, y=y, cv=2)
        run(methods)  # loads the kernels
        one, six = (best_seconds(partial(run, methods[:n]), 2)[0] for n in (1, 6))
        print(f"{pool}: one selector {one:.2f} s, six {six:.2f} s, ratio {six / one:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ranks, shuffled, wide, sharing)}
    parser = parser_for(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--cache", metavar="DIR", help="keep finished folds here, and resume")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    for part in arguments.only:
        parts[part](arguments)
