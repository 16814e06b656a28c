"""AutoClassifier: the selective core with a portfolio, a clock and a cross-validated estimate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from .._deadline import Deadline, deadline_in
from .._parallel import one_core
from .._storable import storable
from .._typing import Floats, Seed, TableLike
from ..ensembles.scorecard import (
    BEST_MEMBER,
    MAJORITY,
    PANEL,
    WHOLE_POOL,
    Estimate,
    Scorecard,
    majority_proba,
    scorecard,
)
from ..ensembles.selective import PANEL_FITTED, PanelClassifier
from ..errors import InputError, check_choice, check_count
from ..folds import make_splits, seed_from
from ..members.calibrated import Calibrated, Calibration
from ..pool.racing import Race
from ..selection import All, SingleBest, StaticSelector
from ..selection.nested import selection_splits
from ..tables.schema import Table
from .calibrating import LABEL_LOSSES
from .intake import take_in
from .portfolio import FAMILIES, USUAL_FAMILIES
from .search import Search
from .seating import Seater
from .sizing import USUAL_SECONDS, Shape

METRICS = ("log_loss", "auc", *LABEL_LOSSES)
_MOST_ROWS_HELD_OUT = 30_000
# The rest of the budget is for choosing, estimating and refitting.
_SHARE_FOR_JUDGING, _SHARE_IF_HURRIED = 0.75, 0.88


@storable("auto_classifier", fitted=(*PANEL_FITTED, "calibration_", "estimate_", "tried_"))
class AutoClassifier(PanelClassifier):
    """Try a portfolio of classifiers for as long as it helps, and seat a small panel of them.

    Parameters
    ----------
    time_budget : float or None, default=60
        Seconds for the whole of `fit`. With None and a `random_state` the result is reproducible.
    metric : str, default="log_loss"
        "log_loss", "accuracy", "balanced_accuracy", "f1", "auc", "g_mean" or "cen". Those that
        judge labels tune a weight for each class, which `predict_proba` includes.
    max_members : int, default=10
    cv : int, float or splitter, default=5
        Where members are judged: in this many stratified folds, on this share of the rows, or on
        a splitter's test rows. Folds are repeated on a small table, and give way to one held-out
        part on a table that is too large for the budget.
    portfolio : list of str, default=None
        The families of members to try. None means "linear", "lightgbm", "network", "forest",
        "svm", "neighbors" and "bayes". There are also "granular" and "damped".
    n_jobs : int, default=-1
        Cores for training and prediction, BLAS and OpenMP included. -1 means all.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    members_ : list of str
        The names of the seated members.
    tried_ : list of str
        The names of all that were judged.
    estimate_ : dict
        Under "scores", those of the "panel" and of its simpler rivals, on rows that neither the
        members nor their selection saw; and a "verdict".
    failures_ : dict
        For each member that failed and was left out, its error.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = AutoClassifier(portfolio=["linear", "svm"], random_state=0)
    >>> model.fit(*load_wine(return_X_y=True)).estimate_["scores"]["panel"]["accuracy"] > 0.95
    True
    """

    calibration_: Calibration
    estimate_: Scorecard
    tried_: list[str]

    def __init__(
        self,
        *,
        time_budget: float | None = 60,
        metric: str = "log_loss",
        max_members: int = 10,
        cv: Any = 5,
        portfolio: Sequence[str] | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.time_budget = time_budget
        self.metric = metric
        self.max_members = max_members
        self.cv = cv
        self.portfolio = portfolio
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` are never on both sides of a split."""
        self._fit_and_estimate(X, y, sample_weight, groups)
        return self

    def _fit_and_estimate(
        self, X: TableLike, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Estimate:
        self._check_settings()
        deadline, seed = deadline_in(self.time_budget), seed_from(self.random_state)
        seconds = float(self.time_budget or USUAL_SECONDS)
        n_folds_given = isinstance(self.cv, Integral) and int(self.cv) >= 2
        may_sample = self.time_budget is not None and (n_folds_given or isinstance(self.cv, float))
        data, groups = take_in(X, y, sample_weight, groups, seconds if may_sample else None, seed)
        shape, cv = Shape.of(data, seconds), self.cv
        if n_folds_given and shape.hurried and self.time_budget is not None:
            cv = min(0.2, _MOST_ROWS_HELD_OUT / len(data))
        race = Race(
            data,
            make_splits(cv, data.table.matrix, data.y, groups, seed),
            deadline.share(_SHARE_IF_HURRIED if shape.hurried else _SHARE_FOR_JUDGING),
            None if self.time_budget is None else shape.patience,
            self.n_jobs,
            seed,
        )
        with one_core():
            search = Search(race, shape, self.max_members)
            search.enter(self.portfolio or USUAL_FAMILIES)
            if isinstance(cv, Integral):
                search.repeat(lambda s: make_splits(cv, data.table.matrix, data.y, groups, s), seed)
            try_dynamic = deadline.left > max(0.2 * seconds, 3) and not shape.wide
            estimate = self._estimate(race, shape, try_dynamic, groups, seed)
            self._seat_from(race, shape, try_dynamic, deadline)
        self.estimate_ = estimate.scorecard
        return estimate

    def _seat_from(self, race: Race, shape: Shape, try_dynamic: bool, deadline: Deadline) -> None:
        votes = race.votes()
        seating = Seater(votes, self.metric, shape.selection_cells).best_panel(
            self.max_members, try_dynamic
        )
        fitted = race.refit([race.names[i] for i in seating.kept], deadline)
        voters = [
            replace(voter, member=Calibrated(voter.member, seating.calibrations[i]))
            for i, (voter, _) in zip(seating.selector.kept_, fitted, strict=True)
        ]
        self._adopt(voters, seating.selector, seating.selectors_view(votes), race.data)
        self._about_members["training rows"] = np.array([rows for _, rows in fitted])
        self.calibration_ = seating.calibration
        self.tried_, self.failures_ = race.names, dict(race.failures)

    def _estimate(
        self, race: Race, shape: Shape, try_dynamic: bool, groups: Any, seed: int
    ) -> Estimate:
        """Calibrate, choose and tune again without each fold, and score on that fold."""
        votes = race.votes()
        groups = None if groups is None else np.asarray(groups)[race.rows]
        splits = selection_splits(votes.y, race.folds, seed, groups)
        proba: dict[str, Floats] = defaultdict(lambda: np.empty(votes.proba.shape[1:]))
        for train, test in splits:
            seater = Seater(votes.of_rows(train), self.metric, shape.selection_cells)
            seatings = {
                PANEL: seater.best_panel(self.max_members, try_dynamic),
                BEST_MEMBER: seater.seat(SingleBest("auc" if self.metric == "auc" else "log_loss")),
                WHOLE_POOL: seater.seat(All()),
            }
            for name, seating in seatings.items():
                proba[name][test] = seating.proba(votes.of_rows(test))
        proba[MAJORITY] = majority_proba(votes, splits)
        method = f"{len(splits)}-fold cross-validation of the members and of their selection"
        if len(race.splits) == 1:
            method = f"cross-validation of the selection on {votes.n_rows:,} held-out rows"
        card = scorecard(votes.y, proba, method, votes.sample_weight, self.metric)
        return Estimate(card, votes.y, proba[PANEL])

    def _proba(self, table: Table) -> Floats:
        return self.calibration_.apply(super()._proba(table))

    def _facts(self) -> dict[str, str]:
        rule = f"weights chosen for each row by {type(self.selector_).__name__}"
        kind = "fixed weights" if isinstance(self.selector_, StaticSelector) else rule
        facts = super()._facts() | {
            "Selector": f"{kind}, aiming for {self.metric.replace('_', ' ')}",
            "Members tried": str(len(self.tried_)),
        }
        if (weights := self.calibration_.class_weights) is not None:
            pairs = list(zip(self.classes_, weights, strict=True))
            facts["Class weights"] = ", ".join(f"{c} {w:.3g}" for c, w in pairs[:12])
        return facts

    def _check_settings(self) -> None:
        check_choice("metric", self.metric, METRICS)
        check_count("max_members", self.max_members)
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < 1e9):
            raise InputError(f"time_budget must be seconds above 0, or None, not {budget!r}.")
        if self.portfolio is not None and (isinstance(self.portfolio, str) or not self.portfolio):
            raise InputError(f"portfolio must be a list of families, such as {list(FAMILIES)}.")
        for family in self.portfolio or ():
            check_choice("Each family in portfolio", family, FAMILIES)
