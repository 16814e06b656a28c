"""--embed, --unsure, the label -1, and the pairs of classes that are confused."""

import json
import pickle
import shutil
import sys
import unicodedata
import zipfile
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from specimens import write_tiny_encoder

import impanel
from impanel import AutoClassifier, SelectiveClassifier
from impanel._runtime.deadline import Deadline
from impanel.classifiers.auto.portfolio import schedule
from impanel.classifiers.auto.sizing import ProblemSize
from impanel.encoding.text import embedded
from impanel.errors import ImpanelWarning, InputError
from impanel.metrics.metric import confused_pairs
from impanel.metrics.predictions import Predictions
from impanel.screening.screen import Roles, screened
from impanel.storage.packing import Packer
from impanel.table.dataset import Dataset
from impanel.table.sentence_encoder import SentenceEncoder
from impanel.table.texts import Texts, gaps_and_words

WORDS = {
    "animal": "dog cat horse rabbit sheep cow goat mouse lion tiger",
    "food": "bread cheese soup pizza rice salad cake pasta butter sandwich",
    "vehicle": "car truck bus train bicycle tractor taxi van tram motorcycle",
}
PHRASES = ["we saw the {} today", "she asked about a {}", "is that {} yours", "he wants my {} now"]
NEW = pd.DataFrame({"text": [f"they talked of the {w}" for w in ("donkey", "omelette", "scooter")]})


def sentences():
    rows = [
        (phrase.format(word), kind)
        for kind, words in WORDS.items()
        for word in words.split()
        for phrase in PHRASES
    ]
    return pd.DataFrame(rows, columns=["text", "kind"]).sample(frac=1, random_state=0)


def quick(**settings):
    settings = {"portfolio": ["linear"], "time_budget": None, "cv": 0.3, "n_jobs": 1} | settings
    return AutoClassifier(independent=True, random_state=0, **settings)


@pytest.fixture(scope="module")
def real():
    """A model on the default encoder, which is downloaded once."""
    pytest.importorskip("onnxruntime")
    table = sentences()
    return quick(embed=True).fit(table[["text"]], table["kind"])


@pytest.fixture
def tiny(tmp_path):
    pytest.importorskip("onnxruntime")
    meanings = {
        word: vector
        for words, vector in zip(WORDS.values(), ([4, 0, 0], [0, 4, 0], [-4, -4, 0]), strict=True)
        for word in words.split()
    }
    return write_tiny_encoder(tmp_path, meanings | {"donkey": [4, 0, 0], "omelette": [0, 4, 0]})


def test_words_that_training_never_saw_are_known_by_their_meaning(real):
    assert real.predict(NEW).tolist() == list(WORDS)
    reasons = impanel.predict(real, NEW, reasons=1)["reason_1"]
    assert [reason.split('"')[1] for reason in reasons] == ["donkey", "omelette", "scooter"]


def test_a_saved_model_needs_no_hub_and_answers_each_row_as_if_alone(real, tmp_path, monkeypatch):
    impanel.save(real, tmp_path / "model")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    rows = pd.DataFrame({"text": [*NEW["text"], None, "", "long " * 3000]})
    alone = np.vstack([real.predict_proba(rows[i : i + 1]) for i in range(len(rows))])
    together = impanel.load(tmp_path / "model").predict_proba(rows[::-1])[::-1]
    np.testing.assert_allclose(together, alone, atol=1e-12)
    assert b"we saw the dog" not in zipfile.ZipFile(tmp_path / "model").read("model.json")
    assert b"we saw the dog" not in pickle.dumps(real)


def test_export_says_why_it_cannot_hold_the_encoder(real):
    with pytest.raises(InputError, match="--embed, since standard ONNX has no operator"):
        impanel.to_onnx(real)
    with pytest.raises(InputError, match="either --exportable or --embed"):
        quick(embed=True, exportable=True).fit(NEW, [0, 1, 0])


def test_a_vector_is_the_mean_of_the_tokens_or_the_first_if_the_encoder_says_so(tiny):
    np.testing.assert_allclose(SentenceEncoder.load(tiny).vector("dog a b c"), [0.8, 0, 0.6])
    (tiny / "1_Pooling").mkdir()
    (tiny / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    np.testing.assert_allclose(SentenceEncoder.load(tiny).vector("dog a b c"), [1, 0, 0])


def pooling(folder, config):
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(config))
    return SentenceEncoder.load(folder).vector("dog a b c")


def test_the_pooling_mode_is_followed_or_refused(tiny):
    for mode, vector in (("cls", [1, 0, 0]), (["cls"], [1, 0, 0]), ("mean", [0.8, 0, 0.6])):
        np.testing.assert_allclose(pooling(tiny, {"pooling_mode": mode}), vector)
    for config in ({"pooling_mode": "lasttoken"}, {"pooling_mode_max_tokens": True}):
        with pytest.raises(InputError, match="asks for 'mean' or 'cls'"):
            pooling(tiny, config)


