"""The dynamic rules beside DESlib, their memory and threads, and the ranks of all selectors."""

import tracemalloc
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import in_turns, option, own_peak_megabytes, run, show, timed
from public_tables import load_table, paths_in
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import validate_data
from threadpoolctl import threadpool_limits

from impanel import SelectiveClassifier, compare, presets, selection
from impanel.classifiers.methods import METHODS, make_method
from impanel.classifiers.selective import SharedPool
from impanel.members.neighbors import NeighborIndex
from impanel.table.dataset import Dataset

BEST = {"selection_method": "best"}  # DESlib's default draws among the nearly best
RULES = {  # ours, then DESlib's class and its settings
    "KnoraE": (selection.KnoraE(), "KNORAE", {}),
    "KnoraU": (selection.KnoraU(), "KNORAU", {}),
    "Ola": (selection.Ola(), "OLA", {}),
    "Lca": (selection.Lca(), "LCA", {}),
    "Mla": (selection.Mla(), "MLA", {}),
    "Rank": (selection.Rank(), "Rank", {}),
    "Mcb": (selection.Mcb(), "MCB", BEST),
    "APriori": (selection.APriori(), "APriori", BEST),
    "APosteriori": (selection.APosteriori(), "APosteriori", BEST),
    "DesP": (selection.DesP(), "DESP", {}),
    "DesMi": (selection.DesMi(), "DESMI", {}),
    # DESlib's weights overflow at the default alpha, and then it ignores the neighbours.
    "DesMi-0.01": (selection.DesMi(alpha=0.01), "DESMI", {"alpha": 0.01}),
    "Knop": (selection.Knop(), "KNOP", {}),
    "MetaDes": (selection.MetaDes(), "METADES", {}),
    "FireKnoraE": (selection.Frienemy(selection.KnoraE()), "KNORAE", {"DFP": True}),
    "FireOla": (selection.Frienemy(selection.Ola()), "OLA", {"DFP": True}),
    "DesClustering": (selection.DesClustering(random_state=0), "DESClustering", {}),
    "DesKnn": (selection.DesKnn(), "DESKNN", {}),
    "DesKl": (selection.DesKl(), "DESKL", {}),
    "Exponential": (selection.Exponential(), "Exponential", {}),
    "Logarithmic": (selection.Logarithmic(), "Logarithmic", {}),
    "MinimumDifference": (selection.MinimumDifference(), "MinimumDifference", {}),
    "Rrc": (selection.Rrc(), "RRC", {}),
}
# For each query of a batch, DESlib takes up to 8 MB and hundreds of times as long in these.
SLOW_IN_DESLIB = ("DesKnn", "DesKl", "Exponential", "Logarithmic", "MinimumDifference", "Rrc")
SLOW_BATCH = 20
POOL_ROWS = 3_000
RANKED_POOLS = {
    "bagged trees of depth 10": DecisionTreeClassifier(max_depth=10),
    "bagged logistic regressions": LogisticRegression(),
}
TABLES = [
    "breast-cancer-wisconsin",
    "sonar",
    "heart-statlog",
    "ionosphere",
    "liver-bupa",
    "mammographic",
    "car",
    "vehicle",
    "pima-diabetes",
    "glass",
]


def problem(n_rows, n_classes):
    """100 bagged trees, then selection rows and queries, standardised on the trees' own rows."""
    X, y = make_classification(
        POOL_ROWS + 2 * n_rows, 20, n_informative=10, n_classes=n_classes, random_state=0
    )
    X = StandardScaler().fit(X[:POOL_ROWS]).transform(X)
    parts = [POOL_ROWS, POOL_ROWS + n_rows]
    training, selecting, querying = zip(np.split(X, parts), np.split(y, parts), strict=True)
    pool = BaggingClassifier(DecisionTreeClassifier(max_depth=10), 100, random_state=0)
    return pool.fit(*training), selecting, querying


def our_rule(rule, pool):
    return SelectiveClassifier(FrozenEstimator(pool), RULES[rule][0], voting="hard")


def deslib_rule(rule, pool):
    from deslib import dcs, des

    BaseEstimator._validate_data = validate_data  # DESlib calls what scikit-learn has removed
    _, name, settings = RULES[rule]
    peer = getattr(des, name, None) or getattr(dcs, name)
    return peer(pool, n_jobs=1, random_state=0, **settings)


def predict_in_batches(model, X, size):
    return np.concatenate([model.predict(X[i : i + size]) for i in range(0, len(X), size)])


def deslib(args):
    pool, selecting, (queries, truth) = problem(10_000, args.classes)
    print("Each time is ours / DESlib's, and their ratio.")
    for rule in args.rules:
        slow = rule in SLOW_IN_DESLIB
        n_queries = args.slow_queries if slow else args.queries
        X, y = queries[:n_queries], truth[:n_queries]
        ours, peer = models = our_rule(rule, pool), deslib_rule(rule, pool)
        times = {"fit": in_turns([partial(model.fit, *selecting) for model in models], 1)[0]}
        ours.predict(X[:2])  # compiles the kernels
        theirs = partial(predict_in_batches, peer, X, SLOW_BATCH if slow else len(X))
        times["predict"], answers = in_turns(
            [partial(ours.predict, X), theirs], 1 if slow else args.rounds
        )
        singly = [partial(predict_in_batches, model, X[:5], 1) for model in models]
        times["one row"] = in_turns(singly, 1)[0] / 5
        accuracies = " / ".join(f"{np.mean(answer == y):.4f}" for answer in answers)
        agreement = np.mean(answers[0] == answers[1])
        print(f"{rule}: on {len(X)} rows, agreement {agreement:.4f}, accuracy {accuracies}")
        spans = (f"{step} {a:.3g} / {b:.3g} s, {b / a:.1f}" for step, (a, b) in times.items())
        print("   ", "; ".join(spans))


