"""Whether a fit with no flag is honest about rows that depend on each other, and only about those.

python benchmarks/honesty.py [grouped] [time] [independent] --data DIR [--checks-only]
"""

import time
import uuid
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from common import load_table, parser_for

from impanel import AutoClassifier
from impanel.screening.screen import Roles, screened
from impanel.table.dataset import Dataset

IN_TIME = ["electricity", "hotel-bookings", "bank-marketing"]
# Its source lists the print jobs by date, and each customer has several.
NOT_INDEPENDENT = ["cylinder-bands"]
HEADINGS = ["patient_id", "email", "name", "Kunde", "subject", "pid", "x7", "unit", "device", "ref"]
HEADINGS += ["who", "MRN", "visit group", "番号", "source", "Account No.", "handle", "plot"]
SYLLABLES = ["ka", "lo", "mi", "ren", "tu", "sha", "vor", "ne", "dil", "po", "za", "qui"]


def keys_of_shape(shape, n, random):
    def word():
        return "".join(random.choice(SYLLABLES, 3))

    makers = {
        "counted": lambda i: i + 1,
        "large numbers": lambda _: int(random.integers(10**6, 10**9)),
        "decimals": lambda _: round(random.uniform(0, 1000), 3),
        "codes": lambda i: f"P-{i:04}",
        "uuids": lambda _: str(uuid.UUID(bytes=random.bytes(16))),
        "mail": lambda _: f"{word()}.{word()}@example.org",
        "phones": lambda _: f"+44 20 {random.integers(10**7, 10**8)}",
        "names": lambda _: f"{word()} {word()}".title(),
        "words": lambda _: word() + word(),
    }
    name = list(makers)[shape % len(makers)]
    return name, np.array([makers[name](i) for i in range(n)], dtype=object)


def grouped_noise(seed):
    """A table whose labels belong to the group, and that no column tells for a new group."""
    random = np.random.default_rng(seed)
    size, n_rows = random.choice([2, 3, 5, 10, 25]), random.choice([300, 600, 1500])
    n_groups = n_rows // size
    group = np.repeat(np.arange(n_groups), size)
    if random.random() < 0.5:  # groups of unequal size
        group = np.sort(random.integers(n_groups, size=len(group)))
    if is_shuffled := random.random() < 0.5:
        group = random.permutation(group)
    y = random.permutation(np.arange(n_groups) % 2)[group]
    y = y ^ (random.random(len(y)) < random.choice([0, 0, 0.1, 0.2]))
    X = pd.DataFrame(random.normal(size=(len(y), 4)), columns=list("abcd"))
    if has_traits := random.random() < 0.7:
        X = 0.3 * X + random.normal(size=(n_groups, 4))[group]
    shape, keys = keys_of_shape(seed, n_groups, random)
    heading = str(random.choice(HEADINGS))
    X[heading] = pd.Series(keys[group]).infer_objects()
    about = f"{shape} under {heading!r}, {n_groups} groups of {size}"
    return X, y, about + ", shuffled" * is_shuffled + ", with traits" * has_traits


def screen(X, y):
    return screened(Dataset.of(X, y), Roles(reads_text=True))


def fit(X, y, options, **settings):
    model = AutoClassifier(time_budget=options.time, n_jobs=1, random_state=0, **settings)
    return model.fit(X, y)


def grouped(options):
    failures, splits = 0, Counter()
    for seed in range(options.tables):
        X, y, about = grouped_noise(seed)
        if options.checks_only:
            data = screen(X, y)
            split = "new and known" if data.findings.things else data.dependence.kind
            failed = split == "shuffled"
        else:
            estimate = fit(X, y, options).estimate_
            split, failed = estimate["split"], estimate["skill"]["significant"]
        splits[split] += 1
        failures += failed
        if failed:
            print(f"  table {seed}, {split}: {about}")
    what = "the groups are missed" if options.checks_only else "skill is claimed"
    print(f"Grouped noise: {what} in {failures} of {options.tables} tables. Splits: {dict(splits)}")


def in_time(options):
    for name in IN_TIME:
        X, y = load_table(options.data / "hard", name)
        is_same = np.array_equal(screen(X, y).dependence.times, np.arange(len(y)))
        print(f"{name}: the rows are split as with --in-order: {is_same}")
        if not options.checks_only:
            for flag, settings in {"no flag": {}, "--in-order": {"cv": "time"}}.items():
                scores = fit(X, y, options, **settings).estimate_["scores"]["panel"]
                print(f"  {flag}: accuracy {scores['accuracy']:.3f}")


def independent(options):
    paths = [*options.data.glob("*.csv*"), *options.data.glob("arena/*.csv.gz")]
    paths = [path for path in sorted(paths) if path.name.split(".")[0] not in NOT_INDEPENDENT]
    changed, shares = 0, []
    screen(*grouped_noise(0)[:2])  # imports are no part of the checks' time
    for path in paths:
        X, y = load_table(path.parent, path.name.split(".")[0])
        start = time.process_time()
        data = screen(X, y)
        seconds = time.process_time() - start
        lost = [n for n in data.table.schema.ignored_names if X[n].nunique(dropna=False) > 1]
        if lost or data.findings.things or not data.dependence.is_independent:
            changed += 1
            print(f"  {path.name}: {data.findings.things or data.dependence.kind}, lost {lost}")
        if not options.checks_only:
            start = time.process_time()
            fit(X, y, options)
            shares.append(seconds / (time.process_time() - start - seconds))
        elif seconds > 0.3:
            print(f"  {path.name}: the checks take {seconds:.2f} s")
    print(f"Independent rows: {changed} of {len(paths)} tables get another split or lose a column.")
    if shares:
        print(
            f"Screening adds {np.median(shares):.1%} to the median fit, at most {max(shares):.1%}."
        )


FIGURES = {"grouped": grouped, "time": in_time, "independent": independent}

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help=", ".join(FIGURES))
    parser.add_argument("--checks-only", action="store_true", help="screen, and do not fit")
    parser.add_argument("--tables", type=int, default=200, help="of grouped noise")
    parser.add_argument("--time", type=float, default=60, help="each fit's budget in seconds")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for figure in options.figures or FIGURES:
        FIGURES[figure](options)
