"""Decisions and prediction sets: worked by hand, against naive twins, and through a model."""

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from impanel import AutoClassifier, DampedAdaBoostClassifier, SelectiveClassifier, load, save
from impanel.errors import ImpanelWarning, InputError, without_notes
from impanel.heldout.costs import cost_matrix
from impanel.heldout.decisions import choose
from impanel.heldout.rows import HeldOut
from impanel.heldout.sets import cutoffs, set_outcome, sets_of
from impanel.heldout.stored import MOST_ROWS, aligned, as_stored
from impanel.metrics.predictions import Predictions
from impanel.reports.decision import described
from impanel.table.dataset import Dataset
from impanel.table.splits import INDEPENDENT

CLASSES = ["paid", "late"]


def rows_of(y, late, weight=None):
    late = np.asarray(late, dtype=float)
    return Predictions(np.asarray(y), np.column_stack([1 - late, late]), weight, CLASSES)


def calibrated(n_rows, seed=0, offset=-3):
    random = np.random.default_rng(seed)
    late = expit(1.5 * random.normal(size=n_rows) + offset)
    return rows_of((random.random(n_rows) < late).astype(int), late)


def decided(rows, goal, wanted):
    kept = as_stored(HeldOut.of(rows, INDEPENDENT))
    return described(choose(goal, wanted, CLASSES, 1, kept), CLASSES)


TWENTY = rows_of([1] * 8 + [0, 0, 1] + [0] * 8 + [1], np.arange(20, 0, -1) / 25)


@pytest.mark.parametrize(
    ("goal", "wanted", "flagged"),
    [
        ("recall", 0.8, 8),
        ("recall", 0.81, 11),
        ("recall", 1, 20),
        ("precision", 0.8, 11),
        ("precision", 0.6, 11),  # flagging 15 would catch no more
        ("share", 0.25, 5),
        ("threshold", 0.6, 6),
    ],
)
def test_worked_thresholds(goal, wanted, flagged):
    decision = decided(TWENTY, goal, wanted)
    assert decision.decide(TWENTY.support).tolist() == [1] * flagged + [0] * (20 - flagged)
    assert decision.expected["share"]["value"] == pytest.approx(flagged / 20)
    assert decision.expected["recall"]["value"] == pytest.approx(TWENTY.y[:flagged].sum() / 10)


def test_a_decision_says_what_to_expect():
    assert str(decided(TWENTY, "recall", 0.8)).startswith(
        "Flag 'late' from a probability of 0.5, for a recall of 80%. On held-out rows it flags "
        "40% of rows, catches 80% of 'late' (4"
    )


def test_a_precision_out_of_reach_names_the_most():
    with pytest.raises(InputError, match=r"The most is 81.8%, which catches 90%"):
        decided(TWENTY, "precision", 0.95)


def test_a_share_that_ties_bar_is_noted():
    with pytest.warns(ImpanelWarning, match="nearest share is 50%"):
        decided(rows_of([1, 0] * 10, [0.9, 0.1] * 10), "share", 0.1)


@pytest.mark.parametrize("goal", ["recall", "precision", "share"])
def test_integer_weights_count_as_repeated_rows(goal):
    rows, weight = calibrated(400, offset=0), np.random.default_rng(1).integers(4, size=400)
    weighted = rows_of(rows.y, rows.support[:, 1], weight.astype(float))
    repeated = rows.take(np.arange(400).repeat(weight))
    assert decided(weighted, goal, 0.7).threshold == decided(repeated, goal, 0.7).threshold


def test_on_new_rows_recall_and_coverage_are_as_asked():
    new, recalls, coverages = calibrated(100_000, seed=999), [], []
    on_truth = new.support[np.arange(len(new.y)), new.y]
    for seed in range(60):
        rows = calibrated(500, seed)
        recalls.append((on_truth[new.y == 1] >= decided(rows, "recall", 0.8).threshold).mean())
        coverages.append((on_truth >= cutoffs(rows, 0.9, per_class=False)[0]).mean())
    assert np.mean(recalls) == pytest.approx(0.8, abs=0.02)
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.005)


def test_worked_cutoffs():
    rows = rows_of([1] * 9 + [0] * 4, np.r_[np.arange(1, 10) / 10, 0.1, 0.2, 0.3, 0.4])
    # Places 4 of 4 and 7 of 9: 0.48 + 1.645 * sqrt(0.25 / n) is 0.89 and 0.754.
    assert cutoffs(rows, 0.5) == pytest.approx([0.6, 0.3], abs=1e-5)
    many = rows_of([0, 1] * 999, np.repeat(np.arange(1, 1000) / 1000, 2))
    assert cutoffs(many, 0.9) == pytest.approx([0.1, 0.1], abs=1e-5)  # place 900 of 999


