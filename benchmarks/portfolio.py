"""Learns the default's portfolio, and the rates by which it counts work.

`bank` trains a wide bank of settings in five folds of many tables, and keeps their out-of-fold
predictions. It uses only the rows that the other benchmarks train on. `choose` picks members
greedily for what they add at their cost, and judges that on tables that were left out. `shrinking`
tries pulling a small table's weights towards those that are good on other tables. `rates` times the
portfolio's work, and needs an idle machine. With --write, the results go to learned.json.
"""

import json
import pickle
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from common import CACHE, compile_kernels, option, run, show, timed
from joblib import Parallel, delayed
from public_tables import arena_split, load_table, paths_in, split
from scipy.optimize import nnls
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from impanel import AutoClassifier, selection
from impanel.classifiers.auto import learned, portfolio, work
from impanel.classifiers.auto.sizing import ProblemSize
from impanel.members.calibration import Calibration
from impanel.pool.training import Fold, out_of_fold, train
from impanel.selection.static import BaggedGreedy

N_GENERATED, N_CHOSEN, N_PARTS = 6, 18, 4
# The first two share their rows with tables of the arena, and the others are solved or are text.
UNUSED = [
    "pima-diabetes",
    "ecommerce-shipping",
    "mushroom",
    "nursery",
    "wine",
    "shill-bidding",
    "car",
    "letter",
]
OF_TEXT = ["banking-intents", "employee-salaries", "open-payments", "amazon-access"]
BAGGED = {"bagging_fraction": 0.7, "bagging_freq": 1}


def spec(kind, encoding, fixed=None, times=None, formulas=0):
    parts = {"fixed": fixed, "times": times, "formulas": formulas}
    return {"kind": kind, "encoding": encoding} | {key: one for key, one in parts.items() if one}


# fmt: off
NAMED = {
    "linear-loose": spec("linear", "standard", {"C": 30}),
    "linear-tight": spec("linear", "ranked", {"C": 0.02}),
    "linear-formulas": spec("linear", "ranked", {"C": 0.1}, formulas=1),
    "additive-loose": spec("additive", "ranked", {"strength": 0.5}),
    "additive-coarse": spec("additive", "ranked", {"strength": 0.2, "n_ramps": 4}),
    "additive-formulas": spec("additive", "ranked", {"strength": 0.05, "n_ramps": 5}, formulas=1),
    "lightgbm-formulas": spec("lightgbm", "codes", formulas=1),
    "lightgbm-shallow": spec("lightgbm", "codes",
                             BAGGED | {"num_leaves": 4, "feature_fraction": 0.8},
                             {"learning_rate": 2}),
    "lightgbm-deep": spec("lightgbm", "codes",
                          BAGGED | {"min_data_in_leaf": 3, "feature_fraction": 0.8,
                                    "lambda_l2": 0.01}, {"num_leaves": 4}),
    "lightgbm-stumps": spec("lightgbm", "codes", BAGGED | {"num_leaves": 2, "learning_rate": 0.25}),
    "lightgbm-narrow": spec("lightgbm", "codes",
                            BAGGED | {"min_data_in_leaf": 3, "feature_fraction": 0.2},
                            {"num_leaves": 2}),
    "symmetric-shallow": spec("symmetric", "gaps", {"depth": 4}),
    "symmetric-formulas": spec("symmetric", "gaps", {"depth": 5}, formulas=1),
    "network-ramps": spec("network", "ranked", {"n_ramps": 8}, {"n_steps": 0.5}),
    "random-forest": spec("forest", "unscaled", {"n_cuts": 4, "bootstrap": True}),
    "extra-trees-choosy": spec("forest", "unscaled", {"column_share": 0.7}, {"min_leaf": 2}),
    "extra-trees-formulas": spec("forest", "unscaled", {"column_share": 0.3}, formulas=1),
    "kernel-ranks": spec("kernel", "ranked", {"strength": 1, "gamma": 1}),
    "kernel-smooth": spec("kernel", "standard", {"strength": 10, "gamma": 0.5}),
    "kernel-sharp": spec("kernel", "standard", {"strength": 3, "gamma": 3}),
    "kernel-broad": spec("kernel", "ranked", {"strength": 3, "gamma": 0.2}),
}
# fmt: on


