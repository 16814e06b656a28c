"""From the user's `pool` argument, with its fitted and unfitted members, to a judged pool."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._parallel import map_blocks
from ..errors import listed, note
from ..folds import Split, fold_numbers
from ..members.fitting import takes_weights
from ..members.panel import Panel, checked_proba, view
from ..tables.dataset import Dataset
from .candidates import candidates_of
from .frozen import Adapter, is_frozen_ensemble, with_classes_of
from .pool import Pool
from .training import describe_error


def judge(members: Any, data: Dataset, cv: Any, n_jobs: int | None, seed: int) -> Pool:
    if is_frozen_ensemble(members):
        return _judge_ensemble(members, data, n_jobs, seed)
    candidates = [
        replace(one, encoding=one.encoding and replace(one.encoding, embed="scores"))
        for one in candidates_of(members, seed)
    ]
    frozen = [candidate for candidate in candidates if candidate.frozen]
    unfitted = [candidate for candidate in candidates if not candidate.frozen]
    for candidate in frozen:
        data = with_classes_of(data, candidate.name, candidate.estimator)
    splits = _every_row(data)
    if unfitted and isinstance(cv, str) and cv == "train":
        splits = [(splits[0][1],) * 2]
    elif unfitted:
        splits = data.splits(cv, seed)

    if data.weight is not None and (
        unweighted := [one.name for one in unfitted if not takes_weights(one.estimator)]
    ):
        note(f"These members take no weights, and train on unweighted rows: {listed(unweighted)}.")

    pool, adapter = Pool(data, splits, n_jobs, seed), Adapter(data)
    pool.judge(unfitted, "Judging the pool")
    tested = data.table.take(np.flatnonzero(fold_numbers(splits, len(data)) >= 0))
    for candidate in frozen:
        try:
            voter = adapter.member(candidate.name, candidate.estimator)
            pool.add_votes(voter.name, checked_proba(voter.member, view(tested, voter.encoder)))
            pool.fitted[voter.name] = voter
        except Exception as error:
            pool.fail(candidate.name, describe_error(error))
    pool.sort(candidate.name for candidate in candidates)
    return pool


def _every_row(data: Dataset) -> list[Split]:
    """Frozen members trained on none of these rows."""
    return [(np.arange(0), np.arange(len(data)))]


def _judge_ensemble(frozen: Any, data: Dataset, n_jobs: int | None, seed: int) -> Pool:
    data = with_classes_of(data, type(frozen.estimator).__name__, frozen)
    panel = Panel(Adapter(data).members_of(frozen), data.n_classes)
    blocks = map_blocks(lambda r: panel.predict_proba(data.table.take(r)), len(data), 4096, n_jobs)
    pool = Pool(data, _every_row(data), n_jobs, seed)
    for voter, proba in zip(panel.voters, np.concatenate(blocks, axis=1), strict=True):
        pool.add_votes(voter.name, proba)
        pool.fitted[voter.name] = voter
    return pool
