"""What a member sees of a table when it is to do without some columns."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer

from .._runtime.storable import storable_dataclass
from .._runtime.types import Bools, Estimator, Ints, Matrix, TableLike
from ..encoding.encoder import Encoder
from ..encoding.numbers import filled
from ..members.convert import library_of
from ..members.fitting import encoding_for
from ..preprocessing.columns import typical_cell
from ..table.containers import take_columns
from ..table.dataset import Dataset
from ..table.schema import Table


class ColumnSubsets(Protocol):
    def read(self, table: Table) -> TableLike:
        """Every column, in the form that the member takes."""

    def narrow(self, X: TableLike, kept: Ints) -> TableLike:
        """What `read` gave, with only what comes of the table's columns `kept`."""


@storable_dataclass("encoded_view")
class EncodedSubsets:
    encoder: Encoder
    sources: Ints  # the table's column behind each encoded one

    def read(self, table: Table) -> Matrix:
        return self.encoder.transform(table)

    def narrow(self, X: Matrix, kept: Ints) -> Matrix:
        wanted = np.isin(self.sources, kept)
        return X if wanted.all() else X[:, np.flatnonzero(wanted)]


@storable_dataclass("own_view")
class OwnSubsets:
    """The user's own table, for pipelines."""

    typical: list[Any]  # for each column, a cell to stand in for others; None if there is none
    fills_gaps: bool
    keeps_width: bool  # the member picks columns by name or place, so they are blanked instead

    def read(self, table: Table) -> TableLike:
        if not self.fills_gaps:
            return table.source
        if table.schema.sparse:
            return filled(table.matrix)
        return self._overwritten(table.source, np.isnan(table.matrix))

    def narrow(self, X: TableLike, kept: Ints) -> TableLike:
        if len(kept) == X.shape[1]:
            return X
        if not self.keeps_width:
            return take_columns(X, kept)
        is_kept = np.isin(np.arange(X.shape[1]), kept)
        if sparse.issparse(X):
            return X @ sparse.diags_array(is_kept.astype(float))
        return self._overwritten(X, np.broadcast_to(~is_kept, X.shape))

    def _overwritten(self, X: TableLike, where: Bools) -> TableLike:
        columns = [j for j in np.flatnonzero(where.any(axis=0)) if self.typical[j] is not None]
        if not columns:
            return X
        X = X.toarray() if sparse.issparse(X) else X.copy()
        for j in columns:
            if isinstance(X, pd.DataFrame):  # as objects, since a batch's types may be narrower
                cells = X.iloc[:, j].astype(object).mask(where[:, j], self.typical[j])
                is_category = isinstance(X.dtypes.iloc[j], pd.CategoricalDtype)
                X.isetitem(j, cells.astype("category") if is_category else cells.infer_objects())
            else:
                X[where[:, j], j] = self.typical[j]
        return X


def subsets_for(
    estimator: Estimator, data: Dataset, seed: int, *, fill_gaps: bool, scale: Any = "standard"
) -> tuple[ColumnSubsets, TableLike]:
    """The subsets that suit a classifier, and what they read of the training rows.

    `fill_gaps` is for pipelines. A bare member's gaps are filled unless it takes them, and its
    numbers get `scale` if it needs any.
    """
    if (encoding := encoding_for(estimator)) is not None:
        if encoding.scale != "none":
            encoding = replace(encoding, scale=scale)
        encoder, X = Encoder.fit_transform(data, encoding, seed)
        sources = [output.sources[0] for output in encoder.outputs(data.table.schema)]
        return EncodedSubsets(encoder, np.array(sources)), X
    parts = estimator.get_params().values()
    keeps_width = any(isinstance(part, ColumnTransformer) for part in parts)
    fill_gaps &= library_of(estimator) != "impanel"
    table, typical = data.table, []
    if (fill_gaps or keeps_width) and not table.schema.sparse:
        typical = [typical_cell(table, j) for j in range(table.matrix.shape[1])]
    subsets = OwnSubsets(typical, fill_gaps, keeps_width)
    return subsets, subsets.read(table)
