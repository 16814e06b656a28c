"""The boosters against scikit-learn's AdaBoost: time, wrong labels, mushroom and rare classes."""

import numpy as np
import pandas as pd
from common import best_seconds, means_by, option, run, show
from public_tables import load_table
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from impanel import AdaCostClassifier, DampedAdaBoostClassifier
from impanel.metrics import g_mean
from impanel.presets import improved_adaboost

NOISY = ["breast-cancer-wisconsin", "ionosphere", "heart-statlog", "credit-approval", "sonar"]
UNEVEN = ["pima-diabetes", "housing-loan", "ionosphere", "breast-cancer-wisconsin"]
UNEVEN += ["shill-bidding", "water-potability"]


def for_peer(train, test):
    """Indicators and the training medians, since scikit-learn's AdaBoost takes only numbers."""
    train = pd.get_dummies(train, dtype=float)
    test = pd.get_dummies(test, dtype=float).reindex(columns=train.columns, fill_value=0)
    return [part.fillna(train.median()).to_numpy(float) for part in (train, test)]


def show_with_means(records, by):
    show(table := means_by(records, ["table", by]))
    show(table.groupby(by, sort=False).mean())


def speed(args):
    members = {
        "stumps": DecisionTreeClassifier(max_depth=1),
        "depth 3": DecisionTreeClassifier(max_depth=3),
        "logistic": LogisticRegression(),
    }
    for name in args.chosen(["heart-statlog", "vehicle", "spambase"]):
        X, y = load_table(args.data, name)
        X, y = MinMaxScaler().fit_transform(X), pd.factorize(y, sort=True)[0]
        for kind, member in members.items():
            ours = DampedAdaBoostClassifier(member, cap=None, random_state=0)
            peer = AdaBoostClassifier(member, random_state=0)
            (fit, said), (peer_fit, peer_said) = [
                (
                    best_seconds(lambda m=model, X=X, y=y: m.fit(X[::2], y[::2]), 5)[0],
                    best_seconds(lambda m=model, X=X: m.predict(X[1::2]), 5),
                )
                for model in (ours, peer)
            ]
            print(
                f"{name:14} {kind:9} equal {(said[1] == peer_said[1]).mean():.4f}  "
                f"time of fit {fit / peer_fit:.2f}, of predict {said[0] / peer_said[0]:.2f}"
            )


def noise(args):
    records, member = [], DecisionTreeClassifier(max_depth=args.depth)
    for name in args.chosen(NOISY):
        X, labels = load_table(args.data, name)
        y = pd.factorize(labels)[0]
        for seed in range(2):
            random = np.random.default_rng(seed)
            for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
                numbers, test_numbers = for_peer(X.iloc[train], X.iloc[test])
                for share in (0.0, 0.2):
                    flipped = random.permutation(len(train)) < share * len(train)
                    told = y[train] ^ flipped
                    peer = AdaBoostClassifier(member, random_state=seed).fit(numbers, told)
                    ours = DampedAdaBoostClassifier(member, random_state=seed)
                    ours.fit(X.iloc[train], told)
                    records.append(
                        {
                            "table": name,
                            "flipped": share,
                            "plain": peer.score(test_numbers, y[test]),
                            "damped": ours.score(X.iloc[test], y[test]),
                            "plain log loss": log_loss(y[test], peer.predict_proba(test_numbers)),
                            "damped log loss": log_loss(y[test], ours.predict_proba(X.iloc[test])),
                            "AUC": roc_auc_score(flipped, ours.suspicion_) if share else np.nan,
                        }
                    )
    show_with_means(records, "flipped")


def mushroom(args):
    X, y = load_table(args.data, "mushroom")
    poisonous = y.str.startswith("p").to_numpy()
    codes = X.apply(lambda column: pd.factorize(column, sort=True)[0])
    records = []
    for seed in range(5):
        train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=seed)
        ours = improved_adaboost(random_state=seed)
        runs = {
            "improved_adaboost, categories": (ours, X),
            "improved_adaboost, codes": (ours, codes),
            "logistic, codes": (make_pipeline(MinMaxScaler(), LogisticRegression()), codes),
            "AdaBoost of logistic, codes": (
                make_pipeline(MinMaxScaler(), AdaBoostClassifier(LogisticRegression())),
                codes,
            ),
            "the preset without cap or filter, codes": (ours._rivals()["undamped AdaBoost"], codes),
            "AdaBoost of stumps, codes": (AdaBoostClassifier(random_state=seed), codes),
        }
        for name, (model, table) in runs.items():
            said = model.fit(table.iloc[train], poisonous[train]).predict(table.iloc[test])
            truth = poisonous[test]
            records.append(
                {"model": name, "accuracy": np.mean(said == truth), "missed": sum(truth & ~said)}
            )
    show(means_by(records, "model"))


def costs(args):
    records = []
    for name in args.chosen(UNEVEN):
        X, y = load_table(args.data, name)
        rare = (y == y.value_counts().idxmin()).to_numpy()
        for seed in range(5):
            train, test, y_train, y_test = train_test_split(
                X, rare, test_size=0.3, stratify=rare, random_state=seed
            )
            runs = {
                "AdaBoost": (AdaBoostClassifier(), *for_peer(train, test)),
                "AdaCost": (AdaCostClassifier(), train, test),
                "CU-AdaCost": (AdaCostClassifier(undersample=True), train, test),
            }
            for method, (model, seen, unseen) in runs.items():
                said = model.set_params(random_state=seed).fit(seen, y_train).predict(unseen)
                scores = {"recall": recall_score(y_test, said), "G-mean": g_mean(y_test, said)}
                scores["accuracy"] = np.mean(said == y_test)
                records.append({"table": name, "method": method, **scores})
    show_with_means(records, "method")


if __name__ == "__main__":
    run(__doc__, [speed, noise, mushroom, costs], option("--depth", 3, "of the trees under noise"))