def test_with_few_rows_of_a_class_its_coverage_seldom_falls_short():
    late = (new := calibrated(100_000, seed=999)).support[new.y == 1, 1]
    found = np.array([(late >= cutoffs(calibrated(1_000, s), 0.9)[1]).mean() for s in range(100)])
    assert (found < 0.88).mean() < 0.1
    assert found.mean() < 0.95


def test_a_class_of_two_rows_does_not_make_every_row_unsure():
    rows = rows_of([0] * 98 + [1, 1], [0.0001] * 98 + [0.3, 0.6])
    with pytest.warns(ImpanelWarning, match="of 'late' are too few to vouch for a coverage of 90%"):
        least = cutoffs(rows, 0.9)
    assert least[1] == pytest.approx(0.1 * rows.support[:, 1].mean(), rel=1e-5)
    assert set_outcome(rows, least)["unsure"] == 0.01


def test_sets_cover_a_rare_class_too():
    rows, new = calibrated(20_000), calibrated(20_000, seed=1)
    by_class, overall = (set_outcome(new, cutoffs(rows, 0.9, each)) for each in (True, False))
    assert by_class["least_coverage"] == pytest.approx(0.9, abs=0.02)
    assert overall["least_coverage"] < 0.3


def test_a_set_holds_the_likeliest_class_whatever_its_cutoff():
    proba = np.array([[0.9998, 0.0002], [0.8, 0.2]])
    assert sets_of(proba, np.array([0.9999, 0.1])).tolist() == [[True, False], [True, True]]


@pytest.mark.parametrize(
    "costs",
    [
        [[0, 1], [10, 0]],
        {"late": 10},
        {("late", "paid"): 10},
        {"late": {"paid": 10}},
        pd.Series({"late": 10, "paid": 1}),
        pd.DataFrame([[10, 0], [0, 1]], ["late", "paid"], ["Paid", "Late"]),
    ],
)
def test_every_way_to_state_costs(costs):
    assert cost_matrix(costs, CLASSES).tolist() == [[0, 1], [10, 0]]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"lat": 10}, "Did you mean 'late'"),
        ([1, 10], "shape"),
        ([[0, "a"], [1, 0]], "must be numbers"),
        ([[0, np.nan], [1, 0]], "predicting 'late' for 'paid' is missing"),
        ([[5, 0], [0, 5]], "gains"),
        (pd.DataFrame([[10, 0]], ["late"], CLASSES), "one row and one column for each"),
    ],
)
def test_bad_costs(costs, message):
    with pytest.raises(InputError, match=message):
        cost_matrix(costs, CLASSES)


def test_costs_follow_theory_unless_the_probabilities_lean():
    rows, costs = calibrated(5_000), {"late": 10}
    assert (
        decided(rows, "costs", costs).decide(rows.support) == (rows.support[:, 1] > 1 / 11)
    ).all()
    odds = 8 * rows.support[:, 1] / rows.support[:, 0]
    leaning = decided(rows_of(rows.y, odds / (1 + odds)), "costs", costs)
    least = decided(rows, "costs", costs).expected["cost"]["value"]
    assert leaning.expected["cost"]["value"] < 1.05 * least


def test_many_classes_get_the_least_expected_cost():
    random = np.random.default_rng(0)
    costs, proba = random.random((4, 4)) * (1 - np.eye(4)), random.dirichlet(np.ones(4), 200)
    decision = choose("costs", costs, list("abcd"), None, None)
    assert (decision.decide(proba) == (proba @ costs).argmin(axis=1)).all()


def test_kept_rows_are_bounded_and_a_rare_class_stays_whole():
    rows = calibrated(100_000, offset=-6)
    kept = as_stored(HeldOut.of(rows, INDEPENDENT))
    assert len(kept.y) == MOST_ROWS
    assert kept.y.sum() == rows.y.sum()
    assert kept.class_totals == pytest.approx(rows.class_totals)


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed_table(200, 3)
    return SelectiveClassifier([LogisticRegression(), GaussianNB()], cv=3, random_state=0).fit(X, y)


