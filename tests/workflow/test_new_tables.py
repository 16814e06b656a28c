"""`predict`, `evaluate`, `explain` and `drift` take files and frames alike."""

import json
import subprocess
import sys

import numpy as np
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import impanel
from impanel.errors import ImpanelWarning, InputError
from impanel.selection import All

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

X, Y = mixed_table(80, seed=1)
NEW = X.assign(id=[f"{i:03}" for i in range(80)], w=np.arange(80) % 4 / 2, answer=Y)


def linear():
    return impanel.SelectiveClassifier([LogisticRegression()], All(), cv=3, random_state=0)


@pytest.fixture(scope="module")
def model():
    return linear().fit(*mixed_table())


@pytest.fixture
def file(tmp_path):
    NEW.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    return tmp_path / "new.csv"


@pytest.fixture(params=["pandas", "polars", "lazy", "records"])
def frame(request):
    if request.param in ("pandas", "records"):
        return NEW if request.param == "pandas" else NEW.to_dict("records")
    eager = pytest.importorskip("polars").from_pandas(NEW)
    return eager.lazy() if request.param == "lazy" else eager


def test_a_frame_gives_what_its_file_gives(model, file, frame):
    def answers(table):
        calls = impanel.predict(model, table, top=5, keep="id", reasons=1, coverage=0.8)
        results = [
            impanel.evaluate(model, table, weight="w", recall=0.7),
            impanel.explain(model, table, row=3),
            impanel.drift(model, table),
        ]
        return calls.round(9).to_csv(), [str(result) for result in results]

    assert answers(frame) == answers(file)


def test_predictions_keep_a_frames_index_and_types(model):
    frame = NEW.set_axis([f"r{i // 2}" for i in range(80)])
    whole = impanel.predict(model, frame, proba=True, keep=["w"])
    assert whole.index.equals(frame.index)
    assert whole["w"].equals(frame["w"])
    assert whole["prediction"].tolist() == model.predict(X).tolist()
    top = impanel.predict(model, frame, top=3, positive="no")
    best = np.argsort(-model.predict_proba(X)[:, 0])[:3]
    assert (top["row"].tolist(), list(top.index)) == (list(best + 1), list(frame.index[best]))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_model_without_names_takes_arrays_and_labels_apart(form):
    numbers, y = form(X[["income", "noise"]].to_numpy() / [10_000, 1]), (Y == "yes").astype(int)
    model = linear().fit(numbers, y.to_numpy())
    assert impanel.predict(model, numbers)["prediction"].tolist() == model.predict(numbers).tolist()
    accuracy = impanel.evaluate(model, numbers, target=y.to_numpy()).scores["accuracy"]
    assert accuracy == pytest.approx(model.score(numbers, y))


@pytest.mark.parametrize("weight", ["w", "-2"])
def test_weighted_scores_are_scikit_learns(run, model, file, tmp_path, weight):
    impanel.save(model, tmp_path / "model")
    found = json.loads(run("evaluate", tmp_path / "model", file, "--weight", weight, "--json").out)
    said, proba, w = model.predict(X), model.predict_proba(X), {"sample_weight": NEW["w"]}
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(Y, said, **w))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(Y, proba, **w))
    assert found["skill"]["value"] == pytest.approx(metrics.roc_auc_score(Y, proba[:, 1], **w))
    np.testing.assert_allclose(found["confusion"], metrics.confusion_matrix(Y, said, **w))
    assert found["rows"] == 80


def test_a_weighted_page_draws_weighted_curves(model):
    result = impanel.evaluate(model, NEW, weight=NEW["w"], positive="yes", recall=0.9)
    page, is_yes, proba = result.to_html(), Y == "yes", model.predict_proba(X)[:, 1]
    assert f"AUC {metrics.roc_auc_score(is_yes, proba, sample_weight=NEW['w']):.3f}" in page
    average = metrics.average_precision_score(is_yes, proba, sample_weight=NEW["w"])
    assert f"AP {average:.3f}" in page


