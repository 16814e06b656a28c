"""Sets the scorecard against optbinning's, an additive EBM, and the time that `auto` takes.

Each two-class table of the arena is trained on folds 1 and 2 and scored on fold 0. The peers need
`pip install optbinning interpret-core`. They may run in another environment: the part `peers`
prints their scores, which `--only auc --peers FILE` reads.
"""

import numpy as np
import pandas as pd
from common import compile_kernels, option, run, show, timed
from public_tables import arena_split, path_of, paths_in
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

COLUMNS, LINES, TIMED_TABLE = 12, 8, "Bank_Customer_Churn"
PEERS = ["optbinning", "optbinning, any shape", "EBM"]


def two_class_tables(args, read):
    for name, path in args.chosen(paths_in(args.data, "arena")).items():
        X = read(path)
        if (y := X.pop("class")).nunique() == 2:
            yield name, *arena_split(args.data, name, X, pd.factorize(y, sort=True)[0])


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


def peers(args):
    from interpret.glassbox import ExplainableBoostingClassifier

    rows = {}
    for name, X, new, y, truth in two_class_tables(args, lambda p: pd.read_csv(p, na_values="?")):
        cards = optbinning_card(X), optbinning_card(X, monotonic_trend=None)
        models = [card.fit(X, y, metric_missing="empirical") for card in cards]
        models.append(ExplainableBoostingClassifier(interactions=0, n_jobs=1).fit(X, y))
        rows[name] = [roc_auc_score(truth, m.predict_proba(new)[:, 1]) for m in models]
        print(name, *rows[name], sep=";")
    return pd.DataFrame.from_dict(rows, orient="index", columns=PEERS)


def own_scores(args):
    from impanel import ScorecardClassifier, read_table

    rows = {}
    for name, X, new, y, truth in two_class_tables(args, lambda p: read_table(p, target="class")):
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


def times(args):
    import impanel

    compile_kernels()
    X = impanel.read_table(path_of(args.data, TIMED_TABLE), target="class")
    fits = {
        "the card": lambda: impanel.ScorecardClassifier().fit(X.drop(columns="class"), X["class"]),
        "with its quick auto": lambda: impanel.fit(X, target="class", method="scorecard"),
        "auto": lambda: impanel.fit(X, target="class"),
    }
    for name, fit in fits.items():
        print(f"{len(X):,} rows, {name}: {timed(fit)[0]:.1f} s")


def auc(args):
    theirs = pd.read_csv(args.peers, sep=";", names=PEERS) if args.peers else peers(args)
    scores = own_scores(args).join(theirs)
    show(pd.concat([scores, scores.agg(["mean", "median"])]))
    print(f"Median AUC less the EBM's: {(scores['scorecard'] - scores['EBM']).median():+.4f}")


if __name__ == "__main__":
    run(__doc__, [peers, auc, times], option("--peers", metavar="FILE"))
