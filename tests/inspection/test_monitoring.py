"""Alarms over time, the score without labels, and old against new."""

import html
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import impanel
from impanel.cli import app
from impanel.errors import ImpanelWarning, InputError
from impanel.heldout.decisions import Decision
from impanel.heldout.rows import HeldOut
from impanel.metrics.predictions import Predictions
from impanel.monitoring.expected import ExpectedScores
from impanel.reports.sections import Picture
from impanel.table.splits import Dependence

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def bookings(days, seed, per_day=8):
    """Prices and the beach follow the season. Guests and notice do not."""
    random, day = np.random.default_rng(seed), np.repeat(days, per_day)
    summer = np.sin(2 * np.pi * day / 365)
    table = pd.DataFrame(
        {
            "arrival": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D"),
            "price": random.normal(100 + 25 * summer, 15),
            "hotel": np.where(random.random(len(day)) < 0.5 + 0.3 * summer, "beach", "city"),
            "guests": random.integers(1, 4, len(day)),
            "notice": random.normal(50, 10, len(day)),
        }
    )
    is_cancelled = random.logistic(size=len(day)) < (table["notice"] - 55) / 5
    return table.assign(status=np.where(is_cancelled, "cancelled", "kept"))


def fitted(table, seed=0):
    settings = {"time_budget": None, "cv": 3, "n_jobs": 1, "random_state": seed}
    model = impanel.AutoClassifier(portfolio=["linear"], **settings)
    return model.fit(table.drop(columns="status"), table["status"])


TRAINING, LATER = bookings(np.arange(365), 0), bookings(np.arange(365, 730), 1)
SUMMER = bookings(np.arange(440, 470), 2, per_day=20)


@pytest.fixture(scope="module")
def model():
    return fitted(TRAINING)


@pytest.fixture(scope="module")
def weak():
    return fitted(TRAINING.drop(columns="notice"))


def drifted(model, rows):
    found = model.drift(rows)
    return set(found["column"][found["drifted"]]) - {"(predicted class)"}


def test_a_season_that_training_saw_is_no_alarm(model, tmp_path):
    impanel.save(model, path := tmp_path / "model.impanel")
    result = impanel.drift(path, SUMMER)
    assert not result.drifted
    assert set(result.columns["column"][result.columns["usual_change"]]) == {"price", "hotel"}
    assert "its own periods" in result.verdict
    for table in (TRAINING, LATER):
        assert not any(drifted(model, table[i : i + 240]) for i in range(0, len(table), 480))


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("price", np.nan),
        ("price", 2.54 * SUMMER["price"]),
        ("price", 100.0),
        ("hotel", SUMMER["hotel"].replace("city", "town")),
        ("guests", 10 * SUMMER["guests"]),
        ("notice", SUMMER["notice"] + 5),
    ],
)
def test_a_broken_column_or_a_move_of_a_steady_one_is_still_an_alarm(model, column, cells):
    assert drifted(model, SUMMER.assign(**{column: cells})) == {column}


def test_older_rows_show_what_is_usual_where_only_the_newest_are_trained_on(monkeypatch):
    monkeypatch.setattr("impanel.classifiers.auto.training.affordable_rows", lambda *_: 700)
    model = impanel.AutoClassifier(portfolio=["linear"], cv="time", n_jobs=1)
    model.fit(TRAINING.drop(columns="status"), TRAINING["status"])
    assert "the newest" in " ".join(model.notes_)
    assert not any(model.drift(rows)["drifted"].any() for rows in (TRAINING, SUMMER))


