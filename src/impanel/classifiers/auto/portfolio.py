"""The members that AutoClassifier tries, as one table, and how a fit's plan is read from it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from math import sqrt
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from ..._runtime.limits import FEWEST_PEOPLE
from ..._runtime.types import Estimator
from ...encoding.numbers import is_numeric
from ...encoding.step import Encoding
from ...errors import InputError, check_choice, listed, note
from ...members.base import Directions
from ...members.boosters import SYMMETRIC_SETTINGS, BoostedTrees, SymmetricTrees
from ...members.fading import FadingLearner
from ...members.fitting import Screened
from ...members.kernel import FourierRidge
from ...members.linear import Additive, MonotoneLogistic, SparseLinear, logistic_regression
from ...members.network import Networks
from ...members.ordered import ContinuationRatioLearner, step_codes
from ...members.trees import Forest
from ...pool.candidates import Candidate, candidates_of
from ...table.dataset import Dataset
from ...table.privacy import is_shared
from ..boosting import DampedAdaBoostClassifier
from ..granular import GranularClassifier
from ..minmax import MinMaxClassifier
from .learned import LEARNED, ROWS_IN_THE_BANK
from .sizing import ProblemSize

T = TypeVar("T")
Sized: TypeAlias = (
    T | Callable[[ProblemSize], T]
)  # a value, or a function that gives it for a table

STANDARD = Encoding(coarse=True, flag_missing=True, categories="target")
RANKED = replace(STANDARD, scale="rank")
UNSCALED = replace(STANDARD, scale="none")
CODES = Encoding(scale="none", impute=False, coarse=True, categories="codes")
WITH_GAPS = replace(CODES, categories="target")
SPARSE = replace(RANKED, categories="sparse", text="ngrams")
VECTORS = replace(STANDARD, text="none", embed="vectors")

_MOST_LEVELS = 30  # of ordered classes: each row is copied for up to as many steps


@dataclass(frozen=True)
class Entry:
    """One row of the portfolio. It is tried if `when` holds and the table suits its encoding."""

    name: str
    round: Sized[int]  # 0 is tried on every table, and later ones while their family earns it
    encoding: Sized[Encoding | None]  # any `formulas` stands for as many as the budget allows
    settings: Mapping[str, Sized[Any]] = field(default_factory=dict)
    _: KW_ONLY
    family: str
    learner: Callable[..., Estimator]  # takes `settings`, over its family's `usual` ones
    usual: Mapping[str, Sized[Any]] = field(default_factory=dict)
    when: Sized[bool] = True
    rows: Sized[int]  # the most that it trains on
    columns: Sized[int | None] = None  # the most that it reads, which are then screened
    half_life: float | None = None  # of its rows' weights, as a share of the rows
    leads: bool = False  # whether it is among the cheap and varied few that start each round
    ordered: bool = False  # whether ordered classes add a continuation-ratio twin
    monotone: bool | float = False  # its learner's own monotone twin, or the `C` of a linear one

    def candidate(self, size: ProblemSize) -> Candidate | None:
        encoding = _at(size, self.encoding)
        if not _at(size, self.when) or (encoding and not size.suits(encoding)):
            return None
        if encoding and encoding.dates == "raw":
            encoding = replace(encoding, dates="lasting")
        if encoding and encoding.formulas:
            encoding = replace(encoding, formulas=size.formula_cells)
        settings = {**self.usual, **self.settings}
        estimator = self.learner(**{key: _at(size, value) for key, value in settings.items()})
        if n_columns := _at(size, self.columns):
            estimator = Screened(estimator, n_columns)
        rows = _at(size, self.rows)
        return Candidate(
            self.name, estimator, encoding, calibrate=False, max_rows=rows, half_life=self.half_life
        )


def _at(size: ProblemSize, value: Sized[Any]) -> Any:
    return value(size) if callable(value) else value


def _clipped(value: float, least: int, most: int) -> int:
    return int(np.clip(value, least, most))


# What the table's rows share. In each of these functions, `s` is the ProblemSize.


def _all_rows(s: ProblemSize) -> int:
    return s.n_rows


def _encodable_rows(s: ProblemSize) -> int:
    return s.most_encoded_rows


def _crossable_rows(s: ProblemSize) -> int:
    return s.rows_within(6e-6)  # for each member that shares the crosses; no clock can stop them


def _screened_if_wide(s: ProblemSize) -> int | None:
    return s.screened_width if s.wide else None


def _logistic(C: float, n_classes: int) -> Estimator:
    """With very many classes one iteration of scikit-learn's solver outlasts a short budget."""
    return SparseLinear(C) if n_classes > 100 else logistic_regression(C, max_iter=200)


