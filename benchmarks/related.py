"""Related tables: the test AUC on three public sets, and the speed of building their columns.

The training rows are those whose horizon has ended by the first test date. The peers' AUCs are
those that the sets' README gives. `speed` needs featuretools, in the environment --featuretools.
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import best_seconds, option, run, show, timed, usage_of
from sklearn.metrics import roc_auc_score

# The key, the horizon in days, the first test date, and the best peer's AUC.
SETS = {
    "retail_repeat": ("customer_id", 30, "2011-10-10", 0.732),
    "oulad_withdraw": ("enrolment_id", 120, "2014-10-31", 0.695),
    "f1_dnf": ("driver_id", 30, "1998-09-01", 0.771),
}


def tables_of(data, name):
    """The rows, and the paths of the other tables."""
    folder = data / "related" / name
    related = sorted(path for path in folder.glob("*.gz") if not path.name.startswith("rows"))
    return pd.read_csv(folder / "rows.csv.gz", parse_dates=["as_of"]), related


def accuracy(args):
    import impanel

    records = {}
    for name, (_, days, first, peer) in args.chosen(SETS).items():
        rows, related = tables_of(args.data, name)
        train = rows[rows["as_of"] + pd.Timedelta(days=days) <= first]
        test = rows[rows["as_of"] >= first]
        flags = {"related": related, "as_of": "as_of", "horizon": f"{days}d", "time": args.seconds}
        seconds, model = timed(lambda: impanel.fit(train, target="class", **flags))  # noqa: B023
        proba = impanel.predict(model, test.drop(columns="class"), related=related, proba=True)
        low, high = model.estimate_["skill"]["interval"]
        auc = roc_auc_score(test["class"], proba["p_1"])
        records[name] = {"auc": auc, "peer": peer, "low": low, "high": high, "seconds": seconds}
    show(pd.DataFrame.from_dict(records, "index"), 3, mean=True)


def _frames(data, name):
    rows, related = tables_of(data, name)
    frames = {path.name.split(".")[0]: pd.read_csv(path) for path in related}
    for frame in frames.values():
        for column in frame.columns.intersection(["date", "time"]):
            frame[column] = pd.to_datetime(frame[column])
    return rows, frames


def _featuretools_seconds(data, name):
    """Its default primitives, on the tables that have the rows' key."""
    import featuretools

    (rows, frames), key = _frames(data, name), SETS[name][0]
    tables = featuretools.EntitySet().add_dataframe(rows[[key]].drop_duplicates(), "keys", key)
    for table, frame in frames.items():
        if key in frame:
            frame, clock = frame[frame[key].isin(rows[key])].copy(), frame.columns[1]
            tables.add_dataframe(frame, table, "place", make_index=True, time_index=clock)
            tables.add_relationship("keys", key, table, key)
    cutoffs = rows[[key, "as_of"]].rename(columns={"as_of": "time"})
    return timed(
        lambda: featuretools.dfs(
            entityset=tables, target_dataframe_name="keys", cutoff_time=cutoffs, max_depth=1
        )
    )


def speed(args):
    """From frames in memory, on one core. impanel's time includes finding the links."""
    import impanel

    records = {}
    for name, (_, days, *_) in args.chosen(SETS).items():
        rows, frames = _frames(args.data, name)
        flags = {"related": frames, "target": "class", "horizon": f"{days}d", "jobs": 1}
        ours, built = best_seconds(lambda: impanel.history(rows, **flags), 2)  # noqa: B023
        command = [args.featuretools, __file__, "featuretools", args.data, name]
        theirs, width = pickle.loads(
            subprocess.run(command, capture_output=True, check=True).stdout
        )
        records[name] = {"seconds": ours, "columns": built.shape[1] - rows.shape[1]}
        records[name] |= {"theirs": theirs, "their columns": width, "times as fast": theirs / ours}
    show(pd.DataFrame.from_dict(records, "index"), 2)


