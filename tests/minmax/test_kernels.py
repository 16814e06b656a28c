import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from impanel._kernels.svm import add_product, to_gaussian
from impanel.members.kernel import KERNELS, Kernel, KernelMachine


def test_the_series_is_the_exponential():
    squares = np.append(np.linspace(0, 200, 5001), 1e60)
    similarities = np.zeros((1, len(squares)))
    to_gaussian(similarities, np.zeros(1), squares, 0.5)
    np.testing.assert_allclose(similarities[0], np.exp(-squares / 2), atol=1e-12, rtol=0)


def test_the_sparse_product_is_added():
    random = np.random.default_rng(0)
    A = sparse.random_array((40, 12), density=0.4, rng=random, format="csr")
    dense, sums = random.normal(size=(12, 9)), np.ones((40, 9))
    add_product(A.indptr, A.indices, A.data, dense, sums)
    np.testing.assert_allclose(sums, 1 + A @ dense)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("density", [0.05, 1])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_tiles_add_up_to_scikit_learns_kernels(name, density, layout):
    random = np.random.default_rng(0)
    X, weights = (
        random.normal(size=(450, n)) * (random.random((450, n)) < density) for n in (30, 7)
    )
    settings = {"gamma": 0.05, "coef0": 0.5, "degree": 2}
    expected = pairwise_kernels(X, metric=name, filter_params=True, **settings)
    np.testing.assert_allclose(Kernel(name, **settings).gram(layout(X)), expected, 1e-6, 1e-11)
    machine = KernelMachine(layout(X), layout(weights), np.arange(7.0), name, **settings)
    margins = machine.margins(layout(X[:150]))
    np.testing.assert_allclose(margins, expected[:150] @ weights + np.arange(7), atol=1e-9)


def test_arrays_that_disagree_never_reach_the_kernels():
    with pytest.raises(ValueError, match="coefficients disagree"):
        KernelMachine(np.eye(3), sparse.csr_array((4, 1)), np.zeros(1), "rbf", 1.0, 0.0, 3)
    machine = KernelMachine(np.eye(9), np.ones((9, 1)), np.zeros(1), "rbf", 1.0, 0.0, 3)
    with pytest.raises(ValueError, match="differ in width"):
        machine.margins(np.ones((1, 2)))
