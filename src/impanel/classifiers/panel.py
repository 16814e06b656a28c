"""A classifier that is a panel of members and the selector that weighs them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._runtime.storable import storable
from .._runtime.types import Floats
from ..members.panel import Panel, Voter
from ..metrics.metric import ACCURACY, LOG_LOSS
from ..selection.base import Selector
from ..selection.votes import Opinions, Votes
from ..table.schema import Table
from .base import TableClassifier

if TYPE_CHECKING:  # a loaded model does without all that trains
    from ..pool.pool import Pool

_ROWS_FOR_MEAN_WEIGHTS = 200


@storable(None, fitted=("panel_", "selector_", "voting_", "failures_", "_about_members"))
class PanelClassifier(TableClassifier):
    """A panel of members with the selector that weighs them, however the pool was judged."""

    voting_: str
    _about_members: dict[str, Any]

    @property
    def members_(self) -> list[str]:
        return self.panel_.names

    def _adopt(self, voters: list[Voter], selector: Selector, votes: Votes, pool: "Pool") -> None:
        """`voters` are the members that `selector` kept when it was fitted on `votes`."""
        self.panel_ = Panel(voters, votes.n_classes)
        self.selector_, self.voting_, self.failures_ = selector, votes.voting, dict(pool.failures)
        self._about_members = _about_members(selector, votes)
        self._remember(pool.data)

    def _opinions(self, table: Table) -> Opinions:
        return Opinions(
            proba=self.panel_.predict_proba(table),
            rows=table.matrix,
            categorical=table.schema.categorical,
            voting=self.voting_,
        )

    def _proba(self, table: Table) -> Floats:
        opinions = self._opinions(table)
        return opinions.tally(self.selector_.weigh(opinions))

    def _weights(self, table: Table) -> Floats:
        return self.selector_.weigh(self._opinions(table))

    def _member_columns(self) -> dict[str, Any]:
        return self._about_members

    def facts(self) -> dict[str, str]:
        facts = {"Selector": f"{type(self.selector_).__name__}, {self.voting_} votes"}
        return facts | {f"Failed: {name}": error for name, error in self.failures_.items()}


def _about_members(selector: Selector, votes: Votes) -> dict[str, Floats]:
    step = -(-votes.n_rows // _ROWS_FOR_MEAN_WEIGHTS)
    sample = votes.of_rows(slice(None, None, step)).of_members(selector.kept_)
    y, weight, kept = votes.y, votes.sample_weight, votes.proba[selector.kept_]
    return {
        "weight": selector.weigh(sample).mean(axis=0),
        "selection accuracy": np.array([1 - ACCURACY.loss(y, proba, weight) for proba in kept]),
        "selection log loss": np.array([LOG_LOSS.loss(y, proba, weight) for proba in kept]),
    }
