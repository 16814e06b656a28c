"""Newton interpolation of missing numbers, as a transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from .._runtime.storable import storable
from .._runtime.types import TableLike
from ..errors import InputError, did_you_mean
from ..table.containers import as_table
from ..table.estimator import TableTransformer
from ..table.schema import Schema
from .columns import in_form_of, typical_cell
from .interpolation import Interpolation


@storable("newton_imputer", fitted=("schema_", "_interpolation", "_modes"))
class NewtonImputer(TableTransformer):
    """Fill each missing number from a curve of its column along another column of the same row.

    The curve's knots are training medians in up to 16 quantile bins of that other column, and
    its value is Newton's polynomial through the nearest four. Where the other cell is missing
    too, the median serves. A missing category becomes the commonest one; dates stay as they
    are. A frame comes back as a frame, and a sparse matrix stays sparse.

    Parameters
    ----------
    along : str or int, default=None
        The name or position of a column of numbers or dates to interpolate along, such as time.
        None gives each column the one with which its ranks correlate most.

    Attributes
    ----------
    along_ : dict
        By name, the column along which each column is interpolated.

    Examples
    --------
    >>> imputer = NewtonImputer().fit([[0, 0], [1, 1], [2, 8], [4, 64]])
    >>> imputer.transform([[3, np.nan]])
    array([[ 3., 27.]])
    """

    def __init__(self, along: str | int | None = None) -> None:
        self.along = along

    def fit(self, X: TableLike, y: Any = None) -> Self:
        schema = Schema.infer(X)
        table = schema.encode(X)
        self._interpolation = Interpolation.fit(table, self._position_of_along(schema))
        modes = {j: typical_cell(table, j) for j in np.flatnonzero(schema.categorical).tolist()}
        self._modes = {j: cell for j, cell in modes.items() if cell is not None}
        self.schema_ = schema
        return self

    def transform(self, X: TableLike) -> TableLike:
        X = as_table(X)
        table = self.encode(X)
        filled = in_form_of(X, table, self._interpolation.transform(table.matrix))
        for j, mode in self._modes.items():
            if isinstance(filled, pd.DataFrame):
                filled.isetitem(j, _filled_with(filled.iloc[:, j], mode))
            else:
                filled[pd.isna(filled[:, j]), j] = mode
        return filled

    @property
    def along_(self) -> dict[str, str]:
        names = [self.schema_.names[j] for j in self._interpolation.columns]
        guides = enumerate(self._interpolation.guides)
        return {names[j]: names[guide] for j, guide in guides if guide != j}

    def _position_of_along(self, schema: Schema) -> int | None:
        along, width = self.along, len(schema.names)
        if along is None:
            return None
        if isinstance(along, str) and along in schema.names:
            position = schema.names.index(along)
        elif isinstance(along, Integral) and -width <= int(along) < width:
            position = int(along) % width
        else:
            raise InputError(
                f"along must be the name or position of one of the {width:,} columns, "
                f"not {along!r}.{did_you_mean(along, schema.names)}"
            )
        if schema.categorical[position]:
            raise InputError(
                f"Column {schema.names[position]!r} holds categories, which have no order to "
                "interpolate along. Choose a column of numbers or dates."
            )
        return position


def _filled_with(cells: pd.Series, value: Any) -> pd.Series:
    if not cells.hasnans:
        return cells
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return pd.Series(np.where(cells.isna(), value, cells.astype(object)), cells.index)
    known = value in cells.cat.categories
    return (cells if known else cells.cat.add_categories([value])).fillna(value)
