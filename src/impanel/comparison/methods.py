"""From the user's `methods` argument to named, seeded estimators, in batches that share a pool."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from .._runtime.types import Estimator
from ..classifiers.base import TableClassifier
from ..classifiers.methods import (
    BASELINES,
    METHODS,
    SECONDS_IN_A_FOLD,
    make_method,
    method_name,
    over_trees,
)
from ..errors import InputError, did_you_mean, is_none, listed, note
from ..members.fitting import fresh_copy
from ..pool.candidates import candidates_of, distinct_names, kind_name, numbered
from ..pool.training import describe_error
from ..selection import All
from ..selection.base import Selector
from .cache import fingerprint

ORACLE = "oracle"
OF_A_POOL = ("single-best", "all")  # the yardsticks of selectors, which share their pool


@dataclass(frozen=True, eq=False)
class Method:
    name: str
    estimator: Estimator
    is_oracle: bool = False  # answers with a member that is right, wherever one is
    is_yardstick: bool = False  # takes the pool of the selectors that it is compared with

    @property
    def selects_from_pool(self) -> bool:
        """A subclass with a `fit` of its own does more than judge and select."""
        model = self.estimator
        return _has_pool(model) and type(model).fit is TableClassifier.fit


def methods_of(methods: Any, seed: int, time_budget: float | str | None) -> list[Method]:
    seconds = SECONDS_IN_A_FOLD if time_budget is None else time_budget
    settings = {"time_budget": None if is_none(seconds) else seconds}
    pairs = _pairs(methods)
    rivals = [(name, method) for name, method in pairs if not _is_oracle(method)]
    if not rivals:
        raise InputError("The oracle is a ceiling for other methods. Name one, such as greedy.")
    seeded = [replace(e, estimator=_seeded(e.estimator, seed)) for e in named(rivals, **settings)]
    _give_yardsticks_a_pool(seeded)
    if frozen := [method.name for method in seeded if _holds_frozen(method.estimator)]:
        note(
            f"Frozen parts of {listed(frozen)} are not trained again in each fold. Their scores "
            "hold only if those parts never saw these rows."
        )
    wanted = [name or ORACLE for name, method in pairs if _is_oracle(method)]
    return seeded + (_oracles(str(wanted[0]), seeded) if wanted else [])


def _give_yardsticks_a_pool(methods: list[Method]) -> None:
    """That of the first selector, unless one selects from the pool that they have already."""
    selectors = [m.estimator for m in methods if m.selects_from_pool and not m.is_yardstick]
    for yardstick in (method.estimator for method in methods if method.is_yardstick):
        if selectors and _pool_key(yardstick) not in map(_pool_key, selectors):
            first = selectors[0]
            yardstick.set_params(
                pool=first.pool, cv=first.cv, embed=first.embed, random_state=first.random_state
            )


def _has_pool(model: Estimator) -> bool:
    return isinstance(model, TableClassifier) and model.abilities.selects_from_pool


def _pool_key(model: Estimator) -> Any:
    """Equal for equal members that are judged alike."""
    return fingerprint((model.pool, model.cv, model.embed)) or (id(model.pool), id(model.cv))


def pool_names(methods: list[Method]) -> dict[str, str]:
    """For each method that selects from a pool, a few words that tell it from the other pools."""
    models = {m.name: m.estimator for m in methods if _has_pool(m.estimator)}
    keys = {name: _pool_key(model) for name, model in models.items()}
    texts = {keys[name]: _pool_text(model.pool) for name, model in models.items()}
    distinct = dict(zip(texts, numbered(list(texts.values()), "{}, no. {}"), strict=True))
    return {name: distinct[key] for name, key in keys.items()}


def _pool_text(pool: Any) -> str:
    if pool is None:
        return "7 usual classifiers"
    try:
        kinds = [kind_name(candidate.estimator) for candidate in candidates_of(pool, 0)]
    except InputError:  # a frozen ensemble, or no pool at all, which its fit will report
        return kind_name(pool)
    kind = kinds[0] if len(set(kinds)) == 1 else "classifiers"
    kind = "trees" if kind == "DecisionTreeClassifier" else kind
    return f"{len(kinds)} {'' if isinstance(pool, list | tuple) else 'bagged '}{kind}"


def _is_oracle(method: Any) -> bool:
    return isinstance(method, str) and method.strip().lower() == ORACLE


def _oracles(name: str, methods: list[Method]) -> list[Method]:
    """One for each pool that the methods select from."""
    firsts = [batch[0] for batch in batches_of(methods) if batch[0].selects_from_pool]
    if not firsts:
        raise InputError(
            "The oracle is the ceiling of a pool, but none of these methods selects from one. "
            "Add one that does, such as greedy or knora-e, or leave the oracle out."
        )
    names = [name] if len(firsts) == 1 else [f"{name} of {first.name}" for first in firsts]
    distinct_names([(taken, "") for taken in [*names, *(m.name for m in methods)]], "method")
    return [
        Method(own, clone(first.estimator).set_params(selector=All()), is_oracle=True)
        for own, first in zip(names, firsts, strict=True)
    ]


def named(methods: Any, **settings: Any) -> list[Method]:
    """Each method with its name. Those given by name get whichever of `settings` they have."""
    names, estimators, are_yardsticks = [], [], []
    for name, method in _pairs(methods):
        own_name = None
        if isinstance(method, str):
            own_name, method = make_named(method, **settings)
            name = own_name if name is None else name
        elif isinstance(method, type) or not _is_classifier(method):
            raise InputError(
                f"{method!r} is neither a method's name nor a classifier instance. Put a selector "
                "in a SelectiveClassifier, and call a preset or a class to get an instance."
            )
        names.append(name)
        estimators.append(method)
        are_yardsticks.append(own_name in OF_A_POOL)
    names = distinct_names(list(zip(names, map(_name_for, estimators), strict=True)), "method")
    return [
        Method(name, estimator, is_yardstick=is_yardstick)
        for name, estimator, is_yardstick in zip(names, estimators, are_yardsticks, strict=True)
    ]


def _is_classifier(method: Any) -> bool:
    return all(hasattr(method, name) for name in ("fit", "predict", "get_params"))


def _holds_frozen(part: Any) -> bool:
    if isinstance(part, BaseEstimator) and not isinstance(part, FrozenEstimator):
        part = list(part.get_params(deep=False).values())
    if isinstance(part, list | tuple):
        return any(map(_holds_frozen, part))
    return isinstance(part, FrozenEstimator)


def _pairs(methods: Any) -> list[Any]:
    if isinstance(methods, str):
        methods = [name for name in methods.split(",") if name.strip()]
    if isinstance(methods, Mapping):
        methods = list(methods.items())
    if not isinstance(methods, list | tuple) or not methods:
        raise InputError(
            "Give at least one method: a list, or a dict by name, of names or estimators."
        )
    return [m if isinstance(m, tuple) and len(m) == 2 else (None, m) for m in methods]


def _name_for(estimator: Estimator) -> str:
    selector = estimator.selector if _has_pool(estimator) else None
    return kind_name(estimator if selector is None else selector)


def _seeded(estimator: Estimator, seed: int) -> Estimator:
    if isinstance(estimator, TableClassifier):
        copy = clone(estimator)  # which hands its own seed on to its parts
        return copy.set_params(random_state=seed) if copy.random_state is None else copy
    copy = fresh_copy(estimator, seed)
    if getattr(estimator, "probability", None) is True:  # which a pool's member does without
        copy.set_params(probability=True)
    return copy


def batches_of(methods: list[Method]) -> list[list[Method]]:
    """Selectors that judge the same members in the same way together, and all others alone."""
    batches = defaultdict(list)
    for method in methods:
        key, model = None, method.estimator
        if method.selects_from_pool:
            key = fingerprint((model.pool, model.cv, model.embed, model.random_state))
        batches[key or method].append(method)
    return list(batches.values())


def make_named(typed: str, **settings: Any) -> tuple[str, Any]:
    """The name that was meant, and its method with those of `settings` that it has."""
    if ":" in typed:
        return _imported(typed.strip())
    name = method_name(typed, [*METHODS, *BASELINES, ORACLE])
    if name == ORACLE:
        raise InputError(f"Only compare takes the oracle, and by the exact name {ORACLE!r}.")
    return name, BASELINES[name]() if name in BASELINES else make_method(name, **settings)


def _imported(path: str) -> tuple[str, Any]:
    """`module:name` is a classifier or a selector, or a class or function that makes one."""
    module_name, _, name = path.partition(":")
    try:
        module = import_module(module_name.removesuffix(".py"))
    except Exception as error:  # the user's module may raise anything
        raise InputError(
            f"Cannot import {module_name!r} for the method {path!r}. {describe_error(error)}. "
            "Name a Python file in this folder, or an installed module."
        ) from error
    if not hasattr(module, name):
        raise InputError(f"{module_name} has no {name!r}.{did_you_mean(name, dir(module))}")
    found = getattr(module, name)
    try:
        made = found() if callable(found) else found
    except Exception as error:
        raise InputError(
            f"Calling {path} without arguments failed. {describe_error(error)}"
        ) from error
    if isinstance(made, Selector):
        return name, over_trees(made)
    if not hasattr(made, "predict"):
        raise InputError(f"{path} is {made!r}, which is neither a classifier nor a selector.")
    return name, made
