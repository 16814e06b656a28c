"""Cross-validation of the selection step itself."""

import numpy as np
from sklearn.base import clone

from .._runtime.parallel import row_blocks
from .._runtime.types import Floats
from ..table.splits import Split
from .base import Selector
from .votes import Opinions, Votes


def panel_proba(selector: Selector, votes: Votes) -> Floats:
    """What a fitted selector's panel says of these rows, without sight of their labels."""
    blocks = []
    for rows in row_blocks(votes.n_rows, 4096):
        block = votes.of_rows(rows)
        opinions = Opinions(
            proba=block.proba[selector.kept_],
            rows=block.rows,
            categorical=block.categorical,
            voting=block.voting,
        )
        blocks.append(opinions.tally(selector.weigh(opinions)))
    return np.vstack(blocks)


def held_out_proba(selector: Selector, votes: Votes, splits: list[Split]) -> Floats:
    """The panel's probabilities on each row, from a selector that did not see the row."""
    proba = np.empty((votes.n_rows, votes.n_classes))
    for train, test in splits:
        proba[test] = panel_proba(clone(selector).fit(votes.of_rows(train)), votes.of_rows(test))
    return proba
