"""Checks that a change of design changes no answer: seeded fits, against another checkout's.

    PYTHONPATH=OTHER/src python benchmarks/parity.py record before.pkl
    python benchmarks/parity.py check before.pkl [PATTERN]

Every method is fitted without a clock on ten kinds of table, and predicts rows that it did not
see. Some methods also go through the verbs, whose printed text and JSON are compared.
"""

import json
import pickle
import re
import sys
import warnings
from difflib import unified_diff
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

import impanel

DATA = Path(__file__).parents[2] / "shared" / "data"
METHODS = json.loads((Path(__file__).parents[1] / "tests/promises/public.json").read_text())[
    "methods"
]
ROWS, NEW_ROWS = 300, 100
THROUGH_THE_VERBS = ("scorecard", "eabc", "knora-u", "adacost")


def sample(name, target="class", n_classes=None, in_order=False, rows=ROWS):
    table = pd.read_csv(DATA / name)
    if n_classes:
        table = table[table[target].isin(table[target].unique()[:n_classes])]
    table = table.sample(min(rows + NEW_ROWS, len(table)), random_state=0)
    table = table.sort_index() if in_order else table
    return table.drop(columns=target), table[target]


def sparse_words():
    X, y = load_svmlight_file(str(DATA / "pcmac.svm.gz"))
    rows = np.random.default_rng(0).permutation(len(y))[: ROWS + NEW_ROWS]
    return X[rows][:, :400], y[rows]


def repeated_patients():
    random = np.random.default_rng(0)
    patient = random.permutation(np.arange(ROWS + NEW_ROWS) // 5)
    traits = random.normal(size=(patient.max() + 1, 4))
    X = pd.DataFrame(traits[patient] + 0.1 * random.normal(size=(len(patient), 4))).add_prefix("x")
    is_ill = traits[:, 0] + random.normal(size=len(traits)) > 0
    return X.assign(patient_id=patient), pd.Series(is_ill[patient], name="ill")


TABLES = {
    "numbers": partial(sample, "ionosphere.csv"),
    "categories": partial(sample, "car.csv"),
    "incomplete": partial(sample, "horse-colic.csv"),
    "many-classes": partial(sample, "segment.csv"),
    "skewed": partial(sample, "shill-bidding.csv"),
    "names-and-ids": partial(sample, "as-found/titanic.csv", "Survived"),
    "text": partial(sample, "hard/banking-intents.csv.gz", n_classes=4),
    "dated": partial(sample, "hard/hotel-bookings.csv.gz", in_order=True),
    "sparse": sparse_words,
    "repeated-people": repeated_patients,
}


def split(table):
    X, y = TABLES[table]()
    return X[:-NEW_ROWS], y[:-NEW_ROWS], X[-NEW_ROWS:], y[-NEW_ROWS:]


def make_method(name, **settings):
    """Through the module that `fit` takes it from, which another checkout may keep elsewhere."""
    return sys.modules[impanel.fit.__module__].make_method(name, **settings)


def fitted(table, method):
    X, y, X_new, _ = split(table)
    model = make_method(method, random_state=0, n_jobs=1, time_budget=None).fit(X, y)
    return {"proba": model.predict_proba(X_new), "estimate": model.estimate_, "notes": model.notes_}


def through_the_verbs(table, method):
    X, y, X_new, y_new = split(table)
    by = None if table == "sparse" else X.columns[min(1, X.shape[1] - 1)]
    model = impanel.fit(X, target=y, method=method, by=by, jobs=1)
    goal = {"recall": 0.8} if len(model.classes_) == 2 else {}
    results = {
        "report": model.report(),
        "evaluate": impanel.evaluate(model, X_new, target=y_new, by=by, **goal),
        "drift": impanel.drift(model, X_new),
        "explain": impanel.explain(model, X_new[:3], jobs=1),
    }
    return {
        "proba": model.predict_proba(X_new),
        "predict": impanel.predict(model, X_new[:3], coverage=0.8, reasons=2).to_csv(),
        **{name: [one.to_dict(), *one.to_text().splitlines()] for name, one in results.items()},
    }


def cases(pattern):
    for table in TABLES:
        runs = [(f"{table}/{method}", fitted, method) for method in METHODS]
        runs += [(f"{table}/verbs/{one}", through_the_verbs, one) for one in THROUGH_THE_VERBS]
        for name, run, method in runs:
            if re.search(pattern, name):
                try:
                    yield name, run(table, method)
                except Exception as error:  # which the other checkout must raise too
                    yield name, {"refused": str(error)}


def differences(before, now):
    if not np.array_equal(before.pop("proba", 0), now.pop("proba", 0)):
        yield "THE PROBABILITIES DIFFER"
    dumps = (json.dumps(one, indent=1, sort_keys=True) for one in (before, now))
    texts = (re.sub(r"(\.\d{10})\d+", r"\1", text).splitlines() for text in dumps)
    yield from list(unified_diff(*texts, n=1, lineterm=""))[2:30]


def main(action, path, pattern=""):
    warnings.simplefilter("ignore")
    if action == "record":
        recorded = {}
        for name, answers in cases(pattern):  # after each, so that a check need not wait for all
            Path(path).write_bytes(pickle.dumps(recorded := recorded | {name: answers}))
        return
    before, same = pickle.loads(Path(path).read_bytes()), []
    for name, now in cases(pattern):
        if lines := list(differences(before[name], now)):
            print(name, *lines, sep="\n  ", flush=True)
        same.append(not lines)
    print(f"{sum(same)} of {len(same)} cases are the same.")


if __name__ == "__main__":
    main(*sys.argv[1:])
