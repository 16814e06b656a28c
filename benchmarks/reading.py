"""Reading a large CSV beside pandas and an earlier release, and the memory of predict and fit."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import best_seconds, parser_for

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


def speed(folder):
    for make in (numbers, mixed, with_ids_and_dates):
        table, path = make(100_000), folder / "large.csv"
        write(path, table, copies=-(-100 * MEGABYTE // write(path, table).stat().st_size))
        readers = partial(read_table, path, target="label"), partial(pd.read_csv, path)
        for storage in ("python", "pyarrow"):  # pandas holds text in pyarrow where it is installed
            with pd.option_context("mode.string_storage", storage):
                times = [[best_seconds(read, 1)[0] for read in readers] for _ in range(15)]
            ours, peer = np.min(times, axis=0)
            print(
                f"{make.__name__:20} {path.stat().st_size / MEGABYTE:.0f} MB, {storage:7} strings: "
                f"read_table {ours:.2f} s, pandas.read_csv {peer:.2f} s, ratio {ours / peer:.2f}"
            )


READ = """
import sys, time
from impanel import read_table
for path in sys.argv[1:]:
    times = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        read_table(path, target="label")
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    print(*map(min, zip(*times)))
"""


def against_release(folder, released, megabytes, rounds):
    """Each version runs in turn, in a process of its own. The best of all rounds counts."""
    here = Path(__file__).parents[1]

    def run(source, *arguments):
        command, before, start = [sys.executable, *arguments], os.times(), time.perf_counter()
        out = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)})
        return out, (time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4]))

    def show(name, old, new):
        print(
            f"{name:32} {new[0]:.2f} s against {old[0]:.2f} s: ratio {new[0] / old[0]:.2f}, "
            f"and {new[1] / old[1]:.2f} in CPU time"
        )

    def best(measure):
        times = [[measure(source) for source in (released, here / "src")] for _ in range(rounds)]
        return np.min(times, axis=0)

    paths = []
    for make in (numbers, mixed, with_ids_and_dates):
        table, path = make(50_000), folder / f"{make.__name__}.csv"
        paths.append(
            write(path, table, -(-megabytes * MEGABYTE // write(path, table).stat().st_size))
        )
    paths.append(write(folder / "small.csv", mixed(5_000)))
    times = best(
        lambda source: np.loadtxt(run(source, "-W", "ignore", "-c", READ, *paths)[0].splitlines())
    )
    for path, old, new in zip(paths, *times, strict=True):
        show(f"{path.stem}, {path.stat().st_size / MEGABYTE:.1f} MB", old, new)
    saved = here / "tests" / "promises" / "format-2"
    row = pd.read_csv(saved / "rows.csv")[:1]
    for text, word in (("ASCII", "Cologne"), ("accented", "Köln")):
        path = write(folder / "row.csv", row.assign(remark=word))
        show(
            f"predict, one {text} row",
            *best(
                lambda source, path=path: run(
                    source, "-m", "impanel", "predict", saved / "auto.impanel", path
                )[1]
            ),
        )


def peak_megabytes(*arguments):
    """The most memory that a run of the command held."""
    command = [sys.executable, "-m", "impanel", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"impanel {arguments[0]} failed.")
    return usage.ru_maxrss / 1024


def memory(folder):
    model, table = folder / "model.impanel", mixed(50_000)
    training = write(folder / "train.csv", table[:500])
    peak_megabytes("fit", training, "--target", "label", "--method", "semi-des", "-o", model)
    peaks = [
        peak_megabytes("predict", model, write(folder / "new.csv", table, copies), "--proba")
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


def sampling(folder):
    table = mixed(200_000).drop(columns=["x3", "x4", "x5"])
    path = write(folder / "huge.csv", table, copies=100)
    command = [sys.executable, "-m", "impanel", "fit", path, "--target", "label", "--time", "60"]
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
    # Memory comes first: a child's peak starts from its parent's.
    parts = {"memory": memory, "sampling": sampling, "speed": speed}
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--released", type=Path, help="compare with the release in this src folder")
    parser.add_argument("--megabytes", type=int, default=100, help="of each table, with --released")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.released:
        given = {name: vars(arguments)[name] for name in ("released", "megabytes", "rounds")}
        parts = {"release": partial(against_release, **given)}
    with tempfile.TemporaryDirectory() as scratch:
        for part in [arguments.only] if arguments.only else parts:
            parts[part](Path(scratch))
