import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax

from impanel._kernels.backpropagation import descend
from impanel.ensembles.granular.networks import BaggedNetworks


def plain_descent(X, y, rows, rates, counts, inner, outer, bias):
    """One network: `inner` is (columns + 1, units), and `outer` (outputs, units)."""
    for row, rate in zip(rows, rates, strict=True):
        cells = np.append(X[row], 1)
        hidden = np.tanh(cells @ inner)
        scores = outer @ hidden + bias
        if len(bias) == 1:
            error = expit(scores) - y[row]
        else:
            error = softmax(scores) - np.eye(len(bias))[y[row]]
        error *= rate * counts[row]
        inner = inner - np.outer(cells, error @ outer * (1 - hidden**2))
        outer, bias = outer - np.outer(error, hidden), bias - error
    return inner, outer, bias


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_the_kernel_steps_as_plain_back_propagation_does(n_outputs):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 4)) * (random.random((30, 4)) < 0.7)
    y, rows = random.integers(max(n_outputs, 2), size=30), random.permutation(30)
    rates, bags = np.linspace(0.2, 0.01, 30, dtype="f4"), random.poisson(1, (30, 2)).astype("f4")
    before = [random.normal(0, 0.5, shape) for shape in [(5, 10), (n_outputs, 10), (n_outputs, 2)]]
    inner, outer, bias = (array.astype("f4") for array in before)
    cells = sparse.csr_array(X, dtype="f4")
    descend(cells.data, cells.indices, cells.indptr, y, rows, rates, bags, inner, outer, bias)
    for i, own in enumerate([slice(0, 5), slice(5, 10)]):
        start = before[0][:, own], before[1][:, own], before[2][:, i]
        expected = plain_descent(X, y, rows, rates, bags[:, i], *start)
        for found, wanted in zip((inner[:, own], outer[:, own], bias[:, i]), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=5e-3)
    assert np.abs(inner - before[0]).max() > 0.1


def test_they_learn_what_no_line_can():
    X = np.random.default_rng(0).normal(size=(800, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert BaggedNetworks(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


def test_the_out_of_bag_score_is_not_fooled_by_rows_learned_by_heart():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 100)), random.integers(2, size=200)
    model = BaggedNetworks(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9
    assert model.oob_score_ < 0.62


def test_weights_settle_a_conflict():
    X, y = np.zeros((100, 1)), np.arange(100) % 2
    model = BaggedNetworks(random_state=0).fit(X, y, sample_weight=1.0 + 8 * y)
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(0.9, abs=0.06)
