"""A fixed core of members, and a remainder chosen row by row (Semi-DES)."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Self

import numpy as np
from sklearn.base import clone

from .._runtime.storable import storable
from .._runtime.types import Floats, Ints, Seed
from ..errors import InputError, check_share
from .base import Selector
from .genetic import Genetic
from .oracles import KnoraE
from .votes import Opinions, Votes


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