def _linear_rows(s: ProblemSize, seconds_per_cell: float = 5e-8) -> int:
    return s.rows_within(seconds_per_cell * (s.outputs + 2) * (s.cells_per_row + 20))


def _suits_additive(s: ProblemSize) -> bool:
    return s.narrow and s.n_classes <= 12


def _boosted(n_categorical: int, **settings: Any) -> Estimator:
    return BoostedTrees(settings, n_categorical)


def _fading(n_categorical: int, **settings: Any) -> Estimator:
    return FadingLearner(*(BoostedTrees(settings, n_categorical) for _ in range(2)))


def _in_time(s: ProblemSize) -> bool:
    return s.in_time


def _beyond_the_bank(s: ProblemSize) -> bool:
    """More rows than the learned members were chosen on, where flexible ones begin to pay."""
    return s.n_rows > ROWS_IN_THE_BANK


def _too_wide_to_bin(s: ProblemSize) -> bool:
    return s.n_columns > s.most_binned_columns


def _rate(s: ProblemSize) -> float:
    rate = 0.1 if s.use_holdout or s.n_classes > 2 else 0.05
    return (
        2 * rate if s.work / 200_000 > s.seconds else rate
    )  # time will end it before it levels off


def _faster(most: float) -> Sized[float]:
    return lambda s: min(2 * _rate(s), most)


def _leaves(factor: int) -> Sized[int]:
    return lambda s: factor * _clipped(sqrt(s.n_rows) / 6, 8, 127)


def _column_share(unless_wide: Sized[float], if_wide: float = 0.2) -> Sized[float]:
    return lambda s: if_wide if s.wide else _at(s, unless_wide)


def _steps(s: ProblemSize) -> int:
    return _clipped(sqrt(s.n_rows) * 20, 100, 20_000)


def _restrained_steps(s: ProblemSize) -> int:
    return _steps(s) // 2 if s.n_rows < 20_000 else _steps(s)


def _forest_rows(s: ProblemSize) -> int:
    return s.rows_within(5e-7 * sqrt(s.width) + 2e-6)


