"""Cross-validation: the held-out rows of a model and of its simpler rivals."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from .._runtime.types import Floats, Ints
from ..errors import InputError
from ..metrics.metric import (
    ACCURACY,
    AUC,
    BALANCED_ACCURACY,
    BRIER,
    LEVEL_METRICS,
    LOG_LOSS,
    Metric,
    scores_of,
)
from ..metrics.predictions import Predictions
from ..table.dataset import Dataset
from ..table.splits import Dependence, Split
from .rows import HeldOut

PANEL, MAJORITY = "panel", "majority class"
BEST_MEMBER, WHOLE_POOL = "best single member", "whole pool"
_HARDER = 1.1  # times the ranking errors on known entities, for new ones to need their own figure
_NEGLIGIBLE = 0.01  # as a share of the loss from knowing only the class shares


class Gap(NamedTuple):
    """The panel's score beside a simpler rival's."""

    rival: str
    ours: float
    theirs: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Estimate:
    method: str  # how the rows were held out, in words
    metric: Metric  # what the model aims for
    held_out: HeldOut
    rivals: dict[str, Predictions]  # on the same rows; the class shares are one
    rows: Ints  # their positions in the user's table
    periods: Ints | None = None  # in time order, the number of each row's period

    @property
    def metrics(self) -> dict[str, Metric]:
        usual = {m.name: m for m in (ACCURACY, BALANCED_ACCURACY, LOG_LOSS, BRIER, self.metric)}
        return usual if self.held_out.order is None else usual | LEVEL_METRICS

    def take(self, rows: Ints) -> "Estimate":
        rivals = {name: rival.take(rows) for name, rival in self.rivals.items()}
        periods = None if self.periods is None else self.periods[rows]
        return replace(
            self,
            held_out=self.held_out.take(rows),
            rivals=rivals,
            rows=self.rows[rows],
            periods=periods,
        )

    def by_novelty(self) -> "tuple[Estimate, Estimate] | None":
        """The rows of new and of known entities, if both were tested and the new are harder."""
        entities = self.held_out.dependence.new_entities
        if entities is None or len(np.unique(is_new := entities >= 0)) < 2:
            return None
        new, known = self.take(np.flatnonzero(is_new)), self.take(np.flatnonzero(~is_new))
        if self.held_out.dependence.test_units is not None:  # they are copies of rows
            return new, known
        of_new, of_known = (AUC.as_loss(AUC.score(one.held_out)) for one in (new, known))
        together = replace(new.held_out, dependence=Dependence(entities[is_new]))
        return None if of_new <= _HARDER * of_known else (replace(new, held_out=together), known)

    def scores(self, *more: Metric) -> dict[str, dict[str, float | None]]:
        models = {PANEL: self.held_out, **self.rivals}
        return {
            name: scores_of(rows, [*self.metrics.values(), *more]) for name, rows in models.items()
        }

    def gap(self, metric: Metric) -> Gap | None:
        """Against the best member, or else the strongest rival that learned from the columns."""
        scores = {name: metric.score(one) for name, one in self.rivals.items() if name != MAJORITY}
        if not scores:
            return None
        name = min(scores, key=lambda name: (name != BEST_MEMBER, metric.as_loss(scores[name])))
        own, rival = self.held_out, self.rivals[name]
        ours, theirs = metric.score(own), scores[name]
        error = own.standard_error(
            lambda rows: metric.score(own.take(rows)) - metric.score(rival.take(rows))
        )
        p_value = 2 * stdtr(own.degrees_of_freedom, -abs(ours - theirs) / error) if error else 1.0
        return Gap(name, ours, theirs, float(p_value))


def cross_validate(
    fit_and_predict: Callable[[Ints, Ints], dict[str, Floats]],
    data: Dataset,
    splits: Iterable[Split],
    method: str,
    metric: Metric = ACCURACY,
) -> Estimate:
    """`fit_and_predict(train, test)` gives each model's probabilities for the test rows.

    It gives none for a split that it cannot learn from. The class shares join as one more rival.
    """
    parts: dict[str, list[Floats]] = defaultdict(list)
    tested = []
    for train, test in splits:
        if answers := fit_and_predict(train, test):
            train = train if len(train) else test  # whose own shares are the harder rival
            weight = None if data.weight is None else data.weight[train]
            totals = np.bincount(data.y[train], weight, data.n_classes)
            answers[MAJORITY] = np.tile(totals / totals.sum(), (len(test), 1))
            for name, proba in answers.items():
                parts[name].append(proba)
            tested.append(test)
    if not tested:
        raise InputError(f"{len(data)} rows are too few to estimate a score on. Add more.")
    held = data.take(np.concatenate(tested))
    predictions = {
        name: Predictions(
            held.y,
            np.vstack(blocks),
            held.weight,
            data.class_names,
            order=data.order,
            ranks=data.ranks,
        )
        for name, blocks in parts.items()
    }
    predictions[MAJORITY] = _likeliest(predictions[MAJORITY])
    held_out = HeldOut.of(predictions.pop(PANEL), held.dependence)
    folds = np.repeat(np.arange(len(tested)), [*map(len, tested)])
    periods = None if held.dependence.times is None else held.dependence.periods(folds)
    return Estimate(method, metric, held_out, predictions, held.rows, periods)


def _likeliest(rows: Predictions) -> Predictions:
    """Among ordered classes too, the majority class is the commonest one, and not the median."""
    return replace(rows, decided=rows.support.argmax(axis=1))


def negligible_gap(metric: Metric, rows: Predictions, shares: Predictions | None = None) -> float:
    """The gap that does not count on any number of rows, since another seed brings as much.

    `shares` are the predictions of the class shares, if not those of these `rows` themselves.
    """
    if shares is None:
        own = rows.class_totals / rows.class_totals.sum()
        shares = _likeliest(replace(rows, support=np.tile(own, (len(rows.y), 1))))
    return _NEGLIGIBLE * abs(metric.as_loss(metric.score(shares)))
