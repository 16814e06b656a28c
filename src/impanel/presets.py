"""Each paper's method in its own setting, as a function that returns an estimator."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from ._runtime.types import Seed
from .classifiers.boosting import DampedAdaBoostClassifier
from .classifiers.granular import GranularClassifier
from .classifiers.granular.granules import BaggedNetworks
from .classifiers.minmax import MinMaxClassifier
from .classifiers.selective import SelectiveClassifier
from .errors import check_choice
from .features.selector import ScoreChoice
from .members.linear import logistic_regression
from .selection import ConfusionEntropy, Genetic, KnoraE, SemiDynamic
from .table.sentence_encoder import Source

__all__ = ["eabc", "improved_adaboost", "m3_svm", "ntmiseca", "semi_des"]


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


def ntmiseca(*, n_jobs: int | None = None, random_state: Seed = None) -> GranularClassifier:
    """Small networks for each pattern of missing columns, weighted by tolerance information.

    The fallback, which the paper lacks, has half of every vote: alone, the granules are less
    accurate than the same networks on imputed data. `fallback_weight=0` gives the paper's vote.
    """
    networks = BaggedNetworks(n_units=15, learning_rate=0.1, n_epochs=15)
    return GranularClassifier(
        networks, delta=0.5, fallback_weight=0.5, n_jobs=n_jobs, random_state=random_state
    )


def improved_adaboost(*, random_state: Seed = None) -> DampedAdaBoostClassifier:
    """Damped boosting of logistic regression, on the columns with some information gain."""
    return DampedAdaBoostClassifier(
        logistic_regression(C=10), min_gain="auto", scale="unit", random_state=random_state
    )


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
