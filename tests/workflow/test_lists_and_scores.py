"""Lists and scores that could be wrong without any sign of it."""

import json
import signal

import numpy as np
import pandas as pd
import pytest

import impanel
from impanel import AutoClassifier, ScorecardClassifier
from impanel.errors import InputError, keeping_notes
from impanel.io.sources import LabelledRows
from impanel.monitoring.trace import Trace
from impanel.screening.screen import Roles, screened
from impanel.table.classes import usual_positive
from impanel.table.dataset import Dataset
from impanel.workflow.counts import weights_are_counts, written_out

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def table_of(n_rows, seed=0, labels=("stayed", "churned"), cut=0.2):
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, n_rows))
    return pd.DataFrame({"x": x, "z": z, "y": np.where(x + noise > cut, *labels[::-1])})


def linear(table, **settings):
    model = AutoClassifier(portfolio=["linear"], n_jobs=1, random_state=0, **settings)
    return model.fit(table.drop(columns="y"), table["y"])


def noted(function, *arguments, **keywords):
    with keeping_notes() as notes:
        return function(*arguments, **keywords), " ".join(notes)


@pytest.mark.parametrize(
    ("classes", "totals", "positive"),
    [
        (["churned", "stayed"], [4713, 5498], "churned"),
        (["0", "1"], [45, 55], "1"),
        (["Yes", "no"], [60, 40], "Yes"),
        (["no", "yes"], [10, 90], "no"),
        (["1", "2"], [60, 40], "2"),
    ],
)
def test_the_usual_positive_class(classes, totals, positive):
    assert classes[usual_positive(classes, np.array(totals))] == positive


def test_the_positive_class_is_of_the_whole_table_and_reaches_every_result(tmp_path):
    early, late = table_of(300, cut=1), table_of(300, 1, cut=-0.4)  # only late rows are held out
    table = pd.concat([early, late], ignore_index=True)
    impanel.save(linear(table, cv="time", metric="f1", exportable=True), tmp_path / "model")
    model = impanel.load(tmp_path / "model")
    assert model.class_names_[model.record_.held_out.rarer_of_two] == "stayed"
    top, notes = noted(impanel.predict, model, table, top=5, keep="x")
    assert "likeliest to be 'churned'" in notes
    assert top["x"].min() > 1
    assert "Positive class: 'churned'" in model.report().to_text()
    assert model.estimate_["titles"]["f1"] == "F1 of 'churned'"
    pytest.importorskip("onnxruntime")
    metadata = {one.key: one.value for one in impanel.to_onnx(model).metadata_props}
    assert json.loads(metadata["positive"]) == "churned"


@pytest.mark.parametrize(("named", "towards"), [(None, "churned"), ("stayed", "stayed")])
def test_points_count_towards_the_positive_class(named, towards):
    table = table_of(300)
    card = ScorecardClassifier(monotonic_cst={"x": -1}, random_state=0)  # of 'stayed', the second
    card.train(card.prepare(table[["x"]], table["y"]), positive=named)
    low, high = card.row_points(pd.DataFrame({"x": [-2, 2]}))["x"]
    assert high > low if towards == "churned" else high < low
    assert repr(towards) in card.formula()


