"""A pipeline as its steps and its last member. Scalers and imputers become arrays too."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.storable import storable_dataclass
from .._runtime.types import Floats, Matrix, TableLike
from ..encoding.scaling import AffineScaler
from .base import Member


@storable_dataclass("filler")
class Filler:
    values: Floats

    def transform(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.values, X)


@storable_dataclass("chain")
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
