"""The graph answers as the model does, for every kind of member and classifier."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from messy import messy_table, new_rows
from samples import mixed_table
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from subjects import SELECTORS, quick

import impanel
from impanel import (
    AdaCostClassifier,
    AutoClassifier,
    DampedAdaBoostClassifier,
    MinMaxClassifier,
    SelectiveClassifier,
)
from impanel.encoding.encoder import Encoder
from impanel.encoding.step import Encoding
from impanel.members.panel import Panel, Voter
from impanel.members.tree_libraries import from_lightgbm_text
from impanel.selection import All, StaticSelector
from impanel.table.dataset import Dataset

pytest.importorskip("onnxruntime")

from impanel.export.writing import feed, run

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def assert_agree(model, X):
    labels, proba = run(impanel.to_onnx(model), feed(model.schema_, X))
    expected = model.predict_proba(X)
    np.testing.assert_allclose(proba, expected, rtol=0, atol=1e-9)
    second, best = np.sort(expected, axis=1)[:, -2:].T
    clear = (best - second > 1e-9) | (getattr(model, "voting", "") == "hard")
    assert labels[clear].tolist() == model.predict(X)[clear].tolist()


def panel_of(*members, **settings):
    return SelectiveClassifier(list(members), All(), cv="train", random_state=0, **settings)


_ON_SETS = {"min_data_in_leaf": 2, "min_data_per_group": 1, "cat_smooth": 1, "max_cat_to_onehot": 2}
MEMBERS = {
    "constant": DummyClassifier(),
    "tree": DecisionTreeClassifier(),
    "leaf": DecisionTreeClassifier(min_samples_split=1000),
    "forest": RandomForestClassifier(6),
    "boosting": GradientBoostingClassifier(n_estimators=4),
    "lightgbm": LGBMClassifier(n_estimators=5, min_child_samples=3),
    "linear": LogisticRegression(),
    "gaussian": GaussianNB(),
    "bernoulli": BernoulliNB(),
    "bag": BaggingClassifier(LogisticRegression(), 3, max_features=0.5, max_samples=20),
    **{
        f"network {activation}": MLPClassifier((4, 3), activation, max_iter=3)
        for activation in ("identity", "logistic", "relu", "tanh")
    },
    **{f"svm {kernel}": SVC(kernel=kernel) for kernel in ("linear", "poly", "rbf", "sigmoid")},
    "svm breaking ties": SVC(kernel="linear", break_ties=True),
    **{
        f"neighbors {metric} {weights}": KNeighborsClassifier(metric=metric, weights=weights)
        for metric in ("euclidean", "manhattan", "cosine")
        for weights in ("uniform", "distance")
    },
    "booster": DampedAdaBoostClassifier(n_estimators=3),
}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("seed", "name"), list(enumerate(MEMBERS)))
def test_each_kind_of_member(name, seed, n_classes):
    model = panel_of(MEMBERS[name]).fit(*messy_table(n_classes, seed))
    assert_agree(model, new_rows(n_classes, seed))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_splits_on_sets_of_categories(n_classes):
    X, y = messy_table(n_classes, 0, 300)
    data, model = Dataset.of(X, y), panel_of(DummyClassifier()).fit(X, y)
    encoder, matrix = Encoder.fit_transform(data, Encoding("none", False, categories="codes"))
    settings = {"objective": "multiclass", "num_class": n_classes, "verbose": -1} | _ON_SETS
    codes = list(range(matrix.shape[1]))[-3:]
    booster = lightgbm.train(
        settings, lightgbm.Dataset(matrix, data.y, categorical_feature=codes), 5
    )
    model.panel_ = Panel(
        [Voter("sets", from_lightgbm_text(booster.model_to_string()), encoder)], n_classes
    )
    assert model.panel_.voters[0].member.scorer.category_sets.sum(axis=1).max() > 1
    assert_agree(model, new_rows(n_classes, 0))


def test_tied_neighbours_are_the_same_rows():
    random = np.random.default_rng(0)
    X, y = random.integers(4, size=(500, 5)), random.integers(3, size=500)
    assert_agree(panel_of(KNeighborsClassifier(7)).fit(X[:300], y[:300]), X)


def test_hard_votes_tie_as_in_the_model():
    forests = [RandomForestClassifier(n, max_features=1) for n in (6, 10, 12, 14)]
    model = panel_of(*forests, voting="hard").fit(*messy_table(3, 0))
    assert_agree(model, new_rows(3, 0))


def test_a_sparse_table():
    random = np.random.default_rng(0)
    X = sparse.csr_array(random.random((120, 30)) * (random.random((120, 30)) < 0.2))
    members = [MEMBERS[name] for name in ("forest", "linear", "bernoulli", "svm rbf", "lightgbm")]
    model = panel_of(*members, KNeighborsClassifier()).fit(X, np.arange(120) % 3)
    X.data[::9] = np.nan
    assert_agree(model, X)


def test_pipelines_of_imputers_and_scalers():
    X, y = mixed_table()
    X = X[["height", "income", "member"]]
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    assert_agree(panel_of(pipeline).fit(X, y), X)


def test_rows_that_the_model_refuses_get_no_probabilities():
    X, y = mixed_table()
    X = X[["noise", "income"]]
    model = panel_of(make_pipeline(StandardScaler(), BernoulliNB())).fit(X, y)
    X.loc[0, "noise"] = np.nan
    proba = run(impanel.to_onnx(model), feed(model.schema_, X))[1]
    assert np.isnan(proba).all(axis=1).tolist() == [True] + [False] * (len(X) - 1)


CLASSIFIERS = {
    "auto": quick(AutoClassifier, portfolio=["linear", "bayes"], metric="balanced_accuracy"),
    "damped": quick(DampedAdaBoostClassifier),
    "damped linear": quick(DampedAdaBoostClassifier, estimator=LogisticRegression()),
    "adacost": quick(AdaCostClassifier),
    "adacost forests": quick(AdaCostClassifier, estimator=RandomForestClassifier(2, max_depth=2)),
    **{
        f"minmax {rule}": quick(MinMaxClassifier, block_size=20, combine=rule)
        for rule in ("minmax", "mean", "vote", "medoid")
    },
    "minmax bayes": quick(MinMaxClassifier, estimator=GaussianNB(), block_size=30, n_features=4),
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(CLASSIFIERS)))
def test_each_kind_of_classifier(name, seed):
    assert_agree(CLASSIFIERS[name].fit(*messy_table(3, seed)), new_rows(3, seed))


@pytest.mark.parametrize(
    "selector",
    [s for s in SELECTORS if isinstance(s, StaticSelector)],
    ids=lambda s: type(s).__name__,
)
def test_each_static_selector(selector):
    X, y = mixed_table(60)
    assert_agree(quick(SelectiveClassifier, selector=selector, cv="train").fit(X, y), X)


def test_a_category_in_any_mix_of_cases_is_the_one_that_the_model_takes_it_for():
    known = ["iDuo", "Éclair Bar", "us", "UK", "plain"]
    X, y = pd.DataFrame({"name": known * 8}), list(range(5)) * 8
    model = panel_of(DecisionTreeClassifier()).fit(X, y)
    names = ["IDuO", "éCLAIR bar", "US", "uk", "Us", "PLaiN", "日本 🙂", None]
    new = pd.DataFrame({"name": names})
    assert model.predict(new)[[0, 1, 2, 3, 5]].tolist() == [0, 1, 2, 3, 4]
    assert_agree(model, new)
