"""Breaks a local Dask cluster in the middle of `impanel fit`, and times how soon the command ends.

The scheduler and two workers are processes that this script starts on the loopback interface. A
case passes if the command ends within 15 s of the failure, or of its budget where nothing shows the
failure, with no traceback, and with either a saved model or one error message. It needs POSIX.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from distributed import Client
from sklearn.datasets import make_classification

BUDGET, ALLOWED_SECONDS = 20, 15
TASKS_BEFORE_FAILURE = 12


# The signals that each failure sends, and to whom. In the first, the scheduler is set to give up on
# a task as soon as one worker has died running it.
FAILURES = {
    "task-given-up": [("SIGKILL", "one worker")],
    "workers-killed": [("SIGKILL", "workers")],
    "workers-frozen": [("SIGSTOP", "workers")],
    "ctrl-c-when-frozen": [("SIGSTOP", "workers"), ("SIGINT", "fit")],
    "scheduler-killed": [("SIGKILL", "scheduler")],
    "scheduler-frozen": [("SIGSTOP", "scheduler")],
}


@contextmanager
def started(*arguments, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def measure(failure, table, folder):
    record, model, log = folder / "scheduler.json", folder / "model.impanel", folder / "log"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    local += "--scheduler-file", record
    worker = "distributed.cli.dask_worker", *local, "--no-nanny", "--nthreads", 1
    deaths = "0" if failure == "task-given-up" else "3"
    settings = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": deaths}
    with (
        started("distributed.cli.dask_scheduler", *local, "--port", 0, env=settings) as scheduler,
        started(*worker) as first,
        started(*worker) as second,
        log.open("w") as errors,
    ):
        client = Client(scheduler_file=str(record))
        client.wait_for_workers(2, timeout=60)
        command = "impanel", "fit", table, "--target", "y", "--time", BUDGET, "-o", model
        address, start = json.loads(record.read_text())["address"], time.monotonic()
        with started(*command, "--scheduler", address, stderr=errors) as fit:
            while fit.poll() is None and tasks_done(client) < TASKS_BEFORE_FAILURE:
                time.sleep(0.05)
            if fit.poll() is not None:
                raise SystemExit(f"The fit ended before the failure:\n{log.read_text()}")
            client.close()
            named = {"one worker": [first], "workers": [first, second]}
            named |= {"scheduler": [scheduler], "fit": [fit]}
            for name, whom in FAILURES[failure]:
                for process in named[whom]:
                    process.send_signal(getattr(signal, name))
            since = start + BUDGET if failure == "workers-frozen" else time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                fit.wait(since + 3 * ALLOWED_SECONDS - time.monotonic())
            seconds, status = time.monotonic() - since, fit.returncode
    said = log.read_text()
    has_outcome = model.exists() if status == 0 else said.count("Error:") == 1
    passed = seconds <= ALLOWED_SECONDS and has_outcome and "Traceback" not in said
    print(f"{failure:20} {seconds:5.1f} s, status {status}: {'passed' if passed else 'FAILED'}")
    print("".join(f"    {line}\n" for line in said.splitlines()[-4:]), end="", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=FAILURES, default=list(FAILURES))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        X, y = make_classification(3000, flip_y=0.1, random_state=0)
        frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
        frame.to_csv(table := Path(root, "t.csv"), index=False)
        for failure in args.only:
            (folder := Path(root, failure)).mkdir()
            measure(failure, table, folder)
