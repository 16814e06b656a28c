"""What impanel's classifiers and transformers share: they read tables through a frozen schema."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._runtime.types import TableLike
from .schema import Schema, Table, plain_records


class TableEstimator(BaseEstimator):
    """A subclass's `fit` sets `schema_`, last of all."""

    schema_: Schema

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> Any:
        if not self.schema_.named:
            raise AttributeError("feature_names_in_ exists only after a fit on a frame")
        return np.array(self.schema_.names, dtype=object)

    def encode(self, X: TableLike) -> Table:
        if isinstance(X, Table):  # held-out rows of the table that was trained on
            return X
        if not self.__sklearn_is_fitted__():  # the check itself takes as long as a member
            check_is_fitted(self)
        table = plain_records(self.schema_, X)
        return self.schema_.encode(X, type(self).__name__) if table is None else table

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "schema_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


class TableTransformer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    def encode(self, X: TableLike) -> Table:
        table = super().encode(X)
        if self.schema_.named or not isinstance(table.source, pd.DataFrame):
            return table
        # Columns that were found by position go by the names that `get_feature_names_out` gives.
        return Table(self.schema_, table.source.set_axis(self.schema_.names, axis=1), table.matrix)
