"""One fit of AutoClassifier: sample, search, estimate, select and refit, within the budget."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np

from ..._runtime.deadline import deadline_in
from ..._runtime.parallel import n_workers
from ..._runtime.types import Floats, Ints, TableLike
from ...encoding.text import embedded
from ...errors import InputError, listed, note, without_notes
from ...heldout.estimate import BEST_MEMBER, PANEL, WHOLE_POOL, Estimate
from ...members.calibration import Calibrated
from ...members.panel import Voter
from ...metrics.metric import RARER
from ...pool.candidates import Candidate
from ...pool.pool import Pool, working_harder
from ...screening.screen import Roles, in_found_order, screened
from ...selection.static import All
from ...selection.votes import Votes
from ...table.containers import as_table, take
from ...table.dataset import Dataset, Whole, encode_labels
from ...table.dependence import with_recurring_rows
from ...table.findings import Finding
from ...table.splits import IN_TIME, Dependence, seed_from, stratified_sample
from ..selective import estimate_selection
from .building import EnsembleBuilder, FittedEnsemble, goal_of
from .ledger import Ledger
from .portfolio import may_calibrate, usual_portfolio
from .search import Search
from .sizing import USUAL_SECONDS, ProblemSize, affordable_rows

_MOST_ROWS_HELD_OUT = 30_000
_SHARE_FOR_MEMBERS = 0.94  # of the budget; the rest is for selecting and for the estimate
_SELECTIONS_PER_ESTIMATE = 7
_SHARE_FOR_EFFORT = 0.7  # of the plan's rest. Harder work gains little, so it takes no risks

_PILOT_ROWS = 10_000  # which tell whether a table that must be sampled is in time order


class AutoFit:
    """`model` is the AutoClassifier whose settings apply."""

    def __init__(self, model: Any, data: Dataset) -> None:
        self._model, self._started = model, perf_counter() - data.seconds_to_build
        is_timed, seed = model.time_budget is not None, seed_from(model.random_state)
        self._seconds, cv = float(model.time_budget or USUAL_SECONDS), model.cv
        # The record of the fit, which is made last, takes about half as long as the table did.
        left = self._seconds - 1.5 * data.seconds_to_build
        self._deadline = deadline_in(left if is_timed else None)
        data = embedded(data, model.embed, model.n_jobs, self._deadline)
        in_folds, dependence = is_in_folds(cv), data.dependence
        self.metric = goal_of(model.metric, data.classes)
        if self.metric.positive == RARER and data.positive is not None:
            self.metric = self.metric.of_class(data.positive)
        if self.metric.judges_labels and data.levels is not None and data.n_classes > 2:
            raise InputError(
                f"With levels the prediction is the median level, which cannot also aim for "
                f"{self.metric.title}. Leave out the metric, or set costs after the fit."
            )
        self._size = size = ProblemSize.of(data, self._seconds)
        splits = None
        if in_folds and dependence.times is not None:
            cv = IN_TIME
        if in_folds and size.use_holdout and is_timed:
            cv = min(0.2, _MOST_ROWS_HELD_OUT / len(data))
            if dependence.times is not None:  # one origin would show only one period's luck
                splits = dependence.backtest(2, 2 * cv)
        self._repeatable_folds = cv if isinstance(cv, Integral) and dependence.times is None else 0
        for_members = self._deadline.share(_SHARE_FOR_MEMBERS)
        self.pool = Pool(
            data,
            data.splits(cv, seed) if splits is None else splits,
            model.n_jobs,
            seed,
            for_members,
        )
        self._ledger = Ledger(size, self.pool.splits, is_timed, n_workers(model.n_jobs))
        # A rule that looks up neighbours would be flattered by rows that are not independent.
        self._try_dynamic = dependence.is_independent and not (model.exportable or size.wide)
        self._try_dynamic &= model.keep_rows  # which such a rule stores
        self._try_dynamic &= not data.directions  # weights that vary by row could break them

    def search(self) -> None:
        search = Search(self.pool, self._size, self._ledger, self._model.max_members, self._say)
        usual = usual_portfolio(self.pool.data, self._model.keep_rows)
        search.enter(self._model.portfolio or usual)
        search.explore()
        if self._repeatable_folds:
            search.repeat(int(self._repeatable_folds))
        self._try_dynamic &= self._ledger.left > max(0.2 * self._seconds, 3)

    def estimate(self) -> Estimate:
        """Calibrate, choose and tune again without each fold, and score on that fold."""
        votes = self.pool.votes()

        def select_and_vote(train: Ints, test: Ints) -> dict[str, Floats]:
            builder = self._builder(votes, train)
            ensembles = {
                PANEL: builder.best_panel(self._model.max_members, self._try_dynamic),
                BEST_MEMBER: builder.best_member(),
                WHOLE_POOL: builder.select(All()),
            }
            return {name: one.proba(votes.of_rows(test)) for name, one in ensembles.items()}

        return estimate_selection(select_and_vote, self.pool, self.metric)

    def select(self) -> tuple[FittedEnsemble, list[Voter]]:
        """The selection on all votes, and its members refitted and calibrated."""
        pool, ensemble = self.pool, self._refitted_panel()
        names = [pool.names[i] for i in ensemble.kept]
        if self._deadline.is_interrupted:
            cause = "The fit was interrupted."
            if pool.cluster_error is not None:
                cause = f"{pool.cluster_error.cause} This is the best model so far."
            note(
                f"{cause} Its members were not trained again on all rows. They "
                f"hold at most {max(pool.training_rows.values()):,} of the {len(pool.data):,}."
            )
        elif pool.is_hurried:
            note(
                "The clock cut the plan short, so another run may give a slightly different model. "
                "That happens on a busy machine, and in the first fit after installing. For a plan "
                "that no clock can cut, give --time none (in Python, time='none', or a "
                "classifier's time_budget=None)."
            )
        self._say(f"Selected {listed(names, most=len(names))}")
        if self.metric.judges_labels:
            note(
                f"Aiming for {self.metric.title} weighs the classes, so the probabilities are no "
                "longer frequencies. To keep them so, leave the metric at log loss and set a "
                "decision, such as a wanted recall."
            )
        calibrations = [ensemble.calibrations[i] for i in ensemble.selector.kept_]
        return ensemble, [
            replace(pool.fitted[name], member=Calibrated(pool.fitted[name].member, calibration))
            for name, calibration in zip(names, calibrations, strict=True)
        ]

    def _refitted_panel(self) -> FittedEnsemble:
        """Members are refitted, the heaviest first. If time runs out, the panel has fewer."""
        pool, most, deadline = self.pool, self._model.max_members, None
        while True:
            started, names = perf_counter(), pool.names
            fitted = np.flatnonzero([name in pool.fitted for name in names])
            among = fitted if pool.late and len(fitted) else None
            votes = pool.votes()
            ensemble = self._builder(votes).best_panel(most, self._try_dynamic, among)
            estimating = _SELECTIONS_PER_ESTIMATE * (perf_counter() - started)
            estimating = min(estimating, max(self._deadline.left, 0) / 3)
            deadline = deadline or self._deadline.before(estimating)
            panel = [pool.candidates[names[i]] for i in ensemble.heaviest_first(votes)]
            pool.refit([one.name for one in panel], deadline, self._frugal(panel))
            if pool.names == names:
                return ensemble

    def _frugal(self, panel: list[Candidate]) -> list[str]:
        """The members that cannot afford to work harder, once the heavier ones do."""
        ledger, frugal = self._ledger, []
        tasks = {one.name: ledger.refitting(one) for one in panel}
        for one in panel:
            harder = tasks | {one.name: ledger.refitting(working_harder(one))}
            if ledger.seconds(harder.values()) <= _SHARE_FOR_EFFORT * ledger.left:
                tasks = harder
            else:
                frugal.append(one.name)
        return frugal

    def _builder(self, votes: Votes, rows: Ints | slice = slice(None)) -> EnsembleBuilder:
        calibrate, cells = may_calibrate(self.pool.data), self._size.selection_cells
        periods = None if self.pool.periods is None else self.pool.periods[rows]
        return EnsembleBuilder(votes.of_rows(rows), self.metric, cells, calibrate, periods)

    def _say(self, text: str) -> None:
        if self._model.verbose:
            print(f"[{perf_counter() - self._started:5.1f} s] {text}", flush=True)


def is_in_folds(cv: Any) -> bool:
    return cv == IN_TIME if isinstance(cv, str) else isinstance(cv, Integral) and int(cv) > 1


def training_data(
    model: Any, X: TableLike, y: Any, weight: Any, dependence: Dependence, built: Sequence[str] = ()
) -> Dataset:
    """Only as many rows as the model's time budget can pay for, unless its `cv` names rows."""
    may_sample = is_in_folds(model.cv) or isinstance(model.cv, float)
    seconds, seed = model.time_budget if may_sample else None, seed_from(model.random_state)
    codes, classes = encode_labels(y)
    X = as_table(X)
    n_rows = X.shape[0]
    most = n_rows if seconds is None else affordable_rows(X, seconds)
    roles = Roles(model.use, model.text, True, independent=model.independent or not may_sample)
    roles = replace(roles, built=built, reads_dates=True, embeds=bool(model.embed))

    def of_rows(rows: Ints, weight: Any) -> Dataset:
        labels = take(y, rows) if hasattr(y, "iloc") else classes[codes[rows]]
        return replace(Dataset.of(take(X, rows), labels, weight, dependence.take(rows)), rows=rows)

    given = (one for one in (codes, weight, dependence.groups) if one is not None)
    if n_rows <= 1.1 * most or any(np.shape(one) != (n_rows,) for one in given):
        data = screened(Dataset.of(X, y, weight, dependence), roles)
        return with_recurring_rows(data) if may_sample else data
    findings: tuple[Finding, ...] = ()
    if dependence.times is None and not roles.independent:
        with without_notes():
            pilot = of_rows(stratified_sample(codes, min(most, _PILOT_ROWS), seed), None)
        pilot = in_found_order(pilot)
        if clock := pilot.dependence.clock:
            times, findings = clock.read(X, pilot.table.schema), pilot.findings
            dependence = replace(dependence, times=times, clock=clock)
    weight = None if weight is None else np.asarray(weight, dtype=float)
    whole = Whole(X, np.bincount(codes), np.bincount(codes, weight).astype(float), dependence.times)
    rows, weight = dependence.sample(codes, weight, most, seed)
    which = "drawn at random" if dependence.times is None else "the newest"
    note(
        f"{seconds:g} seconds pay for {len(rows):,} of the {n_rows:,} rows, {which}. "
        "A larger time budget uses more."
    )
    data = of_rows(rows, weight).with_findings(*findings)
    data = screened(data, replace(roles, is_timeless=True))
    return replace(data, sampled_from=whole)
