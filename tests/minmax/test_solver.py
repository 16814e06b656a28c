import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from impanel._kernels.svm import subtract_rows, take_steps
from impanel.classifiers.minmax import modules as svm
from impanel.members.kernel import Kernel


def problem(seed, n_rows=150, kernel="rbf"):
    X, y = make_classification(n_rows, 5, flip_y=0.2, random_state=seed)
    return X, y, Kernel(kernel, 0.2).gram(X)


def naive_step(gram, low, high, dual, labels):
    gram = gram.astype(float)
    residual = labels - dual @ gram
    i = np.where(dual < high, residual, -np.inf).argmax()
    gaps, curvature = residual[i] - residual, gram[i, i] + np.diag(gram) - 2 * gram[i]
    j = np.where((dual > low) & (gaps > 0), gaps**2 / curvature.clip(1e-12), -1).argmax()
    step = min(gaps[j] / curvature[j], high[i] - dual[i], dual[j] - low[j])
    dual[[i, j]] += step, -step


def test_steps_are_those_of_the_second_order_rule():
    _, y, gram = problem(0)
    labels = 2.0 * y - 1 + np.random.default_rng(0).normal(0, 0.01, len(y))  # so that none tie
    low, high = 3.0 * (y - 1), 3.0 * y
    dual, expected, residual = np.zeros(len(y)), np.zeros(len(y)), labels.copy()
    assert not take_steps(gram, low, high, dual, residual, 1e-3, 25)
    for _ in range(25):
        naive_step(gram, low, high, expected, labels)
    np.testing.assert_allclose(dual, expected, atol=1e-9)
    subtract_rows(gram, dual, labels)
    np.testing.assert_allclose(labels, residual, atol=1e-9)


@pytest.mark.parametrize("cost", [0.001, 1, 10])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_margins_are_libsvms(kernel, cost):
    _, y, gram = problem(int(cost), kernel=kernel)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    support, dual, intercept = svm.solve(gram, y, cost * weight, 1e-5)
    peer = SVC(C=cost, kernel="precomputed", tol=1e-5).fit(gram, y, weight)
    assert dual.sum() == pytest.approx(0, abs=1e-8)
    assert (abs(dual) <= cost * weight[support]).all()
    margins = dual @ gram[support] + intercept
    np.testing.assert_allclose(margins, peer.decision_function(gram), atol=1e-2)
    assert len(support) == pytest.approx(len(peer.support_), abs=3)


def test_equal_rows_of_both_classes_end_on_their_bounds():
    y = np.array([0, 0, 1])
    _, dual, intercept = svm.solve(np.ones((3, 3), np.float32), y, np.full(3, 2.0), 1e-3)
    assert (dual[-1], dual.sum(), intercept) == (2, 0, -1)


def test_what_is_not_solved_in_time_goes_to_libsvm(monkeypatch):
    monkeypatch.setattr(svm, "_MOST_ROUNDS", 1)
    X, y, gram = problem(0)
    assert svm.solve(gram, y, np.full(len(y), 100.0), 1e-3) is None
    [(_, dual, _)] = svm.fit_svms(SVC(C=100), Kernel("rbf", 0.2), X, y, None, [np.arange(len(y))])
    np.testing.assert_array_equal(dual, SVC(C=100, gamma=0.2).fit(X, y).dual_coef_[0])
