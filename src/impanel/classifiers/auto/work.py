"""Counted work: the seconds that training takes on one ordinary core, by formula and not by clock.

Each kind of work has a few terms, such as rows times columns times rounds. Their rates come from
benchmarks/portfolio.py. A plan that rests on them is the same on every run and machine.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from math import log2, log10
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from ..._runtime.types import Estimator
from ...encoding.step import Encoding
from ...members.boosters import BoostedTrees, SymmetricTrees
from ...members.fading import FadingLearner
from ...members.fitting import Screened
from ...members.kernel import FourierRidge
from ...members.linear import Additive, MonotoneLogistic, SparseLinear, strength_of
from ...members.network import Networks
from ...members.ordered import ContinuationRatioLearner
from ...members.trees import Forest
from ...pool.candidates import Candidate
from .learned import LEARNED
from .sizing import ProblemSize

Terms = tuple[str, list[float]]  # a kind of work, and how much there is of each of its terms

_USUAL_ROUNDS, _ROUNDS_PAST_THE_BEST = 250, 35
_FORMULAS, _CROSSES, _TERMS_OF_A_CHARACTER = 20, 40, 1.5
_KNOBS = {Networks: ("n_steps", 60), Forest: ("n_trees", 20), BoostedTrees: ("most_rounds", 20)}


class Shape(NamedTuple):
    """Of what a learner is given."""

    rows: float
    width: float
    cells: float  # of a row, those that are stored
    classes: int

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes

    @classmethod
    def of(cls, size: ProblemSize, encoding: Encoding | None, rows: float) -> "Shape":
        encoding, outputs = encoding or Encoding(), size.outputs
        more: float = _FORMULAS * bool(encoding.formulas) + size.vector_width * (
            encoding.embed == "vectors"
        )
        if encoding.crosses:
            more += min(size.n_categorical**2, _CROSSES) * 2
        if encoding.text == "ngrams":
            more += _TERMS_OF_A_CHARACTER * size.characters_per_row
        is_coded = encoding.categories in ("codes", "sparse") and not size.sparse
        cells = size.n_columns + outputs * size.n_texts if is_coded else size.cells_per_row
        return cls(
            rows, (size.width if size.sparse else cells) + more, cells + more, size.n_classes
        )


def seconds_of(terms: Iterable[Terms]) -> float:
    rates = LEARNED["rates"]
    return sum(
        rate * one for kind, own in terms for rate, one in zip(rates[kind], own, strict=True)
    )


def encoding_terms(size: ProblemSize, encoding: Encoding | None, rows: float) -> Iterator[Terms]:
    """For one fold. Members that share a kind of this work, and their rows, pay for it once."""
    if encoding is None:
        return
    cells, share = rows * size.cells_per_row, rows / size.n_rows
    steps, stored = (
        size.n_categorical + size.n_texts,
        rows * min(size.n_columns, size.cells_per_row),
    )
    yield "encoding", [1, steps, size.n_columns, stored, cells, cells * (encoding.scale == "rank")]
    if encoding.formulas:
        n_numbers, sample = size.n_columns - size.n_categorical, min(rows, 8_192)
        tried = min(encoding.formulas, sample * (2 * n_numbers**2 + 40 * n_numbers))
        yield "formulas", [1, tried * size.outputs, sample * size.n_columns * size.outputs, rows]
    if encoding.crosses:
        n_tried = min(size.n_categorical, 12) ** 2
        yield (
            "crosses",
            [n_tried, n_tried * min(rows, 20_000) * size.outputs, rows * min(n_tried, _CROSSES)],
        )
    if size.n_texts and encoding.text != "none":
        characters, is_scored = share * size.n_characters, encoding.text == "scores"
        in_rows = rows * size.characters_per_row
        yield (
            encoding.text,
            [characters, rows * size.n_texts, in_rows, in_rows * size.outputs * is_scored],
        )


def _learners(estimator: Estimator, shape: Shape) -> Iterator[tuple[Estimator, Shape]]:
    """Those that do the work, behind any that only wrap them."""
    if isinstance(estimator, Screened):
        width = min(shape.width, estimator.n_columns)
        yield from _learners(
            estimator.estimator,
            shape._replace(width=width, cells=shape.cells * width / shape.width),
        )
    elif isinstance(estimator, ContinuationRatioLearner):
        yield from _learners(
            estimator.estimator, shape._replace(rows=shape.rows * shape.classes / 2, classes=2)
        )
    elif isinstance(estimator, FadingLearner):
        yield from ((one, shape) for one in (estimator.dated, estimator.lasting))
    else:
        yield estimator, shape


def training_terms(estimator: Estimator, shape: Shape, stage: str) -> Iterator[Terms]:
    """A booster's rounds are a guess "ahead", and known at the `stage` "judged" or "refitted"."""
    for one, (rows, width, cells, n_classes) in _learners(estimator, shape):
        outputs, stored = 1 if n_classes == 2 else n_classes, rows * cells
        if isinstance(one, BoostedTrees):
            known = one.n_rounds + _ROUNDS_PAST_THE_BEST * (stage == "judged")
            rate = (one.settings or {}).get("learning_rate", 0.1)
            rounds = (
                _USUAL_ROUNDS * (0.05 / rate) ** 0.7 * (rows / 2_000) ** 0.3
                if stage == "ahead"
                else known
            )
            yield _boosting(
                one, min(rounds, one.most_rounds or rounds), Shape(rows, width, cells, n_classes)
            )
        elif isinstance(one, Networks):
            inputs, steps = cells * max(one.n_ramps / 2, 1), one.n_steps * one.n_networks
            weights = sum(a * b for a, b in pairwise([inputs, *one.hidden, n_classes]))
            drawn = one.n_steps * one.batch_size * inputs
            yield (
                "network",
                [
                    1,
                    steps,
                    steps * weights,
                    steps * weights * one.batch_size,
                    drawn,
                    rows * weights,
                ],
            )
        elif isinstance(one, Forest):
            tried = max((one.column_share or width**-0.5) * width, 1) * (one.n_cuts + 2)
            visits = one.n_trees * rows * log2(2 + rows / max(one.min_leaf, 5))
            yield "forest", [one.n_trees, visits, visits * tried, visits * n_classes]
        elif isinstance(one, FourierRidge):
            n_features = 2 * one.n_frequencies
            least = min(rows, n_features)
            yield "kernel", [1, rows * n_features, rows * n_features * least, least**3]
        elif isinstance(one, SparseLinear):
            yield "sparse", [1, stored, stored * outputs, rows * outputs, width * outputs]
        elif isinstance(one, LogisticRegression | Additive | MonotoneLogistic):
            stored *= max(getattr(one, "n_ramps", 0) / 2, 1)
            looseness = log10(10 + 100 * strength_of(one, 0.1))
            yield (
                "linear",
                [looseness, stored, looseness * stored * outputs, looseness * rows * outputs],
            )
        else:
            yield "other", [1, stored * n_classes]


