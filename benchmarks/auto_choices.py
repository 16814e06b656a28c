"""What each of AutoClassifier's design choices is worth, on the tables of up to 1,000 rows.

Every member is trained once per split, and each variant seats a panel from those. The splits are
not the one that auto.py reports on.
"""

import warnings
from dataclasses import replace

import numpy as np
from common import parser_for
from holdout import csv_tables, scores, split
from impanel.auto.seating import Seater
from impanel.auto.steady import SteadyGreedy
from impanel.pool.trials import refit, run_trial
from joblib import Parallel, delayed

from impanel._deadline import NEVER
from impanel.auto.portfolio import FAMILIES, USUAL_FAMILIES, entries_for
from impanel.auto.sizing import Shape
from impanel.folds import stratified_folds
from impanel.members.panel import view
from impanel.pool.judging import votes_on
from impanel.selection import Greedy, SingleBest
from impanel.selection.nested import panel_proba
from impanel.tables.dataset import Dataset


def losses(path, seed):
    warnings.simplefilter("ignore")
    X, X_test, y, y_test = split(path, seed)
    if len(X) + len(X_test) > 1000:
        return None
    data = Dataset.of(X, y)
    test, folds = data.table.schema.encode(X_test), stratified_folds(data.y, 5, 0)
    entries = entries_for(Shape.of(data, 60), FAMILIES)
    trials = [run_trial(entry.entrant, data, folds, 0, NEVER, True) for _, entry in entries]

    def on_test(voter):
        return voter.member.predict_proba(view(test, voter.encoder))

    refitted = np.stack([on_test(refit(t.entrant, data, 0, NEVER, 0)) for t in trials])
    averaged = np.stack([np.mean(list(map(on_test, t.voters)), axis=0) for t in trials])
    votes = votes_on(data, np.stack([trial.proba for trial in trials]))

    def loss(families=USUAL_FAMILIES, answers=refitted, selector=None, calibrate=True):
        members = [i for i, (family, _) in enumerate(entries) if family in families]
        judged, selector = votes.of_members(members), selector or SteadyGreedy()
        new = replace(judged, proba=answers[members], rows=test.matrix, y=np.zeros(len(test), int))
        if calibrate:
            proba = Seater(judged, "log_loss", 60_000).seat(selector).proba(new)
        else:
            proba = panel_proba(selector.fit(judged), new)
        return scores(y_test, proba, data.classes)["log_loss"]

    return {
        "as it is": loss(),
        "fold averaging for refitting": loss(answers=averaged),
        "no calibration": loss(calibrate=False),
        "one greedy selection on all rows": loss(selector=Greedy(max_members=10)),
        "the best single member": loss(selector=SingleBest("log_loss")),
        "with the granular ensemble": loss([*USUAL_FAMILIES, "granular"]),
        "with the damped booster": loss([*USUAL_FAMILIES, "damped"]),
        "LightGBM alone": loss(["lightgbm"]),
    }


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[4, 5])
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    runs = [(path, seed) for path in csv_tables(args.data).values() for seed in args.seeds]
    results = list(filter(None, Parallel(args.jobs)(delayed(losses)(*run) for run in runs)))
    for variant in list(results[0])[1:]:
        changes = 100 * np.log([result[variant] / result["as it is"] for result in results])
        error = changes.std(ddof=1) / np.sqrt(len(changes))
        print(f"{variant:34} log loss {changes.mean():+5.1f}% ± {error:.1f}, {len(changes)} splits")
