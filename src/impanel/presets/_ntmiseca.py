from .._typing import Seed
from ..ensembles.granular import GranularClassifier
from ..ensembles.granular.networks import BaggedNetworks


def ntmiseca(*, n_jobs: int | None = None, random_state: Seed = None) -> GranularClassifier:
    """Small networks for each pattern of missing columns, weighted by tolerance information."""
    networks = BaggedNetworks(n_units=15, learning_rate=0.1, n_epochs=15)
    return GranularClassifier(networks, delta=0.5, n_jobs=n_jobs, random_state=random_state)
