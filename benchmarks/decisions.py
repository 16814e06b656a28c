"""Whether the verdict, the decisions and the suspects keep their word.

    python benchmarks/decisions.py --data DIR [FIGURE ...]

Every fit is on one core, with a short fixed portfolio and no clock, so that it can be repeated.
`default_decisions`, `coverage`, `newest` and `many_suspects` have the default portfolio and
a time budget.
"""

import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import load_table, parser_for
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
from impanel.workflow.estimating import fit_and_estimate
from impanel.workflow.label_errors import label_errors

RUNS = 200
RARE = {  # each table, and the class to flag if it has more than two
    "hard/amazon-access": None,
    "hard/bank-marketing": None,
    "hard/open-payments": None,
    "hard/letter": "H",
    "shill-bidding": None,
    "car": "good",
}
FEW_CATEGORIES = {  # each table, and the only columns that its model gets
    "adult": [["sex"], ["sex", "race"], ["education", "sex"], ["occupation", "relationship"]],
    "hard/bank-marketing": [["housing", "loan", "marital"], ["job", "education", "housing"]],
}
BUDGETS = (3, 5, 10, 20, 60)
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


def auto(seed, portfolio=("linear", "lightgbm"), **settings):
    return AutoClassifier(
        time_budget=None, portfolio=list(portfolio), n_jobs=1, random_state=seed, **settings
    )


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


def shuffles(data):
    """Pima's rows with shuffled labels. A group is three noisy copies of a row, with one label."""
    table, labels = load_table(data, "pima-diabetes")
    for weighted, grouped in [(False, False), (True, True)]:
        claims = []
        for seed in range(RUNS):
            random = np.random.default_rng(seed)
            X, y = sampled(table, labels, [100, 300][seed % 2], seed)
            X, y, groups = X.to_numpy(float), random.permutation(y.to_numpy()), None
            if grouped:
                groups = np.arange(len(y)) // 3
                X, y = X[groups] + 0.1 * X.std(axis=0) * random.normal(size=X.shape), y[groups]
            weight = random.lognormal(size=len(y)) if weighted else None
            claims.append(quick(seed).fit(X, y, weight, groups).estimate_["skill"]["significant"])
        print(f"weights {weighted}, groups {grouped}: skill claimed in {np.mean(claims):.1%}")


def intervals(_):
    """The true score is the fitted model's AUC on 20,000 new rows."""
    covered, widths = [], []
    for seed in range(RUNS):
        random = np.random.default_rng(seed)
        shape = random.uniform(0, 2), random.uniform(-2.5, 0)
        model = quick(seed).fit(*simulated(random, random.integers(150, 800), *shape))
        X, y = simulated(random, 20_000, *shape)
        low, high = model.estimate_["skill"]["interval"]
        covered.append(low <= roc_auc_score(y, model.predict_proba(X)[:, 1]) <= high)
        widths.append(high - low)
    print(f"covered in {np.mean(covered):.1%}, with a mean width of {np.mean(widths):.3f}")


def skill(data):
    """On at most 1,000 rows of each table, or 3,000 and then CatBoost where those show none."""
    paths = sorted([*data.glob("*.csv*"), *data.glob("*.svm*"), *data.glob("hard/*.csv*")])
    for path in paths:
        table = load_table(path.parent, path.name.partition(".")[0])
        for n_rows, portfolio in [(1_000, ["linear"]), (3_000, ["linear", "lightgbm"])]:
            X, y = sampled(*table, n_rows)
            if (found := auto(0, portfolio).fit(X, y).estimate_["skill"])["significant"]:
                break
        peer = ""
        if not found["significant"]:
            proba = cross_val_predict(CatBoost(), X, y, cv=3, method="predict_proba")
            proba = proba[:, 1] if proba.shape[1] == 2 else proba
            peer = f"no skill; CatBoost's AUC {roc_auc_score(y, proba, multi_class='ovr'):.3f}"
        print(f"{path.name:32} {len(y):5} rows, AUC {found['value']:.3f} {peer}", flush=True)


def cost_of(y, flagged):
    return np.mean(10 * (y > flagged) + (y < flagged))


def default(seed):
    return AutoClassifier(n_jobs=1, random_state=seed)


def default_decisions(data):
    decisions(data, default)


def rare_splits(data):
    """Five splits of at most 8,000 rows: 2,500 to train on, or 60% of a smaller table."""
    for name, label in RARE.items():
        X, y = sampled(*load_table(data, name), 8_000)
        y = (y == (label or y.value_counts().idxmin())).to_numpy().astype(int)
        for seed in range(5):
            n_rows = min(2_500, int(0.6 * len(y)))
            yield (
                name,
                seed,
                train_test_split(X, y, train_size=n_rows, stratify=y, random_state=seed),
            )


def coverage(data):
    """How often the sets hold the rare class, for the new rows that are of it."""
    found = []
    for name, seed, (train, test, y_train, y_test) in rare_splits(data):
        model = AutoClassifier(time_budget=2, random_state=seed).fit(train, y_train)
        row = {"table": name}
        for wanted in (0.8, 0.9, 0.95):
            sets = model.predict_set(test, wanted)
            row[f"rare at {wanted}"] = sets[y_test == 1, 1].mean()
            row[f"unsure at {wanted}"] = sets.all(axis=1).mean()
        found.append(row)
    means = pd.DataFrame(found).groupby("table").mean()
    means.loc["mean"] = means.mean()
    print(means.round(3).to_string())


