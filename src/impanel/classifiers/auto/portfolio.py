"""The members that AutoClassifier tries, sized for the table and the time budget."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from ..._runtime.limits import FEWEST_PEOPLE
from ..._runtime.types import Estimator
from ...encoding.step import Encoding
from ...errors import InputError, check_choice, listed
from ...members.fitting import logistic_regression
from ...members.learners.boosted_trees import BoostedTrees
from ...members.learners.forest import Forest
from ...members.learners.fourier_ridge import FourierRidge
from ...members.learners.networks import Networks
from ...members.learners.ramps import Additive
from ...members.learners.screened import Screened
from ...members.learners.sparse_linear import SparseLinear
from ...members.learners.symmetric_trees import USUAL_SETTINGS, SymmetricTrees
from ...pool.candidates import Candidate, candidates_of
from ...table.dataset import Dataset
from ...table.privacy import is_shared
from ..boosting import DampedAdaBoostClassifier
from ..granular import GranularClassifier
from ..minmax import MinMaxClassifier
from .sizing import ProblemSize

STANDARD = Encoding(coarse=True, flag_missing=True, categories="target")
RANKED = replace(STANDARD, scale="rank")
UNSCALED = replace(STANDARD, scale="none")
CODES = Encoding(scale="none", impute=False, coarse=True, categories="codes")
CROSSED = replace(CODES, crosses=True)
RANKED_CROSSED = replace(RANKED, crosses=True)
SPARSE = replace(RANKED, categories="sparse", text="ngrams")
VECTORS = replace(STANDARD, text="none", embed="vectors")
_WIDEST_FOR_RAMPS = 150
_SECONDS_TO_CROSS = 6e-6  # for a row and each of the members that share it; no clock can stop that


# Round 0 is tried on every table. Later rounds are tried while their family earns it.
Scheduled = tuple[int, Candidate]


def _scheduled(
    wave: int, name: str, model: Estimator, encoding: Encoding | None, rows: int
) -> Scheduled:
    return wave, Candidate(name, model, encoding, calibrate=False, max_rows=rows)


def _logistic(size: ProblemSize, strength: float) -> Estimator:
    """With very many classes one iteration of scikit-learn's solver outlasts a short budget."""
    many = size.n_classes > 100
    return SparseLinear(strength) if many else logistic_regression(strength, max_iter=200)


