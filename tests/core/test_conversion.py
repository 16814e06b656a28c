"""A member in a panel answers as its original, whether or not it could be made plain."""

from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import ensemble, linear_model, naive_bayes, preprocessing, svm, tree
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, ParameterSampler
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from impanel import SelectiveClassifier, load, save
from impanel.errors import InputError
from impanel.members import convert
from impanel.members.base import EstimatorMember
from impanel.members.fitting import fit_member, fresh_copy, takes_weights
from impanel.members.linear import logistic_regression
from impanel.selection import All

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

BOTH, BALANCED = [True, False], [None, "balanced"]
TREE = {"max_depth": [1, 4, None], "min_samples_leaf": [1, 5], "max_features": [None, 0.5]}
SVM = {
    "kernel": ["rbf", "linear", "poly", "sigmoid", lambda a, b: a @ b.T],
    "gamma": ["scale", "auto", 0.3],
    "decision_function_shape": ["ovo", "ovr"],
    "class_weight": BALANCED,
}
PENALTY = "alpha" if "alpha" in linear_model.LogisticRegression().get_params() else "C"
SETTINGS = {
    "tree": (tree.DecisionTreeClassifier(), TREE | {"class_weight": BALANCED}),
    "forest": (ensemble.RandomForestClassifier(4), TREE | {"bootstrap": BOTH}),
    "extra-trees": (ensemble.ExtraTreesClassifier(4), TREE | {"class_weight": BALANCED}),
    "boosting": (
        ensemble.GradientBoostingClassifier(n_estimators=3),
        {"init": [None, "zero", naive_bayes.BernoulliNB()], "subsample": [0.6, 1.0]},
    ),
    "histograms": (ensemble.HistGradientBoostingClassifier(max_iter=2), {"max_depth": [2, 3]}),
    "bagging": (
        ensemble.BaggingClassifier(n_estimators=3),
        {
            "estimator": [None, naive_bayes.BernoulliNB(), linear_model.RidgeClassifier()],
            "max_features": [0.5, 1.0],
            "max_samples": [0.2, 1.0],
            "bootstrap_features": BOTH,
        },
    ),
    "logistic": (linear_model.LogisticRegression(), {PENALTY: [0.01, 10], "fit_intercept": BOTH}),
    "sgd": (
        linear_model.SGDClassifier(max_iter=20),
        {"loss": ["hinge", "log_loss", "modified_huber"], "average": BOTH},
    ),
    "ridge": (linear_model.RidgeClassifier(), {"fit_intercept": BOTH, "class_weight": BALANCED}),
    "discriminant": (LinearDiscriminantAnalysis(), {"solver": ["svd", "lsqr", "eigen"]}),
    "gaussian-bayes": (naive_bayes.GaussianNB(), {"var_smoothing": [1e-9, 0.1]}),
    "bernoulli-bayes": (naive_bayes.BernoulliNB(), {"binarize": [0, 0.7], "fit_prior": BOTH}),
    "neighbors": (
        KNeighborsClassifier(),
        {
            "n_neighbors": [1, 6],
            "weights": ["uniform", "distance"],
            "metric": ["manhattan", "euclidean", "cosine"],
        },
    ),
    "network": (MLPClassifier((4,), max_iter=5), {"activation": ["relu", "tanh", "logistic"]}),
    "svm": (svm.SVC(), SVM),
    "svm-breaking-ties": (svm.SVC(break_ties=True), SVM | {"decision_function_shape": ["ovr"]}),
    "linear-svm": (svm.LinearSVC(), {"multi_class": ["ovr", "crammer_singer"], "C": [0.01, 1]}),
    "lightgbm": (
        LGBMClassifier(n_estimators=4, min_child_samples=4, verbose=-1),
        {
            "boosting_type": ["gbdt", "dart"],
            "zero_as_missing": BOTH,
            "use_missing": BOTH,
            "sigmoid": [1, 1, 2],
        },
    ),
    "lightgbm-linear": (LGBMClassifier(n_estimators=4, verbose=-1), {"linear_tree": BOTH}),
    "xgboost": (
        ("XGBClassifier", {"n_estimators": 4}),
        {
            "booster": ["gbtree", "gbtree", "dart"],
            "tree_method": ["hist", "exact"],
            "gamma": [0, 2],
            "num_parallel_tree": [1, 2],
            "missing": [np.nan, np.nan, 0],
        },
    ),
    "catboost": (
        ("CatBoostClassifier", {"iterations": 4, "depth": 3}),
        {"grow_policy": ["SymmetricTree", "Depthwise", "Lossguide"], "nan_mode": ["Min", "Max"]},
    ),
}


def made(name, **settings):
    estimator = SETTINGS[name][0]
    if isinstance(estimator, tuple):
        if not find_spec(name):
            pytest.skip(f"needs {name}")
        estimator = getattr(import_module(name), estimator[0])(**estimator[1])
    return fresh_copy(clone(estimator).set_params(**settings), 0)


