"""Formulas, symmetric trees, ramps, variants, and rows that recur."""

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from specimens import table_of_formulas

import impanel
from impanel import AutoClassifier
from impanel._kernels.trees import split_levels
from impanel._runtime.deadline import Deadline
from impanel.classifiers.auto.search import variant_of
from impanel.encoding.encoder import Encoder
from impanel.encoding.formulas import Formulas, GroupGaps
from impanel.encoding.residuals import Residuals
from impanel.encoding.step import Encoding
from impanel.members.base import Rows
from impanel.members.boosters import BoostedTrees, SymmetricTrees
from impanel.members.linear import Additive
from impanel.members.network import Network, Ramps
from impanel.pool.candidates import Candidate, candidates_of
from impanel.pool.pool import Pool
from impanel.table.dataset import Dataset
from impanel.table.dependence import with_copies_together, with_recurring_rows

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
WITH_FORMULAS = Encoding(scale="none", impute=False, formulas=10**6)


def quick(**settings):
    return AutoClassifier(**{"time_budget": None, "n_jobs": 1, "random_state": 0} | settings)


def test_the_gain_of_a_cut_is_that_of_a_naive_search():
    random = np.random.default_rng(0)
    errors, variances = random.normal(size=(2, 60)).astype("f4"), random.random(60).astype("f4")
    values = random.integers(-3, 4, size=(5, 60)) * np.array([[1], [0.5], [1e9], [-1e-9], [0]])

    def naive(column):
        def gain(below):
            spread = variances[below].sum() * (1 - variances[below].sum() / variances.sum())
            return np.square(errors[:, below].sum(axis=1)).sum() / (spread + 20 * variances.mean())

        return max((gain(column <= cut) for cut in np.unique(column)[:-1]), default=0)

    gains = Residuals(errors, variances, None).gains(values)
    np.testing.assert_allclose(gains, [naive(column) for column in values], rtol=1e-4)


def test_formulas_give_values_worked_by_hand():
    table = Dataset.of(pd.DataFrame({"a": [6, 1], "b": [3, 0], "c": [4, 2]}), [0, 1]).table
    step = Formulas(np.array([[0, 1, 1], [0, 1, 2]]), operations=np.array([[3, -1], [1, 2]]))
    np.testing.assert_array_equal(step.transform(table), [[2, 12], [np.nan, 2]])
    assert step.outputs(table.schema) == [("a / b", (0, 1)), ("(a − b) × c", (0, 1, 2))]


def test_a_planted_ratio_is_the_first_formula():
    X = pd.DataFrame(np.random.default_rng(0).lognormal(size=(600, 8)), columns=list("abcdefgh"))
    data = Dataset.of(X, X["c"] / X["f"] > 1.3)
    [step] = [s for s in Encoder.fit_transform(data, WITH_FORMULAS)[0].steps if type(s) is Formulas]
    assert step.outputs(data.table.schema)[0].name in ("c / f", "f / c")


def test_a_rare_groups_mean_is_the_tables():
    X = pd.DataFrame({"x": [10.0] * 20 + [30.0] * 20 + [225.0], "g": [*"a" * 20, *"b" * 20, "c"]})
    data = Dataset.of(X, np.arange(41) % 2)
    gaps = GroupGaps.of(data, np.array([0]), 1).transform(data.table)
    assert gaps.ravel().tolist() == [0] * 40 + [200]


def test_a_model_of_formulas_saves_exports_and_is_explained_by_its_own_columns(tmp_path):
    (X, y), (new, truth) = table_of_formulas(600, 0), table_of_formulas(200, 1)
    model = quick(portfolio=["lightgbm"], cv=0.3, max_members=1).fit(X, y)
    steps = {type(step) for step in model.panel_.voters[0].encoder.steps}
    assert {Formulas, GroupGaps} <= steps
    assert model.score(new, truth) > 0.9
    new.loc[:3, ["height", "colour"]] = [[0, None], [np.nan, "red"], [-1, "teal"], [1e300, "red"]]
    impanel.save(model, tmp_path / "model")
    loaded = impanel.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert set(model.explain(new[:2]).importance().index) <= set(X)
    pytest.importorskip("onnxruntime")
    impanel.to_onnx(model)  # which checks the graph against the model


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_a_symmetric_tree_takes_the_splits_of_a_naive_search(n_outputs):
    random = np.random.default_rng(n_outputs)
    bins, rows = random.integers(5, size=(4, 90), dtype=np.uint8), np.arange(70, dtype=np.uint32)
    slopes = np.vstack([random.normal(size=(n_outputs, 70)), random.random(70)]).astype("f4")
    splits, leaf, no_noise = np.zeros((3, 2), np.intp), np.empty(90, np.intp), np.zeros(1, "f4")
    split_levels(
        bins, np.full(4, 5), np.arange(4), rows, slopes, np.float32(1), no_noise, splits, leaf
    )
    expected = np.zeros(90, np.intp)

    def gain(split):
        parted = (2 * expected + (bins[split[0]] > split[1]))[:70]
        sums = np.array([np.bincount(parted, one) for one in slopes])
        return (sums[:-1] ** 2 / (sums[-1] + 1)).sum()

    for split in splits.tolist():
        assert tuple(split) == max(np.ndindex(4, 4), key=gain)
        expected = 2 * expected + (bins[split[0]] > split[1])
    assert leaf.tolist() == expected.tolist()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_symmetric_trees_answer_as_they_did_while_they_grew(n_classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 4)).round(1)
    y = np.where(random.random(400) < 0.1, 0, (X[:, 0] > 0) * 1 + (X[:, 1] > 0)) % n_classes
    X[y == 1, 2], X[:, 3] = np.nan, 7
    train, test = Rows(X[:300], y[:300], None), Rows(X[300:], y[300:], None)
    booster = SymmetricTrees(random_state=0)._booster(train, test, n_classes)
    for _ in range(80):
        booster.update()
    loss = log_loss(test.y, booster.member(80).predict_proba(test.X))
    assert loss == pytest.approx(booster.test_loss())
    assert loss < 0.3


