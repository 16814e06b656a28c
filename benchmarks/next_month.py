"""Models that are trained on the past and used on the next period.

Each table is cut at four origins. A model learns from the rows whose labels are known by the
origin, and is scored on the tenth of the rows that follow it. Its rivals are the training base
rate, default CatBoost and, with --released, another release of impanel. Every fit has one core.
"""

import inspect
import os
import pickle
import subprocess
import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import CACHE, geometric_mean, option, run, show
from public_tables import IN_TIME_ORDER, path_of
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

ORIGINS, TESTED = (0.55, 0.65, 0.75, 0.85), 0.1
DAY = pd.Timedelta(days=1)


class Case(NamedTuple):
    rows: pd.DataFrame  # oldest first, with the label in `class`
    clock: str | None = None
    horizon: int = 0  # days


def public(data, name):
    rows = pd.read_csv(path_of(data, name))
    if "arrival" not in rows:
        return Case(rows)
    return Case(rows.assign(arrival=pd.to_datetime(rows["arrival"])), "arrival")


def snapshots(events, counted, step, horizon, most_idle):
    """A row for each recent `id` at every step, and whether a `counted` event follows."""
    first, last, parts = events["time"].min().normalize(), events["time"].max(), []
    for as_of in pd.date_range(first + 2 * step * DAY, last - horizon * DAY, freq=step * DAY):
        rows = events[events["time"] < as_of].groupby("id")
        rows = rows.agg(
            since=("time", "min"),
            idle=("time", "max"),
            events=("amount", "size"),
            total=("amount", "sum"),
            latest=("amount", "last"),
        )
        rows["tenure"], rows["idle"] = ((as_of - rows[one]).dt.days for one in ("since", "idle"))
        follows = counted & events["time"].between(as_of, as_of + horizon * DAY, "left")
        rows["class"] = rows.index.isin(events["id"][follows]).astype(int)
        parts.append(rows[rows["idle"] < most_idle].reset_index().assign(as_of=as_of))
    return Case(pd.concat(parts, ignore_index=True), "as_of", horizon)


def customers(data):
    events = pd.read_csv(data / "related/retail_repeat/invoices.csv.gz", parse_dates=["time"])
    events = events.rename(columns={"customer_id": "id", "total": "amount"})
    return snapshots(events, events["kind"] == "sale", 14, 42, 400)


def drivers(data):
    events = pd.read_csv(data / "related/f1_dnf/results.csv.gz", parse_dates=["date"])
    events = events.rename(columns={"driver_id": "id", "date": "time", "points": "amount"})
    events = events[events["time"] > "1975"]
    return snapshots(events, events["status"] != "Finished", 30, 90, 365)


