from .._typing import Seed
from ..ensembles.granular import GranularClassifier
from ..ensembles.granular.networks import BaggedNetworks


def ntmiseca(*, n_jobs: int | None = None, random_state: Seed = None) -> GranularClassifier:
    """Small networks for each pattern of missing columns, weighted by tolerance information.

    The fallback, which the paper lacks, has half of every vote: alone, the granules are less
    accurate than the same networks on imputed data. `fallback_weight=0` gives the paper's vote.
    """
    networks = BaggedNetworks(n_units=15, learning_rate=0.1, n_epochs=15)
    return GranularClassifier(
        networks, delta=0.5, fallback_weight=0.5, n_jobs=n_jobs, random_state=random_state
    )
