"""How much work a table is, and how much of it a time budget can pay for.

The rates are those of one ordinary core. They only size the work, which `work.py` then counts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..._runtime.limits import MAX_TEXT_CHARACTERS
from ..._runtime.types import TableLike
from ...encoding.categories import MOST_INDICATORS
from ...encoding.step import Encoding
from ...encoding.text import has_varied_texts
from ...members.trees import have_few_values
from ...table.containers import take
from ...table.dataset import Dataset

USUAL_SECONDS = 60.0  # sizes the members where there is no budget
_CELLS_READ_PER_SECOND = 600_000
_CELLS_CROSS_VALIDATED_PER_SECOND = 25_000
_CELLS_ENCODED_PER_SECOND, _MOST_ENCODED_CELLS = 2_000_000, 40_000_000
_FORMULA_CELLS_PER_ROOT_SECOND = 4_500_000
_COLUMNS_BINNED_PER_SECOND = 12_000
_CHARACTERS_READ_PER_SECOND, _CHARACTERS_CROSS_VALIDATED_PER_SECOND = 500_000, 80_000
_FEWEST_ROWS, _FEWEST_TEXTS = 2_000, 40
_WIDEST_FOR_RAMPS = 150
_ROWS_MEASURED, _SHORTEST_TEXT = 200, 40  # characters; shorter cells are mostly categories or codes


def affordable_rows(X: TableLike, seconds: float) -> int:
    """How many of the table's rows are worth reading at all, by their cells and by their text."""
    cells_per_row = max(X.nnz / X.shape[0], 1) if sparse.issparse(X) else X.shape[1]
    by_cells = max(int(_CELLS_READ_PER_SECOND * seconds / cells_per_row), _FEWEST_ROWS)
    if not (characters := _characters_per_row(X)):
        return by_cells
    by_text = max(int(_CHARACTERS_READ_PER_SECOND * seconds / characters), _FEWEST_TEXTS)
    return min(by_cells, by_text)


