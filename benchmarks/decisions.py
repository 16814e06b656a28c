"""Whether the verdict, the decisions and the suspects keep their word.

Every fit is on one core, with a short fixed portfolio and no clock, so that it can be repeated.
`default-decisions`, `coverage`, `newest` and `many-suspects` have the default portfolio and
a time budget.
"""

import subprocess
import sys
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from common import cpu_seconds, means_by, option, repeatable_auto, run, show, timed
from public_tables import load_table, paths_in
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, make_scorer, roc_auc_score
from sklearn.model_selection import (
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_predict,
    train_test_split,
)
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from impanel import AutoClassifier, find_label_errors
from impanel.errors import InputError
from impanel.workflow.label_errors import label_errors

RARE = {  # each table, and the class to flag if it has more than two
    "amazon-access": None,
    "bank-marketing": None,
    "open-payments": None,
    "letter": "H",
    "shill-bidding": None,
    "car": "good",
}
FEW_CATEGORIES = {  # each table, and the only columns that its model gets
    "adult": [["sex"], ["sex", "race"], ["education", "sex"], ["occupation", "relationship"]],
    "bank-marketing": [["housing", "loan", "marital"], ["job", "education", "housing"]],
}
MANY_CLASSES = ["letter", "banking-intents", "segment", "vehicle", "nursery", "employee-salaries"]
NOISY = [
    "breast-cancer-wisconsin",
    "car",
    "credit-approval",
    "heart-statlog",
    "ionosphere",
    "mammographic",
    "pima-diabetes",
    "sonar",
    "spambase",
    "vehicle",
]


def auto(seed, portfolio=("linear", "lightgbm")):
    return repeatable_auto(list(portfolio), seed)


def quick(seed):
    """For the figures that take hundreds of fits."""
    return auto(seed, ["bayes", "neighbors"])


def sampled(X, y, n_rows, seed=0):
    rows = np.random.default_rng(seed).permutation(len(y))[:n_rows]
    return X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)


def simulated(random, n_rows, strength, offset):
    X = random.normal(size=(n_rows, 8))
    odds = strength * (X[:, 0] + 0.7 * X[:, 1] - 0.5 * X[:, 2] * X[:, 3]) + offset
    return X, (random.random(n_rows) < expit(odds)).astype(int)


class CatBoost(ClassifierMixin, BaseEstimator):
    """With 200 rounds, for which it picks its own learning rate."""

    def fit(self, X, y):
        from catboost import CatBoostClassifier

        self.text_ = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
        self.model_ = CatBoostClassifier(200, thread_count=1, verbose=0, allow_writing_files=False)
        self.classes_ = self.model_.fit(self._filled(X), y, cat_features=self.text_).classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(self._filled(X))

    def _filled(self, X):
        return X.assign(**{name: X[name].astype(object).fillna("").map(str) for name in self.text_})


def shuffles(args):
    """Pima's rows with shuffled labels. A group is three noisy copies of a row, with one label."""
    table, labels = load_table(args.data, "pima-diabetes")
    for weighted, grouped in [(False, False), (True, True)]:
        claims = []
        for seed in range(args.runs):
            random = np.random.default_rng(seed)
            X, y = sampled(table, labels, [100, 300][seed % 2], seed)
            X, y, groups = X.to_numpy(float), random.permutation(y.to_numpy()), None
            if grouped:
                groups = np.arange(len(y)) // 3
                X, y = X[groups] + 0.1 * X.std(axis=0) * random.normal(size=X.shape), y[groups]
            weight = random.lognormal(size=len(y)) if weighted else None
            claims.append(quick(seed).fit(X, y, weight, groups).estimate_["skill"]["significant"])
        print(f"weights {weighted}, groups {grouped}: skill claimed in {np.mean(claims):.1%}")


def intervals(args):
    """The true score is the fitted model's AUC on 20,000 new rows."""
    covered, widths = [], []
    for seed in range(args.runs):
        random = np.random.default_rng(seed)
        shape = random.uniform(0, 2), random.uniform(-2.5, 0)
        model = quick(seed).fit(*simulated(random, random.integers(150, 800), *shape))
        X, y = simulated(random, 20_000, *shape)
        low, high = model.estimate_["skill"]["interval"]
        covered.append(low <= roc_auc_score(y, model.predict_proba(X)[:, 1]) <= high)
        widths.append(high - low)
    print(f"covered in {np.mean(covered):.1%}, with a mean width of {np.mean(widths):.3f}")


def skill(args):
    """On at most 1,000 rows of each table, or 3,000 and then CatBoost where those show none."""
    for name in args.chosen(paths_in(args.data, "small", "business", sparse=True)):
        table = load_table(args.data, name)
        for n_rows, portfolio in [(1_000, ["linear"]), (3_000, ["linear", "lightgbm"])]:
            X, y = sampled(*table, n_rows)
            if (found := auto(0, portfolio).fit(X, y).estimate_["skill"])["significant"]:
                break
        peer = ""
        if not found["significant"]:
            proba = cross_val_predict(CatBoost(), X, y, cv=3, method="predict_proba")
            proba = proba[:, 1] if proba.shape[1] == 2 else proba
            peer = f"no skill; CatBoost's AUC {roc_auc_score(y, proba, multi_class='ovr'):.3f}"
        print(f"{name:26} {len(y):5} rows, AUC {found['value']:.3f} {peer}")


