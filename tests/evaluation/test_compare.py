import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    StratifiedKFold,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from subjects import small_pool

from impanel import SelectiveClassifier, compare
from impanel.classifiers.methods import BASELINES
from impanel.errors import ImpanelWarning, InputError
from impanel.evaluation import friedman_holm
from impanel.members.linear import logistic_regression
from impanel.metrics import confusion_entropy, g_mean
from impanel.selection import All, ConfusionEntropy, Greedy, KnoraE, Ola, SingleBest

TIMES = ["fit_seconds", "predict_seconds"]
FITS, TESTS = [], []


class Spy(ClassifierMixin, BaseEstimator):
    """Naive Bayes that records what it sees, and can be told to break."""

    def __init__(self, most_rows=None):
        self.most_rows = most_rows

    def fit(self, X, y):
        if self.most_rows is not None and len(y) > self.most_rows:
            raise MemoryError("too many rows")
        FITS.append(X)
        self.bayes_ = GaussianNB().fit(X, y)
        self.classes_ = self.bayes_.classes_
        return self

    def predict(self, X):
        TESTS.append(X)
        return self.bayes_.predict(X)


@pytest.fixture(autouse=True)
def _forget():
    FITS.clear()
    TESTS.clear()


def numbers(n_classes=2, n_rows=120, seed=0):
    shape = {"n_informative": 4, "n_classes": n_classes, "n_clusters_per_class": 1}
    return make_classification(n_rows, 6, **shape, flip_y=0.1, random_state=seed)


def raw(estimator):
    """In a pipeline, so that it gets the table as it is."""
    return make_pipeline(estimator)


@pytest.mark.parametrize(("n_classes", "positive"), [(2, 1), (2, 0), (2, None), (3, None)])
def test_every_score_equals_cross_validates(n_classes, positive):
    X, y = numbers(n_classes)
    model, cv = make_pipeline(StandardScaler(), LogisticRegression()), StratifiedKFold(3)
    of = {"average": "macro"} if positive is None else {"pos_label": positive}
    scoring = {
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced_accuracy",
        "precision": metrics.make_scorer(metrics.precision_score, **of),
        "recall": metrics.make_scorer(metrics.recall_score, **of),
        "f1": metrics.make_scorer(metrics.f1_score, **of),
        "auc": "roc_auc_ovr",
        "log_loss": metrics.make_scorer(metrics.log_loss, response_method="predict_proba"),
        "g_mean": metrics.make_scorer(g_mean),
        "mcc": "matthews_corrcoef",
        "cen": metrics.make_scorer(confusion_entropy),
    }
    expected = cross_validate(model, X, y, cv=cv, scoring=scoring)
    scores = compare([model], X, y, cv=cv, positive=positive).scores
    for name in scoring:
        assert scores[name].tolist() == pytest.approx(expected[f"test_{name}"]), name
    assert (scores[TIMES] > 0).all(axis=None)


def test_a_classifiers_own_threshold_counts():
    eager = FixedThresholdClassifier(LogisticRegression(), threshold=0.0)
    scores = compare([eager], *numbers(), cv=2, positive=1).scores
    assert (scores["recall"] == 1).all()
    assert (scores["auc"] > 0.6).all()


def test_scores_without_probabilities_give_an_auc_and_no_log_loss():
    result = compare({"svm": SVC(), "bayes": GaussianNB()}, *numbers(), cv=2, metric="log-loss")
    svm = result.summary().iloc[0]
    assert svm["auc"] > 0.6
    assert np.isnan(svm["log_loss"])
    assert result.verdict.endswith("Left out for failing or giving no log loss: svm.")


def test_every_baseline_takes_text_missing_cells_and_named_classes():
    names = sorted(set(BASELINES) - {"xgboost", "single-best", "all"})
    accuracy = compare(names, *mixed_table(180, 3), cv=0.3).means().iloc[0]
    assert accuracy.pop("majority") == pytest.approx(1 / 3, abs=0.02)
    assert (accuracy > 0.7).all()


def test_xgboost_takes_named_classes_even_if_a_fold_lacks_one():
    pytest.importorskip("xgboost")
    X, y = mixed_table()
    y[0] = "a rare one"
    assert compare(["xgboost"], X, y, cv=2).means().iloc[0, 0] > 0.7


def test_sparse_tables_and_a_class_of_one_row():
    X, y = numbers()
    y[0] = 7
    result = compare(["naive-bayes", "svm"], sparse.csr_array(X), y, cv=3)
    assert result.scores["error"].isna().all()
    assert (result.scores["accuracy"] > 0.5).all()


def test_methods_share_folds_and_repeats_differ():
    X = np.arange(60.0)[:, None]
    compare([raw(Spy()), raw(Spy())], X, np.arange(60) % 3, cv=3, repeats=2)
    tested = [frozenset(rows[:, 0]) for rows in TESTS]
    assert tested[::2] == tested[1::2]
    assert len(set(tested)) == 6
    assert frozenset.union(*tested[:6]) == set(range(60))
    assert all(rows.isdisjoint(fit[:, 0]) for rows, fit in zip(tested, FITS, strict=True))


