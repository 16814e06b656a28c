"""EABC's accuracy, the command's start-up time, and model files across scikit-learn releases."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import sklearn
from common import best_seconds, load_table, parser_for
from sklearn.model_selection import StratifiedKFold, cross_val_score

from impanel import load
from impanel.presets import eabc

TABLES = ["breast-cancer-wisconsin", "sonar", "heart-statlog", "ionosphere", "cylinder-bands"]

SAVE_UNDER_OLD_RELEASE = """
import sys, numpy, sklearn, impanel
from impanel.selection import All
X = impanel.read_table(sys.argv[1], target="class")
y = X.pop("class")
model = impanel.SelectiveClassifier(selector=All(), random_state=0).fit(X[::2], y[::2])
impanel.save(model, sys.argv[2] + "/model")
numpy.save(sys.argv[2] + "/proba", model.predict_proba(X))
print(sklearn.__version__)
"""


def accuracy(args):
    folds, means = StratifiedKFold(10, shuffle=True, random_state=0), []
    for name in TABLES:
        X, y = load_table(args.data, name)
        means.append(cross_val_score(eabc(random_state=0), X, y, cv=folds, n_jobs=-1).mean())
        print(f"{name:26} {means[-1]:.4f}")
    print(f"{'mean 10-fold accuracy':26} {np.mean(means):.4f}")


def start_up(_):
    def seconds(*command):
        return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 5)[0]

    ours = seconds(Path(sys.executable).with_name("impanel"), "--help")
    peer = seconds(sys.executable, "-c", "import sklearn")
    print(f"impanel --help {ours:.2f} s, import sklearn {peer:.2f} s, ratio {ours / peer:.2f}")


def upgrade(args):
    old = {**os.environ, "PYTHONPATH": str(args.oldest)}
    for name in ("credit-approval", "glass"):
        with tempfile.TemporaryDirectory() as folder:
            command = [
                sys.executable,
                "-c",
                SAVE_UNDER_OLD_RELEASE,
                args.data / f"{name}.csv",
                folder,
            ]
            release = subprocess.check_output(command, env=old, text=True).strip()
            proba = load(f"{folder}/model").predict_proba(load_table(args.data, name)[0])
            gap = np.abs(proba - np.load(f"{folder}/proba.npy")).max()
        print(f"{name}: saved under {release}, loaded under {sklearn.__version__}, gap {gap:.1e}")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "start-up": start_up, "upgrade": upgrade}
    parser = parser_for(__doc__)
    parser.add_argument("--oldest", default=".venv/lowest", help="old packages; .ci/run makes it")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for part in [arguments.only] if arguments.only else parts:
        parts[part](arguments)
