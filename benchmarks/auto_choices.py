"""What each of AutoClassifier's design choices is worth, on the tables of up to 1,000 rows.

Every member is trained once per split, and each variant selects a panel from those. The splits are
not the one that auto.py reports on.
"""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np
from common import option, run
from joblib import Parallel, delayed
from public_tables import paths_in, scores, split

from impanel.classifiers.auto.building import EnsembleBuilder
from impanel.classifiers.auto.portfolio import FAMILIES, USUAL_FAMILIES, schedule
from impanel.classifiers.auto.sizing import ProblemSize
from impanel.members.panel import Panel
from impanel.metrics.metric import LOG_LOSS
from impanel.pool.pool import Pool
from impanel.selection import Greedy, SingleBest
from impanel.selection.base import panel_proba
from impanel.selection.static import BaggedGreedy
from impanel.table.dataset import Dataset


def losses(path, seed):
    warnings.simplefilter("ignore")
    X, X_test, y, y_test = split(path, seed)
    if len(X) + len(X_test) > 1000:
        return None
    data = Dataset.of(X, y)
    test, planned = (
        data.table.schema.encode(X_test),
        schedule(ProblemSize.of(data, 60), [*FAMILIES]),
    )
    family_of = {candidate.name: family for _, family, candidate in planned}
    pool = Pool(data, data.splits(5, 0), 1, 0)
    pool.judge([candidate for *_, candidate in planned], "")
    pool.refit(pool.names)
    votes, panel = pool.votes(), Panel([pool.fitted[name] for name in pool.names], data.n_classes)
    answers = panel.predict_proba(test)

    def loss(families=USUAL_FAMILIES, selector=None, calibrate=True):
        members = [i for i, name in enumerate(pool.names) if family_of[name] in families]
        judged, selector = votes.of_members(members), selector or BaggedGreedy()
        new = replace(judged, proba=answers[members], rows=test.matrix, y=np.zeros(len(test), int))
        if calibrate:
            proba = EnsembleBuilder(judged, LOG_LOSS, 60_000).select(selector).proba(new)
        else:
            proba = panel_proba(selector.fit(judged), new)
        return scores(y_test, proba, data.classes)["log_loss"]

    return {
        "as it is": loss(),
        "no calibration": loss(calibrate=False),
        "one greedy selection on all rows": loss(selector=Greedy(max_members=10)),
        "the best single member": loss(selector=SingleBest("log_loss")),
        "with the granular ensemble": loss([*USUAL_FAMILIES, "granular"]),
        "with the damped booster": loss([*USUAL_FAMILIES, "damped"]),
        "LightGBM alone": loss(["lightgbm"]),
    }


def choices(args):
    runs = product(args.chosen(paths_in(args.data)).values(), args.seeds)
    results = list(filter(None, Parallel(args.jobs)(delayed(losses)(*one) for one in runs)))
    for variant in list(results[0])[1:]:
        changes = 100 * np.log([result[variant] / result["as it is"] for result in results])
        error = changes.std(ddof=1) / np.sqrt(len(changes))
        print(f"{variant:34} log loss {changes.mean():+5.1f}% ± {error:.1f}, {len(changes)} splits")


if __name__ == "__main__":
    run(__doc__, [choices], option("--seeds", [4, 5]), option("--jobs", -1))
