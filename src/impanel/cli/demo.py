from ..methods import make_method
from .console import say
from .fit import DEFAULT_METHOD, show_result, train
from .options import Jobs, Seed, Time


def demo(time: Time = 15, seed: Seed = 0, jobs: Jobs = -1) -> None:
    """Fit the breast cancer table that scikit-learn ships, and test on rows held back."""
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split

    cancer = load_breast_cancer(as_frame=True)
    labels = cancer.target.map(dict(enumerate(cancer.target_names))).rename("diagnosis")
    X, X_test, y, y_test = train_test_split(cancer.data, labels, stratify=labels, random_state=seed)
    say("Wisconsin diagnostic breast cancer (Wolberg, Street and Mangasarian)\n", style="bold")
    model = make_method(DEFAULT_METHOD, random_state=seed, n_jobs=jobs, time_budget=time)
    about, _ = train(model, DEFAULT_METHOD, X, y, seed)
    show_result(model, about, as_json=False)
    say(f"On {len(y_test)} rows held back, its accuracy is {model.score(X_test, y_test):.4f}.")
    say("\nNext: impanel fit YOUR.csv --target COLUMN -o model.impanel")