def test_rows_without_a_label_are_skipped_with_their_weights(model):
    gaps = NEW.assign(answer=Y.mask(Y.index < 5), w=NEW["w"].mask(Y.index < 5))
    with pytest.warns(ImpanelWarning, match="Skipped 5 rows"):
        result = impanel.evaluate(model, gaps, weight="w")
    assert result.scores == impanel.evaluate(model, NEW[5:], weight="w").scores


def test_a_label_that_training_never_saw_is_wrong_and_has_a_page(model):
    result = impanel.evaluate(model, NEW[:8].assign(answer=[*model.predict(X[:6]), "odd", "odd"]))
    assert result.scores["accuracy"] == 0.75
    three = linear().fit(*mixed_table(90, 3))
    assert "set holds the truth" in impanel.evaluate(three, NEW.replace("no", "odd")).to_html()


def test_a_frames_unseen_categories_are_noted(model):
    with pytest.warns(ImpanelWarning, match="'colour'.*'mauve'"):
        impanel.predict(model, NEW[:3].assign(colour="mauve"))


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        ("predict", {"top": 0}, "top must be a whole number of 1 or more"),
        ("predict", {"keep": "di"}, "no column 'di'"),
        ("predict", {"decimal": ","}, "this is a frame"),
        ("predict", {"decimals": ","}, "Did you mean 'decimal'"),
        ("evaluate", {"weight": "noise"}, "Every weight in 'noise' must be .* data row"),
        ("evaluate", {"weight": "colour"}, "data row 1 is '"),
        ("evaluate", {"weight": [1, 2]}, "one value for each of the 80 rows"),
        ("evaluate", {"weight": np.zeros(80)}, "no row would count"),
        ("explain", {"row": 81}, "has 80 data rows"),
        ("drift", {"ignore": "heigth"}, "Did you mean 'height'"),
    ],
)
def test_mistakes_are_named(model, function, keywords, message):
    with pytest.raises(InputError, match=message):
        getattr(impanel, function)(model, NEW, **keywords)


@pytest.mark.parametrize(
    ("wrong", "message"), [(linear(), "not fitted yet"), (NEW, "not a DataFrame")]
)
def test_only_a_fitted_model_will_do(wrong, message):
    with pytest.raises(InputError, match=message):
        impanel.predict(wrong, NEW)


def test_text_page_and_notebook_say_the_same(model):
    report = model.report()
    [shares] = [line for line in str(report).splitlines() if line.startswith("Relies on: ")]
    page, cell = report.to_html(), report._repr_html_()
    assert shares.removeprefix("Relies on: ") in page
    assert shares.removeprefix("Relies on: ") in cell
    assert "<svg" in page
    assert "<style" not in cell
    assert json.loads(report.to_json()) == report.to_dict()


def test_a_model_without_skill_relies_on_nothing_on_its_page_either():
    noise = impanel.fit(X[["noise"]].assign(y=[0, 1] * 40), target="y", method="adacost", jobs=1)
    assert "no skill" in noise.report().verdict
    assert "elies on" not in str(noise.report()) + noise.report().to_html()


def test_a_model_without_an_estimate_says_so():
    report = impanel.DampedAdaBoostClassifier(n_estimators=3).fit(X, Y).report()
    assert "held out no rows" in report.verdict
    assert "Panel of" in report.to_html()


def test_printing_a_result_draws_nothing(model, file, tmp_path):
    impanel.save(model, tmp_path / "model")
    code = (
        "import sys, impanel; model, file = impanel.load(sys.argv[1]), sys.argv[2]\n"
        "print(model.report(), impanel.evaluate(model, file), impanel.drift(model, file))\n"
        "print(impanel.explain(model, file, sample=2), impanel.explain(model, file, row=1))\n"
        "sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "model", file], check=True)