def test_periods_leave_only_rounded_swings_and_need_enough_people(model):
    swings = model.record_.profile.period_swings
    np.testing.assert_allclose(50 * swings, np.rint(50 * swings), atol=1e-4)
    X, y = TRAINING.drop(columns="status"), TRAINING["status"]
    few = impanel.SelectiveClassifier([LogisticRegression()], cv=2)
    assert few.fit(X, y, groups=np.arange(len(y)) // 30).record_.profile.period_swings is None


def test_no_table_drifts_against_itself():
    """Half its codes occur once, and the model recalls a class that it never names otherwise."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=600), "code": random.zipf(1.2, 600).astype(str)})
    X["code"], y = "c" + X["code"], random.random(600) < 0.2
    forest = [DecisionTreeClassifier(max_features=1, random_state=i) for i in range(5)]
    model = impanel.SelectiveClassifier(forest, cv=2, random_state=0).fit(X, y)
    assert not model.with_held_out(X.assign(x=9.0, code="c1"), y).drift(X)["drifted"].any()


def test_expected_scores_are_worked_from_calibrated_chances():
    """Rows given 0.9 have the class in 3 of 4 cases, and rows given 0.2 in 1 of 4."""
    likely, unlikely = [0.1, 0.9], [0.8, 0.2]
    y, proba = np.array([1, 1, 1, 0, 1, 0, 0, 0]), np.repeat([likely, unlikely], 4, axis=0)
    costs = np.array([[0.0, 1.0], [5.0, 0.0]])
    rows = Predictions(y, proba, classes=["no", "yes"])
    decision = Decision("costs", costs=costs, payoffs=-costs)
    scores = ExpectedScores(
        HeldOut.of(rows, Dependence(np.arange(8) % 4)), lambda p: p.argmax(axis=1), 1, decision
    )
    scores.add(np.array([likely] * 3))
    scores.add(np.array([unlikely]))
    found = scores.to_dict()
    losses = -np.log([likely, unlikely]) * [[0.25, 0.75], [0.75, 0.25]]
    by_hand = {"accuracy": 0.75, "share": 0.75, "recall": 0.9, "precision": 0.75, "cost": 0.5}
    by_hand["log_loss"] = losses.sum(axis=1) @ [0.75, 0.25]
    assert {name: found[name] for name in by_hand} == pytest.approx(by_hand)
    assert found["held_out"]["recall"] == 0.75


def test_the_expected_score_follows_a_shift_towards_hard_cases():
    model = fitted(TRAINING.drop(columns="arrival"))
    hard, careful = LATER[LATER["notice"].between(50, 60)], model.with_decision(recall=0.8)
    result, real = (
        impanel.drift(careful, hard),
        impanel.evaluate(careful, hard, positive="cancelled"),
    )
    for name in ("accuracy", "log_loss", "recall", "precision"):
        low, high = result.to_dict()["expected"]["intervals"][name]
        assert low < real.scores[name] < high < low + 0.15
    assert result.expected["accuracy"] < result.expected["held_out"]["accuracy"] - 0.1
    assert "cannot see a change in how the labels follow" in str(result)


def test_a_texts_figure_shows_the_word_that_its_caption_names():
    def notes(words, seed):
        drawn = np.random.default_rng(seed).choice(words.split(), (300, 4))
        return pd.DataFrame({"note": list(map(" ".join, drawn))})

    X = notes("late paid card bank loan rate", 0)
    model = impanel.AutoClassifier(portfolio=["linear"], text=["note"], time_budget=None, cv=2)
    model.fit(X, X["note"].str.contains("late"))
    changed = impanel.drift(model, notes("late paid visa bank loan rate", 1))._page().sections[0]
    (picture,) = (
        one for one in changed.details if isinstance(one, Picture) and one.title == "note"
    )
    picture.draw(ax=(ax := Figure().subplots()))
    assert picture.caption.startswith("The word 'card' in 0%")
    assert ax.get_yticklabels()[0].get_text() == "card"


def test_the_verdict_sets_todays_score_beside_the_estimate(model):
    same = impanel.evaluate(model, LATER)
    assert "about as well here as its fit estimated" in same.verdict
    worse = impanel.evaluate(model, LATER.assign(notice=LATER["notice"] + 8))
    promised = model.estimate_["scores"]["panel"]["log_loss"]
    scores = f"log loss {worse.scores['log_loss']:.3f} against {promised:.3f}"
    assert f"worse here than its fit estimated: {scores}" in worse.verdict
    assert worse.to_dict()["against_fit"]["log_loss"]["standing"] == "worse"


def test_the_command_names_the_better_model_and_counts_the_changes(model, weak, tmp_path):
    old, new, table = (str(tmp_path / name) for name in ("old.impanel", "new.impanel", "t.csv"))
    impanel.save(weak, old), impanel.save(model, new), LATER.to_csv(table, index=False)
    found = json.loads(CliRunner().invoke(app, ["evaluate", old, new, table, "--json"]).stdout)
    assert (found["best"], [one["name"] for one in found["models"]]) == (new, [old, new])
    y, against = LATER["status"], found["models"][1]["against_first"]
    gap = log_loss(y, model.predict_proba(LATER)) - log_loss(y, weak.predict_proba(LATER))
    assert against["differences"]["log_loss"]["value"] == pytest.approx(gap)
    was, now = weak.predict(LATER), model.predict(LATER)
    assert against["changed"] == (was != now).sum()
    assert sum(one["put_right"] for one in against["changes"]) == ((now == y) & (was != y)).sum()
    piped = CliRunner().invoke(app, ["evaluate", old, new, "-"], input="a\n1\n")
    assert "read only once" in f"{piped.exception}{piped.output}"


def test_seeds_tie_and_a_model_that_saw_the_rows_cannot_win(model, weak):
    result = impanel.evaluate({"a": model, "b": fitted(TRAINING, 1), "c": weak}, LATER, by="hotel")
    assert result.best is None
    assert "ties for the lead" in result.verdict
    assert "c against a" in result.to_html()
    flattered = impanel.evaluate([weak, fitted(LATER)], LATER)
    assert flattered.best is None
    assert "trained 'model 2'" in flattered.verdict


def test_a_note_or_an_error_names_its_model_unless_it_holds_for_all(model):
    models = {"old": fitted(TRAINING.drop(columns="hotel")), "new": model}
    table = LATER.assign(hotel="lodge", status=LATER["status"].mask(LATER.index < 3))
    with pytest.warns(ImpanelWarning) as caught:
        result = impanel.evaluate(models, table)
    unlabelled, unseen = (str(one.message) for one in caught if one.category is ImpanelWarning)
    assert [unlabelled] == result.models["old"].notes
    assert unseen.startswith("For 'new': Some categories were rare or unseen")
    assert "For 'new': Some categories were rare or unseen" in html.unescape(result.to_html())
    with pytest.raises(InputError, match=r"^For 'new': The table lacks 'hotel'"):
        impanel.evaluate(models, LATER.drop(columns="hotel"))


def test_models_of_different_labels_are_not_compared(model):
    other = model.with_decision()
    other.target_name_ = "hotel"
    with pytest.raises(InputError, match="differ in their label column"):
        impanel.evaluate([model, other], LATER)


def test_compare_scores_a_frozen_model_as_it_is(model):
    X, y = LATER.drop(columns="status"), LATER["status"]
    found = impanel.compare({"old": FrozenEstimator(model)}, X, y, cv=2, independent=True)
    assert found.means().iloc[0, 0] == pytest.approx(model.score(X, y), abs=1e-4)
