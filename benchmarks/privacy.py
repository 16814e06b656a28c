"""What the rule of five people costs, and how well a row's loss tells that it was trained on.

No fit races a clock except in `categories`, so a busy machine changes only that part.
"""

import warnings

import numpy as np
import pandas as pd
from common import geometric_mean, means_by, option, repeatable_auto, run, show, timed_fit
from joblib import Parallel, delayed
from public_tables import load_table, paths_in, scores_of, split
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

MOST_SMALL_ROWS, FEW_LABELS, N_TESTED = 1_000, 400, 3_000
NEARLY_SOLVED = 0.1  # a log loss, below which a ratio is mostly noise
WITH_RARE_CATEGORIES = ["amazon-access", "open-payments", "employee-salaries"]
ROWS_EXPLAINED, REAL_BACKGROUNDS, BACKGROUND_ROWS = 40, 3, 32


def without_the_rule(model):
    """The same members, so that only the rule differs."""
    from impanel.classifiers.auto.portfolio import USUAL_FAMILIES

    return model.set_params(keep_rows=True, portfolio=USUAL_FAMILIES, exportable=True)


def on_true_class(model, X, y):
    places = pd.Index(model.classes_).get_indexer(y)
    return np.where(places < 0, 0, model.predict_proba(X)[np.arange(len(y)), places])


def peers(X):
    from catboost import CatBoostClassifier

    texts = list(X.select_dtypes(exclude="number"))
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    quiet = {"verbose": False, "thread_count": 1, "allow_writing_files": False}

    coded = make_column_transformer((codes, texts), remainder="passthrough")
    return {
        "CatBoost": CatBoostClassifier(cat_features=texts, **quiet),
        "random forest": make_pipeline(coded, RandomForestClassifier(random_state=0)),
    }


def measured(name, rows, models):
    """Each model's log loss on the test rows, and the AUC of its loss for telling the others."""
    warnings.simplefilter("ignore")
    (X, X_test, y, y_test), found = rows, {"table": name}
    for label, model in models.items():
        own = [X, X_test]
        if not hasattr(model, "keep_rows"):
            own = [
                one.fillna(dict.fromkeys(one.select_dtypes(exclude="number"), "")) for one in own
            ]
            own = [
                one.astype(dict.fromkeys(one.select_dtypes(exclude="number"), str)) for one in own
            ]
        model.fit(own[0], y)
        trained, tested = on_true_class(model, own[0], y), on_true_class(model, own[1], y_test)
        was_trained = np.arange(len(y) + len(y_test)) < len(y)
        found[f"AUC, {label}"] = roc_auc_score(was_trained, np.r_[trained, tested])
        found[f"loss, {label}"] = -np.log(tested[y_test.isin(y)].clip(1e-15)).mean()
    return found


def compared(args, splits, with_peers=False, **settings):
    def models(X, seed):
        default, lifted = (repeatable_auto(seed=seed, **settings) for _ in range(2))
        return {"default": default, "no rule": without_the_rule(lifted)} | (
            {"keep_rows": repeatable_auto(seed=seed, keep_rows=True)} | peers(X)
            if with_peers
            else {}
        )

    runs = (delayed(measured)(name, rows, models(rows[0], seed)) for name, seed, rows in splits)
    table = means_by(Parallel(args.jobs)(runs))
    show(table, 3, mean=True)
    ratios = (table["loss, default"] / table["loss, no rule"])[
        table["loss, no rule"] >= NEARLY_SOLVED
    ]
    print(f"Log loss is {geometric_mean(ratios):.3f} of that without the rule, on {len(ratios)}.")


def small_tables(args):
    paths = args.chosen(paths_in(args.data))
    return {name: path for name, path in paths.items() if len(pd.read_csv(path)) <= MOST_SMALL_ROWS}


def small(args):
    paths = small_tables(args).items()
    compared(args, [(n, s, split(path, s)) for n, path in paths for s in args.seeds], True)


def arena(args):
    paths = args.chosen(paths_in(args.data, "arena")).items()
    compared(args, [(n, s, split(path, s)) for n, path in paths for s in args.seeds], cv=0.2)


def few_texts(args):
    X, y = load_table(args.data, "banking-intents")
    splits = []
    for seed in range(3):
        test, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [N_TESTED])
        train = rest[:FEW_LABELS]
        splits.append(
            ("400 texts", seed, (X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test]))
        )
    compared(args, splits)


def categories(args):
    for name in args.chosen(WITH_RARE_CATEGORIES):
        X, X_test, y, y_test = split(paths_in(args.data, "business")[name])
        default, lifted = (
            scores_of(timed_fit(X, y, args.time, keep_rows=one)[0], X_test, y_test)["log_loss"]
            for one in (False, True)
        )
        print(f"{name}: log loss {default:.4f}, and {lifted:.4f} with keep_rows")


def agreement(path, seed):
    """How often two backgrounds give the same strongest reason for a row's predicted class."""
    warnings.simplefilter("ignore")
    X, X_test, y, _ = split(path, seed)
    model = repeatable_auto(seed=seed, cv=0.25)
    model, rows = model.fit(X[:3_000], y[:3_000]), X_test[:ROWS_EXPLAINED]
    predicted = model.predict_proba(rows).argmax(axis=1)

    def strongest(background):
        values = model.explain(rows, background=background).values
        return values[np.arange(len(rows)), :, predicted].argmax(axis=1)

    parts = [X[i * BACKGROUND_ROWS :][:BACKGROUND_ROWS] for i in range(REAL_BACKGROUNDS)]
    real, own = np.array([strongest(part) for part in parts]), strongest(None)
    return {"real": np.mean(real == np.roll(real, 1, axis=0)), "made up": np.mean(real == own)}


def reasons(args):
    paths = small_tables(args)
    runs = (delayed(agreement)(path, args.seeds[0]) for path in paths.values())
    print("Percent of rows whose strongest reason is that of a background of real rows")
    show(100 * pd.DataFrame(Parallel(args.jobs)(runs), index=list(paths)), 1, mean=True)


if __name__ == "__main__":
    run(
        __doc__,
        [small, arena, few_texts, categories, reasons],
        option("--seeds", [0]),
        option("--jobs", 2),
        option("--time", 20.0, "the budget in `categories`"),
    )
