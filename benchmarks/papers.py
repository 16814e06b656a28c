"""Reruns the experiment of each of the five papers, with that paper's baselines, as Markdown."""

import sys
from functools import partial
from importlib.util import find_spec
from operator import methodcaller
from pathlib import Path

import numpy as np
import pandas as pd
from common import CACHE, option, run
from public_tables import A9A_TRAINING_ROWS, load_table
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler, OneHotEncoder
from sklearn.svm import SVC
from xgboost import XGBClassifier

from impanel import AdaCostClassifier, compare, features, presets
from impanel.evaluation import friedman_holm
from impanel.selection import All, Genetic, KnoraE, SingleBest


def compared(args, methods, tables, **settings):
    own = {"cv": 10, "repeats": args.repeats, "cache": args.cache, "n_jobs": args.jobs}
    return compare(methods, tables, progress=True, **own | settings)


def load(args, name):
    X, y = load_table(args.data, name)
    if args.max_rows and len(y) > args.max_rows:
        X, _, y, _ = train_test_split(X, y, train_size=args.max_rows, stratify=y, random_state=0)
    return X, y


def show_markdown(title, table):
    lines = [["", *table.columns], ["---", *["--:"] * table.shape[1]]]
    lines += [[name, *(f"{x:.4f}" for x in row)] for name, row in table.iterrows()]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n")


def show_ranked(title, scores):
    """With the mean, the mean rank, and the test against the first method."""
    test = friedman_holm(scores.round(12))
    footer = pd.DataFrame({"mean": scores.mean(), "mean rank": test.ranks}).T
    show_markdown(title, pd.concat([scores, footer]))
    best = scores.round(12).rank(axis=1, ascending=False).iloc[:, 0] == 1
    print(f"\n{test.verdict} It alone is best on {best.sum()} of {len(scores)} tables.")


def complete_rows(args, name):
    """With True for the rarer class."""
    X, y = load(args, name)
    complete = X.notna().all(axis=1)
    return X[complete], y[complete] == y[complete].value_counts().idxmin()


def eabc(args):
    names = ["breast-cancer-wisconsin", "sonar", "heart-statlog", "ionosphere", "cylinder-bands"]
    tables = {name: complete_rows(args, name) for name in args.chosen(names)}
    xgboost = XGBClassifier(
        n_estimators=500,
        max_depth=3,
        learning_rate=0.08,
        gamma=1,
        subsample=0.8,
        colsample_bytree=0.8,
        reg_alpha=1,
        reg_lambda=1,
        n_jobs=1,
    )
    methods = [
        "eabc",
        ("eabc by vote", presets.eabc(criterion="vote")),
        ("all seven", "all"),
        "adaboost",
        ("xgboost", xgboost),
        "adacost",
        "cu-adacost",
    ]
    result = compared(args, methods, tables, positive=True)
    show_ranked("Accuracy", result.means())
    for metric in ("f1", "recall", "auc"):
        show_markdown(f"{metric} of the rarer class", result.means(metric))


def adacost_cnn(args):
    """The EABC paper's table 3."""
    if not (find_spec("torch") and find_spec("skorch")):
        print("Skipped: it needs `pip install torch skorch`.")
        return
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    from adacost_cnn import Member

    boosted = AdaCostClassifier(Member(height=1), n_estimators=10, warm_members=True)
    methods = ["eabc", "adacost", ("adacost-cnn", boosted)]
    result = compared(
        args, methods, {"cancer": complete_rows(args, "breast-cancer-wisconsin")}, positive=True
    )
    show_markdown(
        "Breast cancer", result.summary().set_index("method")[["accuracy", "f1", "recall", "auc"]]
    )
    print(result.verdict)


