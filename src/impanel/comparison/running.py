"""Runs every method on every fold of every table, except what an earlier run finished."""

import os

import joblib

from .._runtime.parallel import stream_tasks, track
from ..errors import listed, note
from ..table.dataset import Dataset
from ..table.splits import Split
from .cache import FoldCache, lasting_key
from .methods import Method, batches_of
from .scoring import FoldResult, fit_and_score

Place = tuple[str, int, int]  # a table, a repeat and a fold
Run = tuple[Place, str]  # one method, by name, in one place


def run_all(
    methods: list[Method],
    tables: dict[str, Dataset],
    splits: dict[Place, Split],
    seed: int,
    cache: str | os.PathLike[str] | None,
    n_jobs: int | None,
) -> dict[Run, FoldResult]:
    results: dict[Run, FoldResult] = {}
    folder_cache, keys = None, {}
    if cache is not None:
        folder_cache, keys = FoldCache(cache), _keys(methods, tables, splits, seed)
        results = {run: found for run, key in keys.items() if (found := folder_cache.get(key))}

    batches = batches_of(methods)
    plan = [
        (place, waiting)
        for place in splits
        for batch in batches
        if (waiting := [method for method in batch if (place, method.name) not in results])
    ]
    tasks = ((batch, tables[place[0]], splits[place], seed) for place, batch in plan)
    finished = track(stream_tasks(fit_and_score, tasks, n_jobs), "Comparing", len(plan))
    for of_batch, (place, batch) in zip(finished, plan, strict=True):
        for method, result in zip(batch, of_batch, strict=True):
            results[place, method.name] = result
            # A failure may come from the machine, so it is tried again next time.
            if folder_cache and not result.error and (key := keys.get((place, method.name))):
                folder_cache.put(key, result)
    return {(at, e.name): results[at, e.name] for at in splits for e in methods}


def _keys(
    methods: list[Method], tables: dict[str, Dataset], splits: dict[Place, Split], seed: int
) -> dict[Run, str]:
    """What each result depends on: the table, the fold's rows, the seed and the method."""
    codes = {method.name: lasting_key((method.estimator, method.is_oracle)) for method in methods}
    if unkept := [name for name, key in codes.items() if key is None]:
        note(
            f"The folds of {listed(unkept)} are not cached, since a change to a lambda, or to code "
            "that is local or not in a file, would go unnoticed. Define that code in a module."
        )
    contents = {name: _table_key(data) for name, data in tables.items()}
    folds = {at: joblib.hash((contents[at[0]], split, seed)) for at, split in splits.items()}
    return {(at, name): folds[at] + key for at in folds for name, key in codes.items() if key}


def _table_key(data: Dataset) -> str:
    """By content, since equal frames can differ in how pandas lays them out in memory."""
    table = data.table
    schema, types = table.schema, list(map(str, getattr(table.source, "dtypes", [])))
    categories = [column.categories for column in schema.category_columns.values()]
    columns = repr((schema.kinds, categories, types, data.classes.tolist()))
    return joblib.hash((columns, table.matrix, data.y, data.weight, vars(data.dependence)))
