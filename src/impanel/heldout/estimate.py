"""Held-out predictions of a model and of its simpler rivals, and the numbers that follow."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from .._runtime.types import Floats, Ints
from ..errors import InputError
from ..metrics.metric import ACCURACY, AUC, BALANCED_ACCURACY, LEVEL_METRICS, LOG_LOSS, Metric
from ..metrics.predictions import Predictions
from ..screening.findings import NO_FINDINGS, Findings
from ..table.dataset import Dataset
from ..table.splits import INDEPENDENT, Dependence, Split, fold_numbers

PANEL, MAJORITY = "panel", "majority class"
BEST_MEMBER, WHOLE_POOL = "best single member", "whole pool"
_JACKKNIFE_BLOCKS = 20
_HARDER = 1.1  # times the ranking errors on known things, for new ones to need their own figure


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
    predictions: dict[str, Predictions]  # the panel's and its rivals', all on the same rows
    rows: Ints  # their positions in the user's table
    dependence: Dependence = INDEPENDENT
    of_one_model: bool = False  # or else the rows also trained the models of other folds
    trained_on: Dataset | None = None  # by the final model, if this is the estimate of a fit
    findings: Findings = NO_FINDINGS

    @property
    def panel(self) -> Predictions:
        return self.predictions[PANEL]

    @property
    def metrics(self) -> dict[str, Metric]:
        usual = {m.name: m for m in (ACCURACY, BALANCED_ACCURACY, LOG_LOSS, self.metric)}
        return usual if self.panel.order is None else usual | LEVEL_METRICS

    def take(self, rows: Ints) -> "Estimate":
        predictions = {name: of_model.take(rows) for name, of_model in self.predictions.items()}
        dependence = self.dependence.take(rows)
        return replace(self, predictions=predictions, rows=self.rows[rows], dependence=dependence)

    def by_novelty(self) -> "tuple[Estimate, Estimate] | None":
        """The rows of new things and of known ones, if both were tested and the new are harder."""
        if (things := self.dependence.new_things) is None or len(np.unique(things >= 0)) < 2:
            return None
        new, known = self.take(np.flatnonzero(things >= 0)), self.take(np.flatnonzero(things < 0))
        is_as_easy = AUC.as_loss(AUC.score(new.panel)) <= _HARDER * AUC.as_loss(
            AUC.score(known.panel)
        )
        if (is_of_things := self.dependence.test_units is None) and is_as_easy:
            return None
        together = Dependence(groups=things[things >= 0]) if is_of_things else new.dependence
        return replace(new, dependence=together), known

    def scores(self) -> dict[str, dict[str, float]]:
        return {
            model: {name: metric.score(rows) for name, metric in self.metrics.items()}
            for model, rows in self.predictions.items()
        }

    def gap(self) -> Gap | None:
        """Against the best member, or else the strongest rival that learned from the columns."""

        def score(model: str, rows: Ints | slice = slice(None)) -> float:
            return self.metric.score(self.predictions[model].take(rows))

        if not (rivals := [name for name in self.predictions if name not in (PANEL, MAJORITY)]):
            return None
        rival = min(rivals, key=lambda x: (x != BEST_MEMBER, self.metric.as_loss(score(x))))
        ours, theirs = score(PANEL), score(rival)
        error = self.standard_error(lambda rows: score(PANEL, rows) - score(rival, rows))
        p_value = 2 * stdtr(self.degrees_of_freedom, -abs(ours - theirs) / error) if error else 1.0
        return Gap(rival, ours, theirs, float(p_value))

    def standard_error(self, statistic: Callable[[Ints], float]) -> float:
        """Of a function of some rows, by a jackknife over whole groups or stretches of time."""
        values = np.array([statistic(rest) for rest, _ in self._blocks if len(rest)])
        values = values[np.isfinite(values)]
        return float(values.std() * np.sqrt(len(values) - 1)) if len(values) > 1 else 0.0

    @property
    def degrees_of_freedom(self) -> int:
        return max(len(self._blocks) - 1, 1)

    @property
    def block_numbers(self) -> Ints:
        return fold_numbers(self._blocks, len(self.rows))

    @cached_property
    def _blocks(self) -> list[Split]:
        return self.dependence.blocks(self.panel.y, _JACKKNIFE_BLOCKS, 0)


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
            held.y, np.vstack(blocks), held.weight, data.class_names, order=data.order
        )
        for name, blocks in parts.items()
    }
    predictions[MAJORITY] = _likeliest(predictions[MAJORITY])
    return Estimate(method, metric, predictions, held.rows, held.dependence, findings=data.findings)


def _likeliest(rows: Predictions) -> Predictions:
    """Among ordered classes too, the majority class is the commonest one, and not the median."""
    return replace(rows, decided=rows.support.argmax(axis=1))


def against_class_shares(
    rows: Predictions, metric: Metric = ACCURACY, dependence: Dependence = INDEPENDENT
) -> Estimate:
    """For a model's predictions on a test table, whose own class shares are the one rival."""
    shares = np.tile(rows.class_totals / rows.class_totals.sum(), (len(rows.y), 1))
    predictions = {PANEL: rows, MAJORITY: _likeliest(replace(rows, support=shares))}
    positions = np.arange(len(rows.y))
    return Estimate("a test table", metric, predictions, positions, dependence, of_one_model=True)
