"""How alike a fitted model's members are on new rows."""

from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Estimator, TableLike
from ..classifiers.panel import PanelClassifier
from ..errors import InputError
from ..selection.votes import MEASURES, Votes, diversity
from .predictions import predictions_of


def pairwise_diversity(model: Estimator, X: TableLike, y: Any) -> pd.DataFrame:
    """A row for each pair of the model's members, on rows that it did not train on.

    The columns are `first`, `second`, their mean `error`, and the measures of
    `impanel.selection.diversity`: `q`, `correlation`, `disagreement`, `double_fault` and `kappa`.
    """
    if not isinstance(model, PanelClassifier):
        raise InputError(
            "Diversity is measured on a SelectiveClassifier or an AutoClassifier. For the members "
            "of a forest, fit SelectiveClassifier(FrozenEstimator(forest), All())."
        )
    table = model.encode(X)
    if len(model.members_) < 2:
        raise InputError("This model kept one member. To see the whole pool, select with All().")
    votes = Votes(proba=model.panel_.predict_proba(table), y=predictions_of(model, X, y).y)
    if len(votes.y) != len(table):
        raise InputError(f"X has {len(table):,} rows, but y has {len(votes.y):,} labels.")
    first, second = np.triu_indices(votes.n_members, 1)
    names, errors = np.array(model.members_), 1 - votes.hits.mean(axis=1)
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "error": (errors[first] + errors[second]) / 2,
            **{measure: diversity(votes, measure)[first, second] for measure in MEASURES},
        }
    )