def cost_of(y, flagged):
    return np.mean(10 * (y > flagged) + (y < flagged))


def default(seed):
    return AutoClassifier(n_jobs=1, random_state=seed)


def default_decisions(args):
    decisions(args, default)


def rare_splits(args):
    """Five splits of at most 8,000 rows: 2,500 to train on, or 60% of a smaller table."""
    for name, label in args.chosen(RARE).items():
        X, y = sampled(*load_table(args.data, name), 8_000)
        y = (y == (label or y.value_counts().idxmin())).to_numpy().astype(int)
        for seed in range(5):
            n_rows = min(2_500, int(0.6 * len(y)))
            yield (
                name,
                seed,
                train_test_split(X, y, train_size=n_rows, stratify=y, random_state=seed),
            )


def coverage(args):
    """How often the sets hold the rare class, for the new rows that are of it."""
    found = []
    for name, seed, (train, test, y_train, y_test) in rare_splits(args):
        model = AutoClassifier(time_budget=2, random_state=seed).fit(train, y_train)
        row = {"table": name}
        for wanted in (0.8, 0.9, 0.95):
            sets = model.predict_set(test, wanted)
            row[f"rare at {wanted}"] = sets[y_test == 1, 1].mean()
            row[f"unsure at {wanted}"] = sets.all(axis=1).mean()
        found.append(row)
    show(means_by(found), 3, mean=True)