def drawn():
    random = np.random.default_rng(0)

    def between(low, high):
        return float(f"{np.exp(random.uniform(np.log(low), np.log(high))):.2g}")

    def one_of(*choices):
        return choices[random.integers(len(choices))]

    for letter in "abcdefghijkl":
        fixed = {"feature_fraction": between(0.15, 1), "lambda_l2": between(0.01, 20)}
        fixed |= {"extra_trees": one_of(True, True, False), "max_bin": one_of(15, 63, 255)}
        fixed |= {"path_smooth": one_of(0, 0, 10, 50), **one_of({}, BAGGED)}
        times = {"num_leaves": between(0.4, 3), "min_data_in_leaf": between(0.3, 3)}
        times["learning_rate"] = 2 if fixed["extra_trees"] else 1
        yield f"lightgbm-{letter}", spec("lightgbm", "codes", fixed, times, one_of(0, 0, 1))
    for letter in "abcde":
        fixed = {"depth": one_of(2, 3, 5, 7), "penalty": between(0.5, 30), "noise": between(0.5, 4)}
        fixed |= {"n_bins": one_of(8, 24, 120), "column_share": between(0.2, 0.9)}
        yield (
            f"symmetric-{letter}",
            spec("symmetric", "gaps", fixed, {"learning_rate": 1.5}, one_of(0, 0, 1)),
        )
    for letter in "abcdefghijklmn":
        fixed = {
            "hidden": one_of([128], [64, 64], [128, 64], [48, 48, 48]),
            "noise": between(0.04, 0.5),
        }
        fixed |= {"learning_rate": between(0.004, 0.03), "n_ramps": one_of(0, 0, 4, 16)}
        times = {"n_steps": between(0.5, 2), "decay": between(0.15, 2.5)}
        yield (
            f"network-{letter}",
            spec(
                "network", one_of("ranked", "ranked", "standard"), fixed, times, one_of(0, 0, 0, 1)
            ),
        )


BANK = NAMED | dict(drawn())


def generated(seed):
    """Bent effects and products of skewed numbers and of categories, among useless columns."""
    random = np.random.default_rng(seed)
    n_rows, width = int(400 * 1.55**seed), random.integers(8, 25)
    Z = random.normal(size=(n_rows, width)) @ (
        np.eye(width) + random.normal(0, 0.15, (width, width))
    )
    units = np.tanh(Z[:, :6] @ (random.normal(size=(6, 12)) * (random.random((6, 12)) < 0.35)))
    X = pd.DataFrame(np.where(random.random(width) < 0.4, np.exp(Z), Z).round(2)).add_prefix("x")
    X["x0"] = pd.qcut(Z[:, 0], 6, labels=[*random.permutation([*"abcdef"])]).astype(str)
    scores = (units + (Z[:, [1]] > 0.5) * units[:, ::-1]) @ random.normal(
        0, 0.45, (12, 2 + seed % 3 // 2)
    )
    return X, (random.random((n_rows, 1)) > softmax(scores, axis=1).cumsum(axis=1)).sum(axis=1)


def rows_of(data, name, most=learned.ROWS_IN_THE_BANK):
    if name.startswith("generated"):
        return generated(int(name[-1]))
    if name in paths_in(data, "arena"):
        X, _, y, _ = arena_split(data, name, *load_table(data, name))
    else:
        X, _, y, _ = split(paths_in(data, "small", "business")[name])
    X = X.sample(min(most, len(X)), random_state=0)
    return X, y[X.index]


def prepared(X, y, cv):
    table = AutoClassifier(independent=True, time_budget=None).prepare(X, y)
    return table, ProblemSize.of(table, 60), table.splits(cv, 0)


def trained(table, splits, candidates):
    """Each that does not fail, with its rows, outcomes, and seconds in encoding and after."""
    folds = {}
    for one in filter(None, candidates):
        n_rows = min(one.max_rows, len(splits[0][0]))
        own = folds.setdefault(n_rows, [Fold(table, split, n_rows, 0) for split in splits])
        encoding, loaded = timed(list, (fold.encoded(one) for fold in own))
        training, outcomes = timed(train, one, loaded, 0)
        if not outcomes[0].error:
            yield one, n_rows, outcomes, encoding / len(splits), training / len(splits)


def votes_of(data, name):
    """The table's labels, and each member's votes and seconds."""
    if (path := CACHE / "portfolio" / f"{name}.pkl").exists():
        return pickle.loads(path.read_bytes())
    warnings.simplefilter("ignore")
    table, size, splits = prepared(*rows_of(data, name), 5)
    members = [one.candidate for one in portfolio.schedule(size, None)]
    members = [one for one in members if one.name not in learned.LEARNED["members"]]
    members += [portfolio.learned_entry(*one).candidate(size) for one in BANK.items()]
    with threadpool_limits(1):
        votes = {
            one.name: (out_of_fold(outcomes, splits).astype("f4"), seconds)
            for one, _, outcomes, _, seconds in trained(table, splits, members)
        }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(result := (table.y, votes)))
    return result


