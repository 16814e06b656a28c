import numpy as np
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.tree import DecisionTreeClassifier

from impanel import MinMaxClassifier, load, save
from impanel.classifiers.minmax.network import combine
from impanel.errors import InputError
from impanel.features import BlockFeatureSelector
from impanel.features.blocks import RULES
from impanel.members.linear import logistic_regression
from impanel.metrics import g_mean
from impanel.preprocessing import NewtonImputer, OutlierMasker
from impanel.presets import m3_svm


def halves(n_rows, **settings):
    X, y = make_classification(2 * n_rows, 6, n_informative=4, random_state=1, **settings)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def scores_of(model, X):
    return model._network.scores(model.encode(X))


# One row, and three positive blocks with two, two and one opponents.
MARGINS, STARTS = np.array([[3.0, -1, 0.5, 2, -6]]), np.array([0, 2, 4])


@pytest.mark.parametrize(
    ("rule", "in_reach", "margin", "weights"),
    [
        ("minmax", None, 0.5, [0, 0, 1, 0, 0]),
        ("minmax", np.array([[True, False, True]]), -1, [0, 1, 0, 0, 0]),
        ("mean", None, -0.3, [0.2] * 5),
        ("vote", None, 0.2 + np.tanh(-0.3) / 10, [0.2] * 5),
        ("medoid", None, 0.5, [0, 0, 1, 0, 0]),
    ],
)
def test_rules_worked_by_hand(rule, in_reach, margin, weights):
    combined = combine(rule, MARGINS, STARTS, in_reach)
    assert combined[0] == pytest.approx([margin])
    assert combined[1][0] == pytest.approx(weights)


def test_an_even_number_of_modules_is_never_a_tie():
    margins, starts = np.array([[3.0, -1], [1, -3]]), np.array([0])
    assert np.sign(combine("vote", margins, starts, None)[0]).tolist() == [1, -1]
    assert combine("medoid", margins, starts, None)[0].tolist() == [1, -1]


@pytest.mark.parametrize("rule", ["minmax", "mean", "medoid"])
def test_three_classes_score_as_the_definition_with_one_svc_per_module(rule):
    X, y, new, _ = halves(240, n_classes=3, weights=[0.5, 0.17, 0.33])
    svm, sums = SVC(C=4, gamma=0.3, tol=1e-9), (X / np.ptp(X, axis=0)).sum(axis=1)
    blocks = []
    for label in range(3):
        rows = np.flatnonzero(y == label)
        blocks.append(np.array_split(rows[np.argsort(sums[rows])], round(len(rows) / 40)))

    def margins(positive, negative):
        rows = np.concatenate([positive, negative])
        return clone(svm).fit(X[rows], np.isin(rows, positive)).decision_function(new)

    g = np.full((3, 3, len(new)), np.inf)
    for i, j in [(1, 0), (1, 2), (2, 0)]:
        grid = np.array([[margins(one, other) for other in blocks[j]] for one in blocks[i]])
        g[i, j] = {
            "minmax": grid.min(axis=1).max(axis=0),
            "mean": grid.mean(axis=(0, 1)),
            "medoid": np.median(grid, axis=(0, 1)),
        }[rule]
        g[j, i] = -g[i, j]
    model = MinMaxClassifier(svm, block_size=40, combine=rule, scale="none").fit(X, y)
    np.testing.assert_allclose(2 * scores_of(model, new), g.min(axis=1).T, atol=1e-5)
    np.testing.assert_array_equal(model.predict(new), g.min(axis=1).argmax(axis=0))


