from .._typing import Seed
from ..ensembles.boosting import DampedAdaBoostClassifier
from ..members.fitting import logistic_regression


def improved_adaboost(*, random_state: Seed = None) -> DampedAdaBoostClassifier:
    """Damped boosting of logistic regression, on the columns with some information gain."""
    return DampedAdaBoostClassifier(
        logistic_regression(C=10), min_gain="auto", scale="unit", random_state=random_state
    )
