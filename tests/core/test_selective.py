"""Every kind of pool, and what SelectiveClassifier trains, keeps and reports."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from samples import estimate_of_fit, mixed_table
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    RepeatedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from subjects import small_pool

from impanel import SelectiveClassifier
from impanel.errors import ImpanelWarning, InputError
from impanel.presets import eabc
from impanel.selection import All, SingleBest
from impanel.table.dataset import Dataset

WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)
CULTIVAR = CULTIVAR.map({0: "c", 1: "a", 2: "b"})


class Spy(ClassifierMixin, BaseEstimator):
    """Logs its fits, and fails on `fails_at` rows."""

    fits: ClassVar[list] = []

    def __init__(self, inner=None, fails_at=()):
        self.inner = inner
        self.fails_at = fails_at

    def fit(self, X, y):
        if len(y) in self.fails_at:
            raise RuntimeError("out of luck")
        Spy.fits.append((type(self.inner).__name__, len(y)))
        self.classes_ = self.inner.fit(X, y).classes_
        return self

    def predict_proba(self, X):
        return self.inner.predict_proba(X)


def test_votes_are_out_of_fold_with_preprocessing_inside_the_fold():
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    votes = (
        SelectiveClassifier([LogisticRegression()], cv=folds)
        ._judge(Dataset.of(WINE, CULTIVAR))
        .votes()
    )
    twin = make_pipeline(StandardScaler(), LogisticRegression())
    expected = cross_val_predict(twin, WINE, CULTIVAR, cv=folds, method="predict_proba")
    np.testing.assert_allclose(votes.proba[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("cv", "sizes"),
    [(2, [50, 50] * 2 + [100]), (0.25, [75, 75, 100]), ("train", [100, 100])],
)
def test_only_the_kept_member_is_refitted(cv, sizes):
    Spy.fits.clear()
    pool = [("dull", Spy(DummyClassifier())), ("good", Spy(GaussianNB()))]
    model = SelectiveClassifier(pool, SingleBest(), cv=cv).fit(*mixed_table(100))
    assert model.members_ == ["good"]
    assert [size for _, size in Spy.fits] == sizes
    assert Spy.fits[-1] == ("GaussianNB", 100)


def test_splitters_that_skip_or_repeat_rows():
    X, y = mixed_table(100)
    assert (
        SelectiveClassifier(small_pool(), cv=TimeSeriesSplit(4))
        ._judge(Dataset.of(X, y))
        .votes()
        .n_rows
        == 80
    )
    repeated = SelectiveClassifier(small_pool(), cv=RepeatedKFold(n_splits=2, n_repeats=3))
    np.testing.assert_allclose(
        repeated._judge(Dataset.of(X, y)).votes().proba.sum(axis=2), np.ones((3, 100))
    )


def test_groups_stop_a_member_from_passing_by_memory():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 4)
    X, y = random.normal(size=(80, 5))[groups], random.integers(2, size=80)[groups]
    X += random.normal(scale=0.01, size=X.shape)  # exact copies stay together without groups
    model = SelectiveClassifier([KNeighborsClassifier(1)], random_state=0)
    assert model.fit(X, y).describe()["selection accuracy"][0] > 0.95
    assert model.fit(X, y, groups=groups).describe()["selection accuracy"][0] < 0.65


@pytest.mark.parametrize("wrap", [lambda member: member, make_pipeline])
def test_weights_reach_the_members(wrap):
    model = SelectiveClassifier([wrap(DummyClassifier())], cv=2)
    model.fit(np.zeros((8, 1)), list("aabbbbbc"), sample_weight=[10, 5, 1, 1, 1, 1, 1, 0])
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.75, 0.25, 0]])


def test_class_weights_follow_the_labels():
    tree = DecisionTreeClassifier(class_weight={"rare": 9, "usual": 1})
    model = SelectiveClassifier([tree], cv=2).fit(np.zeros((8, 1)), ["rare"] * 2 + ["usual"] * 6)
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.75, 0.25]])


@pytest.mark.parametrize("fails_at", [50, 100], ids=["in a fold", "in the refit"])
def test_a_failing_member_is_reported_and_left_out(fails_at):
    pool = [("frail", Spy(GaussianNB(), [fails_at])), ("dull", DummyClassifier())]
    with pytest.warns(ImpanelWarning, match="'frail' failed and is left out.*out of luck"):
        model = SelectiveClassifier(pool, SingleBest(), cv=2).fit(*mixed_table(100))
    assert model.members_ == ["dull"]
    assert model.failures_ == {"frail": "RuntimeError: out of luck"}
    with pytest.warns(ImpanelWarning), pytest.raises(InputError, match="Every member.*out of luck"):
        SelectiveClassifier(pool[:1], cv=2).fit(*mixed_table(100))


def text_pipeline():
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["colour"]), (StandardScaler(), ["income"])
    )
    return make_pipeline(columns, LogisticRegression(class_weight={"yes": 3, "no": 1}))


def test_pipelines_and_frozen_members_get_the_users_table_and_labels():
    X, y = mixed_table()
    fitted = text_pipeline().fit(X, y)
    for member in (text_pipeline(), FrozenEstimator(fitted)):
        model = SelectiveClassifier([member]).fit(X, y)
        np.testing.assert_allclose(model.predict_proba(X[X.columns[::-1]]), fitted.predict_proba(X))


@pytest.mark.parametrize(
    "ensemble",
    [
        RandomForestClassifier(10, random_state=0),
        BaggingClassifier(max_features=0.4, random_state=0),
        BaggingClassifier(KNeighborsClassifier(1), max_samples=3, max_features=4, random_state=0),
    ],
    ids=["forest", "column subsets", "members that miss classes"],
)
def test_all_of_a_frozen_ensemble_is_that_ensemble(ensemble):
    ensemble.fit(WINE[::2], CULTIVAR[::2])
    # The selection rows lack a class that the members know.
    model = SelectiveClassifier(FrozenEstimator(ensemble), All()).fit(WINE[:120], CULTIVAR[:120])
    assert model.classes_.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(model.predict_proba(WINE), ensemble.predict_proba(WINE))


def test_frozen_members_with_different_classes_vote_together():
    first, second = (
        GaussianNB().fit(WINE[rows], CULTIVAR[rows]) for rows in (slice(120), slice(60, None))
    )
    pool = [FrozenEstimator(first), FrozenEstimator(second)]
    expected = np.zeros((len(WINE), 3))
    expected[:, [0, 2]] += first.predict_proba(WINE) / 2
    expected[:, [0, 1]] += second.predict_proba(WINE) / 2
    model = SelectiveClassifier(pool, All()).fit(WINE, CULTIVAR)
    np.testing.assert_allclose(model.predict_proba(WINE), expected, atol=1e-12)
    assert np.isfinite(model.predict_proba(WINE.assign(ash=np.nan))).all()


@pytest.mark.parametrize(
    "ensemble",
    [RandomForestClassifier(12), BaggingClassifier(KNeighborsClassifier(), 12, max_features=0.5)],
)
def test_an_unfitted_ensemble_is_a_pool_of_different_members(ensemble):
    votes = SelectiveClassifier(ensemble, random_state=0)._judge(Dataset.of(WINE, CULTIVAR)).votes()
    assert len(np.unique(votes.labels, axis=0)) == 12
    assert (votes.tally(np.ones(12)).argmax(axis=1) == votes.y).mean() > 0.92


def test_hard_votes_are_shares_of_the_panel():
    X, y = mixed_table()
    proba = SelectiveClassifier(small_pool(), All(), voting="hard").fit(X, y).predict_proba(X)
    assert set((3 * proba).round(9).ravel()) == {0, 1, 2, 3}


@pytest.mark.usefixtures("few_trees")
def test_the_seven_classifiers_take_sparse_rows():
    X = sparse.csr_matrix(WINE.to_numpy())
    model = eabc(random_state=0).set_params(cv=2).fit(X[::2], CULTIVAR[::2])
    assert not model.failures_
    assert model.score(X[1::2], CULTIVAR[1::2]) > 0.88


def test_a_pipeline_without_an_imputer_says_so_at_a_missing_cell():
    model = SelectiveClassifier([("svm", make_pipeline(StandardScaler(), SVC()))])
    with pytest.raises(InputError, match="'svm' cannot predict these rows.*add an imputer"):
        model.fit(WINE, CULTIVAR).predict(WINE.assign(ash=np.nan))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pool": []}, "pool must be a list"),
        ({"pool": [SVC]}, "not a classifier instance"),
        ({"pool": [("a", SVC()), ("a", SVC())]}, "More than one member is named 'a'"),
        ({"pool": [FrozenEstimator(SVC().fit([[0], [1]], [0, 1]))]}, "knows the classes '0', '1'"),
        ({"pool": [SVC(class_weight={1: 5})]}, "class_weight names 1, which is not among"),
        ({"selector": "greedy"}, "selector must be an instance"),
        ({"cv": 1}, "cv must be"),
        ({"voting": "loud"}, "voting must be"),
    ],
)
def test_mistaken_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        SelectiveClassifier(**settings).fit(WINE, CULTIVAR)


@pytest.mark.parametrize("cv", [5, "train"])
def test_the_estimate_is_not_fooled_by_selection_among_many_members(cv):
    selected, estimated = [], []
    for seed in range(4):
        random = np.random.default_rng(seed)
        X, y = pd.DataFrame(random.normal(size=(60, 30))), pd.Series(np.arange(60) % 2)
        pool = BaggingClassifier(n_estimators=40, max_features=1)
        model = SelectiveClassifier(pool, SingleBest(), cv=cv, random_state=seed)
        estimated.append(estimate_of_fit(model, X, y, seed).scores()["panel"]["accuracy"])
        selected.append(model.describe()["selection accuracy"][0])
    assert np.mean(selected) > 0.62
    assert np.mean(estimated) < 0.57


@pytest.mark.parametrize("cv", [3, "train"])
def test_hard_votes_do_not_handicap_the_single_member_that_the_panel_is_set_beside(cv):
    def rivals_loss(voting):
        model = SelectiveClassifier([GaussianNB()], All(), cv=cv, voting=voting, random_state=0)
        scores = estimate_of_fit(model, WINE, CULTIVAR, 0).scores()
        return scores["best single member"]["log_loss"]

    assert rivals_loss("hard") == rivals_loss("soft")


def test_two_rows_are_too_few_for_an_estimate():
    model = SelectiveClassifier([DecisionTreeClassifier()], cv="train")
    with pytest.raises(InputError, match="2 rows are too few"):
        estimate_of_fit(model, np.eye(2), pd.Series(["a", "b"]), 0)


def test_a_frozen_lightgbm_is_not_fed_reordered_columns():
    X, y = mixed_table()
    X = X[["height", "income"]]
    frozen = FrozenEstimator(LGBMClassifier(n_estimators=2, verbose=-1).fit(X, y))
    assert SelectiveClassifier([frozen]).fit(X, y).members_ == ["LGBMClassifier"]
    with pytest.warns(ImpanelWarning), pytest.raises(InputError, match="order 'height', 'income'"):
        SelectiveClassifier([frozen]).fit(X[["income", "height"]], y)
