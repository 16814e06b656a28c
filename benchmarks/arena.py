"""Ranks the default among the published entries of the TabArena benchmark.

Each table is trained on folds 1 and 2 and scored on fold 0, as the published entries were. The
error is one minus the AUC for two classes, and the log loss for more. `--results FILE` keeps the
finished runs under `--label`, so that another release can be run into the same file.
"""

import time
import warnings
from pathlib import Path

import pandas as pd
from common import parser_for
from sklearn.metrics import log_loss, roc_auc_score

from impanel import AutoClassifier, read_table

PEER = "AutoGluon 1.4 (best, 4h)"
DRAWN = [PEER, "GBM (tuned + ensemble)", "CAT (default)", "GBM (default)"]


def run(folder, table, seconds):
    X = read_table(folder / f"{table}.csv.gz", target="class")
    y, is_test = X.pop("class"), pd.read_csv(folder / f"{table}.folds.csv")["fold"].to_numpy() == 0
    started = time.perf_counter()
    model = AutoClassifier(time_budget=seconds, n_jobs=2, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X[~is_test], y[~is_test])
        spent, proba = time.perf_counter() - started, model.predict_proba(X[is_test])
    if len(model.classes_) > 2:
        return {"error": log_loss(y[is_test], proba, labels=model.classes_), "seconds": spent}
    auc = roc_auc_score(y[is_test] == model.classes_[1], proba[:, 1])
    return {"error": 1 - auc, "seconds": spent}


def mean_ranks(published, own):
    """Of every entry, with ours among them."""
    return pd.concat([published[own.index], own.to_frame("own").T]).rank().mean(axis=1)


def placing(runs, published):
    errors = runs.set_index("table")["error"]
    ranks = mean_ranks(published, errors)
    return pd.Series(
        {
            "tables": len(errors),
            "mean rank": ranks["own"],
            "AutoGluon's": ranks[PEER],
            "place": ranks.rank()["own"],
            "median ratio of errors": (errors / published.loc[PEER, errors.index]).median(),
            "median seconds": runs["seconds"].median(),
        }
    )


def draw(summary, published, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, rank in published.rank().mean(axis=1).items():
        axes.axhline(rank, color="0.4" if name in DRAWN else "0.92", linewidth=0.8, zorder=0)
        if name in DRAWN:
            axes.text(1.01, rank, name, va="center", transform=axes.get_yaxis_transform())
    for label, of_label in summary.reset_index().groupby("label"):
        axes.plot(of_label["budget"], of_label["mean rank"], "o-", label=label)
    axes.set(xscale="log", xlabel="Time budget in seconds", ylabel="Mean rank (1 is best)")
    budgets = summary.index.unique("budget")
    axes.set_xticks(budgets, [f"{budget:g}" for budget in budgets])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.legend()
    figure.savefig(path, dpi=110)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--time", type=float, nargs="*", default=[60], metavar="SECONDS")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--results", type=Path, metavar="FILE")
    parser.add_argument("--label", default="impanel")
    parser.add_argument("--plot", type=Path, metavar="IMAGE")
    args = parser.parse_args()
    folder = args.data / "arena"
    published = pd.read_csv(folder / "published.csv", index_col="method")
    has_runs = args.results and args.results.exists()
    runs = pd.read_csv(args.results).to_dict("records") if has_runs else []
    AutoClassifier(time_budget=None).fit(*warm_up_table())
    for budget in args.time:
        for table in args.tables or published.columns:
            key = {"label": args.label, "budget": budget, "table": table}
            if not any(key.items() <= one.items() for one in runs):
                runs.append(key | run(folder, table, budget))
                print(runs[-1], flush=True)
                if args.results:
                    pd.DataFrame(runs).to_csv(args.results, index=False)
    runs = pd.DataFrame(runs)
    errors = runs.pivot(index="table", columns=["label", "budget"], values="error")
    errors["AutoGluon", ""] = published.loc[PEER]
    print(errors.round(4).to_string())
    summary = runs.groupby(["label", "budget"]).apply(placing, published, include_groups=False)
    print(summary.round(3).to_string())
    if args.plot:
        draw(summary, published, args.plot)


def warm_up_table():
    """A fit on it compiles the kernels, which is no part of a budget."""
    from sklearn.datasets import make_classification

    return make_classification(200, 5, flip_y=0.2, random_state=0)


if __name__ == "__main__":
    main()
