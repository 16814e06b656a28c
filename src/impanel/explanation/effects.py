"""What an explanation of many rows says of each column: how much it counts, and which way."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints
from ..table.cells import spelling
from ..table.privacy import coarse_quantiles, is_shared, shared_words
from .values import Explanation

MISSING_OR_RARE = "missing or rare"
_RANGES = 5


@dataclass(frozen=True, eq=False)
class Effect:
    """One column's contributions to one class.

    Unless the rows are synthetic, it names no category, word or number that only a few have.
    """

    explanation: Explanation
    column: int  # of the matrix
    label: int
    importance: float
    people: Ints | None = None  # whose each row is, or None if the rows are made up

    @property
    def is_synthetic(self) -> bool:
        return self.people is None

    @property
    def name(self) -> str:
        return self.explanation._table.schema[self.column].name

    @property
    def class_name(self) -> str:
        return spelling(self.explanation.classes[self.label])

    @property
    def kind(self) -> str:
        return self.explanation._table.schema[self.column].kind

    @cached_property
    def cells(self) -> Floats:
        return self.explanation._table.values(self.column)

    @cached_property
    def shown_cells(self) -> Floats:
        """The cells as a reader may see them: numbers rounded, and what is too rare as NaN."""
        if (people := self.people) is None:
            return self.cells
        is_common = is_shared(cells := self.cells, people)
        if self.kind == "category":
            return np.where(is_common, cells, np.nan)
        ranks = pd.Series(cells).rank(method="min").fillna(1).to_numpy() - 1
        levels = ranks / max(np.count_nonzero(~np.isnan(cells)) - 1, 1)
        coarse = coarse_quantiles(cells[:, None], people, levels[:, None]).ravel()
        # A few large gains among zeros would be shown as 0, and their effect put down to it.
        is_beyond = (cells < coarse.min()) | (cells > coarse.max())
        is_disguised = is_beyond & np.isin(coarse, cells[is_common])
        return np.where(np.isnan(cells) | is_disguised, np.nan, coarse)

    @property
    def contributions(self) -> Floats:
        position = self.explanation._table.schema.used[self.column]
        return self.explanation.values[:, position, self.label]

    def by_group(self) -> pd.DataFrame:
        """The `mean` contribution and `size` of each category, or of each range of numbers."""
        cells, contributions = pd.Series(self.shown_cells), pd.Series(self.contributions)
        if self.kind != "category":  # a number that is withheld is not a missing one
            counted = cells.notna() | np.isnan(self.cells)
            cells, contributions = cells[counted], contributions[counted]
        keys = cells if self.kind == "category" else np.ceil(_RANGES * cells.rank(pct=True))
        groups = contributions.groupby(keys, dropna=False).agg(["mean", "size"])
        ends = cells.groupby(keys, dropna=False).agg(["min", "max"]).to_numpy()
        return groups.set_axis([self._range_text(*pair) for pair in ends])

    def _range_text(self, low: float, high: float) -> str:
        schema = self.explanation._table.schema
        if np.isnan(low):
            return MISSING_OR_RARE if self.kind == "category" else "missing"
        ends = dict.fromkeys(schema[self.column].text_of(end) for end in (low, high))
        return " to ".join(ends)

    def by_word(self) -> pd.Series:
        """What each word adds in the mean row, whether that has it or not."""
        by_row = [row[self.name] for row in self.explanation.words]
        shown = [list(row) for row in by_row]
        shown = shown if self.people is None else shared_words(shown, self.people)
        totals: Counter[str] = Counter()
        for row, words in zip(by_row, shown, strict=True):
            totals.update({word: row[word][self.label] for word in words})
        return pd.Series(totals, dtype=float) / len(by_row)

    def trend(self) -> float:
        """The rank correlation of the values and their contributions."""
        present = ~np.isnan(self.cells)
        ranks = pd.DataFrame({0: self.cells[present], 1: self.contributions[present]}).rank()
        if ranks[0].nunique() == 2:  # a rare flag has a direction, but hardly a correlation
            return float(np.sign(np.diff(ranks[1].groupby(ranks[0]).mean()))[0])
        return float(np.nan_to_num(ranks.corr().loc[0, 1]))


def effects_of(explanation: Explanation, label: int | None, most: int | None) -> list[Effect]:
    """The most important column first. With no `label`, each on the class that it moves most."""
    by_class = np.abs(explanation.values).mean(axis=0)[explanation._table.schema.used]
    sizes = by_class.sum(axis=1) / 2 if label is None else by_class[:, label]
    labels = by_class.argmax(axis=1) if label is None else np.full(len(sizes), label)
    strongest = np.argsort(-sizes, kind="stable")[:most].tolist()
    return [Effect(explanation, j, int(labels[j]), float(sizes[j])) for j in strongest]
