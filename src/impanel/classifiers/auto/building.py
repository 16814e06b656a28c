"""What AutoClassifier aims for, and all that it learns from out-of-fold votes to get there."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from ..._runtime.types import Floats, Ints
from ...errors import InputError, check_choice
from ...members.calibration import Calibration
from ...metrics.calibration import SMALLEST_PROBABILITY
from ...metrics.metric import LOG_LOSS, METRICS, Metric, selection_metric
from ...metrics.predictions import Predictions
from ...pool.training import describe_error
from ...selection import All, Greedy, KnoraU, Selector, SemiDynamic, SingleBest
from ...selection.base import held_out_proba, member_losses, panel_proba
from ...selection.static import BaggedGreedy
from ...selection.votes import Votes
from ...table.splits import INDEPENDENT, stratified_folds, stratified_sample

_MEMBER_PRIOR_STD, _PANEL_PRIOR_STD = 0.7, 0.4
_ROWS_FOR_DYNAMIC_CHECK = (300, 3_000)
_ROWS_TO_WEIGH = 50
_CLEAR_GAIN = 3.0  # in standard errors

# Precision or recall alone would be won by naming a class hardly ever, or always.
GOALS = [name for name in METRICS if name not in ("precision", "recall")]


@dataclass(frozen=True)
class FittedEnsemble:
    """The selected members, their calibrations, who weighs them, and their vote's calibration."""

    among: Ints  # the positions in the pool of the members that the selector chose from
    calibrations: list[Calibration]
    selector: Selector
    calibration: Calibration

    @property
    def kept(self) -> Ints:
        return self.among[self.selector.kept_]

    def heaviest_first(self, votes: Votes) -> Ints:
        """`kept`, by their weight on some of these rows."""
        some = self.selectors_view(votes.of_rows(slice(_ROWS_TO_WEIGH)))
        weights = self.selector.weigh(some.of_members(self.selector.kept_))
        return self.kept[np.argsort(-weights.sum(axis=0), kind="stable")]

    def selectors_view(self, votes: Votes) -> Votes:
        return _calibrated(votes.of_members(self.among), self.calibrations)

    def proba(self, votes: Votes) -> Floats:
        return self.calibration.apply(panel_proba(self.selector, self.selectors_view(votes)))


