from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.neighbors import KNeighborsClassifier

from .._typing import Seed
from ..ensembles.selective import SelectiveClassifier
from ..errors import check_choice
from ..selection import Genetic, KnoraE, SemiDynamic


def semi_des(
    *,
    member: str = "fisher",
    n_members: int = 20,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> SelectiveClassifier:
    """Bagged members with hard votes: a genetic core, and KNORA-Eliminate among the rest.

    As in the paper, the members are selected on the rows that they were drawn from.

    Parameters
    ----------
    member : {"fisher", "knn"}, default="fisher"
        Fisher's linear discriminant, or 10 nearest neighbours.
    n_members : int, default=20
    """
    members = {"fisher": LinearDiscriminantAnalysis(), "knn": KNeighborsClassifier(10)}
    check_choice("member", member, members)
    return SelectiveClassifier(
        BaggingClassifier(members[member], n_estimators=n_members),
        SemiDynamic(Genetic(), KnoraE()),
        cv="train",
        voting="hard",
        n_jobs=n_jobs,
        random_state=random_state,
    )
