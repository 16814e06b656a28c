"""What the benchmark scripts share: their arguments, the public tables, and timing."""

import argparse
import time
from pathlib import Path

from impanel import read_table


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder of public tables")
    return parser


def load_table(folder, name):
    """Features and labels of the table in `folder` whose file name starts with `name.`"""
    if folder is None:
        raise SystemExit("This figure needs the public tables: give --data DIR.")
    paths = sorted(Path(folder).glob(f"{name}.*"))
    if not paths:
        raise SystemExit(f"There is no table {name} in {folder}.")
    X = read_table(paths[0], target="class")
    return X, X.pop("class")


def best_seconds(function, repeats=3):
    """The least wall time of some calls, and the last call's result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result