def test_a_decision_changes_only_the_labels_of_a_copy_and_is_saved(fitted, tmp_path):
    X, _ = mixed_table(300, 3, seed=1)
    proba, careful = fitted.predict_proba(X), fitted.with_decision(positive="yes", recall=0.98)
    assert (fitted.predict(X) == fitted.classes_[proba.argmax(axis=1)]).all()
    assert (careful.predict_proba(X) == proba).all()
    flagged = careful.predict(X) == "yes"
    assert (flagged == (proba[:, 2] >= careful.decision_.threshold)).all()
    assert flagged.sum() > (fitted.predict(X) == "yes").sum()
    assert (careful.predict(X) == fitted.predict(X))[~flagged].all()
    assert (careful.with_decision().predict(X) == fitted.predict(X)).all()

    save(careful, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.predict(X) == careful.predict(X)).all()
    assert (loaded.predict_set(X) == fitted.predict_set(X)).all()
    assert str(loaded.with_decision(share=0.2).decision_) == str(
        careful.with_decision(share=0.2).decision_
    )
    assert careful.fit(*mixed_table(60)).decision_ is None


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"recall": 0.8}, "Name it with --positive"),
        ({"positive": "yess", "recall": 0.8}, "Did you mean 'yes'"),
        ({"positive": "yes", "recall": 80}, "such as 0.8, not 80"),
        ({"recall": 0.8, "share": 0.1}, "one goal"),
    ],
)
def test_a_bad_goal(fitted, goal, message):
    with pytest.raises(InputError, match=message):
        fitted.with_decision(**goal)


def test_a_model_without_held_out_rows_says_what_can_be_done():
    model, (X, y) = (
        DampedAdaBoostClassifier(n_estimators=9).fit(*mixed_table()),
        mixed_table(seed=1),
    )
    for asking in (lambda: model.with_decision(recall=0.9), lambda: model.predict_set(X)):
        with pytest.raises(InputError, match="with_held_out.*threshold or costs work"):
            asking()
    assert set(model.with_decision(positive="no", threshold=0).predict(X)) == {"no"}
    careful = model.with_held_out(X, y).with_decision(positive="yes", recall=0.96)
    assert (careful.predict(X)[y == "yes"] == "yes").mean() >= 0.96


@pytest.mark.parametrize("with_noise", [False, True])
def test_on_a_few_kinds_of_row_a_decision_flags_the_share_that_it_prints(with_noise):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(2, size=(6_000, 2)), columns=["a", "b"])
    y = random.random(6_000) < 0.1 + 0.2 * X["a"] + 0.05 * X["b"]
    X = X.assign(noise=random.normal(size=6_000)) if with_noise else X
    model = SelectiveClassifier([LogisticRegression()], random_state=0).fit(X[:3_000], y[:3_000])
    for goal in ({"share": 0.05}, {"share": 0.4}, {"recall": 0.3}, {"recall": 0.8}):
        with without_notes():
            decided = model.with_decision(**goal)
        printed = decided.decision_.expected["share"]["value"]
        assert decided.predict(X[:3_000]).mean() == pytest.approx(printed, abs=1e-3)
        assert decided.predict(X[3_000:]).mean() == pytest.approx(printed, abs=0.03)


def test_aligning_takes_the_final_values_in_the_held_out_order():
    rows = rows_of([0, 1] * 20, np.repeat([0.1, 0.4, 0.3, 0.2], 10))
    kinds = Dataset.of(np.repeat([[0.6], [0.1]], 20, axis=0), rows.y)
    found = aligned(rows, np.arange(40), kinds, lambda t: rows_of([], t.matrix[:, 0]).support)
    assert found.support[::10, 1].tolist() == [0.1, 0.6, 0.6, 0.1]


def test_aligning_leaves_a_model_that_recalls_its_rows_and_stores_no_rows_own_answer():
    rows = calibrated(200, offset=0)
    data = Dataset.of(rows.support[:, 1:], rows.y)
    assert aligned(rows, np.arange(200), data, lambda _: np.eye(2)[rows.y]) is rows
    found = aligned(rows, np.arange(200), data, lambda t: rows_of([], t.matrix[:, 0]).support)
    assert np.abs(found.support - rows.support).mean() < 0.01
    assert not np.isin(found.support[:, 1], rows.support[:, 1]).any()


def test_a_fit_keeps_its_notes(tmp_path):
    X, y = mixed_table(100)
    model = AutoClassifier(time_budget=None, portfolio=["bayes"], metric="f1", n_jobs=1)
    with pytest.warns(ImpanelWarning) as warned:
        model.fit(X.assign(same=1), y)
    assert model.notes_ == [str(one.message) for one in warned if one.category is ImpanelWarning]
    for text in ("'same'", "no longer frequencies"):
        assert text in " ".join(model.notes_)
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").notes_ == model.notes_
    assert model.set_params(metric="log_loss").fit(X, y).notes_ == []
