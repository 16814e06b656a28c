"""The base of impanel's transformers."""

import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from .._typing import TableLike
from .estimator import TableEstimator
from .schema import Table


class TableTransformer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    def encode(self, X: TableLike) -> Table:
        table = super().encode(X)
        if self.schema_.named or not isinstance(table.source, pd.DataFrame):
            return table
        # Columns that were found by position go by the names that `get_feature_names_out` gives.
        return Table(self.schema_, table.source.set_axis(self.schema_.names, axis=1), table.matrix)
