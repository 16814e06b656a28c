import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from samples import mixed_table
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from subjects import small_pool

from impanel import SelectiveClassifier, compare, evaluation
from impanel.errors import InputError
from impanel.selection import All

ODD_LABELS = {"no": "$x_$", "yes": "_hidden", "maybe": r"\$y$"}


@pytest.fixture
def ax():
    return Figure().subplots()


def odd_table(seed, n_classes=3):
    X, y = mixed_table(n_classes=n_classes, seed=seed)
    return X.rename(columns={"height": "$h^$"}), y.map(ODD_LABELS)


@pytest.fixture(scope="module")
def model():
    pool = [(f"${name}_$", member) for name, member in small_pool()]
    return SelectiveClassifier(pool, cv=3, random_state=0).fit(*odd_table(0))


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def bars(ax):
    names = [label.get_text().replace("\\", "") for label in ax.get_yticklabels()]
    return dict(zip(names, [bar.get_width() for bar in ax.patches], strict=True))


@pytest.mark.parametrize("name", ["roc", "precision_recall", "calibration"])
def test_curves_show_every_class_whatever_its_name(model, ax, name):
    assert getattr(evaluation, f"plot_{name}")(model, *odd_table(1), ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert len(legend(ax)) == 3


def test_the_roc_curve_is_of_the_positive_class(model, ax):
    X, y = odd_table(1)
    evaluation.plot_roc(model, X, y, positive="$x_$", ax=ax)
    expected = roc_auc_score(y == "$x_$", model.predict_proba(X)[:, 0])
    assert np.trapezoid(*ax.lines[0].get_data()[::-1]) == pytest.approx(expected)


def test_a_row_without_a_label_is_not_given_one(model, ax):
    X, y = odd_table(1)
    with pytest.raises(InputError, match="no label, the first of them row 3"):
        evaluation.plot_confusion(model, X, y.mask(y.index == 2), ax=ax)


def test_the_confusion_matrix_counts_rows(model, ax):
    X, y = odd_table(1)
    evaluation.plot_confusion(model, X, y, ax=ax)
    ax.figure.savefig(io.BytesIO(), format="svg")
    counts = confusion_matrix(y, model.predict(X))
    assert [int(text.get_text()) for text in ax.texts] == counts.ravel().tolist()


def test_weights_and_path_are_the_selectors(model):
    left, right = Figure().subplots(1, 2)
    evaluation.plot_member_weights(model, ax=left)
    evaluation.plot_selection_path(model, ax=right)
    left.figure.savefig(io.BytesIO(), format="svg")
    weights = dict(zip(model.members_, model.selector_.weights_, strict=True))
    assert bars(left) == pytest.approx(weights)
    assert right.lines[0].get_ydata().tolist() == model.selector_.path_.losses.tolist()
    assert right.get_ylabel().startswith("Selection score")


def test_a_selector_without_a_path_says_so(ax):
    model = SelectiveClassifier([GaussianNB()], All(), cv=2).fit(*mixed_table())
    with pytest.raises(InputError, match="no selection path"):
        evaluation.plot_selection_path(model, ax=ax)


@pytest.mark.parametrize("labelled", [True, False])
def test_importance_is_by_original_column(ax, labelled):
    X = mixed_table(300, 3, missing=0)[0][["noise", "colour", "income"]]
    X, y = X.set_axis([0] * 300), X["colour"].to_numpy()
    model = SelectiveClassifier(small_pool()[1:2], cv=2).fit(X[:200], y[:200])
    evaluation.plot_importance(
        model, X[200:], y[200:] if labelled else None, metric="balanced_accuracy", ax=ax
    )
    assert bars(ax) == pytest.approx({"colour": 2 / 3, "noise": 0, "income": 0}, abs=0.06)


def test_feature_counts_are_compares_scores(ax):
    X, y = np.random.default_rng(0).normal(size=(90, 8)), np.arange(90) % 2
    X[:, :3] += y[:, None]

    def keeping(k):
        return make_pipeline(SelectKBest(k=k), GaussianNB())

    evaluation.plot_feature_counts({"$a_$": keeping(1)}, X, y, [8, 1, 3], metric="g_mean", ax=ax)
    ax.figure.savefig(io.BytesIO(), format="svg")
    expected = compare([keeping(k) for k in (1, 3, 8)], X, y).means("g_mean").iloc[0]
    assert ax.lines[0].get_xydata() == pytest.approx(np.c_[[1, 3, 8], expected])
    with pytest.raises(InputError, match="one parameter for the number of features"):
        evaluation.plot_feature_counts(["svm"], X, y, [1], ax=ax)


def test_the_critical_difference_joins_only_close_ranks(ax):
    # Demšar's value for 4 methods and 14 tables is 1.25, so only neighbours are joined.
    scores = pd.DataFrame([[4, 3, 2, 1]] * 14, columns=["$x_$", "b", "c", "d"])
    evaluation.plot_critical_difference(scores, ax=ax)
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert "1.25" in ax.get_title()
    joined = [sorted(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 2]
    assert sorted(joined) == [[1, 2], [2, 3], [3, 4]]


def test_a_comparison_draws_its_folds_and_curves():
    result = compare({"$x_$": "majority", "bayes": "naive-bayes"}, *odd_table(0, 2), cv=3)
    left, right = Figure().subplots(1, 2)
    result.plot(left), result.plot_roc(right)
    left.figure.savefig(io.BytesIO(), format="svg")
    dots = left.collections[0].get_offsets()[:, 0]
    assert sorted(dots) == sorted(result.scores["accuracy"])
    assert legend(right)[0].endswith("(AUC 0.500)")
