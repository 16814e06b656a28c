"""Whether a fit with no flag is honest about rows that depend on each other, and only those."""

import uuid
from collections import Counter

import numpy as np
import pandas as pd
from common import cpu_seconds, option, run
from public_tables import IN_TIME_ORDER, load_table, paths_in

from impanel import AutoClassifier
from impanel.screening.screen import Roles, screened
from impanel.table.dataset import Dataset
from impanel.table.findings import Kind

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


def split_of(data):
    return "new and known" if data.found(Kind.ENTITIES) else data.dependence.kind


def fit(X, y, args, **settings):
    model = AutoClassifier(time_budget=args.time, n_jobs=1, random_state=0, **settings)
    return model.fit(X, y)


def grouped(args):
    failures, splits = 0, Counter()
    for seed in range(args.runs):
        X, y, about = grouped_noise(seed)
        if args.checks_only:
            data = screen(X, y)
            split = split_of(data)
            failed = split == "shuffled"
        else:
            estimate = fit(X, y, args).estimate_
            split, failed = estimate["split"], estimate["skill"]["significant"]
        splits[split] += 1
        failures += failed
        if failed:
            print(f"  table {seed}, {split}: {about}")
    what = "the groups are missed" if args.checks_only else "skill is claimed"
    print(f"Grouped noise: {what} in {failures} of {args.runs} tables. Splits: {dict(splits)}")


def in_time(args):
    for name in args.chosen(IN_TIME_ORDER):
        X, y = load_table(args.data, name)
        is_same = np.array_equal(screen(X, y).dependence.times, np.arange(len(y)))
        print(f"{name}: the rows are split as with --in-order: {is_same}")
        if not args.checks_only:
            for flag, settings in {"no flag": {}, "--in-order": {"cv": "time"}}.items():
                scores = fit(X, y, args, **settings).estimate_["scores"]["panel"]
                print(f"  {flag}: accuracy {scores['accuracy']:.3f}")


def independent(args):
    names = args.chosen(paths_in(args.data, "small", "arena"))
    names = [name for name in names if name not in NOT_INDEPENDENT]
    changed, shares = 0, []
    screen(*grouped_noise(0)[:2])  # imports are no part of the checks' time
    for name in names:
        X, y = load_table(args.data, name)
        seconds, data = cpu_seconds(screen, X, y)
        lost = [n for n in data.table.schema.ignored_names if X[n].nunique(dropna=False) > 1]
        if lost or data.found(Kind.ENTITIES) or not data.dependence.is_independent:
            changed += 1
            print(f"  {name}: {split_of(data)}, lost {lost}")
        if not args.checks_only:
            shares.append(seconds / (cpu_seconds(fit, X, y, args)[0] - seconds))
        elif seconds > 0.3:
            print(f"  {name}: the checks take {seconds:.2f} s")
    print(f"Independent rows: {changed} of {len(names)} tables get another split or lose a column.")
    if shares:
        print(
            f"Screening adds {np.median(shares):.1%} to the median fit, at most {max(shares):.1%}."
        )


if __name__ == "__main__":
    run(
        __doc__,
        [grouped, in_time, independent],
        option("--checks-only", False, "screen, and do not fit"),
        option("--runs", 200, "tables of grouped noise"),
        option("--time", 60.0, "each fit's budget in seconds"),
    )
