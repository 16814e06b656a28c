"""The budget buys a plan of counted work, and the clock is only a backstop."""

import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_classification

import impanel
from impanel import AutoClassifier
from impanel.classifiers.auto import ledger
from impanel.classifiers.auto.learned import LEARNED
from impanel.classifiers.auto.portfolio import schedule
from impanel.classifiers.auto.sizing import ProblemSize
from impanel.classifiers.auto.work import Shape, seconds_of, training_terms, within
from impanel.errors import ImpanelWarning
from impanel.members.boosters import BoostedTrees
from impanel.pool.pool import Pool
from impanel.table.dataset import Dataset

X, Y = make_classification(300, 6, flip_y=0.1, random_state=0)


@pytest.fixture(autouse=True)
def _note_on_the_clock(monkeypatch):
    monkeypatch.delattr(Pool, "is_hurried")  # which conftest.py holds at False


def fitted(**settings):
    return AutoClassifier(portfolio=["linear", "lightgbm"], random_state=0, **settings).fit(X, Y)


def test_a_plan_that_the_budget_limits_is_the_same_at_any_pace_and_on_more_cores(monkeypatch):
    unlimited = fitted(time_budget=None, n_jobs=1)
    monkeypatch.setattr(ledger, "_SHARE_PLANNED", 0.3 / 60)  # so that the clock stays far off
    first, learn = fitted(n_jobs=2), BoostedTrees.fit_folds
    monkeypatch.setattr(BoostedTrees, "fit_folds", lambda *given: time.sleep(0.3) or learn(*given))
    second = fitted(n_jobs=4)
    assert 1 < len(first.tried_) < len(unlimited.tried_)
    assert first.tried_ == second.tried_
    assert np.array_equal(first.predict_proba(X), second.predict_proba(X))
    assert not second.notes_


def test_without_a_budget_the_cores_change_nothing():
    flags = {"target": Y[:120], "time": "none"}
    one, four = (impanel.fit(X[:120, :3], jobs=jobs, **flags) for jobs in (1, 4))
    assert one.time_budget is None
    assert np.array_equal(one.predict_proba(X[:, :3]), four.predict_proba(X[:, :3]))


def test_a_plan_that_the_clock_cuts_says_so(monkeypatch):
    learn = BoostedTrees.fit_folds
    monkeypatch.setattr(BoostedTrees, "fit_folds", lambda *given: time.sleep(2) or learn(*given))
    with pytest.warns(ImpanelWarning, match="clock cut the plan short"):
        fitted(time_budget=2, n_jobs=1)


def test_every_member_has_a_cost_that_grows_with_the_rows_and_can_be_capped():
    size = ProblemSize.of(Dataset.of(X, Y), 60)
    for _, _, one in schedule(size, None):
        small, large = (Shape.of(size, one.encoding, rows) for rows in (300, 30_000))
        cheap, dear = (
            seconds_of(training_terms(one.estimator, s, "ahead")) for s in (small, large)
        )
        assert 0 < cheap < dear or one.name.startswith("network")  # whose steps are fixed
        if one.name.startswith(("lightgbm", "symmetric", "extra-trees")):
            capped = within(one, large, dear / 2).estimator
            assert seconds_of(training_terms(capped, large, "ahead")) == pytest.approx(
                dear / 2, rel=0.2
            )


@pytest.mark.parametrize(("n_rows", "order"), [(300, "small"), (5_000, "large")])
def test_the_learned_members_come_in_the_order_for_the_tables_size(n_rows, order):
    size = replace(ProblemSize.of(Dataset.of(X, Y), 60), n_rows=n_rows)
    names = [one.candidate.name for one in schedule(size, None)]
    assert [name for name in names if name in LEARNED["members"]] == LEARNED[order]


@pytest.mark.parametrize(("cores", "seconds"), [(1, 9), (2, 6), (8, 6)])
def test_tasks_go_to_the_first_free_core_and_share_an_encoding(cores, seconds):
    book = ledger.Ledger(ProblemSize.of(Dataset.of(X, Y), 60), [], True, cores)
    # On two cores the second waits until 2 and ends at 3. The third then runs from 3 to 6.
    tasks = [ledger.Task({"a": 2}, 3), ledger.Task({"a": 2}, 1), ledger.Task({"b": 1}, 2)]
    assert book.seconds(tasks) == seconds
    book.pay([tasks[:1]])
    assert book.seconds(tasks[:1]) == 3