def test_evaluate_keeps_groups_whole():
    model, people = linear(table_of(200)), table_of(25, 1).rename_axis("who").reset_index()
    visits = people.loc[people.index.repeat(20)].assign(z=np.linspace(0, 1, 500))

    def width(model, table=visits, **keywords):
        found = impanel.evaluate(model, table, **keywords).to_dict()
        assert not found["groups"]
        return np.ptp(found["skill"]["accuracy"]["interval"])

    assert width(model, groups="who") > 2.5 * width(model)
    train = table_of(200)
    model.fit(train[["x", "z"]], train["y"], groups=pd.Series(train.index // 4, name="who"))
    assert width(model) == width(model, groups="who")
    assert "no column 'who'" in noted(width, model, visits.drop(columns="who"))[1]


def test_evaluate_keeps_files_whole_if_the_fit_had_groups(tmp_path):
    train = table_of(200)
    model = linear(train).fit(train[["x", "z"]], train["y"], groups=np.arange(200) // 4)
    for seed in range(6):
        table_of(10, seed + 1).to_csv(tmp_path / f"{seed}.csv", index=False)
    groups = impanel.evaluate(model, tmp_path).tested.dependence.groups
    assert np.bincount(groups).tolist() == [10] * 6


@pytest.mark.parametrize("share_copied", [0.7, 1])
def test_the_training_table_is_known_when_most_rows_have_copies(share_copied):
    def copied(seed):
        table = table_of(500, seed)
        table = pd.concat([table, *[table[: int(500 * share_copied)]] * 2])
        return Dataset.of(table[["x", "z"]], table["y"])

    trace = Trace.of(copied(0))
    assert trace.trained_share(copied(0).table) == 1
    assert trace.trained_share(copied(1).table) == 0


def test_rows_that_recur_in_every_table_are_not_taken_for_training_rows():
    def drawn(seed):
        table = table_of(1000).sample(1500, replace=True, random_state=seed)
        return Dataset.of(table[["x", "z"]], table["y"])

    assert Trace.of(drawn(0)).trained_share(drawn(1).table) == 0


def test_wide_intervals_cannot_tell_and_narrow_ones_can():
    model = linear(table_of(3000))
    assert "too wide to tell" in impanel.evaluate(model, table_of(25, 1)).verdict
    assert "about as well" in impanel.evaluate(model, table_of(3000, 1)).verdict


def test_models_do_not_tie_above_a_score_that_is_marked_better():
    model = linear(table_of(300))
    models = {"old": model.with_decision(threshold=0.95), "new": model}
    verdict = impanel.evaluate(models, table_of(600, 1)).verdict
    assert "tie" not in verdict
    assert "'new' is better than 'old' in accuracy" in verdict


def test_a_listed_level_that_training_lacks_keeps_its_place():
    levels, x = ["low", "mid", "high"], np.linspace(-1, 1, 60)
    model, notes = noted(
        linear, pd.DataFrame({"x": x, "y": np.where(x < 0, "low", "high")}), levels=levels
    )
    assert "No row has the level 'mid'" in notes
    new = pd.DataFrame({"x": [-2, -2, -2, 2], "y": [*levels, "high"]})
    assert impanel.evaluate(model, new).scores["mean_distance"] == (0 + 1 + 2 + 0) / 4
    assert model.expected_level(new[["x"]])[-1] == pytest.approx(3, abs=0.1)


CASES = table_of(1500).assign(x=lambda t: t["x"].round().clip(-1, 1), z=lambda t: t["z"] > 0)
TALLY = CASES.value_counts(sort=False).reset_index(name="n")


def test_counts_give_what_the_rows_written_out_give():
    written = TALLY.loc[TALLY.index.repeat(TALLY["n"])].drop(columns="n")
    settings = {"target": "y", "method": "adacost", "jobs": 1}
    model, notes = noted(impanel.fit, TALLY, weight="n", **settings)
    assert "12 rows stand for 1,500 cases" in notes
    assert model.estimate_ == impanel.fit(written, **settings).estimate_
    assert model.record_.fewest_people == 5
    by_count, by_row = impanel.evaluate(model, TALLY, weight="n"), impanel.evaluate(model, written)
    assert by_count.verdict == by_row.verdict
    assert impanel.evaluate(model, TALLY, weight="n", counts=False).to_dict()["rows"] == 12


@pytest.mark.parametrize("sample", [table_of(200), CASES[:200]])
def test_the_whole_weights_of_a_sample_are_survey_weights(sample):
    X, weights = sample[["x", "z"]], pd.Series(np.arange(200) + 500.0)
    rows = LabelledRows(X, sample["y"], weights, X[[]])
    are_counts, notes = noted(weights_are_counts, rows, None, X)
    assert not are_counts
    assert "add --counts" in notes
    with pytest.raises(InputError, match="whole numbers"):
        weights_are_counts(rows._replace(weights=weights / 7), True, X)


def test_huge_counts_take_bounded_memory_and_keep_their_totals():
    X, counts = pd.DataFrame({"x": range(4)}), pd.Series([1e12, 300, 2, 0])
    rows = written_out(LabelledRows(X, X["x"], counts, X[[]]))
    assert len(rows.X) < 200_010
    assert np.bincount(rows.y)[1:].tolist() == [300, 2]
    assert np.bincount(rows.y, rows.weights) == pytest.approx([1e12, 300, 2])


@pytest.mark.parametrize(
    ("labels", "is_noted"), [(["yes", "no", "-1"], True), ([-2, -1, 0], False), ([-1, 1], False)]
)
def test_minus_one_beside_other_classes_is_noted(labels, is_noted):
    data = Dataset.of(np.eye(len(labels)), labels)
    assert bool(noted(data.note_minus_one)[1]) == is_noted


@pytest.mark.parametrize("repeats", [1, 6])
def test_a_few_sentences_are_text(repeats):
    said = [f"we were {verb} for the {noun}" for verb in ("billed", "waiting") for noun in "abcde"]
    data = Dataset.of(pd.DataFrame({"said": said * repeats}), ([0] * 5 + [1] * 5) * repeats)
    assert screened(data, Roles(reads_text=True, embeds=True)).table.texts


def test_an_interrupted_fit_is_not_followed_by_more_for_suspects(tmp_path, monkeypatch):
    fits, usual = [], AutoClassifier._fit

    def interrupted(self, data):
        if not fits:
            signal.raise_signal(signal.SIGINT)
        fits.append(len(data))
        return usual(self, data)

    monkeypatch.setattr(AutoClassifier, "_fit", interrupted)
    path = tmp_path / "suspects.csv"
    settings = {"target": "y", "in_order": True, "suspects": path, "jobs": 1}
    assert "is not written" in noted(impanel.fit, table_of(200), **settings)[1]
    assert fits == [200]
    assert not path.exists()
