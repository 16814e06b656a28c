"""What both boosters share."""

import numpy as np
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from impanel import AdaCostClassifier, DampedAdaBoostClassifier, load, save
from impanel.classifiers.boosting.loop import CostSensitive, Damped
from impanel.errors import ImpanelWarning, InputError

both = pytest.mark.parametrize("booster", [DampedAdaBoostClassifier, AdaCostClassifier])


def noisy(n_rows=600, flip=0.3):
    X, y = make_classification(n_rows, 8, n_informative=4, flip_y=flip, random_state=0)
    return X[::2], y[::2], X[1::2], y[1::2]


def test_one_damped_round_by_hand():
    # Class 0 has 3 misses and 1 false alarm, so its ψ is 2/4; class 2 has 0 and 1.
    y, said = np.array([0, 0, 0, 1, 1, 2]), np.array([1, 1, 2, 0, 1, 2])
    weight = np.array([0.35, 0.05, 0.1, 0.2, 0.25, 0.05])
    logs = Damped(np.full(6, 0.1)).log_factors(weight, y, said, np.log(3))
    np.testing.assert_allclose(np.exp(logs), [2 / 4, 3, 3, 2 / 3, 1, 1])


def test_one_adacost_round_by_hand():
    # The costs become 0.2 and 0.05, and AdaCost's own α is 1.
    y, said = np.array([1, 1, 0, 0]), np.array([1, 0, 0, 1])
    logs = CostSensitive(np.array([4, 4, 1, 1])).log_factors(np.full(4, 0.25), y, said, 2)
    np.testing.assert_allclose(logs, [-0.4, 0.6, -0.475, 0.525])


def weights_seen(model, y):
    """The weights of each round, when the member always says the parity of the row."""
    seen = []

    class Stubborn(GaussianNB):
        def fit(self, X, y, sample_weight=None):
            seen.append(sample_weight / sample_weight.sum())
            return self

        def predict_proba(self, X):
            return np.eye(2)[np.arange(len(X)) % 2]

    model.set_params(estimator=Stubborn()).fit(np.zeros((len(y), 1)), y)
    return seen


def test_the_damped_loop_by_hand():
    # One row in eight is wrong. Half of α = ln 7 takes it past the cap, and then ψ is 1/2.
    model = DampedAdaBoostClassifier(n_estimators=3, learning_rate=0.5)
    seen = weights_seen(model, [1, 1, 0, 1, 0, 1, 0, 1])
    heavy = 7**0.5
    expected = [1 / 8, heavy / (heavy + 7), heavy / (heavy + 14)]
    np.testing.assert_allclose([weight[0] for weight in seen], expected)
    np.testing.assert_allclose(model.estimator_errors_, expected)
    assert model.estimator_weights_[0] == pytest.approx(np.log(7) / 2)


