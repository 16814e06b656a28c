"""Runs every method on every fold of every table, except what an earlier run finished."""

import os

import joblib

from .._parallel import stream_tasks, track
from ..errors import listed, note
from ..folds import Split
from .contest import Result, run_team
from .entrants import Entrant, teams_of
from .memory import Shelf, lasting_key
from .trial import Trial

Place = tuple[str, int, int]  # a table, a repeat and a fold
Entry = tuple[Place, str]  # one method, by name, in one place


def run_all(
    entrants: list[Entrant],
    trials: dict[str, Trial],
    splits: dict[Place, Split],
    seed: int,
    cache: str | os.PathLike[str] | None,
    n_jobs: int | None,
) -> dict[Entry, Result]:
    results: dict[Entry, Result] = {}
    shelf, keys = None, {}
    if cache is not None:
        shelf, keys = Shelf(cache), _keys(entrants, trials, splits, seed)
        results = {entry: found for entry, key in keys.items() if (found := shelf.get(key))}

    teams = teams_of(entrants)
    plan = [
        (place, waiting)
        for place in splits
        for team in teams
        if (waiting := [entrant for entrant in team if (place, entrant.name) not in results])
    ]
    tasks = ((team, trials[place[0]], splits[place], seed) for place, team in plan)
    finished = track(stream_tasks(run_team, tasks, n_jobs), "Comparing", len(plan))
    for of_team, (place, team) in zip(finished, plan, strict=True):
        for entrant, result in zip(team, of_team, strict=True):
            results[place, entrant.name] = result
            # A failure may come from the machine, so it is tried again next time.
            if shelf and not result.error and (key := keys.get((place, entrant.name))):
                shelf.put(key, result)
    return {(at, e.name): results[at, e.name] for at in splits for e in entrants}


def _keys(
    entrants: list[Entrant], trials: dict[str, Trial], splits: dict[Place, Split], seed: int
) -> dict[Entry, str]:
    """What each result depends on: the table, the fold's rows, the seed and the method."""
    methods = {entrant.name: lasting_key(entrant.estimator) for entrant in entrants}
    if unkept := [name for name, key in methods.items() if key is None]:
        note(
            f"The folds of {listed(unkept)} are not cached, since a change to a lambda, or to code "
            "that is local or not in a file, would go unnoticed. Define that code in a module."
        )
    tables = {name: _table_key(trial) for name, trial in trials.items()}
    folds = {at: joblib.hash((tables[at[0]], split, seed)) for at, split in splits.items()}
    return {(at, name): folds[at] + key for at in folds for name, key in methods.items() if key}


def _table_key(trial: Trial) -> str:
    """By content, since equal frames can differ in how pandas lays them out in memory."""
    table = trial.data.table
    schema, types = table.schema, list(map(str, getattr(table.source, "dtypes", [])))
    columns = repr(
        (schema.names, schema.kinds, schema.categories, types, trial.data.classes.tolist())
    )
    return joblib.hash((columns, table.matrix, trial.data.y, trial.groups))