def answers(args):
    """What a goal of accuracy does on new rows, beside the best cut for those rows in hindsight.

    Five random splits, with one quick member: up to 3,000 rows or two thirds to train on, and up
    to 5,000 to test on. The goals are 90%, 95% and 98%. Only where the goal leaves rows unsure can
    the accuracy be expected to equal it, so `miss` is of those cases. A refusal answers no row.
    """
    found = []
    for name in args.chosen(MANY_CLASSES):
        table = load_table(args.data, name)
        member = "bayes" if name == "banking-intents" else "neighbors"
        for seed in range(5):
            X, y = sampled(*table, 8_000, seed)
            n_rows = min(3_000, 2 * len(y) // 3)
            model = auto(seed, [member]).fit(X[:n_rows], y[:n_rows])
            proba = model.predict_proba(X[n_rows:])
            right = model.classes_[proba.argmax(axis=1)] == y[n_rows:].to_numpy()
            in_order = right[np.argsort(-proba.max(axis=1))]
            running = np.cumsum(in_order) / np.arange(1, len(right) + 1)
            for goal in (0.9, 0.95, 0.98):
                best = (np.flatnonzero(running >= goal).max(initial=-1) + 1) / len(right)
                row = {"table": f"{name} {goal}", "refused": 1, "answered": 0, "hindsight": best}
                with suppress(InputError):
                    decision = model.with_decision(accuracy=goal).decision_
                    sure, expected = ~decision.unsure(proba), decision.expected
                    row |= {"refused": 0, "answered": sure.mean(), "right": right[sure].mean()}
                    row["miss"] = row["right"] - goal if decision.sure_from else np.nan
                    row["stated less right"] = expected["accuracy"]["value"] - row["right"]
                    row["stated less answered"] = expected["answered"]["value"] - sure.mean()
                found.append(row)
    means = means_by(found)
    means["ratio"] = means["answered"] / means["hindsight"]
    show(means, 3, mean=True)


def shares(args):
    """The share of rows that a decision flags among 20,000 new ones, less the share it prints."""
    goals = [{"share": 0.05}, {"share": 0.2}, {"recall": 0.5}, {"recall": 0.8}]
    for name, subsets in args.chosen(FEW_CATEGORIES).items():
        X, y = sampled(*load_table(args.data, name), 23_000)
        for columns in subsets:
            model = auto(0, ["linear", "lightgbm", "forest"]).fit(X[columns][:3_000], y[:3_000])
            gaps = []
            for decided in (model.with_decision(**goal) for goal in goals):
                flagged = decided.predict(X[columns][3_000:]) == y.value_counts().idxmin()
                gaps.append(flagged.mean() - decided.decision_.expected["share"]["value"])
            print(f"{', '.join(columns):26}", *(f"{100 * gap:+5.1f}" for gap in gaps))


def newest(args):
    """A rule that only the newest tenth of hotel-bookings shows, while another process spins.

    A new column is "yes" in a fifth of those rows, which are all given the rarer class. The last
    1,000 rows are kept back to test on.
    """
    X, y = load_table(args.data, "hotel-bookings")
    is_new = np.arange(len(y)) >= 0.9 * len(y)
    marked = is_new & (np.random.default_rng(0).random(len(y)) < 0.2)
    X, y = X.assign(offer=np.where(marked, "yes", "no")), (y == y.value_counts().idxmin()) | marked
    AutoClassifier(time_budget=1).fit(X[:300], y[:300])  # which loads the libraries
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinning:
        try:
            for budget in args.budgets:
                model = AutoClassifier(time_budget=budget, random_state=0)
                seconds, _ = timed(model.fit, X[:-1_000], y[:-1_000])
                proba = model.predict_proba(X[-1_000:][marked[-1_000:]])[:, 1]
                print(
                    f"{budget:2} s: took {seconds / budget:.2f} of it; the rule's rows get "
                    f"{proba.mean():.2f}, and {(proba > 0.5).mean():.0%} are right"
                )
        finally:
            spinning.kill()


def decisions(args, auto=auto):
    found = []
    for name, seed, (train, test, y_train, y_test) in rare_splits(args):
        model, row = auto(seed).fit(train, y_train), {"table": name}
        for wanted in (0.5, 0.8, 0.9):
            flagged = model.with_decision(recall=wanted).predict(test)
            row[f"recall {wanted}"] = flagged[y_test == 1].mean()
        row["cost"] = cost_of(y_test, model.with_decision(costs={1: 10}).predict(test))
        scoring = make_scorer(cost_of, greater_is_better=False)
        peer = TunedThresholdClassifierCV(CatBoost(), scoring=scoring, random_state=seed)
        row["peer's cost"] = cost_of(y_test, peer.fit(train, y_train).predict(test))
        found.append(row)
    means = means_by(found)
    means["ratio"] = means["cost"] / means["peer's cost"]
    show(means, mean=True)


def timed_suspects(model, X, y):
    """What `find_label_errors` finds, and the share of the fit's time that finding it adds."""
    reading, data = cpu_seconds(model.prepare, X, y)
    training, estimate = cpu_seconds(partial(model.train, seed=0), data)
    seconds, table = cpu_seconds(label_errors, model, data, estimate, X, y)
    return table, seconds / (reading + training)


def suspects(args):
    """A tenth of the labels of at most 1,500 rows get another class. Peers get scaled numbers."""
    from cleanlab.rank import get_label_quality_scores

    peers = {"logistic": LogisticRegression(), "boosting": HistGradientBoostingClassifier()}
    found = {}
    for name in args.chosen(NOISY):
        seed = NOISY.index(name)
        X, y = sampled(*load_table(args.data, name), 1_500)
        random, (y, classes) = np.random.default_rng(seed), pd.factorize(y)
        flipped = random.permutation(len(y)) < len(y) / 10
        y = (y + flipped * random.integers(1, len(classes), len(y))) % len(classes)
        table, added = timed_suspects(auto(seed), X, y)
        row = {"impanel": average_precision_score(flipped, table["suspicion"])}
        numbers = StandardScaler().fit_transform(pd.get_dummies(X).astype(float))
        for peer, model in peers.items():
            folds = StratifiedKFold(5, shuffle=True, random_state=seed)
            proba = cross_val_predict(
                model, np.nan_to_num(numbers), y, cv=folds, method="predict_proba"
            )
            row[peer] = average_precision_score(flipped, -get_label_quality_scores(y, proba))
        found[name] = row | {
            "estimated share": table["suspicion"].mean(),
            "listed": table["suspect"].mean(),
            "listed rightly": flipped[table["suspect"]].mean(),
            "added time": added,
        }
    show(pd.DataFrame(found).T, 3, mean=True)
    for strength, offset in [(0.5, -3.7), (1, -4.3), (2, -6.1), (4, -10.8)]:
        for seed in range(2):
            X, y = simulated(np.random.default_rng(seed), 4_000, strength, offset)
            table = timed_suspects(auto(seed), X, y)[0]
            print(
                f"clean, signal {strength}: {table['suspect'][y == 1].sum()} of {y.sum()} rare "
                f"rows listed, {table['suspect'].sum()} in all; "
                f"{table['suspicion'].sum():.0f} estimated"
            )


def many_suspects(args):
    """900 of letter's labels get another class. Within 20 seconds, a fit holds out only a fifth."""
    X, y = load_table(args.data, "letter")
    random, (y, classes) = np.random.default_rng(0), pd.factorize(y)
    flipped = random.permutation(len(y)) < 900
    y = (y + flipped * random.integers(1, len(classes), len(y))) % len(classes)
    table = find_label_errors(X, y, AutoClassifier(time_budget=20))
    print(
        f"{table['suspicion'].sum():.0f} estimated; {table['suspect'].sum()} listed, of which "
        f"{flipped[table['suspect']].mean():.1%} were flipped"
    )


if __name__ == "__main__":
    parts = [shuffles, intervals, skill, decisions, default_decisions, coverage, shares, newest]
    with threadpool_limits(1):
        run(
            __doc__,
            [*parts, answers, suspects, many_suspects],
            option("--runs", 200, "of `shuffles` and `intervals`"),
            option("--budgets", [3, 5, 10, 20, 60], "for `newest`"),
        )
