from sklearn.svm import SVC

from .._typing import Seed
from ..ensembles.minmax import MinMaxClassifier
from ..features.modular import ScoreChoice


def m3_svm(
    *,
    n_features: int | None = 80,
    score_func: ScoreChoice = "fisher",
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> MinMaxClassifier:
    """Clean and scale, then choose features and train Gaussian SVMs in the same min-max modules."""
    return MinMaxClassifier(
        SVC(C=32, gamma=0.125),
        n_features=n_features,
        score_func=score_func,
        clean=True,
        n_jobs=n_jobs,
        random_state=random_state,
    )