def _min_leaf(factor: int) -> Sized[int]:
    """It grows with the rows and the classes, which bounds the size of the file."""
    return lambda s: factor * (1 + min(s.n_rows, _forest_rows(s)) * s.n_classes // 20_000)


def _n_frequencies(s: ProblemSize) -> int:
    """Fourier features match the kernel less well in many columns, and few rows can afford more."""
    return _clipped(32 * s.width, 512, 2_048) if s.n_rows <= 1_000 and not s.wide else 512


def _svm_rows(s: ProblemSize) -> int:
    return int(sqrt(s.seconds_per_fit / (1e-9 * s.cells_per_row + 2e-8)))


def _naive_bayes(is_sparse: bool) -> Estimator:
    return BernoulliNB(alpha=0.3) if is_sparse else GaussianNB(var_smoothing=0.1)


# fmt: off
_BAGGED = {"bagging_fraction": 0.7, "bagging_freq": 1}
_RANDOM = {"extra_trees": True, "num_leaves": _leaves(2)}
_CROSSED = {"feature_fraction": 0.35, "lambda_l2": 1, "max_bin": 63}
# Few rows are soon learned by heart, so a network gets fewer steps and more decay on them.
_RESTRAINED = {"noise": 0.15, "n_steps": _restrained_steps,
               "decay": lambda s: float(np.clip(6_000 / s.n_rows, 0.1, 2))}
_LIGHTGBM = {
    "n_categorical": lambda s: s.n_categorical,
    "learning_rate": _rate,
    "num_leaves": _leaves(1),
    "min_data_in_leaf": lambda s: _clipped(sqrt(s.n_rows) / 3, 2, 50),
    "feature_fraction": _column_share(0.5),
    "lambda_l2": 0.3,
    "max_bin": lambda s: 63 if s.n_rows < 2000 else 255 if s.use_holdout else 511,
    "min_data_per_group": lambda s: _clipped(s.n_rows / 100, 5, 100),
    "max_cat_to_onehot": 8,
    "enable_bundle": lambda s: s.sparse or not s.wide,  # slow to seek among many full columns
}

# Kinds of rows: each fills in the fields that several rows have alike.
_linear = partial(Entry, family="linear", learner=_logistic, rows=_linear_rows,
                  usual={"n_classes": lambda s: s.n_classes})
_sparse_linear = partial(Entry, family="linear", learner=SparseLinear, rows=_all_rows)
_on_vectors = partial(_linear, round=lambda s: s.embedding_round,
                      rows=lambda s: s.rows_within(
                          3e-9 * (s.outputs + 20) * (s.vector_width + s.width)))
_screened_linear = partial(_linear, learner=LogisticRegression, usual={"max_iter": 200},
                           when=lambda s: s.wide)
_additive = partial(Entry, family="linear", learner=Additive, when=_suits_additive,
                    rows=lambda s: _linear_rows(s, 2e-7), monotone=True)
_lightgbm = partial(Entry, family="lightgbm", learner=_boosted, usual=_LIGHTGBM, rows=_all_rows,
                    monotone=True)
_on_columns = partial(
    _lightgbm, encoding=lambda s: UNSCALED if _too_wide_to_bin(s) else CODES,
    columns=lambda s: s.most_binned_columns if _too_wide_to_bin(s) else None,
    usual=_LIGHTGBM | {"n_categorical": lambda s: 0 if _too_wide_to_bin(s) else s.n_categorical})
# Trees find the crosses of small categories themselves, so those can wait.
_on_crosses = partial(_lightgbm, round=lambda s: 0 if s.n_large_categories else 1,
                      encoding=replace(CODES, crosses=True), rows=_crossable_rows, leads=True)
# With many cells, LightGBM learns more in the same time.
_symmetric = partial(
    Entry, family="symmetric", learner=lambda **settings: SymmetricTrees(settings), monotone=True,
    usual=SYMMETRIC_SETTINGS | {"learning_rate": lambda s: 0.08 if s.n_classes > 2 else 0.05},
    when=lambda s: not (s.sparse or s.wide or s.n_classes > 12 or s.use_holdout), rows=_all_rows)
_network = partial(
    Entry, family="network", learner=Networks, rows=_encodable_rows, columns=_screened_if_wide,
    usual={"hidden": lambda s: (64, 64) if s.n_rows < 100_000 else (128, 128),
           "n_networks": lambda s: 3 if s.n_rows < 5000 else 1,
           "n_steps": _steps,
           "batch_size": lambda s: _clipped(sqrt(s.n_rows) * 2, 32, 512)})
_forest = partial(
    Entry, family="forest", learner=Forest, rows=_forest_rows,
    usual={"n_trees": lambda s: 200 if min(s.n_rows, _forest_rows(s)) < 2000 else 100,
           "min_leaf": _min_leaf(1)})
_kernel = partial(
    Entry, family="kernel", learner=FourierRidge, usual={"n_frequencies": _n_frequencies},
    when=lambda s: s.n_classes <= 30, columns=_screened_if_wide,
    rows=lambda s: min(s.rows_within(4e-5 + 3e-8 * s.cells_per_row), 15_000))
_svm = partial(
    Entry, family="svm", learner=SVC, usual={"max_iter": lambda s: 20 * _svm_rows(s)},
    when=lambda s: s.n_classes <= 30 and s.n_rows <= 1.5 * _svm_rows(s), rows=_svm_rows)

# These are tried first, or suit only some tables. The learned ones follow.
_FIXED = [
    _sparse_linear("linear-sparse", 0, SPARSE, {"strength": lambda s: 20.0 if s.only_text else 2.0},
                   leads=True, ordered=True, monotone=2),
    _sparse_linear("linear-sparse-tight", 1, SPARSE,
                   {"strength": lambda s: 2.5 if s.only_text else 0.25}),
    # Classes weigh the same: of many classes with a few rows each, the counts are mostly luck.
    _on_vectors("linear-embed", encoding=VECTORS, learner=logistic_regression, leads=True,
                usual={"C": 2, "class_weight": lambda s: "balanced" if s.n_classes > 2 else None}),
    _on_vectors("linear-embed-tight", encoding=replace(VECTORS, text="scores"),
                settings={"C": 0.15}, ordered=True),
    _screened_linear("linear-screened", 0, STANDARD, columns=lambda s: s.screened_width,
                     leads=True, ordered=True),
    _screened_linear("linear-few", 1, STANDARD, columns=lambda s: s.screened_width // 6),
    _linear("linear", 0, STANDARD, {"C": 0.3}, leads=True, ordered=True, monotone=0.3),
    _linear("linear-recent", 0, RANKED, {"C": 0.1}, when=_in_time, half_life=0.1, leads=True,
            monotone=0.1),
    _linear("linear-ranks", 0, RANKED, {"C": 0.1}, ordered=True, monotone=0.1),
    _additive("additive", 0, RANKED, {"strength": 0.05}, ordered=True),

    _on_columns("lightgbm", 0, leads=True, ordered=True, settings={
        "feature_fraction": _column_share(lambda s: 0.8 if s.use_holdout else 0.5)}),
    _on_columns("lightgbm-recent", 0, when=_in_time, half_life=0.15, leads=True, settings={
        **_RANDOM, "learning_rate": _faster(0.1)}),
    _on_columns("lightgbm-newest", 1, when=_in_time, half_life=0.03, settings=_BAGGED),
    _lightgbm("lightgbm-dated", 0, replace(CODES, dates="dated"), learner=_fading, monotone=False,
              when=lambda s: s.has_clock and not s.wide, leads=True),
    _on_crosses("lightgbm-crosses", settings={
        **_CROSSED, **_RANDOM, "learning_rate": _faster(0.1)}),
    _on_crosses("lightgbm-crosses-flexible", settings={
        **_CROSSED, **_BAGGED, "max_bin": 255, "n_categorical": 0}),
    _lightgbm("lightgbm-embed", lambda s: s.embedding_round, replace(CODES, embed="scores"),
              when=lambda s: not s.only_text),
    _on_columns("lightgbm-random", 0, ordered=True, settings={
        **_RANDOM, "learning_rate": _faster(0.25)}),
    _on_columns("lightgbm-flexible", 0, when=_beyond_the_bank, settings={
        **_BAGGED, "num_leaves": _leaves(4), "min_data_in_leaf": 3, "lambda_l2": 0.01,
        "feature_fraction": _column_share(0.8)}),

    _symmetric("symmetric", 0, WITH_GAPS, ordered=True),

    # Many rows bring long tails, so there the network on ranks goes first.
    _network("network", lambda s: int(s.n_rows >= 5000 and s.suits(RANKED)), STANDARD,
             {"noise": 0.1}, leads=True),
    _network("network-crosses", 0, replace(RANKED, crosses=True),
             {"noise": 0.1, "n_steps": lambda s: _steps(s) // 3, "decay": 0.5},
             when=lambda s: s.n_large_categories > 0, rows=_crossable_rows, leads=True),
    _network("network-ranks", 0, RANKED, _RESTRAINED, leads=True, ordered=True),
    _network("network-recent", 0, RANKED, _RESTRAINED, when=_in_time, half_life=0.25),
    # For labels with next to no noise, of which the bank has none.
    _network("network-flexible", 1, STANDARD,
             {"learning_rate": 0.02, "n_steps": lambda s: 4 * _steps(s)}),
    # On fewer rows it learns no more than a linear member.
    _network("network-embed", 0, VECTORS,
             {"hidden": (256,), "n_networks": 1, "n_steps": lambda s: min(_steps(s), 600),
              "noise": 0.2},
             when=lambda s: s.only_text and s.n_rows >= 1000,
             rows=lambda s: s.rows_within(1e-7 * s.vector_width), columns=None, leads=True),

    _forest("extra-trees", 0, UNSCALED, ordered=True),
    _forest("extra-trees-flexible", 1, UNSCALED, when=_beyond_the_bank,
            settings={"column_share": _column_share(0.7), "min_leaf": _min_leaf(2)}),

    _kernel("kernel", lambda s: int(s.n_rows > 10_000), STANDARD, {"strength": 2, "gamma": 1},
            ordered=True),

    _svm("svm", 0, STANDARD, {"C": 3}),
    _svm("svm-ranks", 1, RANKED, {"C": 1}),
    _svm("svm-flexible", 1, STANDARD, {"C": 50}),
    Entry("svm-modular", 1, STANDARD,
          {"estimator": SVC(C=3), "block_size": 500, "split": "random", "combine": "mean",
           "n_opponents": 2, "scale": "none"},
          family="svm", learner=MinMaxClassifier,
          when=lambda s: s.n_classes <= 30 and s.n_rows > 1.5 * _svm_rows(s),
          rows=lambda s: s.rows_within((1e-6 * s.cells_per_row + 5e-5) * s.outputs)),

    Entry("neighbors", 1, STANDARD,
          {"n_neighbors": lambda s: _clipped(sqrt(s.n_rows) / 2, 1, 50), "weights": "distance"},
          family="neighbors", learner=KNeighborsClassifier, rows=_all_rows,
          when=lambda s: s.n_rows**2 * (1e-10 * s.cells_per_row + 2e-9) <= 5 * s.seconds_per_fit),
    Entry("naive-bayes", lambda s: 0 if s.wide else 1,
          lambda s: RANKED if s.suits(RANKED) else STANDARD, {"is_sparse": lambda s: s.sparse},
          family="bayes", learner=_naive_bayes, rows=_encodable_rows),
    Entry("granular", 1, None, {"max_granules": 16},
          family="granular", learner=GranularClassifier, when=lambda s: s.incomplete and not s.wide,
          rows=lambda s: s.rows_within(2e-5 * (s.width + s.outputs + 20))),
    Entry("damped-adaboost", 1, UNSCALED, {"estimator": DecisionTreeClassifier(max_depth=3)},
          family="damped", learner=DampedAdaBoostClassifier,
          rows=lambda s: s.rows_within(2e-5 * s.cells_per_row + 2e-5)),
]
# fmt: on

_KINDS: dict[str, Any] = {
    "linear": _linear,
    "additive": _additive,
    "lightgbm": _lightgbm,
    "symmetric": _symmetric,
    "network": partial(_network, usual=_network.keywords["usual"] | _RESTRAINED),
    "forest": _forest,
    "kernel": _kernel,
}
_ENCODINGS = {"standard": STANDARD, "ranked": RANKED, "unscaled": UNSCALED, "gaps": WITH_GAPS}
_SMALL_TABLE, _IN_A_ROUND = 1_500, 7  # rows; and learned members


def learned_entry(name: str, spec: Mapping[str, Any]) -> Entry:
    """`spec` has a `kind`, an `encoding`, `fixed` settings, and `times` for the usual ones."""
    make, encoding = _KINDS[spec["kind"]], _ENCODINGS.get(spec["encoding"], CODES)
    settings = dict(spec.get("fixed", {}))
    if encoding is CODES and not spec.get("formulas"):
        make = _on_columns
    if "hidden" in settings:
        settings["hidden"] = tuple(settings["hidden"])
    for key in settings.keys() & {"feature_fraction", "column_share"}:
        settings[key] = _column_share(settings[key], if_wide=min(settings[key], 0.2))
    for key, factor in spec.get("times", {}).items():
        settings[key] = partial(_scaled, make.keywords["usual"][key], factor)
    given = {"encoding": replace(encoding, formulas=spec.get("formulas", 0)), "settings": settings}
    entry = make(name, partial(_learned_round, name), **given)
    if make is _on_columns:  # which a very wide table gets in another form
        entry = replace(entry, encoding=make.keywords["encoding"])
    if make is _forest and spec.get("formulas"):  # its leaves would point to single rows there
        entry = replace(entry, when=lambda s: not s.has_few_values)
    if settings.get("n_ramps"):
        entry = replace(entry, when=lambda s: s.narrow and _at(s, make.keywords.get("when", True)))
    return entry


def _scaled(usual: Sized[Any], factor: float, s: ProblemSize) -> Any:
    value = _at(s, usual)
    return max(round(value * factor), 2) if isinstance(value, int) else value * factor


def _learned_order(s: ProblemSize) -> list[str]:
    return LEARNED["small" if s.n_rows < _SMALL_TABLE else "large"]


def _learned_round(name: str, s: ProblemSize) -> int:
    return min(_learned_order(s).index(name) // _IN_A_ROUND, 2)


PORTFOLIO = [*_FIXED, *(learned_entry(*one) for one in LEARNED["members"].items())]
_ENTRIES = {entry.name: entry for entry in PORTFOLIO}


def _suiting(family: str, size: ProblemSize) -> Iterator[tuple[int, Candidate]]:
    """The family's candidates for a table, each after its round."""
    for entry in PORTFOLIO:
        is_listed = entry.name not in LEARNED["members"] or entry.name in _learned_order(size)
        if entry.family == family and is_listed and (candidate := entry.candidate(size)):
            yield _at(size, entry.round), candidate


FAMILIES = {entry.family: partial(_suiting, entry.family) for entry in PORTFOLIO}
# "granular" and "damped" cost more time than they gain; benchmarks/auto_choices.py measures that.
USUAL_FAMILIES = ["linear", "lightgbm", "symmetric", "network", "forest", "kernel", "bayes"]
_FAMILIES_WITH_ROWS = [*(one for one in USUAL_FAMILIES if one != "kernel"), "svm", "neighbors"]
# Cheap, and so sensitive to their penalty that the first member says little of the rest.
NEVER_BEHIND = {"linear", "kernel", "svm"}


class Planned(NamedTuple):
    round: int
    family: str  # each of the user's own members has one to itself, which is not in `FAMILIES`
    candidate: Candidate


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


def may_calibrate(data: Dataset) -> bool:
    """Say whether a power of the probabilities keeps the constraints.

    With three levels it need not: one can rise while the chance of reaching the second falls.
    """
    return data.n_classes == 2 or not data.directions


def schedule(size: ProblemSize, portfolio: Any) -> list[Planned]:
    """The user's own members, those that lead, the best learned one, and then the rest."""
    families, own = split_portfolio(portfolio)
    taken = {one.name for one in own}
    planned = [
        Planned(its_round, family, candidate)
        for family, suiting in FAMILIES.items()
        if family in families
        for its_round, candidate in suiting(size)
        if candidate.name not in taken
    ]
    if not planned and not own:
        raise InputError(f"None of {listed(families)} suits this table. Add to portfolio.")
    places = {name: place for place, name in enumerate(_learned_order(size))}
    leading = {
        name: place - len(_FIXED) for place, name in enumerate(_ENTRIES) if _ENTRIES[name].leads
    }
    places = {name: 2 * place for name, place in places.items()} | leading
    planned.sort(key=lambda one: places.get(one.candidate.name, 1))
    return [Planned(0, f"own {one.name}", one) for one in own] + planned


def under_constraints(planned: list[Planned], data: Dataset) -> list[Planned]:
    """The plan with the twins that the columns' directions or the classes' order call for."""
    if data.directions:
        return _only_monotone(planned, data)
    if data.order is None or not 2 < data.n_classes <= _MOST_LEVELS:
        return planned
    with_twins = []
    for one in planned:
        with_twins.append(one)
        if one.family in FAMILIES and _ENTRIES[one.candidate.name].ordered:
            with_twins.append(one._replace(candidate=_ordered(one.candidate, data)))
    return with_twins


def _ordered(one: Candidate, data: Dataset) -> Candidate:
    assert data.order is not None
    learner = ContinuationRatioLearner(one.estimator, tuple(data.order.tolist()))
    return replace(one, name=f"{one.name}-ordered", estimator=learner)


def _only_monotone(planned: list[Planned], data: Dataset) -> list[Planned]:
    """Only the monotone twins, since a weighted mean is monotone if all its members are."""
    # Every encoding writes the numbers first, and builds no other feature on a constrained one.
    directions, has_steps = data.used_directions[is_numeric(data, "lasting")], data.n_classes > 2
    if has_steps:
        directions = np.pad(directions, (step_codes(data.n_classes).shape[1], 0))
    elif data.order is not None and data.order[-1] == 0:  # the members count for the second class
        directions = -directions
    kept = []
    for its_round, family, one in planned:
        if family in FAMILIES and (twin := _monotone(one, tuple(directions.tolist()))):
            kept.append(Planned(its_round, family, _ordered(twin, data) if has_steps else twin))
    if not kept:
        raise InputError(
            "No member of this portfolio can keep to monotone constraints on this table. Add the "
            "family 'linear' or 'lightgbm'."
        )
    if own := [one.name for _, family, one in planned if family not in FAMILIES]:
        note(f"Left out {listed(own)}: only impanel's own members can promise the constraints.")
    return kept


def _monotone(one: Candidate, directions: Directions) -> Candidate | None:
    if not (how := _ENTRIES[one.name].monotone):
        return None
    twin = one.estimator.monotone(directions) if how is True else MonotoneLogistic(directions, how)
    return twin and replace(one, name=f"{one.name}-monotone", estimator=twin)
