"""Times `impanel fit --time 3` on small or wordy inputs that could make it run away.

A fit passes within its budget plus 10% plus 5 s, not counting the reading of the file, and under
2 GB. A report passes if it adds at most 10 s. Kernels are compiled beforehand. It needs POSIX.
"""

import subprocess
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import IMPANEL, run, timed, usage_of

from impanel import read_table

BUDGET = 3
MOST_SECONDS, MOST_GIGABYTES, MOST_REPORT_SECONDS = 1.1 * BUDGET + 5, 2, 10
GIVE_UP_SECONDS = 60


def write_far_index(path, n_rows=100):
    """An svmlight file of about 2 KB whose highest index is 2,000,000."""
    random = np.random.default_rng(0)
    lines = [f"{i % 2} {1 + i % 2}:1 {random.integers(3, 2_000_000)}:1" for i in range(n_rows)]
    path.write_text("\n".join([*lines, "1 2:1 2000000:1\n"]))


def write_documents(path, n_rows, n_words):
    """Documents in a vocabulary of 30,000 words with Zipf's frequencies. A few tell the class."""
    random = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = ["".join(random.choice(letters, random.integers(2, 10))) for _ in range(30_000)]
    words, chances = np.array(words, dtype=object), 1 / np.arange(1, len(words) + 1)
    ends, labels, texts = np.cumsum(chances / chances.sum()), np.arange(n_rows) % 2, []
    for label in labels:
        drawn = np.searchsorted(ends[:-1], random.random(n_words))
        drawn[random.integers(n_words, size=5)] = 500 + 20 * label + random.integers(30, size=5)
        texts.append(" ".join(words[drawn]))
    pd.DataFrame({"text": texts, "class": labels}).to_csv(path, index=False)


# Each input's file name, and how it is written.
INPUTS = {
    "far-index": ("far.svm", write_far_index),
    "many-documents": ("many.csv", lambda path: write_documents(path, 40_000, 750)),
    "few-documents": ("few.csv", lambda path: write_documents(path, 300, 750)),
    "longest-documents": ("longest.csv", lambda path: write_documents(path, 300, 7_500)),
}


def fit(table, *flags):
    """Return the command's seconds and its peak of memory in GB."""
    command = *IMPANEL, "fit", table, "--target", "class", "--time", BUDGET, *flags
    usage = usage_of(*command, give_up=GIVE_UP_SECONDS, stderr=subprocess.DEVNULL)
    return usage.seconds, usage.megabytes * 2**20 / 1e9


def verdict(passed):
    return "passed" if passed else "FAILED"


def write_and_read(name, table):
    """Write an input, and return the seconds that reading it takes."""
    INPUTS[name][1](table)
    with warnings.catch_warnings(action="ignore"):
        return timed(lambda: read_table(table, target="class"))[0]


def measure(name, folder):
    table = folder / INPUTS[name][0]
    with ProcessPoolExecutor(1) as other:  # a command would inherit this process's peak of memory
        reading = other.submit(write_and_read, name, table).result()
    saving = "-o", folder / "model.impanel"
    seconds, gigabytes = fit(table, *saving)
    passed = seconds - reading <= MOST_SECONDS and gigabytes < MOST_GIGABYTES
    print(
        f"{name:18} {seconds - reading:5.1f} s and {reading:.1f} s of reading, "
        f"{gigabytes:.2f} GB: {verdict(passed)}"
    )
    added = fit(table, *saving, "--report", folder / "report.html")[0] - seconds
    print(f"{'  its report':18} {added:5.1f} s more: {verdict(added <= MOST_REPORT_SECONDS)}")


def fits(args):
    with tempfile.TemporaryDirectory() as root:
        write_far_index(small := Path(root, "small.svm"))
        write_documents(short := Path(root, "short.csv"), 100, 20)
        for table in (small, short):  # which compiles the kernels
            fit(table, "--time", 30)
        for name in args.chosen(INPUTS):
            measure(name, Path(root))


if __name__ == "__main__":
    run(__doc__, [fits])
