"""A sparse file all the way: fit, show, and predict files of other widths."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from impanel import load


@pytest.mark.parametrize("method", ["m3-svm", "min-max"])
def test_a_narrower_file_is_padded_to_the_models_width(method, run, tmp_path):
    random = np.random.default_rng(0)
    y = random.choice([-1, 1], 200)
    X = random.poisson(0.05 + 0.8 * (y[:, None] > 0) * (np.arange(100) < 6))
    X[0, -1] = 1
    train, narrow, model = (tmp_path / name for name in ("train.svm", "narrow.svm", "model"))
    dump_svmlight_file(X, y, str(train), zero_based=False)
    dump_svmlight_file(X[:, :40], y, str(narrow), zero_based=False)
    assert run("fit", train, "--target", "class", "--method", method, "-o", model).status == 0
    assert "Modules: 1, hyperplane split, minmax rule" in run("show", model).out

    predicted = pd.read_csv(io.StringIO(run("predict", model, narrow, "--proba", "--explain").out))
    X[:, 40:], loaded = 0, load(model)
    np.testing.assert_allclose(predicted["p_1"], loaded.predict_proba(X)[:, 1], atol=1e-5)
    assert (predicted["prediction"] == y).mean() > 0.9
    assert predicted["voters"].str.contains("1 #1 vs ").all()
    assert sparse.issparse(loaded._network.modules.support)
