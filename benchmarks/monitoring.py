"""Monitoring: ties between seeds, alarms over time, and the score expected without labels.

To be quick, every model is auto with one small LightGBM, in three folds on one thread. It has no
time budget, or a busy machine would decide how good each model is.
"""

from collections import defaultdict
from functools import partial
from importlib import import_module
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import repeatable_auto, run
from lightgbm import LGBMClassifier
from public_tables import halves, load_table, path_of, paths_in

import impanel

TABLES = [
    "adult",
    "credit-approval",
    "ecommerce-shipping",
    "pima-diabetes",
    "segment",
    "spambase",
    "vehicle",
    "water-potability",
    "heloc",
    "bank-marketing",
    "credit-card-default",
]
SEEDS, MOST_TRAINING_ROWS, MOST_NEW_ROWS = 4, 3_000, 10_000
BATCHES, BATCH_ROWS, TILT = 10, 1_000, 1.5
PERIODS_AHEAD, SHOWN = 3, ["column", "change"]


def _member(trees):
    sampling = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.7}
    return LGBMClassifier(n_estimators=trees, learning_rate=0.05, num_leaves=12, **sampling)


def fit(X, y, seed=0, trees=100):
    return repeatable_auto([_member(trees)], seed, cv=3).fit(X, y)


def ties(args):
    """Every pair of seeds; and as a check of power, a model of a fifth of the rows against each."""
    tied, found = [], []
    for name in args.chosen(TABLES):
        X, new, y, labels = halves(args.data, name, MOST_TRAINING_ROWS, MOST_NEW_ROWS)
        models, weak = [fit(X, y, seed) for seed in range(SEEDS)], fit(X[::5], y[::5])
        pairs = [*combinations(models, 2), (weak, models[0])]
        *of_seeds, of_weak = (impanel.evaluate(pair, new, target=labels).best for pair in pairs)
        tied += [best is None for best in of_seeds]
        found.append(of_weak == "model 2")
        print(f"{name}: {of_seeds.count(None)} of {len(of_seeds)} tie; {found[-1]}")
    print(f"ties between seeds: {sum(tied)} of {len(tied)}")
    print(f"five times the rows is called better: {sum(found)} of {len(found)}")


def _in_periods(name, rows_in_a_period, data):
    """A table without dates, in periods of so many rows."""
    table = pd.read_csv(path_of(data, name))
    return table, None, np.arange(len(table)) // rows_in_a_period


def _by_month(table, clock):
    return table, clock, pd.factorize(table[clock].dt.to_period("M"), sort=True)[0]


def _hotels(data):
    table = pd.read_csv(path_of(data, "hotel-bookings"), parse_dates=["arrival"])
    return _by_month(table, "arrival")


def _snapshots(events, dates, active, ahead):
    """At each date, those with an event in the last `active` days, and whether another follows."""
    tables = []
    for date in dates:
        days = (date - events["time"]).dt.days
        past = events.assign(days=days)[events["time"] < date].groupby("who")
        table = past.agg(
            tenure=("days", "max"),
            recency=("days", "min"),
            events=("days", "size"),
            total=("amount", "sum"),
            mean=("amount", "mean"),
            first=("time", "min"),
            kind=("kind", "last"),
        ).query(f"recency < {active}")
        returns = table.index.isin(events["who"][days.between(-ahead, -1)])
        tables.append(table.assign(as_of=date, **{"class": returns}))
    table = pd.concat(tables, ignore_index=True)
    return table, "as_of", pd.factorize(table["as_of"])[0]


def _events(path, **names):
    events = pd.read_csv(path).rename(columns={old: new for new, old in names.items()})
    return events.assign(time=pd.to_datetime(events["time"]), kind="k" + events["kind"].astype(str))


def _customers(data):
    events = _events(
        data / "related/retail_repeat/invoices.csv.gz", who="customer_id", amount="total"
    )
    dates = pd.date_range("2010-12-08", periods=12, freq=pd.DateOffset(months=1))
    return _snapshots(events, dates, 365, 30)


