import numpy as np
import pytest

from impanel.classifiers.granular.granules import BaggedNetworks


def test_they_learn_what_no_line_can():
    X = np.random.default_rng(0).normal(size=(800, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert BaggedNetworks(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


def test_the_out_of_bag_score_is_not_fooled_by_rows_learned_by_heart():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 100)), random.integers(2, size=200)
    model = BaggedNetworks(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.85
    assert model.oob_score_ < 0.62


def test_weights_settle_a_conflict():
    X, y = np.zeros((100, 1)), np.arange(100) % 2
    model = BaggedNetworks(random_state=0).fit(X, y, sample_weight=1.0 + 8 * y)
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(0.9, abs=0.06)