@pytest.mark.parametrize("most_rows", [0, 4096], ids=["too large", "small"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "svm", [SVC(class_weight={"b": 3}), SVC(kernel="poly", coef0=1), NuSVC(nu=0.3, gamma="auto")]
)
def test_one_module_is_the_weighted_svm_itself(svm, layout, most_rows, monkeypatch):
    monkeypatch.setattr("impanel.classifiers.minmax.modules.MOST_ROWS", most_rows)
    X, y, new, _ = halves(100)
    y, weight = np.array(["a", "b"])[y], np.random.default_rng(0).uniform(0.5, 2, 100)
    svm = clone(svm).set_params(tol=1e-9)
    model = MinMaxClassifier(svm, scale="none").fit(layout(X), y, weight)
    expected = svm.fit(X, y, weight).decision_function(new)
    np.testing.assert_allclose(2 * scores_of(model, layout(new))[:, 1], expected, atol=1e-4)


def test_shared_support_vectors_predict_as_separate_members():
    X, y, new, _ = halves(200, n_classes=3)
    shared, separate = (
        MinMaxClassifier(member, block_size=30, scale="none", random_state=0).fit(X, y)
        for member in (SVC(gamma=0.2, tol=1e-9), make_pipeline(SVC(gamma=0.2, tol=1e-9)))
    )
    assert shared._network.modules.support.shape[0] <= len(X)
    np.testing.assert_allclose(shared.predict_proba(new), separate.predict_proba(new), atol=1e-3)


@pytest.mark.parametrize(
    "member",
    [
        logistic_regression(C=100),
        LinearSVC(),
        GaussianNB(var_smoothing=0.01),
        KNeighborsClassifier(),
        DecisionTreeClassifier(max_depth=3),
    ],
)
def test_any_member_learns_a_mixed_table_and_is_saved(member, tmp_path):
    model = MinMaxClassifier(member, block_size=40, split="random", random_state=0)
    model.fit(*mixed_table(240, n_classes=3))
    X, y = mixed_table(n_classes=3, seed=1)
    assert model.score(X, y) > 0.75
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_members_that_cannot_be_saved_predict_and_are_named(tmp_path):
    X, y = mixed_table()
    model = MinMaxClassifier(HistGradientBoostingClassifier(max_iter=5)).fit(X, y)
    assert model.score(X, y) > 0.75
    with pytest.raises(InputError, match="'yes #1 vs no #1'.*HistGradientBoosting"):
        save(model, tmp_path / "model")


@pytest.mark.parametrize(
    ("rule", "split"), [("minmax", "hyperplane"), *((rule, "random") for rule in RULES)]
)
def test_balanced_modules_find_a_rare_class_that_one_svm_misses(rule, split):
    X, y, new, truth = halves(1200, weights=[0.9], class_sep=0.6)
    model = MinMaxClassifier(SVC(), block_size=60, combine=rule, split=split, random_state=0)
    single = clone(model).set_params(block_size=2000)
    found, missed = (g_mean(truth, one.fit(X, y).predict(new)) for one in (model, single))
    assert found > missed + 0.03


@pytest.mark.parametrize("rule", ["minmax", "mean"])
def test_bounded_pairing_is_about_as_good_as_all_pairs(rule):
    X, y, new, truth = halves(1500, weights=[0.7])
    bounded = MinMaxClassifier(block_size=100, combine=rule, n_opponents=3, random_state=0)
    full = clone(bounded).set_params(n_opponents=None)
    ours, best = (g_mean(truth, one.fit(X, y).predict(new)) for one in (bounded, full))
    assert len(bounded.members_) < len(full.members_) / 2
    assert ours > best - 0.02


@pytest.mark.parametrize("n_rows", [1500, 10_000], ids=["second fit", "rows held back"])
def test_probabilities_are_usable_on_a_skewed_table(n_rows):
    X, y, new, truth = halves(n_rows, weights=[0.8], class_sep=0.7)
    model = MinMaxClassifier(block_size=n_rows // 15, n_opponents=3, random_state=0).fit(X, y)
    proba = model.predict_proba(new[:1500])[:, 1]
    truth = truth[:1500]
    assert log_loss(truth, proba) < 0.8 * log_loss(truth, np.full(1500, truth.mean()))
    for side in (proba < 0.5, proba > 0.5):
        assert proba[side].mean() == pytest.approx(truth[side].mean(), abs=0.08)
    assert model._network.grid.n_rows == n_rows - 500 * (n_rows >= 10_000)


def test_a_row_is_explained_by_the_module_that_decided_it():
    X, y, new, _ = halves(300, n_classes=3)
    model = MinMaxClassifier(block_size=50, scale="none", random_state=0).fit(X, y)
    weights, predicted = model.member_weights(new), model.predict(new)
    assert (weights.max(axis=1) == 1).all()
    decider, network = weights.argmax(axis=1), model._network
    margins = network.modules.margins(new)[np.arange(len(new)), decider]
    sides = network.grid.classes[decider] == predicted[:, None]
    assert sides.any(axis=1).all()
    best = 2 * scores_of(model, new).max(axis=1)
    np.testing.assert_allclose(np.where(sides[:, 0], margins, -margins), best)


def test_a_class_of_no_weight_is_never_predicted():
    X, y, new, _ = halves(150, n_classes=3)
    proba = MinMaxClassifier().fit(X, y, sample_weight=y != 1).predict_proba(new)
    assert not proba[:, 1].any()
    np.testing.assert_allclose(proba.sum(axis=1), 1)


def test_features_are_chosen_in_the_classifiers_own_blocks():
    X, y = mixed_table(300, n_classes=3)
    settings = {"n_features": 3, "block_size": 40, "score_func": "relieff", "random_state": 0}
    chosen = BlockFeatureSelector(**settings).fit(X, y).get_feature_names_out().tolist()
    model = MinMaxClassifier(**settings).fit(X, y)
    assert model.selected_features_ == chosen
    blanked = X.assign(**dict.fromkeys(X.columns.difference(chosen), np.nan))
    np.testing.assert_array_equal(model.predict_proba(blanked), model.predict_proba(X))


def test_the_preset_is_the_papers_chain_and_is_saved(tmp_path):
    X, y, new, _ = halves(300, weights=[0.7])
    for table in (X, new):
        table[::9, 0], table[::7, 1] = 50, np.nan
    preset = m3_svm(n_features=4, random_state=0).set_params(block_size=50).fit(X, y)
    chain = make_pipeline(OutlierMasker(), NewtonImputer(), clone(preset).set_params(clean=False))
    np.testing.assert_array_equal(preset.predict(new), chain.fit(X, y).predict(new))
    save(preset, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(new), preset.predict_proba(new))
    assert loaded.selected_features_ == preset.selected_features_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": SVC}, "instance of a classifier"),
        ({"block_size": 0.5}, "block_size must be a whole number"),
        ({"n_opponents": 0}, "n_opponents must be a whole number"),
        ({"split": "plane"}, "Did you mean 'hyperplane'"),
        ({"scale": True}, "scale must be one of"),
        ({"estimator": make_pipeline(SVC()), "clean": True}, "in a pipeline with it"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        MinMaxClassifier(**settings).fit(*mixed_table())


def test_an_svms_own_settings_are_checked():
    with pytest.raises(ValueError, match="'C' parameter of SVC"):
        MinMaxClassifier(SVC(C=-1)).fit(*mixed_table())
