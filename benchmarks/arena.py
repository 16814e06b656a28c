"""Ranks the default among the published entries of the TabArena benchmark.

Each table is trained on folds 1 and 2 and scored on fold 0, as the published entries were. The
error is one minus the AUC for two classes, and the log loss for more. `--results FILE` keeps the
finished runs under `--label`, so that another release can be run into the same file.
"""

import zlib

import pandas as pd
from common import compile_kernels, option, run, show, timed_fit
from public_tables import arena_split, load_table
from sklearn.metrics import log_loss, roc_auc_score

PEER = "AutoGluon 1.4 (best, 4h)"
DRAWN = [PEER, "GBM (tuned + ensemble)", "CAT (default)", "GBM (default)"]


def measure(data, table, seconds):
    X, X_test, y, y_test = arena_split(data, table, *load_table(data, table))
    model, spent = timed_fit(X, y, seconds)
    proba = model.predict_proba(X_test)
    error = log_loss(y_test, proba, labels=model.classes_)
    if len(model.classes_) == 2:
        error = 1 - roc_auc_score(y_test == model.classes_[1], proba[:, 1])
    return {"error": error, "seconds": spent, "checksum": zlib.crc32(proba.tobytes())}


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


def ranks(args):
    published = pd.read_csv(args.data / "arena" / "published.csv", index_col="method")
    has_runs = args.results and args.results.exists()
    runs = pd.read_csv(args.results).to_dict("records") if has_runs else []
    for budget in args.time:
        for table in args.chosen(published.columns):
            key = {"label": args.label, "budget": budget, "table": table}
            if not any(key.items() <= one.items() for one in runs):
                runs.append(key | measure(args.data, table, budget))
                print(runs[-1])
                if args.results:
                    pd.DataFrame(runs).to_csv(args.results, index=False)
    runs = pd.DataFrame(runs)
    errors = runs.pivot(index="table", columns=["label", "budget"], values="error")
    errors["AutoGluon", ""] = published.loc[PEER]
    show(errors)
    summary = runs.groupby(["label", "budget"]).apply(placing, published, include_groups=False)
    show(summary, 3)
    checksums = runs.groupby(["budget", "table"])["checksum"].agg(["count", "nunique"])
    if len(again := checksums[checksums["count"] > 1]):
        print(
            f"The same probabilities under every label: {sum(again['nunique'] == 1)} of "
            f"{len(again)}"
        )
    if args.plot:
        draw(summary, published, args.plot)


if __name__ == "__main__":
    run(
        __doc__,
        [ranks],
        option("--time", [60.0], "the budgets", metavar="SECONDS"),
        option("--results", metavar="FILE"),
        option("--label", "impanel"),
        option("--plot", metavar="IMAGE"),
        warm_up=compile_kernels,
    )