def semi_des(args):
    named = "car mammographic liver-bupa breast-cancer-wisconsin spambase nursery"
    others = "glass heart-statlog ionosphere pima-diabetes segment sonar vehicle wine"
    tables = {name: load(args, name) for name in args.chosen(f"{named} {others}".split())}
    rivals = {"single best": SingleBest(), "all": All(), "genetic": Genetic(), "knora-e": KnoraE()}
    for member in ("fisher", "knn"):
        make = partial(presets.semi_des, member=member)
        methods = {name: make().set_params(selector=rival) for name, rival in rivals.items()}
        result = compared(args, {"semi-des": make()} | methods, tables)
        show_ranked(f"Accuracy with {member} members", result.means())
        print(f"Mean standard deviation over folds: {result.summary()['std'].mean():.4f}")


def ntmiseca(args):
    names = ["housing-loan", "adult", "credit-approval", "water-potability", "mushroom"]
    tables = {name: load(args, name) for name in args.chosen(names)}
    for name in ("ecommerce-shipping", "shill-bidding"):
        X, y = load(args, name)
        for share in (0.05, 0.1):
            blank = np.random.default_rng(0).random(X.shape) < share
            tables[f"{name}, {share:.0%} blank"] = X.mask(blank), y
    methods = ["ntmiseca", "xgboost", "random-forest", "gradient-boosting", "adaboost", "stacking"]
    show_ranked("Accuracy", compared(args, methods, tables).means())


def improved_adaboost(args):
    X, y = load(args, "mushroom")
    codes = X.apply(lambda column: pd.factorize(column, sort=True)[0])
    linear = LogisticRegression(max_iter=1000)
    for title, table, encoder in [
        ("Categories as integers", codes, MinMaxScaler()),
        ("Categories one-hot", X, OneHotEncoder(handle_unknown="ignore")),
    ]:
        methods = {
            "improved-adaboost": presets.improved_adaboost(),
            "logistic regression": make_pipeline(encoder, linear),
            "adaboost": make_pipeline(encoder, AdaBoostClassifier(linear)),
        }
        columns = {}
        for label, word in (("p", "poisonous"), ("e", "edible")):  # the second from the cache
            result = compared(args, methods, {"mushroom": (table, y)}, cv=0.3, positive=label)
            summary = result.summary().set_index("method")
            columns["accuracy"] = summary["accuracy"]
            columns |= {f"{word} {name}": summary[name] for name in ("precision", "recall", "f1")}
        show_markdown(title, pd.DataFrame(columns))


def m3_svm(args):
    paper_split = {
        "cv": [(np.arange(A9A_TRAINING_ROWS), np.arange(A9A_TRAINING_ROWS, 32_561))],
        "repeats": 1,
    }
    for name, score, counts, block_size, protocol in [
        ("pcmac", "fisher", (20, 60, 80), 300, {}),  # blocks of 1,000 would make one module
        ("a9a", "relieff", (40,), 1000, paper_split),
    ]:
        X, y = load_table(args.data, name)
        table, columns = {name: (X.sparse.to_coo().tocsr(), y)}, {}
        for count in counts:
            result = compared(
                args, _modular_and_single(score, count, block_size), table, **protocol
            )
            columns[f"{count} features"] = result.means("g_mean").iloc[0]
        show_markdown(f"G-mean on {name}, by {score}", pd.DataFrame(columns))


def _modular_and_single(score, count, block_size):
    make = partial(presets.m3_svm, n_features=count, score_func=score)
    methods = {
        rule: make().set_params(combine=rule, block_size=block_size)
        for rule in ("minmax", "mean", "vote", "medoid")
    }
    chooser = features.BlockFeatureSelector(score, n_features=count, block_size=block_size)
    steps = chooser, MaxAbsScaler(), FunctionTransformer(methodcaller("toarray"))
    singles = {"one svm": SVC(C=32, gamma=0.125), "naive bayes": GaussianNB()}
    return methods | {name: make_pipeline(*steps, one) for name, one in singles.items()}


if __name__ == "__main__":
    run(
        __doc__,
        [eabc, adacost_cnn, semi_des, ntmiseca, improved_adaboost, m3_svm],
        option("--repeats", 1, "of each paper's folds or holdout"),
        option("--max-rows", None, "sample larger tables down, except a9a", type=int),
        option("--cache", CACHE / "papers", "of finished folds; delete it after a change of code"),
        option("--jobs", -1),
    )
