"""ScorecardClassifier: a card behind the interface that all of impanel's classifiers share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._runtime.parallel import one_core
from .._runtime.storable import storable
from .._runtime.types import Floats, Ints, Seed, TableLike
from ..errors import InputError, check_count, listed
from ..heldout.estimate import PANEL, Estimate
from ..metrics.metric import LOG_LOSS
from ..scorecard.card import POINTS_TO_DOUBLE, Card
from ..scorecard.sql import probability_sql
from ..screening.screen import Roles, screened
from ..table.classes import find_class
from ..table.constraints import level_order
from ..table.dataset import Dataset
from ..table.schema import Table
from ..table.splits import Dependence, seed_from
from .base import TableClassifier
from .refitting import estimate_by_refitting


@storable("scorecard_classifier", fitted=("card_",))
@dataclass(eq=False, repr=False, kw_only=True)
class ScorecardClassifier(TableClassifier):
    """A few columns, each cut into a few lines, whose whole points add up to a probability.

    Parameters
    ----------
    max_columns : int, default=12
    max_lines : int, default=8
        The most lines for one column, including the line for missing cells.
    monotonic_cst : dict, default=None
        By column, 1 if its points may only rise with its value, and -1 if they may only fall.
        Points count towards the second of `classes_`, or towards the higher `levels`.
    levels : list, default=None
        The classes from lowest to highest. More than two classes need this.
    cv : int, float, splitter or "time", default=None
        How rows are held out for the estimate and for decisions, as in `AutoClassifier`. None
        means five folds, or a quarter of a table of more than 3,000 rows.
    use : list of str, default=None
        Columns to consider, even if they name people, look like identifiers or leak the label.
    independent : bool, default=False
        Whether to take the rows as independent, and look for no groups and no order in time.
    n_jobs : int, default=-1
        Cores for prediction, and for the quick `auto` that `impanel.fit` sets against the card.
    random_state : int, RandomState or None, default=None
        Seeds the splits.

    Examples
    --------
    >>> import pandas as pd
    >>> X, y = pd.DataFrame({"debt": [0, 1, 2, 3] * 25}), ["paid", "paid", "unpaid", "unpaid"] * 25
    >>> ScorecardClassifier(max_lines=3).fit(X, y).points()["range or categories"].tolist()
    ['up to 1', 'over 1', 'missing']
    """

    max_columns: int = 12
    max_lines: int = 8
    monotonic_cst: Any = None
    levels: Sequence[Any] | None = None
    cv: Any = None
    use: Sequence[str] | None = None
    independent: bool = False
    n_jobs: int | None = -1
    random_state: Seed = None

    card_: Card = field(init=False)

    @property
    def members_(self) -> list[str]:
        return ["scorecard"]

    def points(self) -> pd.DataFrame:
        """Return the card: a row for each line, with the strongest column first."""
        check_is_fitted(self)
        lines = [
            (column.name, text, points)
            for column in self.card_.columns
            for text, points in zip(
                [*column.texts(self.schema_[column.name]), "missing"],
                column.points.tolist(),
                strict=True,
            )
        ]
        return pd.DataFrame(lines, columns=["column", "range or categories", "points"])

    def row_points(self, X: TableLike) -> pd.DataFrame:
        """Return the points that each row gets from each of the card's columns."""
        points, names = self.card_.points_of(self.encode(X)), [c.name for c in self.card_.columns]
        return pd.DataFrame(points, X.index if isinstance(X, pd.DataFrame) else None, names)

    def formula(self) -> str:
        """Say how a row's total of points gives its probabilities."""
        check_is_fitted(self)
        names, evens = [self.class_names_[i] for i in self.card_.order], self.card_.even_totals
        chances = [
            f"{name!r}{' or higher' * (name != names[-1])} is "
            f"1 / (1 + 2^(({even} - total) / {POINTS_TO_DOUBLE}))"
            for name, even in zip(names[1:], evens, strict=True)
        ]
        return f"The probability of {', and of '.join(chances)}."

    def to_sql(self, positive: Any = None) -> str:
        """Return one SQL expression for the probability of the class `positive`.

        Unless given, that is the class named for a decision, or else the one the points count for.
        """
        check_is_fitted(self)
        return probability_sql(self.card_, self.schema_, self._sql_class(positive))

    def _sql_class(self, positive: Any) -> int:
        choices = (
            find_class(self.class_names_, positive),
            self.named_positive_,
            self.card_.order[-1],
        )
        return next(label for label in choices if label is not None)

    def _reason_columns(self, table: Table, most: int) -> dict[str, Any]:
        """Return `reason_1` and so on: the cells that give each row the most points, either way."""
        points, towards = self.card_.points_of(table), self.class_names_[self.card_.order[-1]]
        names, used = [column.name for column in self.card_.columns], table.schema.used_names

        def reason(row: int, place: int) -> str:
            cell, own = table.describe_cell(row, used.index(names[place])), points[row, place]
            unit = "point" if abs(own) == 1 else "points"
            return f"{names[place]} = {cell} ({own:+d} {unit} for {towards})" if own else ""

        by_rank = np.argsort(-np.abs(points), axis=1, kind="stable").T[:most]
        return {
            f"reason_{rank}": [reason(row, place) for row, place in enumerate(places)]
            for rank, places in enumerate(by_rank, 1)
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.levels is not None
        return tags

    def _check_settings(self) -> None:
        check_count("max_columns", self.max_columns)
        check_count("max_lines", self.max_lines, 3)

    def _dataset(
        self, X: TableLike, y: Any, weight: Any, dependence: Dependence, roles: Roles | None
    ) -> Dataset:
        """Always screened, by the model's own `use`."""
        data = Dataset.of(X, y, weight, dependence)
        self._order(data)  # so that a mistake is told before any other work
        is_given = not isinstance(self.cv, str | int | float | None)
        with one_core():
            return screened(data, Roles(self.use, independent=self.independent or is_given))

    def _order(self, data: Dataset) -> Ints:
        if (order := level_order(self.levels, data.class_names)) is None and data.n_classes > 2:
            raise InputError(
                "Only binary classification is supported by a scorecard, unless the classes have "
                f"an order. If {listed(data.class_names)} have one, list them from lowest to "
                "highest with --levels (in Python, levels=). Otherwise use the method auto."
            )
        return np.arange(2) if order is None else order

    def _fit(self, data: Dataset) -> Estimate:
        """A card is so quick to fit that it always gets an estimate, which decisions need."""
        return self._fit_and_estimate(data, seed_from(self.random_state), with_auto=False)

    def _fit_and_estimate(self, data: Dataset, seed: int, with_auto: bool = True) -> Estimate:
        from .scorecard_rival import quick_auto  # a loaded model does without all that trains

        def fit(rows: Dataset) -> dict[str, Any]:
            rival = quick_auto(rows, seed, self.n_jobs) if with_auto else {}
            return {PANEL: clone(self)._train(rows, seed), **rival}

        self._train(data, seed)
        return estimate_by_refitting(fit, data, LOG_LOSS, seed, self.cv)

    def _train(self, data: Dataset, seed: int) -> Self:
        from ..scorecard.training import fit_card

        schema, size = data.table.schema, (self.max_columns, self.max_lines)
        with one_core():
            self.card_ = fit_card(data, self._order(data), data.directions, size, seed)
        columns = np.sort([schema.index(one.name) for one in self.card_.columns])
        self._remember(replace(data, table=data.table.of_columns(columns)))
        # The card has a line for unseen categories, and so needs no stand-ins.
        self.schema_ = self.schema_.of_columns(np.arange(len(columns)))
        return self

    def _keep_estimate(self, estimate: Estimate, positive: int | None = None) -> None:
        from .scorecard_rival import against_auto

        super()._keep_estimate(estimate, positive)
        if (results := self.record_.estimate) and results["comparison"]:
            results["verdict"] += f" {against_auto(estimate)}"
            results["comparison"] = None

    def _proba(self, table: Table) -> Floats:
        return self.card_.proba(self.card_.points_of(table).sum(axis=1))

    def _weights(self, table: Table) -> Floats:
        return np.ones((len(table), 1))

    def _member_columns(self) -> dict[str, Any]:
        return {"weight": [1.0]}