def _drivers(data):
    names = {"who": "driver_id", "time": "date", "amount": "laps", "kind": "constructor_id"}
    events = _events(data / "related/f1_dnf/results.csv.gz", **names)
    return _snapshots(events, pd.date_range("1980-01-01", "2009-12-01", freq="MS"), 365, 30)


def _generated(seed, per_day=20):
    """Three years with a season, two trends, and 120 agents who each stay for about 200 days."""
    random, day = np.random.default_rng(seed), np.arange(1_095).repeat(per_day)
    n, summer = len(day), np.sin(2 * np.pi * day / 365)
    desk = (120 * random.random(n) ** 3).astype(int)
    agent = (day + random.integers(0, 400, 120)[desk]) // random.integers(100, 300, 120)[desk]
    tenure = (random.random(n) * (day + 30)).round()
    table = pd.DataFrame(
        {
            "date": pd.Timestamp("2021-01-01") + pd.to_timedelta(day, "D"),
            "heat": random.normal(15 + 8 * summer, 4),
            "price": random.lognormal(4 + day / 2_000, 0.2),
            "tenure": tenure,
            "spend": tenure * random.lognormal(0, 0.5, n),
            "orders": random.poisson(tenure / 60),
            "age": random.normal(45, 12, n).round(),
            "plan": random.choice(["basic", "plus", "pro"], n, p=[0.6, 0.3, 0.1]),
            "agent": [f"a{one}-{other}" for one, other in zip(desk, agent, strict=True)],
        }
    )
    odds = (table["age"] - 50) / 12 + summer / 2 + (table["plan"] == "pro")
    return _by_month(table.assign(**{"class": random.logistic(size=n) < odds}), "date")


# How to get each table with its clock and periods, and the first untrained period of each origin.
IN_TIME = {
    "electricity": (partial(_in_periods, "electricity", 1_440), [13, 18, 23, 28]),
    "bank-marketing": (partial(_in_periods, "bank-marketing", 1_500), [12, 17, 22, 27]),
    "hotel-bookings": (_hotels, [13, 16, 19, 22]),
    "customers": (_customers, [7, 8, 9, 10]),
    "drivers": (_drivers, [150, 210, 270, 330]),
    "generated-1": (lambda _: _generated(1), [13, 19, 25, 31]),
    "generated-2": (lambda _: _generated(2, per_day=40), [6, 12, 18, 24]),
}


def broken(rows):
    """Columns are checked one at a time, so each fault is given to all that can have it at once."""
    numbers = rows.select_dtypes("number").astype(float)
    names = rows.select_dtypes(exclude=["number", "datetime"]).dropna(axis=1, how="all")
    yield "blanked", rows.mask(np.ones(rows.shape, dtype=bool))
    yield "renamed", names.apply(lambda cells: cells.replace(cells.mode()[0], "new"))
    yield "all renamed", names.apply(lambda cells: cells.map("new {}".format, na_action="ignore"))
    yield "times 100", numbers * 100
    yield "times 2.54", numbers * 2.54
    yield "over 100", numbers / 100


def _fit_in_order(table, clock):
    order = {"in_order": True} if clock is None else {"order": clock}
    small = repeatable_auto([_member(30)], cv=3)
    # `impanel.fit` names the clock, but has no keyword for the members.
    with patch.object(import_module("impanel.workflow.fit"), "make_method", return_value=small):
        return impanel.fit(table, target="class", jobs=1, **order)