def rows(n_classes, seed=0, missing=0.0):
    """Training rows and new ones, with classes that overlap and a column of many zeros."""
    X, y = make_classification(
        450, 6, n_informative=5, n_redundant=0, n_classes=n_classes, flip_y=0.3, random_state=seed
    )
    X[:, 0] = np.maximum(X[:, 0], 0).round()
    X[np.random.default_rng(seed).random(X.shape) < missing] = np.nan
    return X[:150], y[:150], X[150:]


def panel_of(member, X, y, **weights):
    return SelectiveClassifier([member], All(), cv=2).fit(X, y, **weights)


def assert_answers_as(original, panel, new):
    if hasattr(original, "predict_proba"):
        np.testing.assert_allclose(panel.predict_proba(new), original.predict_proba(new), atol=1e-6)
    else:
        np.testing.assert_array_equal(panel.predict(new), original.predict(new))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SETTINGS)
def test_members_with_random_settings_answer_in_a_panel_as_alone(name):
    for seed, settings in enumerate(ParameterSampler(SETTINGS[name][1], 4, random_state=0)):
        estimator, random = made(name, **settings), np.random.default_rng([seed, *name.encode()])
        takes = get_tags(estimator).input_tags
        is_sparse = takes.sparse and not callable(settings.get("kernel")) and random.random() < 0.4
        has_gaps = takes.allow_nan and not (
            is_sparse and convert.library_of(estimator) == "sklearn"
        )
        X, y, new = rows([2, 3, 5, 3][seed], seed, missing=0.1 * has_gaps)
        if is_sparse and name != "catboost":
            X, new = sparse.csr_array(X), sparse.csr_array(new)
        original = clone(estimator).fit(X, y)
        assert_answers_as(original, panel_of(FrozenEstimator(original), X, y), new)
        # A pipeline gets the table unchanged, as the original did.
        assert_answers_as(original, panel_of(make_pipeline(estimator), X, y), new)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("xgboost", {}),
        ("xgboost", {"tree_method": "exact", "gamma": 2, "num_parallel_tree": 2}),
        ("catboost", {}),
        ("catboost", {"grow_policy": "Lossguide", "nan_mode": "Max"}),
    ],
)
def test_other_libraries_boosters_are_saved(name, settings, n_classes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, new = rows(n_classes, missing=0.1)
    save(panel_of(made(name, **settings), X, y), "model")
    original = made(name, **settings).fit(X, y)
    edges = convert.to_arrays(original).scorer.threshold
    edges = edges[np.abs(edges) < 1e30]
    edges = np.r_[edges, np.nextafter(edges, np.inf)]
    new = np.vstack([new, np.tile(edges[:, None], 6)])
    assert_answers_as(original, load("model"), new)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_xgboost_trains_on_rows_that_lack_a_class():
    X, y, new = rows(2)
    proba = fit_member(made("xgboost"), X, 2 * y, 3).predict_proba(new)
    np.testing.assert_allclose(proba[:, ::2], made("xgboost").fit(X, y).predict_proba(new), 1e-5)


def test_xgboost_ends_at_its_best_round():
    X, y, new = rows(2)
    model = made("xgboost", n_estimators=30, early_stopping_rounds=3)
    model.fit(X[:100], y[:100], eval_set=[(X[100:], y[100:])], verbose=False)
    member = convert.to_checked_arrays(model, new)
    assert len(member.scorer.roots) == model.best_iteration + 1 < 27


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        ("histograms", {}, "keeps its trees private.*LGBMClassifier"),
        ("xgboost", {"missing": 0}, "splits on numbers of a dense table"),
        ("catboost", {"loss_function": "MultiClassOneVsAll"}, "no category or text"),
    ],
)
def test_save_says_why_a_booster_is_refused(name, settings, reason, tmp_path):
    X, y, _ = rows(3)
    with pytest.raises(InputError, match=reason):
        save(panel_of(made(name, **settings), X, y), tmp_path / "model")


@pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
def test_frozen_catboost_does_not_read_reordered_columns_by_position():
    X, y, _ = rows(2)
    X = pd.DataFrame(X, columns=list("abcdef"))
    with pytest.raises(InputError, match="columns in the order 'a', 'b'"):
        panel_of(FrozenEstimator(made("catboost").fit(X, y)), X.iloc[:, ::-1], y)


def lose_missing_cells(model):
    trees = convert.trees.from_tree(model)
    return replace(trees, flags=1 - trees.flags)


@pytest.mark.parametrize("faulty", [lose_missing_cells, lambda model: model.renamed_attribute])
def test_a_faulty_conversion_leaves_the_original(faulty, monkeypatch):
    X, y = np.random.default_rng(0).random((3000, 1)), np.arange(3000) % 2
    X[1001] = np.nan  # in one row alone
    X[y == 1] += 1
    monkeypatch.setitem(convert._MEMBERS, tree.DecisionTreeClassifier, faulty)
    assert isinstance(fit_member(made("tree"), X, y, 2), EstimatorMember)


