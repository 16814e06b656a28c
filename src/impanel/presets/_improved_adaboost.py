from sklearn.linear_model import LogisticRegression

from .._typing import Seed
from ..ensembles.boosting import DampedAdaBoostClassifier


def improved_adaboost(*, random_state: Seed = None) -> DampedAdaBoostClassifier:
    """Damped boosting of logistic regression, on the columns with some information gain."""
    return DampedAdaBoostClassifier(
        LogisticRegression(C=10), min_gain="auto", scale="unit", random_state=random_state
    )