def alarms(args):
    """Every one of the three periods after an origin counts as ordinary. The first is then broken.

    A fault is counted twice: in all columns, and in those that were no alarm before it.
    """
    totals = defaultdict(list)
    for name, (load, origins) in args.chosen(IN_TIME).items():
        (table, clock, period), counts = load(args.data), defaultdict(list)
        for origin in origins:
            model = _fit_in_order(table[period < origin], clock)
            for ahead in range(min(PERIODS_AHEAD, period.max() + 1 - origin)):
                rows = table[period == origin + ahead]
                result = impanel.drift(model, rows.drop(columns="class"))
                counts["alarms"].append(result.drifted)
                if args.verbose and result.drifted:
                    print(origin, ahead, *result.columns.query("drifted")[SHOWN].values, sep="\n ")
                counts["score withheld"].append(result.expected is None)
                if result.expected is not None:
                    low, high = result.expected["intervals"]["accuracy"]
                    real = np.mean(model.predict(rows) == rows["class"])
                    counts["accuracy in its interval"].append(low <= real <= high)
                    if args.verbose and not low <= real <= high:
                        print(origin, ahead, f"accuracy {real:.3f} for {low:.3f} to {high:.3f}")
                    totals["width"].append(high - low)
                if not ahead:
                    _count_found(model, rows, clock, result, counts)
        print(f"{name}: {_counts_text(counts)}")
        for what, found in counts.items():
            totals[what] += found
    width = np.median(totals.pop("width"))
    print(f"all: {_counts_text(totals)}; the interval's median width {width:.3f}")


def _count_found(model, rows, clock, before, counts):
    was = before.columns.set_index("column")["drifted"]
    for kind, cells in broken(rows[[name for name in model.schema_.used_names if name != clock]]):
        found = model.drift(rows.assign(**cells)).set_index("column")["drifted"][list(cells)]
        counts[kind] += found.tolist()
        counts[f"{kind}, newly"] += (found & ~was[found.index]).tolist()


def _counts_text(counts):
    return "; ".join(f"{what} {sum(found)}/{len(found)}" for what, found in counts.items())


def itself(args):
    paths, drifted = args.chosen(paths_in(args.data, "small", "business")), []
    for name in paths:
        X, y = load_table(args.data, name)
        rows = slice(None, None, 1 + len(y) // MOST_TRAINING_ROWS)
        model = fit(X[rows], y[rows], trees=10)
        model.record_.reliance = np.ones(len(model.schema_.used))  # slow, and only sorts the result
        found = model.drift(X[rows])
        drifted += [(name, *row) for row in found[found["drifted"]][["column", "change"]].values]
    print(f"of {len(paths)} tables, these drift against themselves: {drifted}")


def expected(args):
    """Each batch favours the high or the low values of one column, drawn by its reliance."""
    random, errors, sizes = np.random.default_rng(0), [], []
    for name in args.chosen(TABLES):
        X, new, y, labels = halves(args.data, name, MOST_TRAINING_ROWS, MOST_NEW_ROWS)
        model, of_table = fit(X, y), []
        is_right = model.predict(new) == labels.to_numpy()
        estimate = model.estimate_["scores"]["panel"]["accuracy"]
        reliance = model.reliance() / model.reliance().sum()
        for column in random.choice(model.schema_.used_names, BATCHES, p=reliance):
            ranks = new[column].rank().fillna(0).to_numpy()
            tilt = random.choice([-TILT, TILT]) * (ranks - ranks.mean()) / ranks.std()
            chances = np.exp(tilt) / np.exp(tilt).sum()
            rows = random.choice(len(new), min(BATCH_ROWS, len(new) // 3), False, chances)
            found, real = impanel.drift(model, new.iloc[rows]).expected, is_right[rows].mean()
            low, high = found["intervals"]["accuracy"]
            of_table.append(
                [abs(found["accuracy"] - real), abs(estimate - real), low <= real <= high]
            )
        sizes.append(len(rows))
        errors.append(np.mean(of_table, axis=0))
        print(f"{name}, {len(rows):,} rows: {_errors_text(errors[-1])}")
    for fewest in (0, 300):  # in a smaller batch, the labels' luck alone costs over two points
        some = np.array(errors)[np.array(sizes) >= fewest]
        print(f"{len(some)} tables with {fewest} rows or more: {_errors_text(some.mean(axis=0))}")


def _errors_text(errors):
    return "off by {:.2%}, the fit's estimate by {:.2%}; {:.0%} in the interval".format(*errors)


if __name__ == "__main__":
    verbose = "--verbose", {"action": "store_true", "help": "print each alarm and each miss"}
    run(__doc__, [ties, alarms, itself, expected], verbose)