def _linear(size: ProblemSize) -> Iterator[Scheduled]:
    rows = size.rows_within(5e-8 * (size.outputs + 2) * (size.cells_per_row + 20))
    if size.n_texts or size.n_large_categories:
        every, loose = size.n_rows, 20.0 if size.only_text else 2.0
        yield _scheduled(0, "linear-sparse", SparseLinear(loose), SPARSE, every)
        yield _scheduled(1, "linear-sparse-tight", SparseLinear(loose / 8), SPARSE, every)
    if size.vector_width:
        most = size.rows_within(3e-9 * (size.outputs + 20) * (size.vector_width + size.width))
        # Of many classes with a few rows each, the counts are mostly luck.
        even = logistic_regression(2, class_weight="balanced" if size.n_classes > 2 else None)
        yield _scheduled(size.embedding_wave, "linear-embed", even, VECTORS, most)
        tight, with_words = _logistic(size, 0.15), replace(VECTORS, text="scores")
        yield _scheduled(size.embedding_wave, "linear-embed-tight", tight, with_words, most)
    if size.wide:
        for wave, name, width in (
            (0, "linear-screened", size.screened_width),
            (1, "linear-few", size.screened_width // 6),
        ):
            screened = Screened(LogisticRegression(max_iter=200), width)
            yield _scheduled(wave, name, screened, STANDARD, rows)
    for wave, name, strength, encoding in (
        (0, "linear", 0.3, STANDARD),
        (0, "linear-ranks", 0.1, RANKED),
        (1, "linear-loose", 30, STANDARD),
    ):
        yield _scheduled(wave, name, _logistic(size, strength), encoding, rows)
    if size.width <= _WIDEST_FOR_RAMPS and size.n_classes <= 12:
        rows = size.rows_within(2e-7 * (size.outputs + 2) * (size.cells_per_row + 20))
        yield _scheduled(0, "additive", Additive(0.05), RANKED, rows)
        yield _scheduled(1, "additive-loose", Additive(0.5), RANKED, rows)
    if size.formula_cells:
        encoding = replace(RANKED, formulas=size.formula_cells)
        yield _scheduled(
            1, "linear-formulas", logistic_regression(0.1, max_iter=200), encoding, rows
        )


def _lightgbm(size: ProblemSize) -> Iterator[Scheduled]:
    n = size.n_rows
    leaves = int(np.clip(sqrt(n) / 6, 8, 127))
    rate = 0.1 if size.use_holdout or size.n_classes > 2 else 0.05
    rate *= 2 if size.patience > size.seconds else 1  # time will end it before it levels off
    usual = {
        "learning_rate": rate,
        "num_leaves": leaves,
        "min_data_in_leaf": int(np.clip(sqrt(n) / 3, 2, 50)),
        "feature_fraction": 0.2 if size.wide else 0.5,
        "lambda_l2": 0.3,
        "max_bin": 63 if n < 2000 else 255 if size.use_holdout else 511,
        "min_data_per_group": int(np.clip(n / 100, 5, 100)),
        "max_cat_to_onehot": 8,
        "enable_bundle": size.sparse or not size.wide,  # slow to seek among many full columns
    }
    bagged = {"bagging_fraction": 0.7, "bagging_freq": 1}
    fine = {"min_data_in_leaf": 3, **bagged}
    fast = min(2 * rate, 0.25)

    def booster(wave: int, name: str, **changes: Any) -> Scheduled:
        if size.n_columns > size.most_binned_columns:
            screened = Screened(BoostedTrees(usual | changes), size.most_binned_columns)
            return _scheduled(wave, name, screened, UNSCALED, n)
        return _scheduled(wave, name, BoostedTrees(usual | changes, size.n_categorical), CODES, n)

    most = 0.2 if size.wide else 0.8  # of the columns, for each tree
    yield booster(0, "lightgbm", **({"feature_fraction": most} if size.use_holdout else {}))
    if size.crossable:
        crossed = {"feature_fraction": 0.35, "lambda_l2": 1, "max_bin": 63}
        random = {"extra_trees": True, "num_leaves": 2 * leaves, "learning_rate": min(fast, 0.1)}
        for name, changes, n_categorical in (
            ("lightgbm-crosses", random, size.n_categorical),
            ("lightgbm-crosses-flexible", {"max_bin": 255, **bagged}, 0),
        ):
            member = BoostedTrees(usual | crossed | changes, n_categorical)
            # Trees find the crosses of small categories themselves, so those can wait.
            wave = 0 if size.n_large_categories else 1
            yield _scheduled(wave, name, member, CROSSED, size.rows_within(_SECONDS_TO_CROSS))
    if size.formula_cells:
        member, encoding = (
            BoostedTrees(usual, size.n_categorical),
            replace(CODES, formulas=size.formula_cells),
        )
        yield _scheduled(0, "lightgbm-formulas", member, encoding, size.most_encoded_rows)
    if size.vector_width and not size.only_text:
        member = BoostedTrees(usual, size.n_categorical)
        encoding = replace(CODES, embed="scores")
        yield _scheduled(size.embedding_wave, "lightgbm-embed", member, encoding, n)
    yield booster(0, "lightgbm-random", extra_trees=True, num_leaves=2 * leaves, learning_rate=fast)
    yield booster(
        1, "lightgbm-shallow", num_leaves=4, feature_fraction=most, learning_rate=fast, **bagged
    )
    yield booster(
        1, "lightgbm-deep", num_leaves=4 * leaves, feature_fraction=most, lambda_l2=0.01, **fine
    )
    yield booster(1, "lightgbm-stumps", num_leaves=2, learning_rate=0.25, **bagged)
    yield booster(2, "lightgbm-narrow", num_leaves=2 * leaves, feature_fraction=0.2, **fine)


def _symmetric(size: ProblemSize) -> Iterator[Scheduled]:
    if size.sparse or size.wide or size.n_classes > 12 or size.use_holdout:
        return  # with so many cells, LightGBM learns more in the same time
    usual = USUAL_SETTINGS | ({"learning_rate": 0.08} if size.n_classes > 2 else {})
    with_gaps = replace(CODES, categories="target")
    for wave, name, changes, encoding in (
        (0, "symmetric", {}, with_gaps),
        (1, "symmetric-shallow", {"depth": 4}, with_gaps),
        (1, "symmetric-formulas", {"depth": 5}, replace(with_gaps, formulas=size.formula_cells)),
    ):
        if encoding.formulas or "formulas" not in name:
            yield _scheduled(wave, name, SymmetricTrees(usual | changes), encoding, size.n_rows)


def _forest(size: ProblemSize) -> Iterator[Scheduled]:
    rows = size.rows_within(5e-7 * sqrt(size.width) + 2e-6)
    n = min(size.n_rows, rows)
    leaf, n_trees = 1 + n * size.n_classes // 20_000, 200 if n < 2000 else 100  # bounds the file
    column_share = 0.1 if size.wide else 0.7
    yield _scheduled(0, "extra-trees", Forest(n_trees, min_leaf=leaf), UNSCALED, rows)
    yield _scheduled(0, "random-forest", Forest(n_trees, 4, None, leaf, True), UNSCALED, rows)
    yield _scheduled(
        2, "extra-trees-flexible", Forest(n_trees, 1, column_share, 2 * leaf), UNSCALED, rows
    )


def _network(size: ProblemSize) -> Iterator[Scheduled]:
    n = size.n_rows
    batch, steps = int(np.clip(sqrt(n) * 2, 32, 512)), int(np.clip(sqrt(n) * 20, 100, 20_000))
    n_networks = 3 if n < 5000 else 1
    hidden = (64, 64) if n < 100_000 else (128, 128)
    brief = {"noise": 0.1, "n_steps": steps // 3, "decay": 0.5}
    # Few rows are soon learned by heart, so they get fewer steps and more decay.
    restrained = {"noise": 0.15, "decay": float(np.clip(6_000 / n, 0.1, 2))}
    restrained["n_steps"] = steps // 2 if n < 20_000 else steps
    ramped = restrained | {"n_ramps": 8, "n_steps": restrained["n_steps"] // 2}
    crossed = size.crossable and size.n_large_categories
    # Many rows bring long tails, which ranks tame.
    ranks_first = n >= 5000 and not (size.sparse or size.wide)
    for wave, name, encoding, changes in (
        (int(ranks_first), "network", STANDARD, {"noise": 0.1}),
        *([(0, "network-crosses", RANKED_CROSSED, brief)] if crossed else []),
        (0, "network-ranks", RANKED, restrained),
        *([(1, "network-ramps", RANKED, ramped)] if size.width <= _WIDEST_FOR_RAMPS else []),
        (1, "network-flexible", STANDARD, {"n_steps": 2 * steps, "learning_rate": 0.02}),
    ):
        networks = Networks(hidden, n_networks, steps, batch).set_params(**changes)
        member = Screened(networks, size.screened_width) if size.wide else networks
        rows = size.rows_within(_SECONDS_TO_CROSS) if encoding.crosses else size.most_encoded_rows
        yield _scheduled(wave, name, member, encoding, rows)
    # On fewer rows it learns no more than a linear member.
    if size.vector_width and size.only_text and n >= 1000:
        networks = Networks((256,), 1, min(steps, 600), batch, noise=0.2)
        rows = size.rows_within(1e-7 * size.vector_width)
        yield _scheduled(0, "network-embed", networks, VECTORS, rows)


def _kernel(size: ProblemSize) -> Iterator[Scheduled]:
    if size.n_classes > 30:
        return
    rows = min(size.rows_within(4e-5 + 3e-8 * size.cells_per_row), 15_000)
    # Random features match the kernel less well in many columns, and few rows can afford more.
    can_afford = size.n_rows <= 1_000 and not size.wide
    n_waves = int(np.clip(32 * size.width, 512, 2_048)) if can_afford else 512
    for wave, name, member, encoding in (
        (int(size.n_rows > 10_000), "kernel", FourierRidge(2, 1, n_waves), STANDARD),
        (1, "kernel-ranks", FourierRidge(1, 1, n_waves), RANKED),
        (1, "kernel-smooth", FourierRidge(10, 0.5, n_waves), STANDARD),
    ):
        screened = Screened(member, size.screened_width) if size.wide else member
        yield _scheduled(wave, name, screened, encoding, rows)


def _svm(size: ProblemSize) -> Iterator[Scheduled]:
    rows = int(sqrt(size.seconds_per_fit / (1e-9 * size.cells_per_row + 2e-8)))
    if size.n_classes > 30:
        return
    if size.n_rows > 1.5 * rows:
        modular = MinMaxClassifier(
            SVC(C=3), block_size=500, split="random", combine="mean", n_opponents=2, scale="none"
        )
        rows = size.rows_within((1e-6 * size.cells_per_row + 5e-5) * size.outputs)
        yield _scheduled(1, "svm-modular", modular, STANDARD, rows)
        return
    for wave, name, strength, encoding in (
        (0, "svm", 3, STANDARD),
        (1, "svm-ranks", 1, RANKED),
        (1, "svm-flexible", 50, STANDARD),
    ):
        yield _scheduled(wave, name, SVC(C=strength, max_iter=20 * rows), encoding, rows)


def _neighbors(size: ProblemSize) -> Iterator[Scheduled]:
    if size.n_rows**2 * (1e-10 * size.cells_per_row + 2e-9) > 5 * size.seconds_per_fit:
        return
    k = int(np.clip(sqrt(size.n_rows) / 2, 1, 50))
    yield _scheduled(
        1, "neighbors", KNeighborsClassifier(k, weights="distance"), STANDARD, size.n_rows
    )


def _bayes(size: ProblemSize) -> Iterator[Scheduled]:
    member = BernoulliNB(alpha=0.3) if size.sparse else GaussianNB(var_smoothing=0.1)
    encoding = STANDARD if size.sparse or size.wide else RANKED
    yield _scheduled(0 if size.wide else 1, "naive-bayes", member, encoding, size.most_encoded_rows)


def _granular(size: ProblemSize) -> Iterator[Scheduled]:
    if size.incomplete and not size.wide:
        rows = size.rows_within(2e-5 * (size.width + size.outputs + 20))
        yield _scheduled(1, "granular", GranularClassifier(max_granules=16), None, rows)


def _damped(size: ProblemSize) -> Iterator[Scheduled]:
    rows = size.rows_within(2e-5 * size.cells_per_row + 2e-5)
    booster = DampedAdaBoostClassifier(DecisionTreeClassifier(max_depth=3))
    yield _scheduled(1, "damped-adaboost", booster, UNSCALED, rows)


FAMILIES: dict[str, Callable[[ProblemSize], Iterator[Scheduled]]] = {
    "linear": _linear,
    "lightgbm": _lightgbm,
    "symmetric": _symmetric,
    "network": _network,
    "forest": _forest,
    "kernel": _kernel,
    "svm": _svm,
    "neighbors": _neighbors,
    "bayes": _bayes,
    "granular": _granular,
    "damped": _damped,
}
# "granular" and "damped" cost more time than they gain; benchmarks/auto_choices.py measures that.
USUAL_FAMILIES = ["linear", "lightgbm", "symmetric", "network", "forest", "kernel", "bayes"]
_FAMILIES_WITH_ROWS = [*(one for one in USUAL_FAMILIES if one != "kernel"), "svm", "neighbors"]
_LEADERS = (
    *("linear-sparse", "linear-embed", "network-embed", "linear-screened", "linear"),
    *("lightgbm-crosses", "lightgbm-crosses-flexible", "lightgbm", "network", "network-crosses"),
    *("lightgbm-formulas", "network-ranks"),
)


def split_portfolio(portfolio: Any) -> tuple[list[str], list[Candidate]]:
    """The families that are named, and the user's own members."""
    if portfolio is None:
        return USUAL_FAMILIES, []
    if not isinstance(portfolio, list | tuple) or not portfolio:
        raise InputError(
            f"portfolio must be a list of families, such as {list(FAMILIES)}, or of classifiers."
        )
    families = [one for one in portfolio if isinstance(one, str)]
    for family in families:
        check_choice("Each family in portfolio", family, FAMILIES)
    own = [one for one in portfolio if not isinstance(one, str)]
    return families, [replace(one, calibrate=False) for one in candidates_of(own, 0)] if own else []


def usual_portfolio(data: Dataset, keep_rows: bool) -> list[str]:
    """The families to try when the user names none. Without `keep_rows`, none stores a row."""
    if keep_rows:
        return _FAMILIES_WITH_ROWS
    # Naive Bayes stores each class's mean, which for a class of one person is that person's row.
    is_large = is_shared(data.y, data.people, FEWEST_PEOPLE).all()
    return [family for family in USUAL_FAMILIES if family != "bayes" or is_large]


def schedule(size: ProblemSize, portfolio: Any) -> list[tuple[int, str, Candidate]]:
    """Each candidate after its round and family.

    The user's own come first, then a cheap and varied few, then the rest by family.
    """
    families, own = split_portfolio(portfolio)
    taken = {one.name for one in own}
    planned = [
        (wave, family, candidate)
        for family, candidates_for in FAMILIES.items()
        if family in families
        for wave, candidate in candidates_for(size)
        # Ranks would fill a sparse matrix, and take long on a wide one.
        if not (candidate.encoding == RANKED and (size.sparse or size.wide))
        and candidate.name not in taken
    ]
    if not planned and not own:
        raise InputError(f"None of {listed(families)} suits this table. Add to portfolio.")
    planned.sort(key=lambda one: one[2].name not in _LEADERS)
    return [(0, f"own {one.name}", one) for one in own] + planned
