"""A pipeline's fitted scalers and imputers as arrays."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from .._typing import Estimator, TableLike
from ..encoding.scaling import AffineScaler
from .agreement import same_numbers, sample_rows
from .chain import Filler, as_matrix


def plain_steps(steps: list[Estimator], X: TableLike) -> list[Any]:
    """The steps as arrays, if all have that form and it gives their numbers on rows of `X`."""
    plain: list[Any] = [_plain_step(step) for step in steps]
    if None in plain:
        return steps
    rows = sample_rows(X)
    for step, arrays in zip(steps, plain, strict=True):
        found, rows = arrays.transform(as_matrix(rows)), step.transform(rows)
        if not same_numbers(found, as_matrix(rows)):
            return steps
    return plain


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
