"""Reading a large CSV beside pandas, and the memory of predict and fit."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import IMPANEL, option, run, timed, usage_of

from impanel import read_table

MEGABYTE = 10**6


def numbers(n_rows):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n_rows, 20)).round(5)).add_prefix("x")
    return table.assign(label=(table["x0"] > 0).astype(int))


def mixed(n_rows):
    random = np.random.default_rng(0)
    table = numbers(n_rows).iloc[:, :6]
    return table.assign(
        age=random.integers(18, 90, n_rows),
        income=np.where(
            random.random(n_rows) < 0.05, np.nan, random.gamma(4, 900, n_rows).round(2)
        ),
        city=random.choice(["Lisbon", "New York", "Rome, Italy", "Zürich", "Osaka"], n_rows),
        plan=random.choice(["basic", "plus", "pro"], n_rows),
        label=np.where(table["x0"] + random.normal(size=n_rows) > 0, "yes", "no"),
    )


def with_ids_and_dates(n_rows):
    days = np.random.default_rng(1).integers(2000, size=n_rows)
    ids = [f"C{row:07}" for row in range(n_rows)]
    return mixed(n_rows).assign(id=ids, joined=np.datetime64("2020-01-01") + days)


def write(path, table, copies=1):
    header, body = table.to_csv(index=False).encode().split(b"\n", 1)
    with path.open("wb") as file:
        file.writelines([header + b"\n", *[body] * copies])
    return path


def speed(args):
    for make in (numbers, mixed, with_ids_and_dates):
        table, path = make(100_000), args.scratch / "large.csv"
        write(path, table, copies=-(-100 * MEGABYTE // write(path, table).stat().st_size))
        readers = partial(read_table, path, target="label"), partial(pd.read_csv, path)
        for storage in ("python", "pyarrow"):  # pandas holds text in pyarrow where it is installed
            with pd.option_context("mode.string_storage", storage):
                times = [[timed(read)[0] for read in readers] for _ in range(15)]
            ours, peer = np.min(times, axis=0)
            print(
                f"{make.__name__:20} {path.stat().st_size / MEGABYTE:.0f} MB, {storage:7} strings: "
                f"read_table {ours:.2f} s, pandas.read_csv {peer:.2f} s, ratio {ours / peer:.2f}"
            )


def memory(args):
    model, table = args.scratch / "model.impanel", mixed(50_000)
    training = write(args.scratch / "train.csv", table[:500])
    usage_of(*IMPANEL, "fit", training, "--target", "label", "--method", "semi-des", "-o", model)
    new = args.scratch / "new.csv"
    peaks = [
        usage_of(*IMPANEL, "predict", model, write(new, table, copies), "--proba").megabytes
        for copies in (2, 20)
    ]
    print(
        f"predict peaks at {peaks[0]:.0f} MB for 100,000 rows and {peaks[1]:.0f} MB for 1,000,000, "
        f"ratio {peaks[1] / peaks[0]:.2f}"
    )


def held_megabytes(pid):
    """The memory of a process and of its workers, with shared pages counted once. Linux only."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        children = [
            c for f in Path(f"/proc/{pid}/task").glob("*/children") for c in f.read_text().split()
        ]
        return int(rollup.split("Pss:")[1].split()[0]) * 1024 / MEGABYTE + sum(
            map(held_megabytes, children)
        )
    except (OSError, IndexError):  # it has just ended
        return 0


def sampling(args):
    table = mixed(200_000).drop(columns=["x3", "x4", "x5"])
    path = write(args.scratch / "huge.csv", table, copies=100)
    command = [*IMPANEL, "fit", path, "--target", "label", "--time", "60"]
    peak = 0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            peak = max(peak, held_megabytes(process.pid))
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit("impanel fit failed.")
    print(
        f"fit on 20,000,000 rows of {table.shape[1]} columns ({path.stat().st_size / MEGABYTE:.0f} "
        f"MB) peaks at {peak:.0f} MB, workers included"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # Memory comes first: a child's peak starts from its parent's.
        run(__doc__, [memory, sampling, speed], option("--scratch", Path(scratch), "for the files"))
