from .._typing import Seed
from ..ensembles.selective import SelectiveClassifier
from ..selection import ConfusionEntropy
from ..sentence_encoder import Source


def eabc(
    *,
    criterion: str = "coverage",
    embed: Source = False,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> SelectiveClassifier:
    """Seven common classifiers, selected by confusion entropy and voting by mean probability."""
    return SelectiveClassifier(
        selector=ConfusionEntropy(criterion), embed=embed, n_jobs=n_jobs, random_state=random_state
    )
