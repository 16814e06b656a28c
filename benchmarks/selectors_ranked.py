"""Ranks every selector over the public tables, on a pool of strong members and one of weak ones."""

import warnings
from pathlib import Path

import pandas as pd
from common import load_table, parser_for
from matplotlib.figure import Figure
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from impanel import SelectiveClassifier, compare, selection
from impanel.classifiers.methods import METHODS, make_method
from impanel.errors import ImpanelWarning

POOLS = {
    "bagged trees of depth 10": DecisionTreeClassifier(max_depth=10),
    "bagged logistic regressions": LogisticRegression(),
}


def every_selector():
    """At their defaults, by the names that `--methods` knows. The whole pool is the control."""
    found = {
        "all": selection.All(),
        "single-best": selection.SingleBest(),
        "greedy": selection.Greedy(),
        "genetic": selection.Genetic(),
    }
    named = {name: getattr(make_method(name), "selector", None) for name in METHODS}
    return found | {name: selector for name, selector in named.items() if selector is not None}


def tables(args):
    """Every CSV file of the folder, as a random sample of its rows if it is large."""
    found = {}
    for name in sorted(path.name.split(".")[0] for path in args.data.glob("*.csv*")):
        X, y = load_table(args.data, name)
        X = X.sample(min(len(X), args.max_rows), random_state=0)
        found[name] = X, y[X.index]
    return found


def ranked(member, data, args):
    pool = BaggingClassifier(member, args.members)
    methods = {
        name: SelectiveClassifier(pool, selector, cv=1 / 3)
        for name, selector in every_selector().items()
    }
    return compare(methods | {"oracle": "oracle"}, data, cv=args.folds, n_jobs=args.jobs)


def show(result):
    columns = {
        "mean rank": result.test.ranks,
        "accuracy": result.means().mean(),
        "log loss": result.means("log_loss").mean(),
    }
    against_all = result.wilcoxon.comparisons[["wins", "ties", "losses", "p_value", "p_holm"]]
    table = pd.DataFrame(columns).join(against_all.add_prefix("all: ")).sort_values("mean rank")
    print(table.round(4).to_string(), result.verdict, sep="\n", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ImpanelWarning)
    parser = parser_for(__doc__)
    parser.add_argument("--members", type=int, default=30)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--max-rows", type=int, default=1500)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--figure", type=Path, default=Path("selectors.png"))
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("This ranking needs the public tables: give --data DIR.")
    data, figure = tables(arguments), Figure((11, 8.5), layout="constrained")
    for (title, member), ax in zip(POOLS.items(), figure.subplots(1, 2), strict=True):
        print(f"\n{arguments.members} {title}")
        show(result := ranked(member, data, arguments))
        result.plot(ax).set_title(f"{arguments.members} {title}\n{ax.get_title()}", size="medium")
    figure.savefig(arguments.figure, dpi=90)