def shares(data):
    """The share of rows that a decision flags among 20,000 new ones, less the share it prints."""
    goals = [{"share": 0.05}, {"share": 0.2}, {"recall": 0.5}, {"recall": 0.8}]
    for name, subsets in FEW_CATEGORIES.items():
        X, y = sampled(*load_table(data, name), 23_000)
        for columns in subsets:
            model = auto(0, ["linear", "lightgbm", "forest"]).fit(X[columns][:3_000], y[:3_000])
            gaps = []
            for decided in (model.with_decision(**goal) for goal in goals):
                flagged = decided.predict(X[columns][3_000:]) == y.value_counts().idxmin()
                gaps.append(flagged.mean() - decided.decision_.expected["share"]["value"])
            print(f"{', '.join(columns):26}", *(f"{100 * gap:+5.1f}" for gap in gaps), flush=True)


def newest(data, budgets=BUDGETS):
    """A rule that only the newest tenth of hotel-bookings shows, while another process spins.

    A new column is "yes" in a fifth of those rows, which are all given the rarer class. The last
    1,000 rows are kept back to test on.
    """
    X, y = load_table(data, "hard/hotel-bookings")
    is_new = np.arange(len(y)) >= 0.9 * len(y)
    marked = is_new & (np.random.default_rng(0).random(len(y)) < 0.2)
    X, y = X.assign(offer=np.where(marked, "yes", "no")), (y == y.value_counts().idxmin()) | marked
    AutoClassifier(time_budget=1).fit(X[:300], y[:300])  # which loads the libraries
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinning:
        try:
            for budget in budgets:
                start = time.perf_counter()
                model = AutoClassifier(time_budget=budget, random_state=0)
                model.fit(X[:-1_000], y[:-1_000])
                seconds = time.perf_counter() - start
                proba = model.predict_proba(X[-1_000:][marked[-1_000:]])[:, 1]
                print(
                    f"{budget:2} s: took {seconds / budget:.2f} of it; the rule's rows get "
                    f"{proba.mean():.2f}, and {(proba > 0.5).mean():.0%} are right",
                    flush=True,
                )
        finally:
            spinning.kill()


def decisions(data, auto=auto):
    found = []
    for name, seed, (train, test, y_train, y_test) in rare_splits(data):
        model, row = auto(seed).fit(train, y_train), {"table": name}
        for wanted in (0.5, 0.8, 0.9):
            flagged = model.with_decision(recall=wanted).predict(test)
            row[f"recall {wanted}"] = flagged[y_test == 1].mean()
        row["cost"] = cost_of(y_test, model.with_decision(costs={1: 10}).predict(test))
        scoring = make_scorer(cost_of, greater_is_better=False)
        peer = TunedThresholdClassifierCV(CatBoost(), scoring=scoring, random_state=seed)
        row["peer's cost"] = cost_of(y_test, peer.fit(train, y_train).predict(test))
        found.append(row)
    means = pd.DataFrame(found).groupby("table").mean()
    means["ratio"] = means["cost"] / means["peer's cost"]
    means.loc["mean"] = means.mean()
    print(means.round(4).to_string())


def timed_suspects(model, X, y):
    start = time.process_time()
    estimate = fit_and_estimate(model, X, y, 0)
    fitted = time.process_time()
    return label_errors(model, estimate, X, y), (time.process_time() - fitted) / (fitted - start)


def suspects(data):
    """A tenth of the labels of at most 1,500 rows get another class. Peers get scaled numbers."""
    from cleanlab.rank import get_label_quality_scores

    peers = {"logistic": LogisticRegression(), "boosting": HistGradientBoostingClassifier()}
    found = {}
    for seed, name in enumerate(NOISY):
        X, y = sampled(*load_table(data, name), 1_500)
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
    table = pd.DataFrame(found).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
    for strength, offset in [(0.5, -3.7), (1, -4.3), (2, -6.1), (4, -10.8)]:
        for seed in range(2):
            X, y = simulated(np.random.default_rng(seed), 4_000, strength, offset)
            table = timed_suspects(auto(seed), X, y)[0]
            print(
                f"clean, signal {strength}: {table['suspect'][y == 1].sum()} of {y.sum()} rare "
                f"rows listed, {table['suspect'].sum()} in all; "
                f"{table['suspicion'].sum():.0f} estimated"
            )


def many_suspects(data):
    """900 of letter's labels get another class. Within 20 seconds, a fit holds out only a fifth."""
    X, y = load_table(data, "hard/letter")
    random, (y, classes) = np.random.default_rng(0), pd.factorize(y)
    flipped = random.permutation(len(y)) < 900
    y = (y + flipped * random.integers(1, len(classes), len(y))) % len(classes)
    table = find_label_errors(X, y, AutoClassifier(time_budget=20))
    print(
        f"{table['suspicion'].sum():.0f} estimated; {table['suspect'].sum()} listed, of which "
        f"{flipped[table['suspect']].mean():.1%} were flipped"
    )


if __name__ == "__main__":
    every = shuffles, intervals, skill, decisions, default_decisions, coverage, shares, newest
    every += suspects, many_suspects
    figures = {one.__name__: one for one in every}
    parser = parser_for(__doc__)
    parser.add_argument("figures", nargs="*", help=", ".join(figures))
    parser.add_argument("--budgets", nargs="+", type=int, default=BUDGETS, help="for newest")
    arguments = parser.parse_args()
    figures["newest"] = partial(newest, budgets=arguments.budgets)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in arguments.figures or figures:
            start = time.process_time()
            figures[name](arguments.data)
            print(f"({name}: {time.process_time() - start:.0f} s of CPU)\n", flush=True)
