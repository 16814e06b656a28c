"""ScorecardClassifier: a card behind the interface that all of impanel's classifiers share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from ..model.fitted import Abilities
from ..reports.scorecard import card_formula, card_lines
from ..scorecard.sql import probability_sql
from ..screening.screen import Roles, screened
from ..table.classes import find_class
from ..table.constraints import level_order
from ..table.dataset import Dataset
from ..table.schema import Table
from ..table.splits import Dependence, seed_from
from .auto import AutoClassifier
from .base import TableClassifier, estimate_by_refitting

_ROWS_FOR_A_SECOND, _LEAST_SECONDS, _MOST_SECONDS, _MOST_ROWS = 1_000, 1.5, 15, 100_000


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
        By column, 1 if a higher value may only raise the probability of the second of `classes_`,
        or of the higher `levels`, and -1 if it may only lower it.
    levels : list, default=None
        The classes from lowest to highest. More than two classes need this. Points count towards
        the higher levels, or without any towards the positive class.
    cv : int, float, splitter or "time", default=None
        How rows are held out for the estimate and for decisions, as in `AutoClassifier`. None
        means five folds, or a quarter of a table of more than 3,000 rows.
    use : list of str, default=None
        Columns to consider, even if they count as people, look like identifiers or leak the label.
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

    abilities = Abilities(keeps_constraints=True, has_card=True)

    @property
    def members_(self) -> list[str]:
        return ["scorecard"]

    def points(self) -> pd.DataFrame:
        """Return the card: a row for each line, with the strongest column first."""
        check_is_fitted(self)
        return card_lines(self)

    def row_points(self, X: TableLike) -> pd.DataFrame:
        """Return the points that each row gets from each of the card's columns."""
        points, names = self.card_.points_of(self.encode(X)), [c.name for c in self.card_.columns]
        return pd.DataFrame(points, X.index if isinstance(X, pd.DataFrame) else None, names)

    def formula(self) -> str:
        """Say how a row's total of points gives its probabilities."""
        check_is_fitted(self)
        return card_formula(self)

    def to_sql(self, positive: Any = None) -> str:
        """Return one SQL expression for the probability of the class `positive`.

        Unless given, that is the class named for a decision, or else the one the points count for.
        """
        check_is_fitted(self)
        return probability_sql(self.card_, self.schema_, self.sql_class(positive))

    def sql_class(self, positive: Any) -> int:
        """The position of the class whose probability `to_sql(positive)` gives."""
        choices = (
            find_class(self.class_names_, positive),
            self.named_positive_,
            self.card_.order[-1],
        )
        return next(label for label in choices if label is not None)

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
        return np.array([1, 0] if data.positive == 0 else [0, 1]) if order is None else order

    def _fit(self, data: Dataset) -> Estimate:
        """A card is so quick to fit that it always gets an estimate, which decisions need."""
        return self._fit_and_estimate(data, seed_from(self.random_state), with_auto=False)

    def _fit_and_estimate(self, data: Dataset, seed: int, with_auto: bool = True) -> Estimate:
        def fit(rows: Dataset) -> dict[str, Any]:
            rival = {"quick auto": _quick_auto(rows, seed, self.n_jobs)} if with_auto else {}
            return {PANEL: clone(self)._fit_card(rows, seed), **rival}

        self._fit_card(data, seed)
        return estimate_by_refitting(fit, data, LOG_LOSS, seed, self.cv)

    def _fit_card(self, data: Dataset, seed: int) -> Self:
        from ..scorecard.training import fit_card

        schema, size = data.table.schema, (self.max_columns, self.max_lines)
        # Without levels, a direction speaks of the second class, and the points may not.
        sign = -1 if self.levels is None and data.positive == 0 else 1
        directions = {name: sign * one for name, one in data.directions.items()}
        with one_core():
            self.card_ = fit_card(data, self._order(data), directions, size, seed)
        columns = np.sort([schema.index(one.name) for one in self.card_.columns])
        self._remember(replace(data, table=data.table.of_columns(columns)))
        # The card has a line for unseen categories, and so needs no stand-ins.
        self.schema_ = self.schema_.of_columns(np.arange(len(columns)))
        return self

    def _proba(self, table: Table) -> Floats:
        return self.card_.proba(self.card_.points_of(table).sum(axis=1))

    def _weights(self, table: Table) -> Floats:
        return np.ones((len(table), 1))

    def _member_columns(self) -> dict[str, Any]:
        return {"weight": [1.0]}


def _quick_auto(data: Dataset, seed: int, n_jobs: int | None) -> AutoClassifier:
    """The rival that shows what a card gives up: `auto` for a few seconds, under no constraint."""
    rows, weight = data.dependence.sample(data.y, data.weight, _MOST_ROWS, seed)
    seconds = min(max(len(rows) / _ROWS_FOR_A_SECOND, _LEAST_SECONDS), _MOST_SECONDS)
    model = AutoClassifier(time_budget=seconds, n_jobs=n_jobs, random_state=seed)
    model.train(replace(data.take(rows), weight=weight, seconds_to_build=0, directions={}))
    return model
