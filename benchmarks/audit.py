"""Whether a fit with no flag is honest about rows that depend on each other, and only those.

`known-truth` also runs on an earlier release.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import cpu_seconds, option, run, show, timed_fit
from known_truth import known_table
from public_tables import IN_TIME_ORDER, load_table, paths_in

import impanel

MARGIN = 0.05  # of AUC
# Their sources list print jobs by date, image patches by image, and answers by respondent.
NOT_INDEPENDENT = ["cylinder-bands", "segment", "in_vehicle_coupon_recommendation"]


def fitted(table, seconds):
    settings = {"time": seconds, "jobs": 1}
    if table.files is None:
        return impanel.fit(table.X, target=table.y, **settings)
    with TemporaryDirectory() as folder:
        for number, rows in table.X.assign(y=table.y).groupby(table.files):
            rows.to_csv(Path(folder, f"part{number:03}.csv"), index=False)
        return impanel.fit(folder, target="y", **settings)


def cautious_auc(estimate):
    """The lowest that the verdict gives: its headline's, for new values, or without leaks."""
    others = [estimate["alternatives"].get(name) for name in ("without", "groups")]
    aucs = [scores["auc"] for one in others if one for scores in one["scores"].values()]
    return np.nanmin([estimate["skill"]["value"] or 0.5, *aucs])


def known_truth(args):
    rows = []
    for seed in range(args.first_seed, args.first_seed + args.runs):
        model = fitted(table := known_table(seed), args.short_time)
        excess = cautious_auc(model.estimate_) - table.true_auc
        is_changed = model.estimate_["split"] != "shuffled" or any(
            name in model.schema_.ignored_names for name in table.useful
        )
        changed = is_changed if table.is_independent else np.nan
        rows.append({"kinds": table.kinds, "honest": excess <= MARGIN, "changed": changed})
        if excess > MARGIN or changed is True:
            print(f"  seed {seed}, {table.kinds}: {excess:+.2f}, {model.estimate_['split']}")
    rows = pd.DataFrame(rows).astype({"changed": float})
    show(rows.explode("kinds").groupby("kinds").mean(), 2)
    print(f"At most {MARGIN} above the truth: {rows['honest'].mean():.1%} of {len(rows)} tables.")
    print(f"Changed: {rows['changed'].mean():.1%} of {rows['changed'].count()} independent ones.")


def audited(X, y):
    from impanel.screening.screen import Roles, screened
    from impanel.table.dataset import Dataset

    return cpu_seconds(screened, Dataset.of(X, y), Roles(reads_text=True))


def in_time(args):
    for name in args.chosen(IN_TIME_ORDER):
        print(f"{name}: {audited(*load_table(args.data, name))[1].dependence.kind}")


def independent(args):
    names = args.chosen(paths_in(args.data, "small", "arena"))
    names = [name for name in names if name not in NOT_INDEPENDENT]
    changed, shares = 0, []
    audited((first := known_table(0)).X, first.y)  # imports are no part of the audit's time
    for name in names:
        X, y = load_table(args.data, name)
        seconds, data = audited(X, y)
        lost = [one for one in data.table.schema.ignored_names if X[one].nunique(dropna=False) > 1]
        if lost or data.dependence.kind != "shuffled" or data.dependence.new_entities is not None:
            changed += 1
            print(f"  {name}: {data.dependence.kind}, lost {lost}")
        if args.time:
            shares.append(seconds / (timed_fit(X, y, args.time)[1] - seconds))
    print(f"{changed} of {len(names)} tables get another split or lose a column.")
    if shares:
        print(
            f"The audit adds {np.median(shares):.1%} to the median fit, {max(shares):.1%} at most."
        )


def wide(_):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(5_000, 2_000))).add_prefix("x")
    print(f"5,000 by 2,000: {audited(X, X['x0'] + random.normal(size=len(X)) > 0)[0]:.2f} s")


if __name__ == "__main__":
    run(
        __doc__,
        [known_truth, in_time, independent, wide],
        option("--runs", 500, "generated tables"),
        option("--first-seed", 10_000, "the checks were developed on seeds under 1,000"),
        option("--short-time", 1.0, "the budget in seconds for a generated table"),
        option("--time", 60.0, "and for a real one, or 0 to time nothing"),
    )
