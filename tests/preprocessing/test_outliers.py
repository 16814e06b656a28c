import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from impanel.errors import InputError
from impanel.preprocessing import OutlierMasker

TRAIN = np.array([[1, 0], [2, 0], [3, 0], [4, 0], [5, 90], [np.nan, 0]])  # quartiles 2 and 4


def test_fences_come_from_training_and_keep_their_own_values():
    masker = OutlierMasker().fit(TRAIN)
    np.testing.assert_array_equal(masker.bounds_, [[-1, 7], [-np.inf, np.inf]])
    masked = masker.transform([[-1.01, 500], [-1, 0], [7, 0], [7.01, 0]])
    np.testing.assert_array_equal(masked, [[np.nan, 500], [-1, 0], [7, 0], [np.nan, 0]])
    np.testing.assert_array_equal(OutlierMasker(factor=3).fit(TRAIN).bounds_[0], [-4, 10])


def test_text_and_dates_pass_untouched():
    days = pd.to_datetime(["2024-01-01"] * 2 + ["2024-01-02"] * 2 + ["1900-01-01"])
    X = pd.DataFrame({"kind": list("aabbz"), "size": [1, 2, 3, 4, 50], "day": days})
    X.index = list("vvxyz")
    expected = X.assign(size=[1, 2, 3, 4, np.nan])
    pd.testing.assert_frame_equal(OutlierMasker().fit_transform(X), expected)


@pytest.mark.parametrize("seed", range(3))
def test_sparse_is_masked_as_dense_and_stays_sparse(seed):
    random = np.random.default_rng(seed)
    X = random.lognormal(size=(41, 60)) * (random.random((41, 60)) < np.linspace(0, 0.6, 60))
    X[:, 0] = np.append(0, 100 + random.random(40))  # an outlier that is not stored
    expected = OutlierMasker().fit_transform(X)
    assert np.isnan(expected[0, 0])
    masked = OutlierMasker().fit_transform(sparse.csr_array(X))
    np.testing.assert_array_equal(masked.toarray(), expected)
    frame = OutlierMasker().fit_transform(pd.DataFrame(X).astype(pd.SparseDtype(float, 0)))
    np.testing.assert_array_equal(frame.sparse.to_dense(), expected)


@pytest.mark.parametrize("factor", [-1, "wide", np.nan])
def test_a_bad_factor_is_refused(factor):
    with pytest.raises(InputError, match="factor must be a number"):
        OutlierMasker(factor).fit(TRAIN)