def test_a_network_on_ramps_is_one_on_the_numbers():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=80), np.zeros(80), random.random(80) < 0.2])
    ramps = Ramps(X, 6)
    weights = [random.normal(size=(ramps.inputs.shape[1], 5)), random.normal(size=(5, 3))]
    network = Network(weights, [random.normal(size=5), np.zeros(3)], "relu")
    np.testing.assert_allclose(ramps.before(network).scorer.scores(X), network.scores(ramps.inputs))


def test_an_additive_member_learns_a_bump_that_no_line_can():
    X = np.random.default_rng(0).normal(size=(800, 2))
    y = (abs(X[:, 0]) < 0.7).astype(int)
    assert (
        np.mean(Additive(1).fit(X[:600], y[:600]).predict_proba(X[600:]).argmax(1) == y[600:])
        > 0.93
    )


def test_variants_differ_stay_in_range_and_learn_more_slowly():
    settings = {"learning_rate": 0.1, "num_leaves": 2, "feature_fraction": 0.9, "max_bin": 63}
    parent, random = Candidate("a", BoostedTrees(settings), None), np.random.default_rng(0)
    drawn = pd.DataFrame([variant_of(parent, "b", 2, random).estimator.settings for _ in range(30)])
    assert (drawn["num_leaves"].min(), drawn["feature_fraction"].max()) == (2, 1)
    assert drawn["num_leaves"].nunique() > 2
    assert drawn[["learning_rate", "max_bin"]].drop_duplicates().values.tolist() == [[0.05, 63]]


def test_a_long_budget_tries_more_members_but_not_on_noise():
    X = np.random.default_rng(0).normal(size=(150, 3))
    y = X[:, 0] + X[:, 1] ** 2 + X[:, 2] > 1

    def n_tried(seconds, y):
        return len(quick(time_budget=seconds, portfolio=["kernel"], cv=0.5).fit(X[:, :2], y).tried_)

    assert n_tried(3_600, y) >= n_tried(60, y) + 30
    assert n_tried(3_600, np.arange(150) % 2) <= 4  # the portfolio's own


def recurring_table(n_rows, seed):
    """Draws from 500 people whose labels are coin flips, so only a known row can be told."""
    people = np.random.default_rng(0)
    X, y = people.normal(size=(500, 4)), people.integers(2, size=500)
    rows = np.random.default_rng(seed).choice(500, n_rows, p=people.dirichlet(np.full(500, 0.5)))
    return X[rows], y[rows]


def test_recurring_rows_are_served_and_each_kind_gets_its_own_figure():
    model = quick(portfolio=["linear", "forest"], keep_rows=True).fit(*recurring_table(600, 1))
    assert model.score(*recurring_table(400, 2)) > 0.85
    assert model.estimate_["verdict"].startswith("The model shows no skill for rows unlike any")
    assert model.estimate_["alternatives"]["shuffled"]["scores"]["panel"]["accuracy"] > 0.85


@pytest.mark.parametrize("made", ["every row twice", "one class oversampled"])
def test_copies_that_were_made_stay_together(made):
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    rows = np.repeat(np.arange(200), 2 if made == "every row twice" else 1 + 2 * y)
    data = with_copies_together(Dataset.of(X[rows], y[rows]))
    for train, test in with_recurring_rows(data).splits(5, 0):
        assert not set(rows[train]) & set(rows[test])


def test_a_booster_whose_refit_is_cut_short_does_not_vote(monkeypatch):
    usual = BoostedTrees.fit

    def hurried(self, *rows, **weights):
        return usual(self.by(Deadline(-1)), *rows, **weights)

    X, y = mixed_table(200)
    members = [LogisticRegression(), BoostedTrees({"min_data_in_leaf": 5})]
    data = Dataset.of(X, y)
    pool = Pool(data, data.splits(3, 0), 1, 0, Deadline())
    pool.judge(candidates_of(members, 0), "Judging")
    monkeypatch.setattr(BoostedTrees, "fit", hurried)
    pool.refit(pool.names)
    assert (list(pool.fitted), pool.late) == (["LogisticRegression"], ["BoostedTrees"])
