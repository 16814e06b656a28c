from .._typing import Seed
from ..ensembles.selective import SelectiveClassifier
from ..selection import ConfusionEntropy


def eabc(
    *, criterion: str = "coverage", n_jobs: int | None = None, random_state: Seed = None
) -> SelectiveClassifier:
    """Seven common classifiers, selected by confusion entropy and voting by mean probability."""
    return SelectiveClassifier(
        selector=ConfusionEntropy(criterion), n_jobs=n_jobs, random_state=random_state
    )
