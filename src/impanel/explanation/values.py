"""What `explain` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.limits import MAX_EXPLANATION_VALUES
from .._runtime.parallel import one_core
from .._runtime.types import Floats, Ints
from ..errors import InputError
from ..table.schema import Table
from .explainer import Explainer, size_of


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Each column's Shapley contribution to each class's probability, for some rows.

    Attributes
    ----------
    values : array of shape (rows, columns, classes)
        Summed over the columns and added to `base_values`, they are `predict_proba`.
    base_values : array of shape (rows, classes)
        The mean probabilities of the reference rows, the same in every row.
    feature_names : list of str
        The training table's columns. One that the model left out contributes zero.
    classes : array
    words : list of dict
        `words[row][column][word]` is what a word of a text column adds to each class, against
        the same row without any words there.
    """

    values: Floats
    base_values: Floats
    feature_names: list[str]
    classes: Any
    words: list[dict[str, dict[str, Floats]]]
    _table: Table = field(repr=False)

    @classmethod
    def of(cls, explainer: Explainer, table: Table, classes: Any) -> "Explanation":
        schema = table.schema
        shape = len(table), len(schema.names), len(classes)
        if (size := np.prod(shape, dtype=float)) > MAX_EXPLANATION_VALUES:
            raise InputError(
                f"Rows times columns times classes come to {size:,.0f} values; the limit is "
                f"{MAX_EXPLANATION_VALUES:,}. Explain fewer rows at a time."
            )
        values = np.zeros(shape)

        def fill_in(
            position: int, row: Table, columns: Ints, contributions: Floats
        ) -> dict[str, dict[str, Floats]]:
            values[position, schema.used[columns]] = contributions
            return {schema.used_names[j]: explainer.words(row, j) for j in row.texts}

        words = explainer.each_explained(fill_in, table)
        with one_core():
            base_values = np.tile(explainer.base_values(), (len(table), 1))
        return cls(values, base_values, list(schema.names), classes, words, table)

    def importance(self) -> pd.Series:
        """The probability that each column moves in the mean row, from the largest down."""
        sizes = pd.Series(size_of(self.values).mean(axis=0), self.feature_names, name="importance")
        return sizes.sort_values(ascending=False, kind="stable")

    def to_shap(self) -> Any:
        """A `shap.Explanation`. SHAP's plots take one class of it, such as `[:, :, 1]`."""
        try:
            import shap
        except ImportError:
            raise ImportError("to_shap needs SHAP: pip install shap.") from None
        table, schema = self._table, self._table.schema
        data = np.full(self.values.shape[:2], np.nan)
        data[:, schema.used] = table.dense()
        shown = data.astype(object)
        for j in np.flatnonzero(schema.categorical | schema.dates | schema.free_text).tolist():
            shown[:, schema.used[j]] = [str(cell) for cell in table.cells(j)]
        return shap.Explanation(
            self.values,
            self.base_values,
            data,
            display_data=shown,
            feature_names=self.feature_names,
            output_names=[str(label) for label in self.classes],
        )

    def __repr__(self) -> str:
        return "Explanation(rows={}, columns={}, classes={})".format(*self.values.shape)