def _events(n_events, seed=0):
    """In blocks, as a log grows: fifty events for each entity in two years."""
    random, start = np.random.default_rng(seed), np.datetime64("2023-01-01T00:00:00")
    for block in np.array_split(np.arange(730), max(n_events // 500_000, 1)):
        n_rows = n_events * len(block) // 730
        seconds = np.sort(random.integers(86_400 * block[0], 86_400 * (block[-1] + 1), n_rows))
        yield pd.DataFrame(
            {
                "customer_id": random.integers(n_events // 50, size=n_rows),
                "time": start + seconds.astype("timedelta64[s]"),
                "amount": random.lognormal(3, 1, n_rows).round(2),
                "kind": np.array(["sale", "visit", "refund"])[random.integers(3, size=n_rows)],
            }
        )


def scale(args):
    """A new process builds the columns of every entity from a CSV file, on two cores."""
    import pyarrow as pa
    from pyarrow import csv

    records = {}
    for n_events in (args.events // 10, args.events):
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "events.csv")).open("wb") as file:
                for i, block in enumerate(_events(n_events)):
                    style = csv.WriteOptions(include_header=not i, quoting_style="none")
                    csv.write_csv(pa.Table.from_pandas(block), file, style)
            code = (
                "import impanel, pandas, warnings; warnings.simplefilter('ignore');"
                f"rows = pandas.DataFrame({{'customer_id': range({n_events // 50})}});"
                f"impanel.history(rows, related=[{str(path)!r}], as_of='2024-12-01', jobs=2)"
            )
            records[n_events] = usage_of(sys.executable, "-c", code)._asdict()
    show(pd.DataFrame.from_dict(records, "index"), 1)


def engines(args):
    """A count and a sum over all time and in three windows, at twelve dates, on one core each."""
    import duckdb
    import polars as pl

    from impanel.related.partitions import KEY
    from impanel.related.recipe import TIME
    from impanel.related.summaries import Timeline

    events = pd.concat(_events(2_000_000)).rename(columns={"customer_id": "key"})
    events["day"] = (events["time"] - events["time"].min()) / pd.Timedelta(days=1)
    events = events[["key", "day", "amount"]]
    dates = 360.0 + 30 * np.arange(12)
    rows = pd.MultiIndex.from_product([range(40_000), dates]).to_frame(False, ["key", "as_of"])
    backs = (0, 30, 120, 480)

    def sorted_arrays():
        arrays = dict(zip((KEY, TIME, "amount"), map(np.array, events.values.T), strict=True))
        arrays[KEY] = arrays[KEY].astype(int)
        cuts = np.array([rows["as_of"] - back for back in backs])
        timeline = Timeline.of(arrays, rows["key"].to_numpy(copy=True), cuts)
        return timeline.summaries(timeline.events["amount"])

    def with_duckdb():
        database = duckdb.connect(config={"threads": 1})
        database.register("events", events).register("rows", rows)
        database.sql(
            "CREATE TABLE e AS SELECT key, day, count(*) OVER w AS n, sum(amount) OVER w AS s "
            "FROM events WINDOW w AS (PARTITION BY key ORDER BY day)"
        )
        joined = (
            "SELECT n, s FROM rows r ASOF LEFT JOIN e ON r.key = e.key AND r.as_of - {} > e.day"
        )
        return [database.sql(joined.format(back)).df() for back in backs]

    def with_polars():
        sums = {"n": pl.cum_count("amount").over("key"), "s": pl.cum_sum("amount").over("key")}
        running = pl.from_pandas(events).sort("day").with_columns(**sums)
        asked = pl.from_pandas(rows).sort("as_of")
        shifted = (asked.with_columns(day=pl.col("as_of") - back) for back in backs)
        return [one.join_asof(running, on="day", by="key") for one in shifted]

    for engine in (sorted_arrays, with_duckdb, with_polars):
        print(f"{engine.__name__}: {best_seconds(engine, 2)[0]:.2f} s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["featuretools"]:
        seconds, (built, _) = _featuretools_seconds(Path(sys.argv[2]), sys.argv[3])
        sys.exit(sys.stdout.buffer.write(pickle.dumps((seconds, built.shape[1]))) == 0)
    run(
        __doc__,
        [accuracy, speed, scale, engines],
        option("--seconds", 60, "of each fit's budget"),
        option("--events", 50_000_000, "for `scale`"),
        option("--featuretools", Path(sys.executable), "a Python that has featuretools"),
    )