def bank(args):
    names = [*paths_in(args.data, "arena", "small", "business")]
    names = [name for name in names if name not in (*UNUSED, *OF_TEXT)]
    names = args.chosen(names + [f"generated-{seed}" for seed in range(N_GENERATED)])
    tasks = (delayed(votes_of)(args.data, name) for name in names)
    return dict(zip(names, Parallel(args.jobs)(tasks), strict=True))


def timings_of(X, y):
    """The terms and the seconds of all the portfolio's work in one fold."""
    (table, size, splits), timings, done = prepared(X, y, 0.2), [], set()
    members = [one.candidate for one in portfolio.schedule(size, None)]
    members = [
        work.within(one, work.Shape.of(size, one.encoding, min(one.max_rows, len(y))), 0.5)
        for one in members
    ]
    for one, n_rows, [outcome], encoding, training in trained(table, splits, members):
        terms = {
            (kind, n_rows, kind == "encoding" and one.encoding): (kind, own)
            for kind, own in work.encoding_terms(size, one.encoding, n_rows)
        }
        timings.append(([own for key, own in terms.items() if key not in done], encoding))
        done |= terms.keys()
        shape = work.Shape.of(size, one.encoding, n_rows)
        judged = work.training_terms(outcome.tuned or one.estimator, shape, "judged")
        timings.append(([*judged], training))
    return timings


def rates(args):
    """Two threads work side by side, as in a fit, so the rates allow for their waiting."""
    names = args.chosen([*paths_in(args.data, "arena", "small", "business")])
    tables = [rows_of(args.data, name, 20_000) for name in names]
    for n_rows, width, n_classes in ((200, 10_000, 2), (2_000, 1_000, 3), (6_000, 20, 300)):
        random, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
        means = random.normal(size=(n_classes, width)) * (np.arange(width) < 10)
        tables.append((means[y] + random.normal(size=(n_rows, width)), y))
    with threadpool_limits(1):
        found = Parallel(2, prefer="threads")(delayed(timings_of)(*one) for one in tables)
    keep(args, rates=fitted_rates([one for own in found for one in own]))