def test_a_faulty_scorer_and_a_faulty_step_leave_the_originals(monkeypatch):
    X, y, new = rows(3)
    linear = convert.linear.Linear(np.eye(6, 3), np.zeros(3))
    monkeypatch.setitem(convert._SCORERS, linear_model.RidgeClassifier, lambda _: linear)
    monkeypatch.setattr(convert, "_step_as_arrays", lambda _: convert.Filler(X[0]))
    pipeline = make_pipeline(SimpleImputer(), preprocessing.StandardScaler(), made("ridge"))
    assert_answers_as(clone(pipeline).fit(X, y), panel_of(pipeline, X, y), new)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_tied_neighbours_do_not_fail_the_check(weights):
    random = np.random.default_rng(0)
    X, y = random.integers(3, size=(300, 4)) * 1.0, random.integers(2, size=300)
    assert type(fit_member(made("neighbors", weights=weights), X, y, 2)).__name__ == "Neighbors"


@pytest.mark.skipif(
    "categorical_features" not in tree.DecisionTreeClassifier().get_params(),
    reason="needs scikit-learn 1.10",
)
@pytest.mark.parametrize("name", ["tree", "forest"])
def test_trees_that_split_on_categories(name):
    X = np.random.default_rng(0).integers(8, size=(400, 2)) * 1.0
    y = X[:, 0].astype(int) % 2
    estimator = made(name, categorical_features=[0], max_features=None)
    panel = panel_of(estimator, X, y)
    assert panel.score(X, y) == 1
    assert_answers_as(clone(estimator).fit(X, y), panel, X)


def test_a_member_that_names_its_category_columns_gets_the_table():
    X = pd.DataFrame({"city": list("abcd") * 50, "age": np.arange(200.0)})
    y = X["city"].isin(["a", "c"])
    member = made("histograms", categorical_features=["city"], max_depth=1)
    assert panel_of(member, X, y).score(X, y) == 1


@pytest.mark.parametrize("frozen", BOTH)
@pytest.mark.filterwarnings("ignore:Converting data")
def test_lightgbm_sees_the_missing_cells_of_a_sparse_matrix(frozen):
    X, y = sparse.csr_array(np.tile([[0], [np.nan]], (50, 1))), np.tile([0, 1], 50)
    member = FrozenEstimator(made("lightgbm").fit(X, y)) if frozen else made("lightgbm")
    assert panel_of(member, X, y).score(X, y) == 1


@pytest.mark.parametrize("break_ties", BOTH)
def test_an_svm_of_many_classes_votes_as_libsvm_does(break_ties):
    X, y, new = rows(5)
    model = svm.SVC(kernel="linear", break_ties=break_ties).fit(X, y)
    scorer = convert.to_checked_arrays(model, X).scorer
    np.testing.assert_array_equal(scorer.scores(new).argmax(axis=1), model.predict(new))
    assert (replace(scorer, winner="score").scores(new).argmax(axis=1) != model.predict(new)).any()


@pytest.mark.parametrize(
    ("model", "n_classes", "has_scores"),
    [
        (svm.SVC(), 3, True),
        (svm.SVC(decision_function_shape="ovo"), 3, False),  # three pairs look like three classes
        (FixedThresholdClassifier(svm.SVC(), threshold=1.0), 2, False),
    ],
)
def test_margins_count_as_class_scores_only_if_they_agree(model, n_classes, has_scores):
    X, y, new = rows(n_classes)
    proba = convert.as_member(model.fit(X, y), X).predict_proba(new)
    np.testing.assert_array_equal(proba.argmax(axis=1), model.predict(new))
    assert (proba.max() < 1) == has_scores


BAYES = [("a", naive_bayes.GaussianNB()), ("b", linear_model.LogisticRegression())]
SCALED = make_pipeline(preprocessing.StandardScaler(), naive_bayes.GaussianNB())


@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.VotingClassifier([*BAYES, ("c", "drop")], voting="soft"),
        ensemble.StackingClassifier(BAYES, cv=2),
        GridSearchCV(BAYES[1][1], {PENALTY: [1, 2]}, cv=2),
        GridSearchCV(SCALED, {"gaussiannb__var_smoothing": [1e-9]}, cv=2),
        make_pipeline(SimpleImputer(), ensemble.VotingClassifier(BAYES, voting="soft")),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_weights_reach_members_that_pass_them_on(estimator):
    X, y = np.random.default_rng(0).normal(size=(400, 1)), np.arange(400) % 2
    member = fit_member(clone(estimator), X, y, 2, weight=1.0 + 8 * y)
    assert member.predict_proba(X)[:, 1].mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("part", [KNeighborsClassifier(), SCALED])
def test_a_vote_takes_no_weights_if_it_cannot_hand_them_to_every_part(part):
    assert not takes_weights(ensemble.VotingClassifier([*BAYES, ("c", part)]))


def test_a_logistic_penalty_means_the_same_in_every_release():
    # With rows at -1 and 1, the loss is least where w = 2C / (1 + exp(w)).
    w = logistic_regression(C=10, tol=1e-9).fit([[-1.0], [1.0]], [0, 1]).coef_.item()
    assert w == pytest.approx(20 / (1 + np.exp(w)), rel=1e-4)
