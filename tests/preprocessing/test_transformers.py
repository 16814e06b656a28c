"""What the masker, the imputer and the block selector all promise."""

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from impanel import MinMaxClassifier, load, save
from impanel.features import BlockFeatureSelector
from impanel.preprocessing import NewtonImputer, OutlierMasker

TRANSFORMERS = [
    OutlierMasker(),
    NewtonImputer(),
    BlockFeatureSelector(n_features=4, random_state=0),
]
every_transformer = pytest.mark.parametrize("subject", TRANSFORMERS, ids=lambda t: type(t).__name__)


@estimator_checks.parametrize_with_checks(TRANSFORMERS)
def test_estimator_checks(estimator, check):
    check(estimator)


@every_transformer
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
    ],
)
def test_set_output_and_feature_names(subject, check):
    check(type(subject).__name__, subject)


@every_transformer
def test_a_row_alone_comes_out_as_in_its_batch_and_the_input_is_untouched(subject):
    X, y = mixed_table(missing=0.3)
    before = X.copy()
    fitted = clone(subject).fit(X, y)
    alone = [fitted.transform(pd.DataFrame([row])) for row in X[:20].to_dict("records")]
    for row, expected in zip(alone, fitted.transform(X).to_dict("records"), strict=False):
        assert row.to_dict("records")[0] == pytest.approx(expected, nan_ok=True)
    pd.testing.assert_frame_equal(X, before)


@every_transformer
def test_a_transformer_saves_and_loads(subject, tmp_path, run):
    X, y = mixed_table(missing=0.2)
    fitted, path = clone(subject).fit(X, y), tmp_path / "step.impanel"
    save(fitted, path)
    pd.testing.assert_frame_equal(load(path).transform(X), fitted.transform(X))
    X.to_csv(tmp_path / "rows.csv", index=False)
    for arguments in (["show", path], ["predict", path, tmp_path / "rows.csv"]):
        result = run(*arguments)
        assert result.status == 2
        assert "predicts nothing" in result.err


def test_a_member_that_is_a_pipeline_of_them_saves_and_loads(tmp_path):
    X, y = mixed_table(80)
    X = X.select_dtypes("number")
    member = make_pipeline(*clone(TRANSFORMERS), LogisticRegression())
    model = MinMaxClassifier(member, block_size=25, random_state=0).fit(X, y)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
