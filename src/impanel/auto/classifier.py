"""AutoClassifier: the selective core with a portfolio, a clock and a cross-validated estimate."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape
from numbers import Integral, Real
from time import perf_counter
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import estimator_html_repr

from .._deadline import Deadline, deadline_in
from .._parallel import one_core
from .._storable import storable
from .._typing import Floats, Ints, Seed, TableLike
from ..ensembles.selective import PanelClassifier, estimate_selection
from ..errors import InputError, check_choice, check_count, listed
from ..estimation.estimate import BEST_MEMBER, PANEL, WHOLE_POOL, Estimate
from ..folds import IN_TIME, Dependence, seed_from
from ..members.calibration import Calibrated, Calibration
from ..metrics.metric import Metric
from ..metrics.predictions import Predictions
from ..pool.pool import Pool
from ..selection import All, StaticSelector
from ..tables.schema import Table
from ..tables.screening import Roles
from .building import EnsembleBuilder
from .goal import GOALS, goal_of
from .portfolio import split_portfolio
from .search import Search
from .sizing import USUAL_SECONDS, ProblemSize
from .validation import training_data

_MOST_ROWS_HELD_OUT = 30_000
# The rest of the budget is for choosing, estimating and refitting.
_SHARE_FOR_JUDGING, _SHARE_WITH_HOLDOUT = 0.75, 0.88


@storable("auto_classifier", fitted=("calibration_", "tried_"), defaults={"_goal": None})
class AutoClassifier(PanelClassifier):
    """Try a portfolio of classifiers for as long as it helps, and select a small panel of them.

    Parameters
    ----------
    time_budget : float or None, default=60
        Seconds for the whole of `fit`. With None and a `random_state` the result is reproducible.
    metric : str or scorer, default="log_loss"
        "log_loss", "auc", "average_precision", "accuracy", "balanced_accuracy", "f1", "g_mean",
        "mcc", "cen", or a scikit-learn scorer. Those that judge labels tune a weight for each
        class, which `predict_proba` includes. F1 is of the rarer of two classes, else the mean.
    max_members : int, default=10
    cv : int, float, splitter or "time", default=5
        Where members are judged: in this many stratified folds, on this share of the rows, or on
        a splitter's test rows. With "time" the rows must be oldest first, and members are judged,
        stopped, selected and calibrated on later rows than they trained on. Folds are repeated on
        a small table, and give way to one held-out part on one that is too large for the budget.
    portfolio : list, default=None
        What to try: names of families, classifiers, and (name, classifier) pairs. None means
        "linear", "lightgbm", "network", "forest", "svm", "neighbors" and "bayes". There are also
        "granular" and "damped". A classifier of your own cannot be stopped in the middle of a fit.
    text : list of str, default=None
        Columns to read as free text, whatever they look like.
    use : list of str, default=None
        Columns to keep, even if they look like identifiers.
    exportable : bool, default=False
        Whether to keep to what `to_onnx` can export.
    n_jobs : int, default=-1
        Cores for training and prediction, BLAS and OpenMP included. -1 means all.
    random_state : int, RandomState or None, default=None
    verbose : int, default=0
        Above 0, a line is printed after each round of members.

    Attributes
    ----------
    members_ : list of str
        The names of the selected members.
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
    tried_: list[str]

    def __init__(
        self,
        *,
        time_budget: float | None = 60,
        metric: Any = "log_loss",
        max_members: int = 10,
        cv: Any = 5,
        portfolio: Sequence[Any] | None = None,
        text: Sequence[str] | None = None,
        use: Sequence[str] | None = None,
        exportable: bool = False,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.time_budget = time_budget
        self.metric = metric
        self.max_members = max_members
        self.cv = cv
        self.portfolio = portfolio
        self.text = text
        self.use = use
        self.exportable = exportable
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` are never on both sides of a split."""
        self._fit_and_estimate(X, y, sample_weight, Dependence.of(groups, self.cv, X))
        return self

    def _fit_and_estimate(
        self, X: TableLike, y: Any, sample_weight: Any, dependence: Dependence
    ) -> Estimate:
        self._check_settings()
        deadline, seed = deadline_in(self.time_budget), seed_from(self.random_state)
        started = perf_counter()

        def say(text: str) -> None:
            if self.verbose:
                print(f"[{perf_counter() - started:5.1f} s] {text}", flush=True)

        seconds, cv = float(self.time_budget or USUAL_SECONDS), self.cv
        in_folds = (
            cv == IN_TIME if isinstance(cv, str) else isinstance(cv, Integral) and int(cv) >= 2
        )
        roles = Roles(self.use, self.text, reads_text=True)
        may_sample = self.time_budget is not None and (in_folds or isinstance(cv, float))
        data = training_data(
            X, y, sample_weight, dependence, roles, seconds if may_sample else None, seed
        )
        size, metric = (
            ProblemSize.of(data, seconds * self._workers_factor()),
            goal_of(self.metric, data.classes),
        )
        if in_folds and size.use_holdout and self.time_budget is not None:
            cv = min(0.2, _MOST_ROWS_HELD_OUT / len(data))
        judging = deadline.share(_SHARE_WITH_HOLDOUT if size.use_holdout else _SHARE_FOR_JUDGING)
        pool = Pool(data, data.splits(cv, seed), self.n_jobs, seed, judging)
        with one_core():
            search = Search(pool, size, self.max_members, say)
            search.enter(self.portfolio)
            if isinstance(cv, Integral) and dependence.times is None:
                search.repeat(int(cv))
            # A rule that looks up neighbours would be flattered by rows that are not independent.
            is_fixed = (
                self.exportable
                or size.wide
                or dependence.groups is not None
                or dependence.times is not None
            )
            try_dynamic = deadline.left > max(0.2 * seconds, 3) and not is_fixed
            estimate = self._estimate(pool, size, metric, try_dynamic)
            self._select_from(pool, size, metric, try_dynamic, deadline)
        self._keep_estimate(estimate)
        say(f"Selected {listed(self.members_, most=self.max_members)}")
        return estimate

    def _select_from(
        self, pool: Pool, size: ProblemSize, metric: Metric, try_dynamic: bool, deadline: Deadline
    ) -> None:
        votes = pool.votes()
        builder = EnsembleBuilder(votes, metric, size.selection_cells)
        ensemble = builder.best_panel(self.max_members, try_dynamic)
        names = [pool.names[i] for i in ensemble.kept]
        pool.refit(names, deadline)
        voters = [
            replace(voter, member=Calibrated(voter.member, ensemble.calibrations[i]))
            for i, voter in zip(
                ensemble.selector.kept_, map(pool.fitted.__getitem__, names), strict=True
            )
        ]
        self._adopt(voters, ensemble.selector, ensemble.selectors_view(votes), pool)
        self._about_members["training rows"] = np.array([pool.training_rows[n] for n in names])
        self._goal = metric.title_for(
            Predictions(votes.y, votes.proba[0], votes.sample_weight, pool.data.class_names)
        )
        self.calibration_, self.tried_ = ensemble.calibration, pool.names

    def _estimate(
        self, pool: Pool, size: ProblemSize, metric: Metric, try_dynamic: bool
    ) -> Estimate:
        """Calibrate, choose and tune again without each fold, and score on that fold."""
        votes = pool.votes()

        def select_and_vote(train: Ints, test: Ints) -> dict[str, Floats]:
            builder = EnsembleBuilder(votes.of_rows(train), metric, size.selection_cells)
            ensembles = {
                PANEL: builder.best_panel(self.max_members, try_dynamic),
                BEST_MEMBER: builder.best_member(),
                WHOLE_POOL: builder.select(All()),
            }
            return {name: one.proba(votes.of_rows(test)) for name, one in ensembles.items()}

        return estimate_selection(select_and_vote, pool, metric)

    def _proba(self, table: Table) -> Floats:
        return self.calibration_.apply(super()._proba(table))

    def _facts(self) -> dict[str, str]:
        rule = f"weights chosen for each row by {type(self.selector_).__name__}"
        kind = "fixed weights" if isinstance(self.selector_, StaticSelector) else rule
        goal = self._goal or self.metric.replace("_", " ")
        facts = super()._facts() | {
            "Selector": f"{kind}, aiming for {goal}",
            "Members tried": str(len(self.tried_)),
        }
        if (weights := self.calibration_.class_weights) is not None:
            pairs = list(zip(self.classes_, weights, strict=True))
            facts["Class weights"] = ", ".join(f"{c} {w:.3g}" for c, w in pairs[:12])
        return facts

    def _check_settings(self) -> None:
        if not callable(self.metric):
            check_choice("metric", self.metric, GOALS)
        check_count("max_members", self.max_members)
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < 1e9):
            raise InputError(f"time_budget must be seconds above 0, or None, not {budget!r}.")
        families, _ = split_portfolio(self.portfolio)
        if self.exportable and "granular" in families:
            raise InputError("The granular family cannot be exported. Take it out of portfolio.")

    def _workers_factor(self) -> float:
        """The sizes suit two cores. More workers pay for more folds and rows in the same time."""
        return 1.0 if self.time_budget is None else max(effective_n_jobs(self.n_jobs) / 2, 1) ** 0.5

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if "text/html" in bundle else bundle

    def _repr_html_(self) -> str:
        """scikit-learn's diagram of the settings and, once fitted, the verdict and the panel."""
        if not self.__sklearn_is_fitted__():
            return estimator_html_repr(self)
        members = self.describe().sort_values("weight", ascending=False, kind="stable")
        table = members.to_html(index=False, float_format="{:.3f}".format)
        return f"{estimator_html_repr(self)}<p>{escape((self.estimate_ or {}).get('verdict', ''))}</p>{table}"