class EnsembleBuilder:
    """Calibrates the members on some votes once, for any number of ways to select from them.

    In time order, `periods` numbers each row's period.
    """

    def __init__(
        self,
        votes: Votes,
        metric: Metric,
        most_cells: int,
        calibrate: bool = True,
        periods: Ints | None = None,
    ) -> None:
        most_cells //= 3 if _ranks(metric) else 1  # sorting takes longer than adding
        most_rows = max(most_cells // votes.n_classes, min(500, 20 * most_cells // votes.n_classes))
        rows, weight = INDEPENDENT.sample(votes.y, votes.sample_weight, most_rows, 0)
        votes = replace(votes.of_rows(rows), sample_weight=weight)  # with a few of every class
        votes = votes.of_rows(some := slice(None, None, max(len(rows) // most_rows, 1)))
        self._periods = None if periods is None else periods[rows[some]]
        self._metric, self._calibrate = metric, calibrate
        self._calibrations = [self._confidence(p, votes, _MEMBER_PRIOR_STD) for p in votes.proba]
        self._votes = _calibrated(votes, self._calibrations)

    def member_losses(self) -> Floats:
        return member_losses(self._votes, LOG_LOSS)

    def best_panel(
        self, max_members: int, try_dynamic: bool = False, among: Ints | None = None
    ) -> FittedEnsemble:
        """Members are chosen on log loss, which is far less noisy than a count of errors."""
        static = self.select(BaggedGreedy(max_members), among)
        if _ranks(self._metric):
            return self.select(Greedy(self._metric, max_rounds=15), static.kept)
        rule = _better_rule(self._votes.of_members(static.kept)) if try_dynamic else None
        return static if rule is None else self.select(rule, static.kept)

    def best_member(self) -> FittedEnsemble:
        return self.select(SingleBest(self._metric if _ranks(self._metric) else "log_loss"))

    def select(self, selector: Selector, among: Ints | None = None) -> FittedEnsemble:
        among = np.arange(self._votes.n_members) if among is None else among
        votes = self._votes.of_members(among)
        fitted = clone(selector).fit(votes)
        proba, y, weight = panel_proba(fitted, votes), votes.y, votes.sample_weight
        confidence = self._confidence(proba, votes, _PANEL_PRIOR_STD)
        if self._periods is not None and self._calibrate:
            confidence = confidence.for_later_rows(Predictions(y, proba, weight), self._periods)
        calibration = confidence.tuned_for(self._metric, Predictions(y, proba, weight))
        return FittedEnsemble(among, [self._calibrations[i] for i in among], fitted, calibration)

    def _confidence(self, proba: Floats, votes: Votes, prior_std: float) -> Calibration:
        if not self._calibrate:
            return Calibration()
        return Calibration.fit(
            proba, votes.y, votes.sample_weight, prior_std, self._periods is not None
        )


def _ranks(metric: Metric) -> bool:
    """Whether it judges probabilities otherwise than log loss does, and so wants other weights."""
    return not metric.judges_labels and metric.name != LOG_LOSS.name


def _calibrated(votes: Votes, calibrations: list[Calibration]) -> Votes:
    pairs = zip(calibrations, votes.proba, strict=True)
    return replace(votes, proba=np.stack([calibration.apply(p) for calibration, p in pairs]))


def _better_rule(votes: Votes) -> Selector | None:
    """A dynamic rule that clearly beats fixed weights, chosen or equal, on rows that none saw."""
    fewest, most = _ROWS_FOR_DYNAMIC_CHECK
    if votes.n_members < 3 or votes.n_rows < fewest:
        return None
    votes = votes.of_rows(stratified_sample(votes.y, most, 0))
    splits = stratified_folds(votes.y, 3, 0)
    weight = 1.0 if votes.sample_weight is None else votes.sample_weight

    def row_losses(selector: Selector) -> Floats:
        on_truth = held_out_proba(selector, votes, splits)[np.arange(votes.n_rows), votes.y]
        return -weight * np.log(np.maximum(on_truth, SMALLEST_PROBABILITY))

    to_beat = min(row_losses(Greedy(max_rounds=15)), row_losses(All()), key=np.sum)
    best, best_gain = None, 0.0
    for rule in (KnoraU(15), SemiDynamic(SingleBest("log_loss"), KnoraU(15))):
        gains = to_beat - row_losses(rule)
        if gains.mean() > max(_CLEAR_GAIN * gains.std() / np.sqrt(len(gains)), best_gain):
            best, best_gain = rule, gains.mean()
    return best


def goal_of(metric: Any, classes: Any) -> Metric:
    if not callable(metric):
        check_choice("metric", metric, GOALS)
        return selection_metric(metric)
    y = np.arange(2 * len(classes)) % len(classes)
    probe = _Replay(Predictions(y, (np.eye(len(classes))[y] + 1) / (len(classes) + 1)), classes)
    try:
        float(metric(probe, probe.rows.support, classes[y]))
    except Exception as error:
        raise InputError(
            "metric must be a name, or a scorer(model, X, y) such as make_scorer gives. This one "
            f"failed with {describe_error(error)}"
        ) from error
    return Metric("score", "score", partial(_score, metric, classes), not probe.gave_proba)


class _Replay(ClassifierMixin, BaseEstimator):
    """Stands in for a model, with predictions that were made already."""

    def __init__(self, rows: Predictions, classes: Any) -> None:
        self.rows = rows
        self.classes = self.classes_ = classes
        self.gave_proba = False

    def predict(self, X: Any) -> Any:
        return self.classes_[self.rows.predicted]

    def predict_proba(self, X: Any) -> Floats:
        self.gave_proba = True
        return self.rows.support


def _score(scorer: Any, classes: Any, rows: Predictions) -> float:
    weights = {} if rows.weight is None else {"sample_weight": rows.weight}
    try:
        return scorer(_Replay(rows, classes), rows.support, classes[rows.y], **weights)
    except ValueError:
        if rows.class_totals.all():
            raise
        return np.nan  # these rows lack a class
