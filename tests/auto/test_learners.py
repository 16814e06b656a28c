"""The members that only AutoClassifier trains, and how they heed a deadline."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from impanel._runtime.deadline import Deadline, deadline_in, stoppable
from impanel.members.base import Rows
from impanel.members.boosters import BoostedTrees
from impanel.members.fitting import Screened
from impanel.members.network import Networks
from impanel.members.trees import Forest
from impanel.table.splits import stratified_folds

X, Y = make_classification(
    400, 6, n_informative=3, n_redundant=0, n_classes=3, class_sep=2, shuffle=False, random_state=0
)


def learners():
    return [
        BoostedTrees({"min_data_in_leaf": 5}, n_rounds=30, random_state=0),
        Forest(10, 4, bootstrap=True, random_state=0),
        Networks(n_steps=150, random_state=0),
        Screened(LogisticRegression(), 3),
    ]


@pytest.mark.parametrize("learner", learners(), ids=lambda one: type(one).__name__)
def test_each_learns_and_still_answers_when_its_time_is_up(learner):
    predicted = learner.fit(X[::2], Y[::2]).predict_proba(X[1::2]).argmax(axis=1)
    assert (predicted == Y[1::2]).mean() > 0.75
    hurried = learner.by(Deadline(-1)).fit(X[::2], Y[::2]).predict_proba(X[1::2])
    np.testing.assert_allclose(hurried.sum(axis=1), 1)


def test_a_late_forest_and_a_late_booster_stop_at_one_round():
    booster, forest = (one.by(Deadline(-1)).fit(X, Y).member_ for one in learners()[:2])
    assert len(booster.scorer.roots) == 3  # a tree for each class
    assert len(forest.roots) == 1


def test_a_forest_learns_the_same_from_a_sparse_matrix():
    dense = learners()[1].fit(X, Y).predict_proba(X)
    stored = sparse.csr_array(X)
    np.testing.assert_allclose(learners()[1].fit(stored, Y).predict_proba(stored), dense)


def test_a_folds_own_labels_do_not_choose_where_its_boosting_is_cut():
    rows, splits = Rows(X, Y, None), stratified_folds(Y, 3, 0)

    def rounds(first_test):
        folds = [(rows.take(train), rows.take(test)) for train, test in splits]
        folds[0] = (folds[0][0], first_test)
        members = BoostedTrees({"learning_rate": 0.3}, random_state=0).fit_folds(folds, 3)
        return [len(member.scorer.roots) for member in members]

    honest = rows.take(splits[0][1])
    usual, misled = rounds(honest), rounds(Rows(honest.X, (honest.y + 1) % 3, None))
    assert misled[0] == usual[0]
    assert misled[1] < usual[1]  # while the other folds do hear of them


def test_the_screen_finds_the_informative_columns():
    informative = np.column_stack([X[:, 3:], np.eye(3)[Y] + 0.1 * X[:, 3:]])
    screened = Screened(LogisticRegression(), 3).fit(informative, Y)
    assert screened.member_.columns.tolist() == [3, 4, 5]


def test_a_deadline_ends_with_the_one_that_encloses_it():
    with stoppable() as outer:
        inner = deadline_in(1000).share(0.5)
        assert 490 < inner.left <= 500
        outer.expire()
        assert inner.passed
    assert not deadline_in(None).passed