def test_a_group_is_on_one_side_and_is_no_feature():
    X = pd.DataFrame({"patient": np.arange(90) // 3, "copy": np.arange(90.0) // 3})
    compare([raw(Spy())], X, np.arange(90) // 3 % 2, cv=3, groups="patient")
    assert len(FITS) == 3
    for train, test in zip(FITS, TESTS, strict=True):
        assert list(train) == ["copy"]
        assert set(train["copy"]).isdisjoint(test["copy"])


def test_ordered_folds_train_only_on_earlier_rows():
    day = np.random.default_rng(0).permutation(80) // 4
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D")
    compare([raw(Spy())], day[:, None], np.arange(80) % 2, cv=3, order=dates)
    assert [len(rows) for rows in FITS] == [20, 40, 60]
    assert all(train.max() < test.min() for train, test in zip(FITS, TESTS, strict=True))


def test_selectors_share_one_pool_and_score_as_they_do_alone():
    X, y = numbers()
    selectors = [All(), SingleBest(), Greedy(), ConfusionEntropy(), KnoraE(), Ola()]
    models = [SelectiveClassifier([Spy(), *small_pool()], s, cv=3) for s in selectors]
    together = compare(models, X, y, cv=StratifiedKFold(2))
    assert len(FITS) == 2 * (3 + 1)  # in each fold, three inner folds and one refit
    for model, (name, scores) in zip(
        models, together.scores.groupby("method", sort=False), strict=True
    ):
        assert name == type(model.selector).__name__
        model.set_params(random_state=0)
        alone = cross_validate(model, X, y, cv=StratifiedKFold(2), scoring="neg_log_loss")
        assert scores["log_loss"].tolist() == pytest.approx(-alone["test_score"])


def test_different_pools_are_not_shared():
    models = [SelectiveClassifier([logistic_regression(C=C)], All(), cv=2) for C in (1e-4, 1)]
    weak, strong = compare(models, *numbers(), cv=2).means("log_loss").iloc[0]
    assert weak > strong + 0.02


def test_shuffled_labels_score_chance_even_with_feature_selection():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 1000)), np.arange(100) % 2
    chooser = make_pipeline(SelectKBest(k=10), GaussianNB())
    tables = {shuffle: (X, random.permutation(y)) for shuffle in range(20)}
    honest = compare([chooser], tables, cv=2).means("balanced_accuracy")
    assert honest.mean().item() == pytest.approx(0.5, abs=0.03)
    chosen_on_all_rows = SelectKBest(k=10).fit_transform(*tables[0])
    assert compare([GaussianNB()], chosen_on_all_rows, tables[0][1]).means().iloc[0, 0] > 0.7


def test_a_failing_method_is_recorded_and_the_rest_go_on():
    tables = {"small": numbers(n_rows=60), "large": numbers(), "other": numbers(seed=1, n_rows=60)}
    methods = {"fragile": Spy(most_rows=50), "bayes": "naive-bayes", "none": "majority"}
    with pytest.warns(ImpanelWarning, match="'fragile' failed on large.*too many rows"):
        result = compare(methods, tables, cv=2)
    failed = result.scores.dropna(subset="error")
    assert failed[["table", "method"]].to_numpy().tolist() == [["large", "fragile"]] * 2
    assert result.means().isna().sum().tolist() == [1, 0, 0]
    assert result.test.ranks.to_dict() == {"bayes": 1, "none": 2}
    assert "Left out for failing or giving no accuracy: fragile." in result.verdict
    assert "failed" in result.to_markdown()


def test_many_tables_are_ranked_and_one_is_tested_by_folds():
    tables = {f"t{seed}": numbers(seed=seed) for seed in range(8)}
    methods = ["majority", "naive-bayes"]
    many = compare(methods, tables, cv=2, control="naive_bayes")
    assert many.test.p_value == friedman_holm(many.means()).p_value
    assert many.verdict.endswith("naive-bayes is significantly better than majority (p = 0.0078).")
    one = compare(methods, *mixed_table())
    assert "majority (the control) is significantly worse than naive-bayes (p " in one.verdict
    assert "too few to test" in compare(methods, *numbers(), cv=0.3).verdict


def test_weights_count_in_training_and_in_every_score():
    (X, y), weight = numbers(), np.random.default_rng(0).integers(4, size=120)
    train, test = np.arange(80), np.arange(80, 120)
    table = pd.DataFrame(X).add_prefix("x").assign(w=weight)
    methods = [GaussianNB(), SelectiveClassifier([GaussianNB()], All()), Spy()]
    with pytest.warns(ImpanelWarning, match="Spy: It takes no weights"):
        result = compare(methods, table, y, cv=[(train, test)], sample_weight="w")
    peer = GaussianNB().fit(X[train], y[train], weight[train])
    expected = metrics.log_loss(y[test], peer.predict_proba(X[test]), sample_weight=weight[test])
    assert result.scores["log_loss"][:2].tolist() == pytest.approx([expected] * 2, rel=1e-4)
    assert FITS[0].shape == (np.count_nonzero(weight[train]), 6)
    assert "counted by its weight" in result.to_text()


def test_the_cache_tells_weights_apart(tmp_path):
    (X, y), weight = numbers(), np.linspace(1, 9, 120)
    first, second = (
        compare(["naive-bayes"], {"t": (X, y, one)}, cv=2, cache=tmp_path).means().iloc[0, 0]
        for one in (weight, weight[::-1])
    )
    assert first != second


@pytest.mark.parametrize("kind", ["groups", "order"])
def test_another_librarys_inner_folds_respect_groups_and_time(kind):
    values, y = np.arange(120) // 4, np.arange(120) % 2
    search = GridSearchCV(Spy(), {"most_rows": [None]}, cv=2)
    compare([make_pipeline(search)], values[:, None], y, cv=2, **{kind: values})
    assert len(FITS) == len(TESTS) == 2 * (2 + 1)  # in each fold, two inner folds and a refit
    for trained, tested in zip(FITS, TESTS, strict=True):
        assert not np.isin(tested, trained).any()
        assert kind == "groups" or tested.min() > trained.max()


def test_stacking_runs_in_time_order():
    assert compare(["stacking"], *numbers(), cv=2, order="rows").means().iloc[0, 0] > 0.6


def test_a_frozen_part_is_pointed_out():
    X, y = numbers()
    model = SelectiveClassifier([FrozenEstimator(GaussianNB().fit(X, y))])
    with pytest.warns(ImpanelWarning, match="hold only if those parts never saw these rows"):
        compare([model], X, y, cv=2)


def test_an_interrupted_run_resumes_from_its_finished_folds(tmp_path, monkeypatch):
    X, y = numbers()
    expected, fit = compare([Spy()], X, y).scores.drop(columns=TIMES), Spy.fit
    FITS.clear()

    def interrupted(self, X, y):
        if len(FITS) == 3:
            raise KeyboardInterrupt
        return fit(self, X, y)

    with monkeypatch.context() as patch:
        patch.setattr(Spy, "fit", interrupted)
        with pytest.raises(KeyboardInterrupt):
            compare([Spy()], X, y, cache=tmp_path)
    resumed = compare([Spy()], X, y, cache=tmp_path)
    assert len(FITS) == 5
    pd.testing.assert_frame_equal(resumed.scores.drop(columns=TIMES), expected)


def test_the_cache_serves_only_what_is_unchanged(tmp_path):
    X, y = numbers()

    def new_fits(model, X=X, y=y, **settings):
        FITS.clear()
        compare([model, "majority"], X, y, cv=2, cache=tmp_path, **settings)
        return len(FITS)

    assert new_fits(Spy()) == 2
    assert new_fits(Spy(), metric="f1", positive=1) == 0
    assert new_fits(Spy(), repeats=2) == 2
    assert new_fits(Spy(most_rows=999)) == 2
    assert new_fits(Spy(), X=X + np.eye(*X.shape)) == 2
    assert new_fits(Spy(), y=1 - y) == 2
    assert new_fits(Spy(), random_state=1) == 2
    for kept in tmp_path.rglob("output.pkl"):
        kept.write_bytes(kept.read_bytes()[:40])
    assert [new_fits(Spy()), new_fits(Spy())] == [2, 0]
    with_lambda = make_pipeline(FunctionTransformer(lambda X: X), Spy())
    with pytest.warns(ImpanelWarning, match="not cached"):
        assert [new_fits(with_lambda), new_fits(with_lambda)] == [2, 2]


def test_a_seed_fixes_the_result_and_the_callers_estimator_is_untouched():
    model = SelectiveClassifier(small_pool(), cv=2)
    first, second = (compare([model, "bagging"], *mixed_table(), cv=2).scores for _ in range(2))
    pd.testing.assert_frame_equal(first.drop(columns=TIMES), second.drop(columns=TIMES))
    assert model.random_state is None
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": ["random-forrest"]}, "Did you mean 'random-forest'"),
        ({"methods": ["svm", "SVM"]}, "More than one method is named 'svm'"),
        ({"methods": [KnoraE()]}, "Put a selector in a SelectiveClassifier"),
        ({"methods": []}, "at least one method"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"positive": "yess"}, "Did you mean 'yes'"),
        ({"control": "svm"}, "must be one of 'majority'"),
        ({"cv": 1}, "two or more folds"),
        ({"cv": [(np.arange(100), np.arange(90, 150))]}, "also a training row"),
        ({"repeats": 0}, "1 or more"),
        ({"repeats": 2, "order": "noise"}, "same in every repeat"),
        ({"groups": "sise"}, "Did you mean 'size'"),
        ({"groups": "colour"}, "has no value in"),
        ({"groups": "size", "cv": [(np.arange(90), np.arange(90, 150))]}, "on both sides"),
        ({"groups": "size", "order": "noise"}, "only one of the two"),
        ({"order": "size"}, "not all numbers or dates"),
    ],
)
def test_mistakes_are_named(settings, message):
    X, y = mixed_table()
    with pytest.raises(InputError, match=message):
        compare(**{"methods": ["majority"], "X": X, "y": y} | settings)