def generated(kind, seed):
    """Daily rows whose log odds have a season, a trend or shocks, or whose rule turns."""
    random = np.random.default_rng([seed, *kind.encode()])
    n_rows, n_days = 9_000, {"season": 1_460, "shocks": 330}.get(kind, 730)
    day, x = np.sort(random.integers(n_days, size=n_rows)), random.normal(size=(n_rows, 5))
    dates = pd.to_datetime(day, unit="D", origin="2021-01-01")
    turn = 1.5 * day / n_days * (kind == "turn")
    spells = random.normal(0, 0.9, n_days)[day // 12]
    level = {
        "season": 0.8 * np.sin(2 * np.pi * day / 365.25) + 0.3 * spells,
        "trend": random.choice([-1.5, 1.5]) * (day / n_days - 0.5) + 0.2 * spells,
        "shocks": spells,
    }.get(kind, 0)
    signal = np.cos(turn) * x[:, 0] + np.sin(turn) * x[:, 1] + 0.5 * x[:, 2] * x[:, 3]
    odds = -1.4 + level + (0.35 if kind == "shocks" else 0.9) * signal + 0.3 * (dates.weekday > 4)
    rows = pd.DataFrame(x.round(3)).add_prefix("x").assign(date=dates, month=dates.month)
    rows["class"] = (random.random(n_rows) < expit(odds)).astype(int)
    return Case(rows, "date")


def tasks(args):
    """For each table and origin: its name, its case, its training rows and its test rows."""
    cases = {name: partial(public, args.data, name) for name in IN_TIME_ORDER}
    cases |= {one.__name__: partial(one, args.data) for one in (customers, drivers)}
    for kind in ("season", "trend", "shocks", "turn"):
        cases[kind] = partial(generated, kind, args.seed)
    for name, make in args.chosen(cases).items():
        case = make()
        times = case.rows[case.clock] if case.clock else case.rows.index.to_series()
        for origin in ORIGINS:
            start, stop = (times.iloc[int(len(times) * at)] for at in (origin, origin + TESTED))
            is_known = times <= start - case.horizon * DAY if case.horizon else times < start
            is_tested = (times >= start) & (times < stop)
            yield (name, origin), case, case.rows[is_known], case.rows[is_tested]


def of_impanel(case, train, test, seconds):
    import impanel

    flags = {"order": case.clock} if case.clock else {"in_order": True}
    if case.horizon and "horizon" in inspect.signature(impanel.fit).parameters:
        flags["horizon"] = f"{case.horizon}d"
    model = impanel.fit(train, target="class", time=seconds, jobs=1, **flags)
    return model.predict_proba(test)[:, 1], model.estimate_["skill"]["interval"]


def of_catboost(case, train, test, seconds):
    from catboost import CatBoostClassifier

    def readable(rows):
        rows = rows.drop(columns=["class", "id"], errors="ignore")
        dates = rows.select_dtypes("datetime").astype("int64")
        texts = rows.select_dtypes(exclude=["number", "datetime"]).fillna("")
        return rows.assign(**dates, **texts), list(texts)

    model = CatBoostClassifier(verbose=0, thread_count=1, allow_writing_files=False)
    X, categories = readable(train)
    model.fit(X, train["class"], cat_features=categories)
    return model.predict_proba(readable(test)[0])[:, 1], None


def answers(args, name, entrant):
    """A rival's are kept, since they do not change with this code."""
    path = CACHE / f"next-month-{name}-{args.seconds}.pkl"
    kept = pickle.loads(path.read_bytes()) if path.exists() and name != "impanel" else {}
    for key, *task in tasks(args):
        key = (*key, None if task[0].clock != "date" else args.seed)
        if key not in kept:
            kept[key] = entrant(*task, args.seconds)
            CACHE.mkdir(exist_ok=True)
            path.write_bytes(pickle.dumps(kept))
    return {key[:2]: answer for key, answer in kept.items() if key[2] in (None, args.seed)}


def rivals(args):
    if args.released and os.environ.get("PYTHONPATH") != str(args.released):
        variables = os.environ | {"PYTHONPATH": str(args.released)}
        subprocess.run([sys.executable, *sys.argv, "--only", "rivals"], env=variables, check=True)
    found = {"released": answers(args, "released", of_impanel)} if args.released else {}
    return found | {"catboost": answers(args, "catboost", of_catboost)}


def later_rows(args):
    entrants, records = {"impanel": answers(args, "impanel", of_impanel), **rivals(args)}, {}
    for key, _, train, test in tasks(args):
        second = max(train["class"])
        y, rate = test["class"] == second, np.mean(train["class"] == second)
        base = log_loss(y, np.full(len(y), rate))
        records[key] = {name: log_loss(y, one[key][0]) / base for name, one in entrants.items()}
        proba, (low, high) = entrants["impanel"][key]
        auc = roc_auc_score(y, proba)
        records[key] |= {"auc": auc, "low": low, "high": high, "holds": low <= auc <= high}
    show(table := pd.DataFrame.from_dict(records, "index"), 3)
    print(f"Log loss over the base rate's, at worst: {table['impanel'].max():.3f}")
    for name in [*entrants][1:]:
        print(f"Log loss over {name}'s: {geometric_mean(table['impanel'] / table[name]):.3f}")
    width = (table["high"] - table["low"]).median()
    print(f"The AUC's interval holds in {table['holds'].mean():.0%}; its median width: {width:.3f}")


if __name__ == "__main__":
    run(
        __doc__,
        [rivals, later_rows],
        option("--released", None, "a release's src folder", metavar="SRC"),
        option("--seconds", 10, "of each fit's budget"),
        option("--seed", 0, "of the generated tables"),
    )
