import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import impanel
from impanel.members.kernel import FourierRidge, fourier_features
from impanel.model.contents import rows_held
from impanel.selection import All, KnoraU
from impanel.table.privacy import coarse_quantiles, is_shared, without_cells

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

ENDS_AND_MIDDLE = np.array([[0], [0.5], [1]])


def quantiles(cells, people=None):
    people = np.arange(len(cells)) if people is None else np.array(people)
    return coarse_quantiles(np.array(cells)[:, None], people, ENDS_AND_MIDDLE).ravel().tolist()


def auto(**settings):
    return impanel.AutoClassifier(time_budget=None, cv=0.3, n_jobs=1, random_state=0, **settings)


def test_a_quantile_is_the_roundest_number_among_five_cells_that_are_not_extreme():
    cells = [-9e9, *(100.7 + 11 * np.arange(19)), 9e9]
    # The three runs of five are 133.7 to 177.7, 177.7 to 221.7, and 221.7 to 265.7.
    assert quantiles(cells) == [160, 200, 240]


def test_a_value_is_exact_only_if_five_people_share_it_however_many_rows_do():
    cells = [*np.arange(1.0, 16), *[77.77] * 5]
    assert quantiles(cells)[2] == 77.77
    assert quantiles(cells, people=[*range(15), 20, 20, 20, 21, 21])[2] == 10


def test_among_a_few_groups_a_value_needs_several_of_them_and_five_rows():
    values, groups = np.repeat([7, 8, 9], [5, 5, 2]), np.array([0] * 9 + [1, 0, 1])
    assert set(values[is_shared(values, groups, 2)]) == {8}
    cells = [*np.arange(1.0, 19), 77.77, 77.77]
    assert quantiles(cells, people=np.arange(20) % 2)[2] == 14


def test_a_column_that_few_people_filled_has_no_quantiles():
    assert np.isnan(quantiles([3.3, 4.4, *[np.nan] * 18])).all()


def test_a_few_large_groups_leave_their_common_values_exact():
    assert quantiles([0.25, 0.5, 0.75] * 30, people=np.arange(90) // 30) == [0.25, 0.5, 0.75]


def test_notes_keep_names_and_lose_cells():
    notes = ["The model's column 'age' has 'Ann', \"O'Neil\". The rows' mark is ','."]
    assert without_cells(notes, ["age"]) == [
        "The model's column 'age' has '…'. The rows' mark is ','."
    ]


def test_examples_that_are_all_withheld_leave_a_whole_sentence():
    notes = ["Unseen: 'age' in 2 rows, such as 'a', 'b' and 3 more; 'job' in 1 row, such as 'c'."]
    assert without_cells(notes, ["age", "job"]) == ["Unseen: 'age' in 2 rows; 'job' in 1 row."]
    named = ["Only auto reads free text, such as 'job'."]
    assert without_cells(named, ["job"]) == named


def test_fourier_features_multiply_to_the_gaussian_kernel():
    X = np.random.default_rng(0).normal(size=(40, 6))
    model = FourierRidge(random_state=0).fit(X, np.arange(40) % 2).member_.scorer
    features = fourier_features(X, model.frequencies)
    gaps = features @ features.T / 512 - rbf_kernel(X, gamma=1 / (6 * X.var()))
    assert np.abs(gaps).mean() < 0.03


def test_the_kernel_family_learns_a_ring_that_no_line_can():
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = np.linalg.norm(X, axis=1) > 1.5
    assert auto(portfolio=["kernel"]).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.92


def test_the_mean_of_a_class_of_one_is_not_stored():
    X, y = mixed_table(60)
    y[0] = "alone"
    assert "naive-bayes" not in auto().fit(X, y).tried_


def test_reference_rows_keep_each_columns_spread_and_equal_no_rare_row():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(6, size=(300, 4)) * [1, 1, 1, 10])
    model = impanel.SelectiveClassifier([LogisticRegression()], All(), cv=2).fit(X, X[0] > 2)
    kept = model.record_.background.matrix
    assert not {*map(tuple, kept)} & {*map(tuple, X.to_numpy())}
    assert kept.std(axis=0) == pytest.approx(X.std(), rel=0.1)


def test_the_rows_that_a_model_holds_are_counted():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(90, 3)), np.arange(90) % 2

    def held(member, selector=None, cv=2):
        return rows_held(impanel.SelectiveClassifier([member], selector or All(), cv=cv).fit(X, y))

    assert held(LogisticRegression()) == 0
    assert held(KNeighborsClassifier()) == 90
    assert held(SVC()) == len(SVC().fit((X - X.mean(axis=0)) / X.std(axis=0), y).support_)
    assert held(LogisticRegression(), KnoraU(), cv=1 / 3) == 30
    granular = impanel.GranularClassifier(random_state=0)
    assert rows_held(granular.fit(X, y)) == 0
    assert rows_held(granular.partial_fit(X[:10], y[:10])) == 100


def test_a_decision_and_the_lack_of_reference_rows_survive_partial_fit(tmp_path):
    X, y = mixed_table(90, n_classes=3)
    known, path = (y != "maybe").to_numpy(), tmp_path / "model.impanel"
    model = impanel.GranularClassifier(random_state=0).partial_fit(X[known][:40], y[known][:40])
    impanel.save(model.with_decision(threshold=0.0, positive="yes"), path, background=False)
    model = impanel.load(path)
    for batch in (known, ~known):  # the second brings a class that sorts first
        model.partial_fit(X[batch], y[batch])
        assert model.record_.background is None
        assert set(model.predict(X)) == {"yes"}
