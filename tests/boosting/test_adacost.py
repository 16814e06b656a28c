import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import recall_score

from impanel import AdaCostClassifier
from impanel.classifiers.boosting.adacost import central_rows, undersampled
from impanel.errors import InputError
from impanel.table.dataset import Dataset

TABLE, CODES = make_classification(1200, 6, weights=[0.9], class_sep=0.6, random_state=0)
LABELS = np.array(["well", "ill"])[CODES]
X, Y, X_TEST, Y_TEST = TABLE[::2], LABELS[::2], TABLE[1::2], LABELS[1::2]


def fitted(sample_cost=None, **settings):
    model = AdaCostClassifier(n_estimators=15, random_state=0, **settings)
    return model.fit(X, Y, sample_cost=sample_cost)


def recall(model):
    return recall_score(Y_TEST, model.predict(X_TEST), pos_label="ill")


def test_costs_and_undersampling_raise_the_rare_classs_recall():
    plain = recall(fitted(costs=None))
    assert recall(fitted()) > plain + 0.1
    assert recall(fitted(costs=None, undersample=True)) > plain + 0.1


def test_every_way_to_state_costs_agrees():
    ratio = (Y == "well").sum() / (Y == "ill").sum()
    by_row = np.where(Y == "ill", ratio, 1)
    expected = fitted(costs="balanced").predict_proba(X)
    for settings in (
        {"costs": {"ill": ratio}},
        {"costs": {"ill": 3 * ratio, "well": 3, "absent from this fold": 9}},
        {"costs": pd.Series({"well": 1, "ill": ratio})},
        {"costs": [ratio, 1]},
        {"costs": by_row},
        {"costs": None, "sample_cost": by_row},
    ):
        np.testing.assert_allclose(fitted(**settings).predict_proba(X), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"costs": "balance"}, "Did you mean 'balanced'"),
        ({"costs": {"Ill": 5}}, "names 'Ill'"),
        ({"costs": {"ill": 0}}, "above zero"),
        ({"costs": ["high", "low"]}, "finite numbers"),
        ({"costs": [1, 2, 3]}, "each of the 600 rows"),
        ({"sample_cost": [1, 2]}, "there are 600 rows"),
        ({"sample_cost": np.full(600, np.nan)}, "sample_cost must be finite"),
    ],
)
def test_bad_costs_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        fitted(**settings)


def test_undersampling_keeps_the_central_row_of_each_cluster():
    cells = np.array([[0.0], [1], [2], [100], [101], [102], [103], [104]])
    assert sorted(central_rows(cells, 2, seed=0)) == [1, 5]


@pytest.mark.parametrize(
    ("sizes", "left"),
    [([4500, 41], [41, 41]), ([200, 3], [30, 3]), ([300, 2, 50], [50, 2, 50]), ([9, 5], [9, 5])],
)
@pytest.mark.parametrize("n_values", [3, 10**6], ids=["repeated rows", "distinct rows"])
def test_undersampling_evens_the_classes_but_leaves_enough_to_learn_from(sizes, left, n_values):
    y = np.repeat(range(len(sizes)), sizes)
    cells = np.random.default_rng(0).integers(n_values, size=(len(y), 1))
    kept = undersampled(Dataset.of(cells, y), seed=0)
    assert np.bincount(y[np.unique(kept)]).tolist() == left


def test_the_convolutional_example(capsys):
    pytest.importorskip("skorch")
    runpy.run_path(Path(__file__).parents[2] / "examples" / "adacost_cnn.py", run_name="__main__")
    alone, _, warm = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert warm > max(alone, 0.8)
