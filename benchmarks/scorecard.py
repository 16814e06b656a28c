"""Sets the scorecard against optbinning's, an additive EBM, and the time that `auto` takes.

Each two-class table of the arena is trained on folds 1 and 2 and scored on fold 0. The peers need
`pip install optbinning interpret-core`. They may run in another environment: the part `peers`
prints their scores, which `auc --peers FILE` reads.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

COLUMNS, LINES, TIMED_TABLE = 12, 8, "Bank_Customer_Churn"
PEERS = ["optbinning", "optbinning, any shape", "EBM"]


def tables(folder, read, names):
    for path in sorted(folder.glob("*.csv.gz")):
        if names and (path.name.removesuffix(".csv.gz") not in names):
            continue
        X, name = read(path), path.name.removesuffix(".csv.gz")
        if (y := X.pop("class")).nunique() == 2:
            is_test = pd.read_csv(folder / f"{name}.folds.csv")["fold"].to_numpy() == 0
            y = pd.factorize(y, sort=True)[0]
            yield name, X[~is_test], y[~is_test], X[is_test], y[is_test]


def optbinning_card(X, **trend):
    """The columns with the most information value, their weights of evidence, and a regression."""
    from optbinning import BinningProcess, Scorecard

    binning = BinningProcess(
        list(X),
        max_n_bins=LINES - 1,  # it adds a line for missing cells
        categorical_variables=[name for name in X if X[name].dtype.kind not in "if"],
        selection_criteria={"iv": {"strategy": "highest", "top": min(COLUMNS, X.shape[1])}},
        binning_fit_params=dict.fromkeys(X, trend),
    )
    return Scorecard(binning, LogisticRegression(max_iter=1000))


def peer_scores(folder, names):
    from interpret.glassbox import ExplainableBoostingClassifier

    rows = {}
    for name, X, y, new, truth in tables(folder, lambda p: pd.read_csv(p, na_values="?"), names):
        cards = optbinning_card(X), optbinning_card(X, monotonic_trend=None)
        models = [card.fit(X, y, metric_missing="empirical") for card in cards]
        models.append(ExplainableBoostingClassifier(interactions=0, n_jobs=1).fit(X, y))
        rows[name] = [roc_auc_score(truth, m.predict_proba(new)[:, 1]) for m in models]
        print(name, *rows[name], sep=";", flush=True)
    return pd.DataFrame.from_dict(rows, orient="index", columns=PEERS)


def own_scores(folder, names):
    from impanel import ScorecardClassifier, read_table

    rows = {}
    for name, X, y, new, truth in tables(folder, lambda p: read_table(p, target="class"), names):
        model = ScorecardClassifier(max_columns=COLUMNS, max_lines=LINES, random_state=0).fit(X, y)
        proba = model.predict_proba(new)[:, 1]
        log_odds = np.log(proba / (1 - proba))[:, None]
        rows[name] = {
            "columns": model.points()["column"].nunique(),
            "lines": len(model.points()),
            "log loss": log_loss(truth, proba),
            "calibration slope": LogisticRegression(C=1e6).fit(log_odds, truth).coef_[0, 0],
            "scorecard": roc_auc_score(truth, proba),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def show_times(folder):
    from arena import warm_up_table

    import impanel

    impanel.AutoClassifier(time_budget=None).fit(*warm_up_table())
    X = impanel.read_table(folder / f"{TIMED_TABLE}.csv.gz", target="class")
    fits = {
        "the card": lambda: impanel.ScorecardClassifier().fit(X.drop(columns="class"), X["class"]),
        "with its quick auto": lambda: impanel.fit(X, target="class", method="scorecard"),
        "auto": lambda: impanel.fit(X, target="class"),
    }
    for name, fit in fits.items():
        started = time.perf_counter()
        fit()
        print(f"{len(X):,} rows, {name}: {time.perf_counter() - started:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)  # common.py needs impanel, a peer not
    parser.add_argument("parts", nargs="+", choices=["auc", "time", "peers"])
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--tables", nargs="*", default=[])
    parser.add_argument("--peers", type=Path, metavar="FILE")
    args = parser.parse_args()
    folder = args.data / "arena"
    warnings.simplefilter("ignore")
    if "peers" in args.parts:
        peer_scores(folder, args.tables)
    if "auc" in args.parts:
        peers = (
            pd.read_csv(args.peers, sep=";", names=PEERS)
            if args.peers
            else peer_scores(folder, args.tables)
        )
        scores = own_scores(folder, args.tables).join(peers)
        print(pd.concat([scores, scores.agg(["mean", "median"])]).round(4).to_string())
        print(f"Median AUC less the EBM's: {(scores['scorecard'] - scores['EBM']).median():+.4f}")
    if "time" in args.parts:
        show_times(folder)


if __name__ == "__main__":
    main()
