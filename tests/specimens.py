"""Small models that between them hold every kind of object that a model file can."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from samples import mixed_table
from shop import shop
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from impanel import AutoClassifier, GranularClassifier, MinMaxClassifier, SelectiveClassifier
from impanel.classifiers.methods import METHODS, make_method
from impanel.features import BlockFeatureSelector
from impanel.io.options import ReadOptions
from impanel.members.boosters import BoostedTrees
from impanel.members.fading import FadingLearner
from impanel.preprocessing import NewtonImputer, OutlierMasker
from impanel.selection import All, SingleBest, StaticSelector
from impanel.table.clock import Horizon
from impanel.table.dependence import dependence_in
from impanel.workflow.related import HistoryRequest

SMALLER = {
    "pool__n_estimators": 6,
    "n_estimators": 5,
    "max_granules": 2,
    "block_size": 15,
    "time_budget": None,
    "portfolio": ["linear", "lightgbm", "svm", "bayes"],
    "metric": "balanced_accuracy",
}


class FirstCountsDouble(StaticSelector):
    def choose(self, votes):
        return [2] + [1] * (votes.n_members - 1)


def dated_table(n_rows, seed):
    X, y = mixed_table(n_rows, n_classes=3, seed=seed, missing=0.1)
    return X.assign(day=pd.date_range("2024-01-01", periods=n_rows, freq="5D")), y


def worded_table(n_rows, seed):
    """Free text, and two categories that tell the class only together."""
    random = np.random.default_rng(seed)
    shop, item, mood = random.integers([[40], [3], [2]], size=(3, n_rows))
    fillers = random.choice(["the", "box", "came", "on", "a", "day", "by", "van"], (n_rows, 5))
    remarks = [
        " ".join([["bad", "good"][m], *words]) for m, words in zip(mood, fillers, strict=True)
    ]
    X = pd.DataFrame({"shop": shop.astype(str), "item": item.astype(str), "remark": remarks})
    return X.assign(shop="s" + X["shop"], item="i" + X["item"]), mood | ((shop + item) % 3 == 0)


def table_of_formulas(n_rows, seed):
    """A ratio tells the class, and so does a number against the mean of its colour."""
    X = mixed_table(n_rows, n_classes=3, seed=seed, missing=0)[0]
    X["noise"] += 10 * X["colour"].str.len()
    gap, ratio = (
        X["noise"] - X.groupby("colour")["noise"].transform("mean"),
        X["income"] / X["height"],
    )
    return X, (gap > 0) ^ (ratio > ratio.quantile(0.8))


def write_tiny_encoder(folder, meanings):
    """An encoder whose vector for each token is the one in `meanings`, and (0, 0, 1) otherwise."""
    import onnx

    table = onnx.numpy_helper.from_array(np.float32([[0, 0, 1], *meanings.values()]), "table")
    graph = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        tiny (int64[1, n] input_ids) => (float[1, n, 3] out) {out = Gather(table, input_ids)}"""
    )
    graph.graph.initializer.append(table)
    onnx.save(graph, Path(folder) / "model.onnx")
    vocabulary = {word: i for i, word in enumerate(["[UNK]", *meanings])}
    tokenizer = {
        "version": "1.0",
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (Path(folder) / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


class Embedded:
    def __init__(self, model):
        self.model = model

    def fit(self, X, y):
        with TemporaryDirectory() as folder:
            write_tiny_encoder(folder, {"bad": [3, 0, 0], "good": [0, 3, 0]})
            return self.model.set_params(embed=Path(folder)).fit(X, y)


def new_rows(seed):
    """With the columns of every specimen."""
    return dated_table(12, seed)[0].join(worded_table(12, seed)[0])


class Decided:
    def __init__(self, model, **goal):
        self.fit = lambda X, y: model.fit(X, y).with_decision(**goal)


class Grown:
    def __init__(self, model):
        self.fit = lambda X, y: model.partial_fit(X[:50], y[:50]).partial_fit(X[50:], y[50:])


class Grouped:
    def __init__(self, model):
        self.fit = lambda X, y: model.fit(X, y, groups=pd.Series(X.index // 2, name="household"))


class InTime:
    """A model of dated rows with a horizon, which also keeps the recipe of a shop's tables."""

    def __init__(self, model, by_day=False):
        self.model, self.by_day = model, by_day

    def fit(self, X, y):
        X, dependence = dependence_in(X, None, "day", Horizon.of("1mo"))
        model, (customers, related) = self.model.fit(X, y, groups=dependence), shop()
        if self.by_day:
            related = {
                "invoices": related["invoices"].assign(time=lambda t: t["time"].dt.floor("D"))
            }
        request = HistoryRequest(related, horizon="30d", event="invoices", where="kind=sale")
        model.record_.recipe = request.learn(customers, ReadOptions(), None, 0, 1).recipe
        return model


def small_method(name):
    model = make_method(name, random_state=0, **({"cv": 0.3} if name == "scorecard" else {}))
    return model.set_params(**{key: SMALLER[key] for key in SMALLER.keys() & model.get_params()})


def specimens():
    """By name, an unfitted model and the table and labels to fit it on."""
    X, y = dated_table(90, seed=0)
    numbers = X[["height", "income", "noise"]]
    sparse = numbers.fillna(0).astype(pd.SparseDtype(float, 0))
    piped = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    members = [
        BaggingClassifier(GaussianNB(), 2, max_features=0.5),
        BernoulliNB(),
        DummyClassifier(),
        GradientBoostingClassifier(n_estimators=2),
        GranularClassifier(max_granules=1),
        KNeighborsClassifier(),
        make_pipeline(SimpleImputer(), MinMaxScaler(), MultinomialNB()),
        MLPClassifier(4, max_iter=20),
        RandomForestClassifier(2),
        SVC(kernel="poly"),
    ]
    ordered = small_method("auto").set_params(
        portfolio=["linear"], levels=["no", "yes", "maybe"], monotonic_cst={"height": 1}
    )
    few_trees = [BoostedTrees({"min_data_in_leaf": 10}, n_rounds=3) for _ in range(2)]
    others = {
        "members": (SelectiveClassifier(members, All(), cv=2), numbers),
        "own-selector": (SelectiveClassifier([SVC(), BernoulliNB()], FirstCountsDouble()), sparse),
        "single-best": (SelectiveClassifier([SVC(), GaussianNB()], SingleBest()), X),
        "granular-pipeline": (GranularClassifier(piped), numbers),
        "min-max-bounded": (MinMaxClassifier(GaussianNB(), block_size=8, n_opponents=1), X),
        "decided": (Decided(small_method("auto"), positive=y[0], recall=0.9), X),
        "costed": (Decided(small_method("greedy"), costs={y[0]: 5}), numbers),
        "ordered": (ordered.set_params(metric="log_loss"), X),
        "kernel": (small_method("auto").set_params(portfolio=["kernel"], max_members=1), numbers),
        "grouped": (Grouped(small_method("auto")), X),
        "in-time": (InTime(small_method("auto")), X),
        "daily": (InTime(small_method("auto").set_params(portfolio=["linear"]), by_day=True), X),
        "fading": (SelectiveClassifier([FadingLearner(*few_trees)], All(), cv=2), numbers),
        "grown": (Grown(GranularClassifier(max_granules=2)), X),
        "outlier-masker": (OutlierMasker(factor=0.3), numbers),
        "newton-imputer": (NewtonImputer(), numbers),
        "block-feature-selector": (BlockFeatureSelector(n_features=2), numbers),
    }
    worded = AutoClassifier(
        portfolio=["linear", "lightgbm"], time_budget=None, cv=0.3, random_state=0
    )
    return (
        {name: (small_method(name), X, y) for name in METHODS}
        | {"scorecard": (small_method("scorecard").set_params(levels=["no", "yes", "maybe"]), X, y)}
        | {name: (model, table, y) for name, (model, table) in others.items()}
        | {"worded-linear": (clone(worded).set_params(portfolio=["linear"]), *worded_table(600, 0))}
        | {
            "formulas": (
                clone(worded).set_params(portfolio=["lightgbm"], max_members=1),
                *table_of_formulas(600, 0),
            )
        }
        | {"embedded": (Embedded(SelectiveClassifier([GaussianNB()])), *worded_table(200, 0))}
        | {"worded": (worded, *worded_table(1500, seed=0))}
    )


def behaviour(model, rows):
    """What a model does with some rows, as plain data."""
    if hasattr(model, "transform"):
        return {"cells": model.transform(rows).fillna(-1).to_numpy().round(8).tolist()}
    return {
        "members": model.describe()["member"].tolist(),
        "predictions": model.predict(rows).tolist(),
        "proba": model.predict_proba(rows).round(8).tolist(),
        "weights": model.member_weights(rows[:2]).round(8).tolist(),
    }
