"""Each kind of plain member against the estimator that it was made from."""

from dataclasses import replace

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import ensemble, linear_model, naive_bayes, preprocessing
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from impanel.members.convert import to_arrays, to_checked_arrays
from impanel.members.fitting import fit_member, fresh_copy
from impanel.members.kernel import resolved_gamma
from impanel.storage.packing import Packer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TREES = [
    DecisionTreeClassifier(class_weight="balanced", min_samples_leaf=3),
    ExtraTreeClassifier(),
    ensemble.RandomForestClassifier(8),
    ensemble.ExtraTreesClassifier(8),
    ensemble.BaggingClassifier(n_estimators=4, max_features=0.6),
    LGBMClassifier(n_estimators=15, min_child_samples=5),
]
OTHERS = [
    DecisionTreeClassifier(min_samples_split=1000),  # a lone leaf
    LGBMClassifier(n_estimators=3, min_child_samples=1000),
    ensemble.GradientBoostingClassifier(n_estimators=10),
    linear_model.LogisticRegression(),
    linear_model.LogisticRegression(fit_intercept=False),
    LinearDiscriminantAnalysis(),
    naive_bayes.GaussianNB(),
    naive_bayes.MultinomialNB(),
    naive_bayes.BernoulliNB(binarize=1.0),
    KNeighborsClassifier(),
    KNeighborsClassifier(7, weights="distance"),
    KNeighborsClassifier(p=1),
    KNeighborsClassifier(metric="cosine"),
    DummyClassifier(),
    *(MLPClassifier((6, 4), a, max_iter=15) for a in ("relu", "tanh", "logistic", "identity")),
]


def rows(n_classes, missing=0.0):
    X, y = make_classification(400, 6, n_informative=4, n_classes=n_classes, random_state=0)
    X = np.abs(X + 1)
    X[:, 1:][np.random.default_rng(0).random((400, 5)) < missing] = np.nan
    return X[:200], y[:200], X[200:]


def assert_same(estimator, X, y, new):
    model = fresh_copy(estimator, 0).fit(X, y)
    plain = to_checked_arrays(model, X, y)
    np.testing.assert_allclose(plain.predict_proba(new), model.predict_proba(new), atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("estimator", TREES + OTHERS, ids=lambda e: type(e).__name__)
def test_probabilities_are_the_originals(estimator, n_classes):
    assert_same(estimator, *rows(n_classes))


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=10),
        linear_model.SGDClassifier(loss="log_loss"),
    ],
)
def test_losses_for_two_classes_only(estimator):
    assert_same(estimator, *rows(2))


@pytest.mark.parametrize("estimator", TREES, ids=lambda e: type(e).__name__)
def test_trees_route_missing_cells_as_the_originals_do(estimator):
    X, y, new = rows(3, missing=0.2)
    new[::3, 0] = np.nan  # a column that was whole in training
    assert_same(estimator, X, y, new)


@pytest.mark.parametrize(
    "estimator",
    [TREES[2], linear_model.LogisticRegression(), KNeighborsClassifier(), OTHERS[8], OTHERS[-1]],
    ids=lambda e: type(e).__name__,
)
def test_sparse_rows(estimator):
    X, y, new = rows(3)
    X[:, 1:] *= X[:, 1:] > 1
    assert_same(estimator, sparse.csr_array(X), y, sparse.csr_array(new))


def test_values_at_a_threshold_are_rounded_as_scikit_learn_rounds_them():
    X = np.random.default_rng(0).random((300, 1))
    model = DecisionTreeClassifier().fit(X, np.arange(300) % 2)
    edges = np.r_[model.tree_.threshold, to_arrays(model).threshold]
    new = np.r_[edges, np.nextafter(edges, 1), edges + 1e-8, edges - 1e-8][:, None]
    np.testing.assert_array_equal(to_arrays(model).predict_proba(new), model.predict_proba(new))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_lightgbm_splits_on_categories(n_classes):
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(70, size=3000), random.integers(3, size=3000)]) * 1.0
    y = ((X[:, 0] * 7 + X[:, 1]) % 5 % n_classes).astype(int)
    X[::17, 0] = np.nan
    model = fresh_copy(LGBMClassifier(n_estimators=12, min_data_per_group=5), 0)
    model.fit(X, y, categorical_feature=[0, 1])
    new = np.vstack([X[:300], [[500, 1], [np.nan, np.nan], [71, 9]]])
    assert len(to_arrays(model).scorer.category_sets) > 10
    np.testing.assert_allclose(to_arrays(model).predict_proba(new), model.predict_proba(new))


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("svm", [SVC(), SVC(kernel="poly", coef0=1), SVC(kernel="linear"), NuSVC()])
def test_svm_margins_are_libsvms(svm, n_classes, layout):
    X, y, new = rows(n_classes)
    X, new = layout(X), layout(new)
    original = clone(svm).set_params(decision_function_shape="ovo").fit(X, y)
    plain = to_arrays(clone(svm).set_params(gamma=resolved_gamma("scale", X)).fit(X, y))
    margins = plain.scorer.machine.margins(new)
    expected = original.decision_function(new).reshape(margins.shape)
    np.testing.assert_allclose(-margins if n_classes == 2 else margins, expected, atol=1e-6)
    np.testing.assert_array_equal(plain.predict_proba(new).argmax(axis=1), original.predict(new))


