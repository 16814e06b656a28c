"""A pipeline as its steps and its last member. Scalers and imputers become arrays too."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from .._storable import storable
from .._typing import Estimator, Floats, Matrix, TableLike
from ..tables.scaling import AffineScaler
from .base import Member


@storable("filler")
@dataclass(frozen=True, eq=False)
class Filler:
    values: Floats

    def transform(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.values, X)


@storable("chain")
@dataclass(frozen=True, eq=False)
class Chain:
    steps: list[Any]  # each has `transform`
    member: Member
    needs_numbers: bool  # the member is plain arrays, which take no frame
    allows_missing: bool

    def predict_proba(self, X: TableLike) -> Floats:
        for step in self.steps:
            X = step.transform(as_matrix(X) if isinstance(step, AffineScaler | Filler) else X)
        if self.needs_numbers:
            X = as_matrix(X)
            values = X.data if sparse.issparse(X) else X
            if not self.allows_missing and not np.isfinite(values).all():
                raise ValueError("it cannot take missing cells; add an imputer to it")
        return self.member.predict_proba(X)


def as_matrix(X: TableLike) -> Matrix:
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=float)
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(X, dtype=float)


def plain_steps(steps: list[Estimator]) -> list[Any]:
    """Fitted transformers of dense tables as arrays, if that can be done for them all."""
    plain = [_plain_step(step) for step in steps]
    return steps if None in plain else plain


def _plain_step(step: Estimator) -> AffineScaler | Filler | None:
    kind = type(step)
    if kind is SimpleImputer:
        numeric = step.statistics_.dtype.kind == "f" and not np.isnan(step.statistics_).any()
        usual = pd.isna(step.missing_values) and not step.add_indicator
        return Filler(step.statistics_) if numeric and usual else None
    if kind is StandardScaler:
        centre, spread = step.mean_ if step.with_mean else None, step.scale_
    elif kind is RobustScaler:
        centre, spread = step.center_, step.scale_
    elif kind is MinMaxScaler and not step.clip:
        centre, spread = -step.min_ / step.scale_, 1 / step.scale_
    elif kind is MaxAbsScaler and not getattr(step, "clip", False):
        centre, spread = None, step.scale_
    else:
        return None
    ones = np.ones(step.n_features_in_)
    return AffineScaler(0 * ones if centre is None else centre, ones if spread is None else spread)