def _characters_per_row(X: TableLike) -> float:
    """The mean length of a row's texts, in some evenly spaced rows. A repeated text counts once."""
    dtypes = set(X.dtypes) if isinstance(X, pd.DataFrame) else {X.dtype}
    if all(dtype.kind in "biufM" for dtype in dtypes):
        return 0
    rows = np.asarray(take(X, slice(None, None, 1 + X.shape[0] // _ROWS_MEASURED)), dtype=object)
    texts = {cell for cell in rows.ravel() if isinstance(cell, str) and len(cell) >= _SHORTEST_TEXT}
    return sum(min(len(text), MAX_TEXT_CHARACTERS) for text in texts) / len(rows)


@dataclass(frozen=True)
class ProblemSize:
    n_rows: int
    n_classes: int
    n_columns: int
    n_categorical: int
    n_large_categories: int  # columns with too many for indicators
    n_texts: int
    n_characters: int  # of all the different texts
    characters_per_row: float
    vector_width: int  # of all the texts, or 0 without a sentence encoder
    has_varied_texts: bool
    only_text: bool
    has_few_values: bool  # in most of its columns
    width: int  # once categories are encoded
    cells_per_row: float  # of those, the ones that are stored
    work: float  # cells, times the trees that one round of boosting grows
    sparse: bool
    incomplete: bool
    in_time: bool
    has_clock: bool  # among its columns
    seconds: float

    @classmethod
    def of(cls, data: Dataset, seconds: float) -> "ProblemSize":
        schema, matrix, encoder = data.table.schema, data.table.matrix, data.sentence_encoder
        outputs = 1 if data.n_classes == 2 else data.n_classes
        sizes = [len(one.categories) for one in schema.category_columns.values() if one.categories]
        indicators = sum(size if size <= MOST_INDICATORS else outputs for size in sizes)
        width = matrix.shape[1] - len(sizes) + indicators + 4 * int(schema.dates.sum())
        width += outputs * len(schema.text_columns)
        cells = matrix.nnz if schema.sparse else matrix.size
        texts = data.table.texts.values()
        return cls(
            n_rows=len(data),
            n_classes=data.n_classes,
            n_columns=matrix.shape[1],
            n_categorical=int(schema.categorical.sum()),
            n_large_categories=sum(size > MOST_INDICATORS for size in sizes),
            n_texts=len(schema.text_columns),
            n_characters=sum(len(string) for one in texts for string in one.strings),
            characters_per_row=sum(float(np.nansum(one.lengths)) for one in texts) / len(data),
            vector_width=len(schema.text_columns) * (encoder.width if encoder else 0),
            has_varied_texts=has_varied_texts(data),
            has_few_values=not schema.sparse and have_few_values(matrix.T),
            only_text=bool(schema.free_text.all()),
            width=width,
            cells_per_row=cells / len(data) if schema.sparse else width,
            work=max(cells, 8 * len(data)) * outputs,
            sparse=schema.sparse,
            incomplete=data.table.n_missing > 0,
            in_time=data.dependence.times is not None,
            has_clock=len(data.passing) > 0,
            seconds=seconds,
        )

    @property
    def outputs(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @property
    def use_holdout(self) -> bool:
        """Whether folds would cost more than they tell, so that one held-out part has to do."""
        seconds_for_folds = max(
            self.work / _CELLS_CROSS_VALIDATED_PER_SECOND,
            self.n_characters / _CHARACTERS_CROSS_VALIDATED_PER_SECOND,
        )
        return self.n_rows > _FEWEST_ROWS and seconds_for_folds > self.seconds

    @property
    def embedding_round(self) -> int:
        """Members on embeddings wait for the last round if texts recur, as they then add little."""
        return 0 if self.has_varied_texts else 2

    @property
    def wide(self) -> bool:
        return self.n_columns > min(max(self.n_rows, 100), 500)

    @property
    def narrow(self) -> bool:
        """Whether there are few enough columns to code each by several ramps."""
        return self.width <= _WIDEST_FOR_RAMPS

    @property
    def crossable(self) -> bool:
        """Whether there are categories to combine, and rows enough to tell of the combinations."""
        has_categories = self.n_large_categories > 0 or self.n_categorical > 1
        return has_categories and self.n_rows >= 1_500 and self.n_classes <= 12

    @property
    def formula_cells(self) -> int:
        """How many values of formulas a fold may try, or none if the table does not suit them."""
        if self.sparse or self.wide or self.n_classes > 12 or self.n_rows < 200:
            return 0
        has_numbers = self.n_columns > max(self.n_categorical + self.n_texts, 1)
        return has_numbers * int(
            _FORMULA_CELLS_PER_ROOT_SECOND * min(self.seconds, 600) ** 0.5 / self.outputs
        )

    def suits(self, encoding: Encoding) -> bool:
        """Whether the table has what the encoding works on, and can afford it."""
        if encoding.formulas:
            return self.formula_cells > 0
        if encoding.crosses:
            return self.crossable
        if encoding.embed != "none":
            return self.vector_width > 0
        if encoding.categories == "sparse":
            return self.n_texts + self.n_large_categories > 0
        # Ranks would fill a sparse matrix, and take long on a wide one.
        return encoding.scale != "rank" or not (self.sparse or self.wide)

    @property
    def screened_width(self) -> int:
        return int(np.clip(self.n_rows / 3, 30, 500))

    @property
    def seconds_per_fit(self) -> float:
        """What one fit may cost where nothing can interrupt it."""
        return self.seconds / 40

    @property
    def most_binned_columns(self) -> int:
        """LightGBM cannot be interrupted while it bins the columns."""
        return max(int(_COLUMNS_BINNED_PER_SECOND * self.seconds_per_fit), 500)

    @property
    def selection_cells(self) -> int:
        """Rows times classes that members are chosen on. The choice is made many times."""
        return int(np.clip(1_000 * self.seconds, 8_000, 60_000))

    @property
    def patience(self) -> float:
        """The most seconds of work for one member, so that a slow one leaves time for others."""
        return float(np.clip(self.work / 200_000, self.seconds / 5, self.seconds / 3))

    @property
    def most_encoded_rows(self) -> int:
        cells = min(_CELLS_ENCODED_PER_SECOND * self.seconds, _MOST_ENCODED_CELLS)
        return max(int(cells / (self.cells_per_row + self.outputs)), self._fewest_rows)

    @property
    def _fewest_rows(self) -> int:
        return max(300, 10 * self.n_classes)

    def rows_within(self, seconds_per_row: float) -> int:
        affordable = max(int(self.seconds_per_fit / seconds_per_row), self._fewest_rows)
        return min(affordable, self.most_encoded_rows)