def test_the_adacost_loop_by_hand():
    first, second = weights_seen(AdaCostClassifier(n_estimators=2, costs={0: 4}), [1, 1, 0, 1])
    np.testing.assert_allclose(first, np.array([1, 1, 4, 1]) / 7)
    expected = first * np.exp(np.log(6) / 2 * np.array([0.525, -0.475, -0.4, -0.475]))
    np.testing.assert_allclose(second, expected / expected.sum())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("table", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(
    ("member", "rate", "weighted"),
    [
        (DecisionTreeClassifier(max_depth=1), 1, False),
        (DecisionTreeClassifier(max_depth=3), 1, False),
        (DecisionTreeClassifier(max_depth=2), 0.5, True),
        (GaussianNB(), 1, False),
        (LogisticRegression(max_iter=20), 1, False),
    ],
    ids=["stump", "depth 3", "slow and weighted", "bayes", "logistic"],
)
def test_without_the_cap_it_is_scikit_learns_adaboost(table, member, rate, weighted):
    X, y = table(return_X_y=True)
    X /= X.mean(axis=0)
    weight = np.random.default_rng(0).random(len(y))[::2] if weighted else None
    settings = {"n_estimators": 20, "learning_rate": rate, "random_state": 3}
    peer = AdaBoostClassifier(member, **settings).fit(X[::2], y[::2], weight)
    ours = DampedAdaBoostClassifier(member, cap=None, **settings).fit(X[::2], y[::2], weight)
    expected = peer.estimator_weights_[: len(peer.estimators_)]
    np.testing.assert_allclose(ours.estimator_weights_, expected)
    np.testing.assert_array_equal(list(ours.staged_predict(X)), list(peer.staged_predict(X)))
    np.testing.assert_array_equal(ours.predict(X), peer.predict(X))


def test_a_margin_too_small_to_show_in_a_probability_still_decides():
    X, y = np.array([[-1e-9], [1e-9]] * 4), [0, 1] * 4
    member = LogisticRegression(tol=1e-30, fit_intercept=False)
    assert (clone(member).fit(X, y).predict_proba(X) == 0.5).all()
    assert DampedAdaBoostClassifier(member, cap=None).fit(X, y).predict(X).tolist() == y


@both
def test_the_last_stage_is_the_model(booster):
    X, y = mixed_table(n_classes=3)
    model = booster(n_estimators=6, random_state=0).fit(X, y)
    stages = list(model.staged_predict_proba(X))
    assert len(stages) == len(model.members_) > 1
    assert not np.allclose(stages[0], stages[-1])
    np.testing.assert_allclose(stages[-1], model.predict_proba(X))
    assert list(model.staged_score(X, y))[-1] == model.score(X, y)


@pytest.mark.parametrize("depth", [1, 3])
def test_probabilities_beat_scikit_learns_flat_ones(depth):
    X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    member = DecisionTreeClassifier(max_depth=depth)
    ours, peer = (
        log_loss(y_test, kind(member, random_state=0).fit(X, y).predict_proba(X_test))
        for kind in (DampedAdaBoostClassifier, AdaBoostClassifier)
    )
    assert ours < 0.6 * peer


@both
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rate", [1, 30, 1e6])
def test_weights_neither_overflow_nor_turn_nan(booster, rate):
    X, y, *_ = noisy(100)
    weight = 10.0 ** np.random.default_rng(0).choice([-300, 307, 308], len(y))
    model = booster(learning_rate=rate, random_state=0).fit(X, y, sample_weight=weight)
    assert np.isfinite(model.estimator_weights_).all()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@both
def test_it_says_why_it_stopped(booster):
    X, y, *_ = noisy()
    assert booster(n_estimators=2).fit(X, y).stop_reason_ == "it reached n_estimators"
    assert booster().fit(X, X[:, 0] > 0).stop_reason_ == "a member made no mistake"
    with pytest.warns(ImpanelWarning, match="no better than chance"):
        model = booster().fit(np.zeros((8, 1)), [0, 1] * 4)
    assert model.facts()["Rounds"] == "1; stopped because a member was no better than chance"


@both
def test_early_stopping_keeps_the_rounds_up_to_the_best(booster):
    X, y, X_test, y_test = noisy()
    model = booster(DecisionTreeClassifier(max_depth=3), n_estimators=300, random_state=0)
    model.set_params(early_stopping=True, n_iter_no_change=5).fit(X, y)
    assert model.stop_reason_ == "the held-out rows stopped improving"
    assert model.score(X_test, y_test) > 0.65
    kept = model.estimator_weights_
    assert len(kept) < 60
    shorter = clone(model).set_params(n_estimators=len(kept), n_iter_no_change=300).fit(X, y)
    np.testing.assert_array_equal(shorter.estimator_weights_, kept)


@both
def test_early_stopping_never_takes_a_whole_class(booster):
    model = booster(early_stopping=True, validation_fraction=0.5).fit([[0], [1]], ["a", "b"])
    assert model.predict([[0], [1]]).tolist() == ["a", "b"]


@both
@pytest.mark.parametrize("member", [LogisticRegression(), SVC(), GaussianNB()], ids=str)
def test_bare_members_get_numbers_and_weights_that_suit_them(booster, member, tmp_path):
    model = booster(member, n_estimators=3, random_state=0).fit(*mixed_table(n_classes=3))
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").score(*mixed_table(n_classes=3, seed=1)) > 0.8


@both
def test_a_pipeline_gets_the_frame_and_its_last_step_the_weights(booster):
    X, y = mixed_table()
    columns = make_column_transformer((SimpleImputer(), ["height"]), (OneHotEncoder(), ["size"]))
    model = booster(make_pipeline(columns, DecisionTreeClassifier(max_depth=1)), n_estimators=8)
    assert model.fit(X, y).score(X, y) > 0.9
    # A member that ignored its weights would be the same in every round.
    assert len({one.member.predict_proba(X).tobytes() for one in model._vote.rounds}) == 8


@both
def test_a_sparse_matrix_predicts_as_its_dense_twin(booster):
    X, y, *_ = noisy()
    X[X < 0.5] = 0
    model = booster(n_estimators=5, random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    stored = sparse.csr_array(X)
    np.testing.assert_allclose(model.fit(stored, y).predict_proba(stored), expected)


@both
@pytest.mark.parametrize("piped", [False, True])
def test_warm_members_go_on_from_the_one_before(booster, piped):
    X, y = load_wine(return_X_y=True)
    network = MLPClassifier((8,), max_iter=1, learning_rate_init=0.02, batch_size=32)
    member = make_pipeline(StandardScaler(), network) if piped else network
    model = booster(member, n_estimators=10, learning_rate=0.1, random_state=0)
    cold = clone(model).fit(X, y)
    warm = model.set_params(warm_members=True).fit(X, y)
    assert warm.estimator_errors_[-1] < cold.estimator_errors_.min() / 3
    # Training the later members has left the first as it was.
    np.testing.assert_array_equal(next(warm.staged_predict(X)), next(cold.staged_predict(X)))
    assert not network.warm_start


@both
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": KNeighborsClassifier()}, "KNeighborsClassifier takes no sample_weight"),
        ({"estimator": make_pipeline(KNeighborsClassifier())}, "takes no sample_weight"),
        ({"estimator": make_pipeline(StandardScaler(), SVC())}, "has to encode and impute"),
        ({"estimator": "tree"}, "instance of a classifier"),
        ({"warm_members": True}, "DecisionTreeClassifier cannot go on"),
        ({"warm_members": True, "estimator": RandomForestClassifier()}, "cannot go on"),
        ({"n_estimators": 0}, "n_estimators must be a whole number of 1 or more"),
        ({"learning_rate": np.nan}, "learning_rate"),
        ({"validation_fraction": 1}, "validation_fraction"),
    ],
)
def test_mistakes_are_explained(booster, settings, message):
    with pytest.raises(InputError, match=message):
        booster(**settings).fit(*mixed_table())
