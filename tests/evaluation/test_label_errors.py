import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from impanel import AutoClassifier, fit
from impanel.errors import ImpanelWarning
from impanel.heldout.label_noise import LabelNoise
from impanel.workflow.label_errors import find_label_errors


def blobs(n_rows, n_classes, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    return 3 * np.eye(n_classes)[y] + random.normal(size=(n_rows, n_classes)), y, random


@pytest.mark.parametrize("n_classes", [2, 5])
def test_flipped_labels_are_counted_found_and_mended(n_classes):
    X, truth, random = blobs(1000, n_classes)
    flipped = random.permutation(1000) < 100
    y = (truth + flipped * random.integers(1, n_classes, 1000)) % n_classes
    X = pd.DataFrame(X, index=np.arange(1000)[::-1])
    found = find_label_errors(X, y, LogisticRegression())
    assert found.index.equals(X.index)
    assert found["suspicion"].sum() == pytest.approx(100, abs=20)
    assert found["suspect"].sum() > 70
    assert flipped[found["suspect"]].mean() > 0.85
    assert (found["suggested"] == truth)[flipped].mean() > 0.9


@pytest.mark.parametrize(("strength", "offset"), [(0.5, -3.6), (1.5, -4.5), (4, -8.3)])
def test_a_rare_class_that_is_hard_to_predict_is_not_called_wrong(strength, offset):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 3))
    y = random.random(5000) < expit(strength * X[:, 0] + offset)
    assert find_label_errors(X, y, LogisticRegression())["suspect"][y].mean() < 0.05


def test_errors_in_one_direction_get_their_own_rate():
    random = np.random.default_rng(0)
    proba = expit(5 * random.normal(size=6000))
    y = ((random.random(6000) < proba) & (random.random(6000) > 0.2)).astype(int)
    floors = LabelNoise.fit(np.column_stack([1 - proba, proba]), y).floors
    assert floors == pytest.approx([0.2, 0], abs=0.025)


@pytest.mark.parametrize("cv", [0.2, "time"])
def test_no_label_is_judged_by_a_model_that_learned_it(cv):
    X, y, _ = blobs(400, 2)
    y[::10] ^= 1
    recalling = ExtraTreesClassifier(10, random_state=0)  # which is right on all its own rows
    model = AutoClassifier(time_budget=None, portfolio=[recalling], cv=cv, n_jobs=1)
    found = find_label_errors(X, y, model)
    assert (found["prediction"] != y)[:200:10].mean() > 0.8
    assert found["suspicion"].sum() == pytest.approx(40, abs=20)


def test_fit_writes_the_suspects_to_a_path_given_as_text(tmp_path):
    X, y, _ = blobs(400, 2)
    y[::40] ^= 1
    path = str(tmp_path / "suspects.csv")
    with pytest.warns(ImpanelWarning, match="labels are wrong"):
        fit(pd.DataFrame(X).add_prefix("x"), target=y, time=0.01, jobs=1, suspects=path)
    assert len({*pd.read_csv(path)["row"]} & {*range(1, 401, 40)}) >= 6