def keep(args, **parts):
    print(parts)
    if args.write:
        learned.LEARNED |= parts
        lines = []
        for key, part in learned.LEARNED.items():
            text = json.dumps(part)
            if isinstance(part, dict):
                inner = ",\n".join(f'  "{name}": {json.dumps(one)}' for name, one in part.items())
                text = f"{{\n{inner}\n }}"
            lines.append(f' "{key}": {text}')
        Path(learned.__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def fitted_rates(timings):
    """Least squares on the relative error, in which the longer jobs count for more."""
    timings = [(terms, seconds) for terms, seconds in timings if terms]
    starts = {}
    for kind, own in (one for terms, _ in timings for one in terms):
        starts.setdefault(kind, np.arange(len(own)) + sum(map(len, starts.values())))
    X, seconds = (
        np.zeros((len(timings), sum(map(len, starts.values())))),
        np.array([t for _, t in timings]),
    )
    for row, (terms, _) in zip(X, timings, strict=True):
        for kind, own in terms:
            row[starts[kind]] += own
    scale, expected = X.max(axis=0).clip(1e-9), seconds
    for _ in range(5):
        weight = (expected + 0.005) ** -0.75
        rates = nnls(X / scale * weight[:, None], seconds * weight)[0] / scale
        expected = X @ rates
    ratios = (seconds / expected.clip(1e-9))[seconds > 0.1]
    print(
        "Real seconds over counted ones, at 5%, 50% and 95%:",
        np.quantile(ratios, [0.05, 0.5, 0.95]).round(2),
    )
    return {kind: [float(f"{rate:.3g}") for rate in rates[own]] for kind, own in starts.items()}


class Votes:
    """One table's calibrated chances of the true class. Each half judges the other's weights."""

    def __init__(self, y, votes):
        self.n_rows, rows = len(y), np.arange(len(y))
        self.seconds = {name: seconds for name, (_, seconds) in votes.items()}
        self.chances = {
            name: Calibration.fit(proba.astype(float), y, None, 0.7)
            .apply(proba)[rows, y]
            .astype("f4")
            .clip(1e-6)
            for name, (proba, _) in votes.items()
        }
        self.halves = np.array_split(np.random.default_rng(0).permutation(rows), 2)

    def mixtures(self, names):
        """For each half, every row's chance under the weights that this half chooses."""
        chances = np.array([self.chances[name] for name in names if name in self.chances])
        for half in self.halves:
            weights, own = np.full(len(chances), 1 / len(chances), "f4"), chances[:, half]
            for _ in range(40):  # stopping early pulls towards equal weights, as bagging does
                weights *= (own @ (1 / (weights @ own)) / len(half)) ** 2
                weights /= weights.sum()
            yield weights @ chances

    def loss(self, names):
        pairs = zip(self.mixtures(names), self.halves[::-1], strict=True)
        return 0.02 + np.mean([-np.log(mixture[other]).mean() for mixture, other in pairs])

    def gains(self, names, others):
        """The share of the loss that each of the others would save."""
        chances, gains = (
            np.array([self.chances.get(one, self.chances[names[0]]) for one in others]),
            0,
        )
        shares = np.float32([0, 0.07, 0.2, 0.5])[:, None, None]
        for mixture, own, other in zip(
            self.mixtures(names), self.halves, self.halves[::-1], strict=True
        ):
            logs = np.log1p(shares * (chances / mixture - 1))
            best = logs[:, :, own].mean(axis=2).argmax(axis=0)
            gains += logs[best, np.arange(len(others))][:, other].mean(axis=1) / 2
        return (gains / self.loss(names)).clip(-0.03, 0.03)  # so that no one table decides


def chosen_for(tables, weights):
    fixed, chosen = [one.name for one in portfolio.PORTFOLIO if one.name not in BANK], []
    costs = pd.DataFrame(
        [{n: t / one.seconds["lightgbm"] for n, t in one.seconds.items()} for one in tables]
    )
    for _ in range(N_CHOSEN):
        others = [name for name in BANK if name not in chosen]
        gains = np.average(
            [one.gains(["linear", *fixed, *chosen], others) for one in tables], 0, weights
        )
        chosen.append(others[np.argmax(gains / np.sqrt(0.5 + costs[others].median()))])
    return chosen


def by_size(tables):
    """A table of the other size counts a third."""
    is_small = np.array([one.n_rows < 1_500 for one in tables])
    return {
        "small": chosen_for(tables, 1 + 2 * is_small),
        "large": chosen_for(tables, 3 - 2 * is_small),
    }


def choose(args):
    tables = {name: Votes(y, votes) for name, (y, votes) in bank(args).items()}
    fixed = [one.name for one in portfolio.PORTFOLIO if one.name not in BANK]
    names, losses = sorted(tables, key=lambda name: tables[name].n_rows), defaultdict(dict)
    parts = [
        [tables[name] for name in names if name not in names[i::N_PARTS]] for i in range(N_PARTS)
    ]
    *of_parts, of_all = Parallel(args.jobs)(map(delayed(by_size), [*parts, [*tables.values()]]))
    for i, orders in enumerate(of_parts):
        for name in names[i::N_PARTS]:
            order = orders["small" if tables[name].n_rows < 1_500 else "large"]
            rivals = {"fixed only": [], "named": NAMED, "whole bank": BANK}
            for title, more in (
                rivals | {f"first {n}": order[:n] for n in (7, 14, N_CHOSEN)}
            ).items():
                losses[title][name] = tables[name].loss([*fixed, *more])
                losses[f"{title}, seconds"][name] = sum(
                    tables[name].seconds.get(one, 0) for one in (*fixed, *more)
                )
    table = pd.DataFrame(losses)
    ratios = np.log(table / np.tile(table[["named", "named, seconds"]], table.shape[1] // 2))
    print("On tables that were left out, against the named settings:")
    show(
        pd.DataFrame(
            {"ratio": np.exp(ratios.mean()), "error": ratios.sem(), "lower on": (ratios < 0).sum()}
        )
    )
    members = {name: BANK[name] for name in BANK if any(name in one for one in of_all.values())}
    keep(args, **of_all, members=members)


def _selected(chances, seed=0):
    votes = selection.Votes(
        proba=chances[:, :, None].astype(float), y=np.zeros(chances.shape[1], int)
    )
    weights = BaggedGreedy().choose(votes)
    return weights / weights.sum()


def shrinking(args):
    """Each fifth of the rows is scored by the ten heaviest members of the other four."""
    names = [one.name for one in portfolio.PORTFOLIO]
    tables = {name: Votes(y, votes) for name, (y, votes) in bank(args).items()}
    chances = {name: pd.DataFrame(one.chances).filter(names) for name, one in tables.items()}
    weights = pd.DataFrame(
        {n: dict(zip(c, _selected(c.to_numpy().T), strict=True)) for n, c in chances.items()}
    )
    records = []
    for name, own in chances.items():
        usual = weights.drop(columns=name).mean(axis=1)[own.columns].to_numpy()
        fifths, own = np.random.default_rng(0).permutation(len(own)) % 5, own.to_numpy().T
        chosen = [_selected(own[:, fifths != i]) for i in range(5)]
        record = {"rows": "under 1,500" if own.shape[1] < 1_500 else "more"}
        for pull in (0, 0.25, 0.5, 0.75, 1):
            mixed = np.array([(1 - pull) * one + pull * usual / usual.sum() for one in chosen])
            mixed *= mixed >= np.sort(mixed)[:, [-10]]
            mixed /= mixed.sum(axis=1, keepdims=True)
            record[pull] = np.log(0.02 - np.log((mixed[fifths] * own.T).sum(axis=1)).mean())
        records.append(record)
    logs = pd.DataFrame(records).set_index("rows")
    logs = logs.sub(logs[0], axis=0).groupby("rows")
    show(pd.concat({"ratio": np.exp(logs.mean()), "error": logs.sem()}))
    print(weights.mean(axis=1).round(3).sort_values(ascending=False).to_dict())


if __name__ == "__main__":
    run(
        __doc__,
        [bank, choose, shrinking, rates],
        option("--jobs", 2, "processes"),
        option("--write", False, "replace the package's learned.json"),
        warm_up=compile_kernels,
    )
