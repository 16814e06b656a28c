"""Selectors made of others: options for any dynamic rule, and Semi-DES."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Self, cast

import numpy as np
from sklearn.base import clone

from .._runtime.storable import storable
from .._runtime.types import Bools, Floats, Ints, Seed
from ..errors import InputError, check_choice, check_share
from .base import Selector
from .dynamic import DYNAMIC_FITTED, CompetenceSelector, DynamicSelector, Weights
from .local import KnoraE
from .region import Region, RowSpace, Space
from .static import Genetic
from .votes import DECIMALS, Opinions, Votes


@storable(None, fitted=(*DYNAMIC_FITTED, "rule_"))
class RuleWrapper(CompetenceSelector):
    """Acts as `rule` does, step by step. Each subclass changes some of the steps."""

    @abstractmethod
    def __init__(self, rule: DynamicSelector | None = None) -> None:
        self.rule = rule

    def competence(self, region: Region) -> Weights:
        steps = self._steps
        return self.rule_.choose(region) if steps is None else steps.competence(region)

    def select(self, competence: Weights, region: Region) -> Weights:
        steps = self._steps
        return competence if steps is None else steps.select(competence, region)

    @property
    def _steps(self) -> CompetenceSelector | None:
        """The rule, unless it has a `choose` of its own. Then its weights are its competences."""
        stepwise = type(self.rule_).choose is CompetenceSelector.choose
        return cast(CompetenceSelector, self.rule_) if stepwise else None

    @property
    def _space(self) -> Space:
        return self.rule_._space

    @property
    def _region_size(self) -> int:
        return self.rule_._region_size

    def _search(self, opinions: Opinions) -> tuple[Floats, Ints]:
        return self.rule_._search(opinions)

    def _by_columns(self, opinions: Opinions) -> Region:
        """The nearest rows by the table's columns, whatever the rule calls near."""
        return Region(opinions, self.record_, partial(self.space_.nearest, k=self._region_size))

    def _learn(self, votes: Votes) -> None:
        self.rule_ = clone(_or_default(self.rule)).fit(votes)
        self.record_ = self.rule_.record_
        self.space_ = self.rule_.space_ if self.rule_._has_row_space else RowSpace.of(votes)

    def _check_settings(self) -> None:
        if not isinstance(self.rule, DynamicSelector | None):
            raise InputError(f"rule must be a dynamic rule, such as KnoraE(), not {self.rule!r}.")


@storable("frienemy")
@dataclass(eq=False, repr=False)
class Frienemy(RuleWrapper):
    """FIRE-DES: near a border between classes, only members that cross it are competent.

    A member crosses it if it is right on two neighbours of different classes. Where none does,
    nobody is pruned. After Oliveira, Cavalcanti and Sabourin (2017).

    Parameters
    ----------
    rule : DynamicSelector, default=None
        None means `KnoraE()`. For a rule without a number of neighbours, the 7 nearest prune.
    """

    rule: DynamicSelector | None = None

    def competence(self, region: Region) -> Weights:
        near = region if self._space is self.space_ else self._by_columns(region.opinions)
        crossing = _right_on_two_classes(near)
        return super().competence(region) * (crossing | ~crossing.any(axis=1, keepdims=True))


@storable("with_options")
@dataclass(eq=False, repr=False)
class WithOptions(RuleWrapper):
    """A dynamic rule with other neighbours, or another use of its competences.

    Parameters
    ----------
    rule : DynamicSelector, default=None
        None means `KnoraE()`.
    equal_neighbors : bool, default=False
        Take equally many nearest rows from each class. Places left over go to the nearest of the
        classes' next rows. After Sierra, Lazkano, Irigoien, Jauregi and Mendialdua (2011).
    hardness : float, default=0
        A row is easy if less than this share of its nearest rows are outside their commonest
        class. The members that predict that class then vote, so the answer is k-NN's unless no
        member gives it. 0.3 is usual. After Cruz, Zakane, Sabourin and Cavalcanti (2017).
    mode : {"selection", "weighting", "hybrid"}, default="selection"
        Who votes: those that the rule selects; all, weighted by competence; or those that it
        selects, weighted by competence. A negative competence weighs 0.
    """

    rule: DynamicSelector | None = None
    _: KW_ONLY
    equal_neighbors: bool = False
    hardness: float = 0
    mode: str = "selection"

    def select(self, competence: Weights, region: Region) -> Weights:
        if self.mode == "weighting":
            chosen = np.maximum(competence, 0)
        else:
            chosen = super().select(competence, region)
        if self.mode == "hybrid":
            chosen = np.where(chosen, np.maximum(competence, 0), 0)
        return self._unless_easy(chosen, region) if self.hardness else chosen

    def _unless_easy(self, chosen: Weights, region: Region) -> Weights:
        # Among equally many of each class, no row would be easy.
        if self.equal_neighbors or self._space is not self.space_:
            region = self._by_columns(region.opinions)
        of_class = region.y[:, :, None] == np.arange(region.opinions.n_classes)
        totals = np.einsum("nk,nkc->nc", region.weights, of_class)
        hardness = (1 - totals.max(axis=1) / totals.sum(axis=1)).round(DECIMALS)
        agreeing = region.predicted == totals.argmax(axis=1)[:, None]
        easy = (hardness < self.hardness) & agreeing.any(axis=1)
        return np.where(easy[:, None], agreeing, chosen)

    def _search(self, opinions: Opinions) -> tuple[Floats, Ints]:
        if not self.equal_neighbors:
            return super()._search(opinions)
        k, sizes = self._region_size, np.array([len(rows) for rows, _ in self._by_class])
        depth = next((d for d in range(1, k) if np.minimum(sizes, d).sum() >= k), k)
        found = [(rows, *space.nearest(opinions, depth)) for rows, space in self._by_class]
        distances = np.hstack([distances for _, distances, _ in found])
        indices = np.hstack([rows[places] for rows, _, places in found])
        ranks = np.concatenate([np.arange(places.shape[1]) for _, _, places in found])
        taken = np.lexsort((indices, distances, np.broadcast_to(ranks, indices.shape)))[:, :k]
        distances, indices = _columns(taken, distances, indices)
        return _columns(np.lexsort((indices, distances)), distances, indices)

    @cached_property
    def _by_class(self) -> list[tuple[Ints, Space]]:
        y = self.record_.y
        classes = (np.flatnonzero(y == label) for label in np.unique(y))
        return [(rows, self._space.of_rows(rows)) for rows in classes]

    def _learn(self, votes: Votes) -> None:
        super()._learn(votes)
        self.__dict__.pop("_by_class", None)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_share("hardness", self.hardness)
        check_choice("mode", self.mode, ("selection", "weighting", "hybrid"))
        rule: DynamicSelector = self
        while isinstance(rule, RuleWrapper):
            rule = _or_default(rule.rule)
        if self.equal_neighbors and rule.n_neighbors is None:
            raise InputError(
                f"equal_neighbors needs a rule that has n_neighbors set, and {rule!r} has none."
            )