def test_weights_beside_the_graph_go_into_the_model(tiny, tmp_path):
    pytest.importorskip("onnxruntime", minversion="1.32")  # older ones may refuse such weights
    onnx, table = pytest.importorskip("onnx"), sentences()
    (path,) = tiny.rglob("model.onnx")
    how = {"save_as_external_data": True, "location": "model.onnx_data", "size_threshold": 0}
    onnx.save(onnx.load(path), path, **how)
    model = quick(embed=tiny).fit(table[["text"]], table["kind"])
    impanel.save(model, tmp_path / "saved")
    path.with_name("model.onnx_data").unlink()
    assert impanel.load(tmp_path / "saved").predict(NEW[:2]).tolist() == ["animal", "food"]
    with pytest.raises(InputError, match="model.onnx_data"):
        SentenceEncoder.load(tiny)


def test_a_multilingual_tokenizer_gets_composed_text(tiny):
    hub, onnx = pytest.importorskip("huggingface_hub"), pytest.importorskip("onnx")
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    try:
        shutil.copy(hub.hf_hub_download(name, "tokenizer.json"), tiny / "tokenizer.json")
    except Exception:
        pytest.skip("needs the Hugging Face hub")
    (path,) = tiny.rglob("model.onnx")
    graph, meanings = onnx.load(path), np.random.default_rng(0).normal(size=(250_100, 3))
    (table,) = graph.graph.initializer
    table.CopyFrom(onnx.numpy_helper.from_array(meanings.astype(np.float32), table.name))
    onnx.save(graph, path)
    texts = ["배송이 너무 늦었어요", "ありがとうございます", "Tôi rất hài lòng với sản phẩm"]
    tokenizer = import_module("tokenizers").Tokenizer.from_str(
        (tiny / "tokenizer.json").read_text("utf-8")
    )
    encode = tokenizer.compile().encode
    expected = [meanings[ids.ids].mean(axis=0) for ids in map(encode, texts)]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    cells = pd.Series([*texts, *(unicodedata.normalize("NFD", text) for text in texts)])
    vectors = Texts.of(cells, {""}).vectors(SentenceEncoder.load(tiny))
    np.testing.assert_allclose(vectors, [*expected, *expected], atol=1e-5)


def test_each_distinct_text_is_encoded_once_for_all_folds(tiny, monkeypatch):
    asked, vector = [], SentenceEncoder.vector
    monkeypatch.setattr(SentenceEncoder, "vector", lambda s, t: asked.append(t) or vector(s, t))
    table = pd.concat([sentences(), sentences()[:20]])
    quick(embed=tiny, cv=2).fit(table[["text"]], table["kind"])
    assert sorted(text for text in asked if text != "a text") == sorted(sentences()["text"])


def test_a_pool_reads_meaning_and_stores_no_vector(tiny):
    table = sentences()
    model = SelectiveClassifier([KNeighborsClassifier()], embed=tiny, cv=2, random_state=0)
    assert model.fit(table[["text"]], table["kind"]).predict(NEW[:2]).tolist() == ["animal", "food"]
    (packer := Packer()).pack(model)
    vector = SentenceEncoder.load(tiny).vector("we saw the dog today")
    for array in (array for array in packer.arrays if array.dtype.kind == "f"):
        assert not np.isclose(array[..., None], [vector[0], 4 * vector[0]], 0, 1e-7).any()


def test_an_encoder_that_the_budget_cannot_pay_for_is_left_out_with_a_note(tiny):
    table = sentences()
    data = screened(Dataset.of(table[["text"]], table["kind"]), Roles(reads_text=True))
    with pytest.warns(ImpanelWarning, match="120 texts would take .* pass --time"):
        assert embedded(data, tiny, 1, Deadline(0)).sentence_encoder is None


@pytest.mark.parametrize(("copies", "wave"), [(1, 0), (5, 2)])
def test_members_on_texts_that_recur_wait_for_the_others(tiny, copies, wave):
    table = pd.concat([sentences()] * copies)
    data = screened(Dataset.of(table[["text"]], table["kind"]), Roles(text="text", reads_text=True))
    planned = schedule(ProblemSize.of(embedded(data, tiny, 1), 60), ["linear"])
    assert [its_wave for its_wave, _, one in planned if "embed" in one.name] == [wave, wave]


def test_what_keeps_an_encoder_from_running_is_said_in_one_message(tiny, monkeypatch):
    import huggingface_hub

    def offline(*args, **options):
        raise OSError("no network")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    monkeypatch.setattr(huggingface_hub, "model_info", offline)
    with pytest.raises(InputError, match="could not be downloaded.*--encoder FOLDER"):
        SentenceEncoder.load(True)
    (tiny / "model.onnx").write_text("cut short")
    with pytest.raises(InputError, match="does not run"):
        SentenceEncoder.load(tiny)
    (tiny / "model.onnx").unlink()
    with pytest.raises(InputError, match="needs the files tokenizer.json and onnx/model.onnx"):
        SentenceEncoder.load(tiny)
    with pytest.raises(InputError, match="adacost cannot use --embed"):
        impanel.fit(sentences(), target="kind", method="adacost", embed=True)
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(InputError, match=r"pip install 'impanel\[text\]'"):
        SentenceEncoder.load(True)


