"""The runner that every benchmark shares, and the ways to time a call or a process.

A script's parts are functions of the parsed arguments. It ends with a line such as

    run(__doc__, [speed, accuracy], option("--seed", 0, "of the split"))

This file and public_tables.py load without impanel: some peers have environments of their own.
"""

import argparse
import os
import subprocess
import sys
import time
import warnings
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

CACHE = Path(__file__).parent / ".cache"
IMPANEL = sys.executable, "-m", "impanel"


def option(flag, default=None, help=None, **settings):
    """A script's own flag. It takes what its default is: a number, a list, a switch or a path."""
    if default is False:
        settings["action"] = "store_true"
    elif isinstance(default, list):
        settings = {"nargs": "*", "type": type(default[0])} | settings
    else:
        settings.setdefault("type", Path if default is None else type(default))
    return flag, {"default": default, "help": help, **settings}


class _Arguments(argparse.Namespace):
    def __getattr__(self, name):
        if name == "data":
            raise SystemExit("This part needs the public tables: give --data DIR.")
        raise AttributeError(name)

    def chosen(self, tables):
        """Those of a list of names, or of a dict by name, that `--tables` leaves."""
        names = [name for name in tables if not self.tables or Path(name).name in self.tables]
        return {name: tables[name] for name in names} if isinstance(tables, dict) else names


def run(description, parts, *options, warm_up=None):
    """Run the parts that `--only` names, or else all. Each is named as its function is."""
    parts = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder of public tables")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="these parts")
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="only these of a part's tables")
    for flag, settings in options:
        parser.add_argument(flag, **settings)
    args = _Arguments(**vars(parser.parse_args()))
    if args.data is None:
        del args.data
    warnings.simplefilter("ignore")
    sys.stdout.reconfigure(line_buffering=True)
    if warm_up:
        warm_up()
    for name in args.only:
        seconds, _ = timed(parts[name], args)
        print(f"({name}: {seconds:.0f} s)\n", file=sys.stderr)


def timed(function, *arguments, clock=time.perf_counter):
    """The seconds that a call takes, and its result."""
    start = clock()
    result = function(*arguments)
    return clock() - start, result


def cpu_seconds(function, *arguments):
    return timed(function, *arguments, clock=time.process_time)


def best_seconds(function, repeats=3):
    """The least wall time of some calls, and that call's result."""
    return min((timed(function) for _ in range(repeats)), key=lambda call: call[0])


def median_seconds(function, inputs):
    """Of a call on each input, after one that warms the function up."""
    function(inputs[0])
    return float(np.median([timed(function, one)[0] for one in inputs]))


def one_row_seconds(predict, X, rows=15):
    return median_seconds(predict, [X.iloc[i : i + 1] for i in range(rows)])


def in_turns(functions, rounds):
    """For each function, its median CPU time and its result. Turns even out a machine's moods."""
    times, results = np.empty((rounds, len(functions))), {}
    for turn, (i, function) in product(range(rounds), enumerate(functions)):
        times[turn, i], results[i] = cpu_seconds(function)
    return np.median(times, axis=0), list(results.values())


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # at the peak, which starts from that of the process that started it


def usage_of(*command, give_up=np.inf, **options):
    """Run a command quietly, for at most `give_up` seconds. It needs POSIX."""
    command, start = [*map(str, command)], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if time.perf_counter() - start > give_up:
            process.kill()
        time.sleep(0.005)
    (_, status, usage), seconds = ended, time.perf_counter() - start
    if status and seconds < give_up:
        raise SystemExit(f"This failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(seconds, usage.ru_utime, usage.ru_maxrss * unit / 2**20)


def own_peak_megabytes():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def timed_fit(X, y, seconds, **settings):
    """`auto` on two cores with this budget, and the seconds that it took."""
    from impanel import AutoClassifier

    model = AutoClassifier(time_budget=seconds, n_jobs=2, random_state=0, **settings)
    return model, timed(model.fit, X, y)[0]


def repeatable_auto(portfolio=None, seed=0, **settings):
    """`auto` on one core and without a clock, so that a busy machine changes nothing."""
    from impanel import AutoClassifier

    return AutoClassifier(
        portfolio=portfolio, time_budget=None, n_jobs=1, random_state=seed, **settings
    )


def compile_kernels():
    """Fit on numbers and on text, since compiling is no part of a budget."""
    from sklearn.datasets import make_classification

    X, y = make_classification(200, 5, flip_y=0.2, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    for table in (X, X.assign(note=[f"wine of kind {i}" for i in range(len(y))])):
        timed_fit(table, y, None, cv=0.5)


def geometric_mean(ratios):
    return float(np.exp(np.log(ratios).mean()))


def show(table, digits=4, mean=False):
    """Print a frame, if asked with a last row of its means."""
    table = pd.concat([table, table.mean().to_frame("mean").T]) if mean else table
    print(table.round(digits).to_string())


def means_by(records, by="table"):
    return pd.DataFrame(records).groupby(by, sort=False).mean()