def _boosting(booster: BoostedTrees, rounds: float, shape: Shape) -> Terms:
    settings: Any = booster.settings or {}
    trees = rounds * shape.outputs
    if isinstance(booster, SymmetricTrees):
        kind, depth, share, bins = (
            "symmetric",
            settings["depth"],
            settings["column_share"],
            settings["n_bins"],
        )
        leaves = 2**depth
    else:
        kind, share, bins = (
            "lightgbm",
            settings.get("feature_fraction", 1),
            settings.get("max_bin", 255) ** 0.5,
        )
        leaves = min(
            settings.get("num_leaves", 31),
            2 + shape.rows / max(settings.get("min_data_in_leaf", 20), 5),
        )
        depth = log2(leaves)
    stored = shape.rows * shape.cells
    per_tree = [shape.rows, stored * share * depth, leaves, leaves * shape.width * share * bins]
    return kind, [1, stored, rounds, *(trees * one for one in per_tree)]


def within(candidate: Candidate, shape: Shape, seconds: float) -> Candidate:
    """The candidate with as few steps, trees or rounds as let one fit take these seconds."""
    if candidate.learner is None:
        return candidate
    learners = [*_learners(estimator := clone(candidate.estimator), shape)]
    for one, own in learners:
        name, least = next(
            (knob for kind, knob in _KNOBS.items() if isinstance(one, kind)), ("", 0)
        )
        if isinstance(one, BoostedTrees):
            idle, busy = (seconds_of([_boosting(one, rounds, own)]) for rounds in (0, 1))
            one.most_rounds = max(int((seconds / len(learners) - idle) / (busy - idle)), least)
        elif name and (share := seconds / seconds_of(training_terms(one, own, "ahead"))) < 1:
            setattr(one, name, max(int(getattr(one, name) * share), min(least, getattr(one, name))))
    return replace(candidate, estimator=estimator)
