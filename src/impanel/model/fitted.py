"""Everything that a fitted classifier can answer, whatever its method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._runtime.limits import MAX_BACKGROUND_ROWS
from .._runtime.parallel import map_blocks
from .._runtime.storable import storable
from .._runtime.types import Floats, Ints, Seed, TableLike
from ..errors import InputError, note
from ..explanation.explainer import Explainer
from ..explanation.values import Explanation
from ..heldout.decisions import Decision, need_held_out
from ..heldout.sets import cutoffs, sets_of
from ..members.panel import Panel
from ..metrics.confusion import best_guess
from ..scorecard.card import Card
from ..selection.base import Selector
from ..table.cells import spelling
from ..table.classes import level_ranks
from ..table.constraints import level_values
from ..table.estimator import TableEstimator
from ..table.privacy import without_cells
from ..table.schema import Table
from ..table.splits import seed_from
from ..table.unseen import with_stand_ins
from .record import FitRecord, Summary

GIVE_ROWS = "Give some of its training rows with --background FILE (in Python, background=)."


@dataclass(frozen=True)
class Abilities:
    """What a method can do. Other code asks this, and never probes for an attribute or a class."""

    has_budget: bool = False  # it takes `time_budget` and the other settings of auto
    embeds: bool = False  # it takes `embed`
    keeps_constraints: bool = False  # it takes `monotonic_cst` and `levels`
    selects_from_pool: bool = False  # it takes a `pool`, which other selectors can share
    has_panel: bool = False  # once fitted, it has `panel_` and `selector_`
    has_card: bool = False  # once fitted, it has `card_`


@storable(
    None,
    fitted=("schema_", "classes_", "target_name_", "record_"),
    defaults={"decision_": None, "named_positive_": None},
)
class FittedModel(ClassifierMixin, TableEstimator, ABC):
    """A method fills in `_proba`, and says who its members are."""

    abilities: ClassVar[Abilities] = Abilities()
    metric: Any = None  # like `n_jobs`, a setting that only some methods take
    n_jobs: int | None = None
    _rows_per_block = 4096

    classes_: Any
    target_name_: str | None
    record_: FitRecord
    decision_: Decision | None
    named_positive_: int | None
    panel_: Panel
    selector_: Selector
    card_: Card
    failures_: Mapping[str, str] = MappingProxyType({})  # each failed member's error

    @property
    @abstractmethod
    def members_(self) -> list[str]:
        """The names of the members that can vote."""

    @abstractmethod
    def _proba(self, table: Table) -> Floats:
        """Probabilities for one block of rows. Threads call this at the same time."""

    @abstractmethod
    def _weights(self, table: Table) -> Floats:
        """Each member's weight on each row of one block."""

    @abstractmethod
    def _member_columns(self) -> dict[str, Any]:
        """The columns of `describe` after the names, one of them "weight"."""

    def facts(self) -> dict[str, str]:
        """What else a reader should know of the fitted model, as headings and short texts."""
        return {}

    @property
    def estimate_(self) -> Summary | None:
        """The scores on held-out rows and their verdict, or None if the fit made no estimate."""
        return self.record_.estimate

    @property
    def notes_(self) -> list[str]:
        """Every warning of the fit, without the cells that it quoted."""
        return self.record_.notes

    @property
    def class_names_(self) -> list[str]:
        return [spelling(label) for label in self.classes_.tolist()]

    def predict_proba(self, X: TableLike) -> Floats:
        """The probability of each of `classes_`, for each row."""
        return self._in_blocks(self._answer, X)

    def predict(self, X: TableLike) -> Any:
        """Each row's likeliest class or median level, or the one that `with_decision` asked for."""
        proba = self.predict_proba(X)
        return self.classes_[self.decide(proba)]

    def member_weights(self, X: TableLike) -> Floats:
        """The weight of each of `members_` in each row's vote. Every row sums to 1."""
        return self._in_blocks(self._weights, X)

    def describe(self) -> pd.DataFrame:
        """A row for each member, with its weight and what is known of it."""
        check_is_fitted(self)
        return pd.DataFrame({"member": self.members_, **self._member_columns()})

    def predict_set(
        self, X: TableLike, coverage: float = 0.9, *, per_class: bool = True
    ) -> NDArray[np.bool_]:
        """For each row and each of `classes_`, whether the class is in the row's conformal set.

        Within each class, the share `coverage` of new rows like the training rows have their true
        class in their set. Without `per_class` that holds only as a mean over all rows, and a rare
        class gets far less. A set always holds the likeliest class; with others, the row is unsure.
        With `levels`, a set has no gaps.
        """
        check_is_fitted(self)
        held_out = need_held_out(self.record_.held_out, "A prediction set")
        least = cutoffs(held_out, coverage, per_class)
        return sets_of(self.predict_proba(X), least, self.record_.order)

    def expected_level(self, X: TableLike) -> Floats:
        """Return each row's mean level under its probabilities, if the fit was given `levels`.

        Levels that are numbers count as those. Others count as 1 for the lowest, 2, and so on.
        """
        check_is_fitted(self)
        return self.level_from(self.predict_proba(X))

    def level_from(self, proba: Floats) -> Floats:
        if (order := self.record_.order) is None:
            raise InputError("The classes have no order. Fit with levels= to give them one.")
        ranks = level_ranks(self.record_.levels, self.class_names_)
        return proba @ level_values(self.class_names_, order, ranks)

    def decide(self, proba: Floats) -> Ints:
        if self.decision_ is None:
            return best_guess(proba, self.record_.order)
        return self.decision_.decide(proba)

    def positive_index(self) -> int | None:
        """The class that was named, or else the one of two that the fit settled on."""
        record = self.record_
        settled = record.positive if self.named_positive_ is None else self.named_positive_
        if settled is None and record.held_out is not None:  # a file from before it was stored
            return record.held_out.rarer_of_two
        return settled

    def explain(
        self, X: TableLike, *, background: TableLike = None, random_state: Seed = 0
    ) -> Explanation:
        """Each column's Shapley contribution to each class's probability, for each row.

        They add up to the row's probabilities less the mean ones of the reference rows: up to 32
        made-up rows that the model keeps, or the rows `background`. They describe the model,
        not causes. A row takes some thousands of predictions, and depends on no other row.
        """
        table = self.encode(X)
        return Explanation.of(self.explainer(background, random_state), table, self.classes_)

    def explainer(self, background: TableLike = None, random_state: Seed = 0) -> Explainer:
        """Return what explains rows against the rows `background`, or against the model's own."""
        if background is not None:
            if (n_given := len(reference := self.encode(background))) > MAX_BACKGROUND_ROWS:
                note(
                    f"Drew {MAX_BACKGROUND_ROWS} of the background's {n_given:,} rows. "
                    "Fewer are quicker."
                )
            reference = sample_of_rows(reference, MAX_BACKGROUND_ROWS)
        elif self.record_.background is not None:
            reference = self.record_.background.table(self.schema_)
        else:
            raise InputError(f"The model's file holds no rows to explain against. {GIVE_ROWS}")
        seed = seed_from(random_state)
        return Explainer(self._answer, len(self.classes_), reference, seed, self.n_jobs)

    def reliance(self) -> Floats | None:
        """Each used column's share in the model's predictions, or None if that cannot be told."""
        record = self.record_
        if record.reliance is None and record.background is not None:
            rows = (record.background.of_every_class or record.background).table(self.schema_)
            record.reliance = self.explainer().reliance(rows)  # only now, so that folds never pay
        return record.reliance

    def without_background(self) -> Self:
        bare = copy(self)
        bare.record_ = replace(self.record_, reliance=self.reliance(), background=None)
        return bare

    def shareable(self, notes: Iterable[str], more_names: Iterable[object] = ()) -> list[str]:
        """The notes as a file or a report may hold them: they quote names, and no cell."""
        names = [*self.schema_.names, *self.record_.left_out, self.target_name_, *self.class_names_]
        names += self.record_.levels or []
        return without_cells(notes, [*names, *self.members_, *self.failures_, *more_names])

    def _answer(self, table: Table) -> Floats:
        """As `_proba`, but a category that training never saw is not taken for a blank."""
        return with_stand_ins(self._proba, self.schema_, table)

    def _in_blocks(self, function: Callable[[Table], Floats], X: TableLike) -> Floats:
        table = self.encode(X)
        if len(table) == 1:  # limiting the libraries' threads would take a tenth of the time
            return function(table)
        return np.concatenate(
            map_blocks(
                lambda rows: function(table.take(rows)),
                len(table),
                self._rows_per_block,
                self.n_jobs,
            )
        )


def sample_of_rows(table: Table, most: int) -> Table:
    rows = np.random.default_rng(0).permutation(len(table))[:most]
    return table.take(rows if len(table) > most else np.arange(len(table)))
