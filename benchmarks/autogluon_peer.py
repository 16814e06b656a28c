"""AutoGluon's side of auto.py, which runs this file with AutoGluon's own Python.

Fitted predictors are cached; their scores and one-row times are measured anew and printed as JSON.
"""

import argparse
import json

from autogluon.tabular import TabularPredictor
from holdout import CACHE, csv_tables, one_row_seconds, scores, split


def fitted_predictor(folder, X, y, seconds):
    finished = folder / "finished"
    if not finished.exists():
        TabularPredictor("class", eval_metric="log_loss", path=str(folder), verbosity=0).fit(
            X.assign(**{"class": y}),
            time_limit=seconds,
            presets="best_quality",
            num_stack_levels=0,
            dynamic_stacking=False,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            num_cpus=2,
        )
        finished.touch()
    predictor = TabularPredictor.load(str(folder))
    predictor.persist()  # or every prediction reads the models from disk
    return predictor


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("tables", nargs="*")
    args = parser.parse_args()
    paths = csv_tables(args.data)
    for name in args.tables or paths:
        X_train, X_test, y_train, y_test = split(paths[name], args.seed)
        folder = CACHE / f"autogluon-{args.seconds}s-seed{args.seed}" / name
        try:
            predictor = fitted_predictor(folder, X_train, y_train, args.seconds)
        except RuntimeError:  # it finished no model in time
            print(json.dumps({"table": name, "log_loss": None}), flush=True)
            continue
        proba = predictor.predict_proba(X_test)
        result = scores(y_test, proba, proba.columns)
        result["one_row"] = one_row_seconds(predictor.predict_proba, X_test)
        print(json.dumps({"table": name, **result}), flush=True)


if __name__ == "__main__":
    main()