def test_a_fit_downloads_nothing_unasked_and_points_to_both_flags(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    table, path, model = sentences(), tmp_path / "rows.csv", tmp_path / "model"
    table.assign(kind=table["kind"].where(np.arange(120) < 90)).to_csv(path, index=False)
    fitted = run("fit", path, "--target", "kind", "--time", 1, "--jobs", 1, "-o", model)
    assert "--embed may help" in fitted.err
    assert "--unsure" in fitted.err
    header, *rows = run("predict", model, path, "--unsure", 5, "--keep", "text").out.splitlines()
    assert header == "row,text,prediction"
    assert len(set(rows)) == 5
    assert all(int(row.split(",")[0]) > 90 for row in rows)  # the others have labels


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("माल टूटा है।", "माल टूटा है"),
        ("届いた商品は壊れていた。OK", "届いた 商品は 壊れていた OK"),
        ("我们收到垃圾!", "我们 收到 垃圾"),
        ("สินค้าดีครับ", "สินค้า ดี ครับ"),
    ],
)
def test_reasons_name_whole_words_in_every_script(text, words):
    assert "".join(pieces := gaps_and_words(text)) == text
    assert pieces[1::2] == words.split()


@pytest.fixture(scope="module")
def by_sign():
    X = pd.DataFrame(np.random.default_rng(0).uniform(-3, 3, (200, 2)), columns=["x", "z"])
    return quick().fit(X, (X["x"] > 0).astype(int).rename("y"))


def test_the_rows_to_label_are_unsure_and_unlike_each_other(by_sign):
    random = np.random.default_rng(1)
    # Most of the doubtful rows are alike, and nearer to the border than the others are.
    z = np.repeat([-2.5, 0, 2.5], [8, 14, 8]) + random.normal(0, 0.02, 30)
    grid = pd.DataFrame({"x": np.linspace(-1, 1, 2001)})
    border = [grid["x"][by_sign.predict(grid.assign(z=one)).argmax()] for one in z]
    doubtful = pd.DataFrame({"x": border + 0.02 * (abs(z) > 1), "z": z})
    sure = pd.DataFrame({"x": random.choice([-2.5, 2.5], 270), "z": random.uniform(-3, 3, 270)})
    table = pd.concat([sure, doubtful], ignore_index=True)
    listed = impanel.predict(by_sign, table, unsure=3, keep="z")
    assert (listed["row"] == listed.index + 1).all()
    assert (listed.index >= 270).all()
    assert sorted((2 * listed["z"]).round()) == [-5, 0, 5]


def test_copies_and_labelled_rows_are_not_listed(by_sign):
    table = pd.DataFrame({"x": [0, 0, 0.1, 1, 2], "z": 0.0, "y": [np.nan, np.nan, 1, -1, np.nan]})
    with pytest.warns(ImpanelWarning, match="only 3 different rows"):
        assert impanel.predict(by_sign, table, unsure=4)["row"].tolist() == [1, 4, 5]
    with pytest.warns(ImpanelWarning, match="Every row has a label"):
        assert len(impanel.predict(by_sign, table.assign(y=1), unsure=2)) == 2
    with pytest.raises(InputError, match="either --top or --unsure"):
        impanel.predict(by_sign, table, unsure=2, top=2)


@pytest.mark.parametrize(
    ("labels", "is_noted"),
    [([-1, 0, 1], True), (["-1", "0", "1"], True), ([-1, 1], False), ([-2, -1, 0, 1], False)],
)
def test_minus_one_does_not_silently_become_a_class(labels, is_noted):
    X, y = np.arange(60.0)[:, None], np.resize(labels, 60)
    model = SelectiveClassifier([KNeighborsClassifier()], cv=0.3).fit(X, y)
    assert any("no label" in note for note in model.notes_) == is_noted


def test_confused_pairs_are_the_commonest_mistakes():
    y, said = np.array([0, 0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 2, 1, 2])
    assert confused_pairs(Predictions(y, np.eye(3)[said], classes="abc")) == [
        {"class": "a", "taken_for": "b", "rows": 2, "share_of_class": 0.5},
        {"class": "b", "taken_for": "c", "rows": 1, "share_of_class": 0.5},
    ]


def test_with_many_classes_evaluate_leads_with_the_confused_pairs():
    table = pd.DataFrame({"x": np.arange(20.0).repeat(8), "y": np.arange(20).repeat(8)})
    model = SelectiveClassifier([KNeighborsClassifier()], cv="train").fit(table[["x"]], table["y"])
    result = impanel.evaluate(model, table.assign(x=table["x"].replace(13, 14) + 0.1))
    lines = result.to_text().partition("Most confused\n")[2].splitlines()
    assert lines[1].split() == ["13", "14", "8", "100%"]
    assert not any(line.startswith("19") for line in lines)
    assert len(json.loads(result.to_json())["classes"]) == 20
