"""The members that AutoClassifier tries, sized for the table and the time budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from .._typing import Estimator
from ..ensembles.boosting import DampedAdaBoostClassifier
from ..ensembles.granular import GranularClassifier
from ..ensembles.minmax import MinMaxClassifier
from ..errors import InputError, listed
from ..pool.candidates import Candidate
from ..pool.trials import Entrant
from ..tables.encoder import Encoding
from .learners.boosted_trees import BoostedTrees
from .learners.forest import Forest
from .learners.networks import Networks
from .learners.screened import Screened
from .sizing import Shape

STANDARD = Encoding(flag_missing=True, categories="target")
RANKED = replace(STANDARD, scale="rank")
UNSCALED = replace(STANDARD, scale="none")
CODES = Encoding(scale="none", impute=False, categories="codes")


@dataclass(frozen=True)
class Entry:
    """Wave 0 is tried on every table. Later waves are tried while their family earns it."""

    wave: int
    name: str
    estimator: Estimator
    encoding: Encoding | None
    most_rows: int

    @property
    def entrant(self) -> Entrant:
        candidate = Candidate(self.name, self.estimator, self.encoding, calibrate=False)
        return Entrant(candidate, self.most_rows)


def _linear(shape: Shape) -> Iterator[Entry]:
    rows = shape.rows_within(5e-8 * (shape.outputs + 2) * (shape.cells_per_row + 20))
    if shape.wide:
        for wave, name, width in (
            (0, "linear-screened", shape.screened_width),
            (1, "linear-few", shape.screened_width // 6),
        ):
            screened = Screened(LogisticRegression(max_iter=200), width)
            yield Entry(wave, name, screened, STANDARD, rows)
    for wave, name, strength, encoding in (
        (0, "linear", 0.3, STANDARD),
        (0, "linear-ranks", 0.1, RANKED),
        (1, "linear-loose", 30, STANDARD),
    ):
        yield Entry(wave, name, LogisticRegression(C=strength, max_iter=200), encoding, rows)


def _lightgbm(shape: Shape) -> Iterator[Entry]:
    n = shape.n_rows
    leaves = int(np.clip(sqrt(n) / 6, 8, 127))
    rate = 0.1 if shape.hurried or shape.n_classes > 2 else 0.05
    rate *= 2 if shape.patience > shape.seconds else 1  # time will end it before it levels off
    usual = {
        "learning_rate": rate,
        "num_leaves": leaves,
        "min_data_in_leaf": int(np.clip(sqrt(n) / 3, 2, 50)),
        "feature_fraction": 0.2 if shape.wide else 0.5,
        "lambda_l2": 0.3,
        "max_bin": 63 if n < 2000 else 255 if shape.hurried else 511,
        "min_data_per_group": int(np.clip(n / 100, 5, 100)),
        "max_cat_to_onehot": 8,
    }
    bagged = {"bagging_fraction": 0.7, "bagging_freq": 1}
    fine = {"min_data_in_leaf": 3, **bagged}
    fast = min(2 * rate, 0.25)

    def entry(wave: int, name: str, **changes: Any) -> Entry:
        return Entry(wave, name, BoostedTrees(usual | changes, shape.n_categorical), CODES, n)

    most = 0.2 if shape.wide else 0.8  # of the columns, for each tree
    yield entry(0, "lightgbm", **({"feature_fraction": most} if shape.hurried else {}))
    yield entry(0, "lightgbm-random", extra_trees=True, num_leaves=2 * leaves, learning_rate=fast)
    yield entry(
        1, "lightgbm-shallow", num_leaves=4, feature_fraction=most, learning_rate=fast, **bagged
    )
    yield entry(
        1, "lightgbm-deep", num_leaves=4 * leaves, feature_fraction=most, lambda_l2=0.01, **fine
    )
    yield entry(1, "lightgbm-stumps", num_leaves=2, learning_rate=0.25, **bagged)
    yield entry(2, "lightgbm-narrow", num_leaves=2 * leaves, feature_fraction=0.2, **fine)


def _forest(shape: Shape) -> Iterator[Entry]:
    rows = shape.rows_within(5e-7 * sqrt(shape.width) + 2e-6)
    n = min(shape.n_rows, rows)
    leaf, n_trees = 1 + n * shape.n_classes // 20_000, 200 if n < 2000 else 100  # bounds the file
    for wave, name, kind, columns, least in (
        (0, "extra-trees", ExtraTreeClassifier, "sqrt", leaf),
        (0, "random-forest", DecisionTreeClassifier, "sqrt", leaf),
        (2, "extra-trees-keen", ExtraTreeClassifier, 0.1 if shape.wide else 0.7, 2 * leaf),
    ):
        tree = kind(criterion="entropy", max_features=columns, min_samples_leaf=least)
        forest = Forest(tree, n_trees, bootstrap=kind is DecisionTreeClassifier)
        yield Entry(wave, name, forest, UNSCALED, rows)


def _network(shape: Shape) -> Iterator[Entry]:
    n = shape.n_rows
    batch, steps = int(np.clip(sqrt(n) * 2, 32, 512)), int(np.clip(sqrt(n) * 20, 100, 20_000))
    n_networks = 3 if n < 5000 else 1
    hidden = (64, 64) if n < 100_000 else (128, 128)
    for wave, name, encoding, changes in (
        (0, "network", STANDARD, {"noise": 0.1}),
        (1, "network-ranks", RANKED, {"noise": 0.3}),
        (1, "network-keen", STANDARD, {"n_steps": 2 * steps, "learning_rate": 0.02}),
    ):
        networks = Networks(hidden, n_networks, steps, batch).set_params(**changes)
        member = Screened(networks, shape.screened_width) if shape.wide else networks
        yield Entry(wave, name, member, encoding, shape.most_encoded_rows)


def _svm(shape: Shape) -> Iterator[Entry]:
    rows = int(sqrt(shape.seconds_per_fit / (1e-9 * shape.cells_per_row + 2e-8)))
    if shape.n_classes > 30:
        return
    if shape.n_rows > 1.5 * rows:
        modular = MinMaxClassifier(
            SVC(C=3), block_size=500, split="random", combine="mean", n_opponents=2, scale="none"
        )
        rows = shape.rows_within((1e-6 * shape.cells_per_row + 5e-5) * shape.outputs)
        yield Entry(1, "svm-modular", modular, STANDARD, rows)
        return
    for wave, name, strength, encoding in (
        (0, "svm", 3, STANDARD),
        (1, "svm-ranks", 1, RANKED),
        (2, "svm-keen", 50, STANDARD),
    ):
        yield Entry(wave, name, SVC(C=strength, max_iter=20 * rows), encoding, rows)


def _neighbors(shape: Shape) -> Iterator[Entry]:
    if shape.n_rows**2 * (1e-10 * shape.cells_per_row + 2e-9) > 5 * shape.seconds_per_fit:
        return
    k = int(np.clip(sqrt(shape.n_rows) / 2, 1, 50))
    yield Entry(1, "neighbors", KNeighborsClassifier(k, weights="distance"), STANDARD, shape.n_rows)


def _bayes(shape: Shape) -> Iterator[Entry]:
    member = BernoulliNB(alpha=0.3) if shape.sparse else GaussianNB(var_smoothing=0.1)
    encoding = STANDARD if shape.sparse or shape.wide else RANKED
    yield Entry(0 if shape.wide else 1, "naive-bayes", member, encoding, shape.most_encoded_rows)


def _granular(shape: Shape) -> Iterator[Entry]:
    if shape.incomplete and not shape.wide:
        rows = shape.rows_within(2e-5 * (shape.width + shape.outputs + 20))
        yield Entry(1, "granular", GranularClassifier(max_granules=16), None, rows)


def _damped(shape: Shape) -> Iterator[Entry]:
    rows = shape.rows_within(2e-5 * shape.cells_per_row + 2e-5)
    booster = DampedAdaBoostClassifier(DecisionTreeClassifier(max_depth=3))
    yield Entry(1, "damped-adaboost", booster, UNSCALED, rows)


FAMILIES: dict[str, Callable[[Shape], Iterator[Entry]]] = {
    "linear": _linear,
    "lightgbm": _lightgbm,
    "network": _network,
    "forest": _forest,
    "svm": _svm,
    "neighbors": _neighbors,
    "bayes": _bayes,
    "granular": _granular,
    "damped": _damped,
}
# The other two cost more time than they gain; benchmarks/auto_choices.py measures that.
USUAL_FAMILIES = [name for name in FAMILIES if name not in ("granular", "damped")]
_LEADERS = ("linear-screened", "linear", "lightgbm", "network")


def entries_for(shape: Shape, families: Sequence[str]) -> list[tuple[str, Entry]]:
    """Each entry with its family, in running order: a cheap and varied few, then by family."""
    entries = [
        (family, entry)
        for family, entries_of in FAMILIES.items()
        if family in families
        for entry in entries_of(shape)
        # Ranks would fill a sparse matrix, and take long on a wide one.
        if not (entry.encoding == RANKED and (shape.sparse or shape.wide))
    ]
    if not entries:
        raise InputError(f"None of {listed(families)} suits this table. Add to portfolio.")
    return sorted(entries, key=lambda pair: pair[1].name not in _LEADERS)