@pytest.mark.parametrize("estimator", [SVC(), LinearSVC(), linear_model.RidgeClassifier()])
def test_calibration_keeps_the_labels_and_betters_the_probabilities(estimator):
    X, y = make_classification(1200, 6, class_sep=2, n_clusters_per_class=1, random_state=0)
    raw, calibrated = (
        fit_member(clone(estimator), X[:400], y[:400], 2, calibrate=calibrate).predict_proba(
            X[400:]
        )
        for calibrate in (False, True)
    )
    labels = clone(estimator).fit(X[:400], y[:400]).predict(X[400:])
    np.testing.assert_array_equal(calibrated.argmax(axis=1), labels)
    assert log_loss(y[400:], calibrated) < 0.7 * log_loss(y[400:], raw)


@pytest.mark.parametrize(
    "scaler", ["StandardScaler", "MinMaxScaler", "RobustScaler", "MaxAbsScaler"]
)
def test_a_pipeline_of_imputer_and_scaler_is_plain_data(scaler):
    X, y, new = rows(3, missing=0.1)
    steps = SimpleImputer(), getattr(preprocessing, scaler)(), KNeighborsClassifier()
    member = fit_member(clone(make_pipeline(*steps)), X, y, 3)
    expected = make_pipeline(*steps).fit(X, y).predict_proba(new)
    np.testing.assert_allclose(member.predict_proba(new), expected)
    assert Packer().pack(member)


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), naive_bayes.GaussianNB()])
def test_a_member_answers_for_classes_and_columns_that_it_never_saw(estimator):
    X, y, new = rows(2)
    columns = np.array([4, 1])
    proba = fit_member(fresh_copy(estimator, 0), X, 2 * y + 1, 4, columns=columns).predict_proba(
        new
    )
    expected = fresh_copy(estimator, 0).fit(X[:, columns], y).predict_proba(new[:, columns])
    np.testing.assert_allclose(proba[:, [1, 3]], expected)
    assert not proba[:, [0, 2]].any()


@pytest.mark.parametrize(
    ("field", "value", "fault"),
    [
        ("children", 10**6, "node out of range"),
        ("children", -(10**6), "node out of range"),
        ("children", 0, "cycle"),
        ("roots", 10**6, "node out of range"),
        ("feature", -1, "column out of range"),
        ("feature", 6, "column out of range"),
        ("offsets", 1, "output out of range"),
        ("flags", 2, "category set out of range"),
    ],
)
def test_tree_arrays_are_bounds_checked(field, value, fault):
    X, y, new = rows(2)
    trees = to_arrays(DecisionTreeClassifier().fit(X, y))
    damaged = getattr(trees, field).copy()
    damaged.flat[-1] = value
    with pytest.raises(ValueError, match=fault):
        replace(trees, **{field: damaged}).predict_proba(new)


def test_the_tree_kernel_matches_a_walk_in_python():
    X, y, new = rows(3, missing=0.2)
    trees = to_arrays(ensemble.RandomForestClassifier(5, random_state=0).fit(X, y))

    def leaf(row, node):
        while node >= 0:
            x = row[trees.feature[node]]
            right = trees.flags[node] if np.isnan(x) else x > trees.threshold[node]
            node = trees.children[node, int(right)]
        return trees.values[~node]

    walked = [sum(leaf(row, root) for root in trees.roots) for row in new]
    np.testing.assert_allclose(trees.sums(new), walked)