def _or_default(rule: DynamicSelector | None) -> DynamicSelector:
    return KnoraE() if rule is None else rule


def _right_on_two_classes(region: Region) -> Bools:
    """Whether the classes of a member's hits differ, of shape (rows, members)."""
    codes = (region.y + 1).astype(np.min_scalar_type(region.opinions.n_classes))
    hit_classes = region.hits * codes[:, :, None]  # 0 for a miss
    return (region.hits & (hit_classes != hit_classes.max(axis=1, keepdims=True))).any(axis=1)


def _columns(order: Ints, distances: Floats, indices: Ints) -> tuple[Floats, Ints]:
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


@storable("semi_dynamic", fitted=("kept_", "static_", "dynamic_", "core_", "others_"))
@dataclass(eq=False, repr=False)
class SemiDynamic(Selector):
    """One selector picks a core that always votes, and another picks among the rest for each row.

    Each stage's weights sum to 1 before the two are mixed, as reconstructed from the paper. A core
    that takes every member decides alone.

    Parameters
    ----------
    static : Selector, default=None
        None means `Genetic()`.
    dynamic : Selector, default=None
        None means `KnoraE()`.
    static_weight : float, default=0.5
        The core's share of the vote.
    random_state : int, RandomState or None, default=None
        Seeds the stages that have no seed of their own.

    Attributes
    ----------
    static_, dynamic_ : Selector
        The fitted stages. `dynamic_` is None if the core decides alone.
    core_, others_ : int arrays
        The positions in the pool of the members that each stage weighs.
    """

    static: Selector | None = None
    dynamic: Selector | None = None
    _: KW_ONLY
    static_weight: float = 0.5
    random_state: Seed = None

    dynamic_: Selector | None = field(init=False)
    others_: Ints = field(init=False)

    def fit(self, votes: Votes) -> Self:
        check_share("static_weight", self.static_weight)
        static = self._stage("static", Genetic() if self.static is None else self.static)
        dynamic = self._stage("dynamic", KnoraE() if self.dynamic is None else self.dynamic)
        self.static_ = static.fit(votes)
        self.core_ = self.static_.kept_
        rest = np.setdiff1d(np.arange(votes.n_members), self.core_)
        self.dynamic_, self.others_ = None, rest[:0]
        if len(rest) and self.static_weight < 1:
            self.dynamic_ = dynamic.fit(votes.of_members(rest))
            self.others_ = rest[self.dynamic_.kept_]
        self.kept_ = np.union1d(self.core_, self.others_)
        return self

    def weigh(self, opinions: Opinions) -> Floats:
        if self.dynamic_ is None:
            return self.static_.weigh(opinions)
        weights = np.empty((opinions.n_rows, opinions.n_members))
        for stage, members, share in (
            (self.static_, self.core_, self.static_weight),
            (self.dynamic_, self.others_, 1 - self.static_weight),
        ):
            places = np.searchsorted(self.kept_, members)
            weights[:, places] = share * stage.weigh(opinions.of_members(places))
        return weights

    def _stage(self, setting: str, selector: Selector) -> Selector:
        if not isinstance(selector, Selector):
            raise InputError(
                f"{setting} must be an instance from impanel.selection, not {selector!r}."
            )
        stage = clone(selector)
        if stage.get_params().get("random_state", 0) is None:
            stage.set_params(random_state=self.random_state)
        return stage