def search(args):
    """The search needs one multiplication and one addition for each query, row and column."""
    _, (rows, _), (queries, _) = problem(10_000, args.classes)
    index, square = NeighborIndex(rows), np.ones((1500, 1500), dtype=np.float32)
    index.search(queries, 7)
    (searching, gemm), _ = in_turns([partial(index.search, queries, 7), lambda: square @ square], 9)
    ours, peak = 2e-9 * len(queries) * rows.size / searching, 2e-9 * len(square) ** 3 / gemm
    print(
        f"The search does {ours:.0f} GFLOP/s, {ours / peak:.0%} of a float32 product's {peak:.0f}"
    )


def large_knora(n_classes):
    pool, selecting, (X, _) = problem(100_000, n_classes)
    model = our_rule("KnoraE", pool).fit(*selecting)
    seconds = {1: [], 2: []}
    for n_jobs in (1, 2) * 2:
        seconds[n_jobs].append(timed(model.set_params(n_jobs=n_jobs).predict, X)[0])
    return min(seconds[1]), min(seconds[2]), own_peak_megabytes()


def scale(args):
    # A process of its own, so that the peak is this work's alone.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        one, two, peak = process.submit(large_knora, args.classes).result()
    print(f"KnoraE, 100,000 selection rows and queries: the process peaks at {peak:.0f} MB")
    print(f"one thread {one:.2f} s, two threads {two:.2f} s, ratio {one / two:.2f}")


def memory(args):
    pool, selecting, (X, _) = problem(10_000, args.classes)
    print("Peak MB of predict for 10,000 and 40,000 queries, beyond its copy of them:")
    for rule in args.rules:
        model, peaks = our_rule(rule, pool).fit(*selecting), []
        for queries in (X, np.tile(X, (4, 1))):
            tracemalloc.start()
            model.predict(queries)
            peaks.append((tracemalloc.get_traced_memory()[1] - queries.nbytes) / 2**20)
            tracemalloc.stop()
        print(f"{rule:8} {peaks[0]:.0f}, {peaks[1]:.0f}")


def semi_des(args):
    rivals = {
        "single best": selection.SingleBest(),
        "all": selection.All(),
        "genetic": selection.Genetic(),
        "knora-e": selection.KnoraE(),
    }
    for member in args.members:
        scores = defaultdict(lambda: defaultdict(list))
        for name in args.chosen(TABLES):
            X, y = load_table(args.data, name)
            for seed in range(5):
                preset = presets.semi_des(member=member, random_state=seed)
                folds = StratifiedKFold(args.folds, shuffle=True, random_state=seed)
                for train, test in folds.split(X, y):
                    data, shared = Dataset.of(X.iloc[train], y.iloc[train]), SharedPool()
                    for label, selector in (rivals | {"semi-des": preset.selector}).items():
                        model = clone(preset).set_params(selector=selector)
                        model.train(data, shared=shared)
                        scores[label][name].append(model.score(X.iloc[test], y.iloc[test]))
        print(f"{member} members, five seeds of {args.folds}-fold cross-validation")
        show(pd.DataFrame(scores).map(np.mean), mean=True)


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


def show_ranks(result):
    columns = {
        "mean rank": result.test.ranks,
        "accuracy": result.means().mean(),
        "log loss": result.means("log_loss").mean(),
    }
    against_all = result.wilcoxon.comparisons[["wins", "ties", "losses", "p_value", "p_holm"]]
    show(pd.DataFrame(columns).join(against_all.add_prefix("all: ")).sort_values("mean rank"))
    print(result.verdict)


def ranks(args):
    """Every selector over the small tables, on a pool of strong members and one of weak ones."""
    from matplotlib.figure import Figure

    tables, figure = {}, Figure((11, 8.5), layout="constrained")
    for name in args.chosen(sorted(paths_in(args.data))):
        X, y = load_table(args.data, name)
        X = X.sample(min(len(X), args.max_rows), random_state=0)
        tables[name] = X, y[X.index]
    for (title, member), ax in zip(RANKED_POOLS.items(), figure.subplots(1, 2), strict=True):
        print(title := f"{args.pool_size} {title}")
        pool = BaggingClassifier(member, args.pool_size)
        methods = {
            name: SelectiveClassifier(pool, selector, cv=1 / 3)
            for name, selector in every_selector().items()
        }
        show_ranks(
            result := compare(methods | {"oracle": "oracle"}, tables, cv=3, n_jobs=args.jobs)
        )
        result.plot(ax).set_title(f"{title}\n{ax.get_title()}", size="medium")
    figure.savefig(args.figure, dpi=90)


if __name__ == "__main__":
    with threadpool_limits(1):
        run(
            __doc__,
            [deslib, search, scale, memory, semi_des, ranks],
            option("--rules", list(RULES), choices=RULES),
            option("--queries", 10_000, "fewer, for a quick run"),
            option("--slow-queries", 500, "where DESlib is slow"),
            option("--rounds", 3, "of each timing"),
            option("--classes", 2, "of the generated table"),
            option("--members", ["fisher", "knn"], "for `semi-des`"),
            option("--folds", 10, "for `semi-des`"),
            option("--pool-size", 30, "for `ranks`"),
            option("--max-rows", 1_500, "of a table, for `ranks`"),
            option("--jobs", 1, "for `ranks`"),
            option("--figure", Path("selectors.png"), "of `ranks`"),
        )
