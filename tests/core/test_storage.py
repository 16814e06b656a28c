import json
import zipfile
from dataclasses import replace

import joblib
import numpy as np
import pytest
from samples import mixed_table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestCentroid
from subjects import small_pool

from impanel import AutoClassifier, SelectiveClassifier, load, save
from impanel._runtime.storable import FORMS, storable
from impanel.classifiers.panel import PanelClassifier
from impanel.errors import InputError
from impanel.selection import All, Greedy, StaticSelector
from impanel.storage import model_file, upgrades
from impanel.storage.packing import Unpacker

X, Y = mixed_table(60)


@pytest.fixture(scope="module")
def model(few_trees):
    return SelectiveClassifier(selector=All(), cv=2, random_state=0).fit(X, Y)


@pytest.fixture
def path(model, tmp_path):
    save(model, tmp_path / "m.impanel")
    return tmp_path / "m.impanel"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        manifest, arrays = json.loads(archive.read("model.json")), archive.read("arrays.bin")
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(manifest))
        archive.writestr("arrays.bin", arrays)


def test_the_seven_classifiers_reload_and_save_again_byte_for_byte(model, path, tmp_path):
    np.testing.assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))
    save(load(path), tmp_path / "again")
    arrays = [zipfile.ZipFile(file).read("arrays.bin") for file in (path, tmp_path / "again")]
    assert arrays[0] == arrays[1]


def test_splitters_and_callables_are_not_stored(tmp_path):
    selector = Greedy(lambda y, proba: np.mean(proba.argmax(axis=1) != y))
    model = SelectiveClassifier(small_pool(), selector, cv=KFold(2)).fit(X, Y)
    save(model, tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert (loaded.pool, loaded.cv, loaded.selector_.metric) == (None, 5, "log_loss")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_settings_that_are_lists_are_stored_but_not_a_list_of_folds(tmp_path):
    folds = [(train.tolist(), test.tolist()) for train, test in KFold(2).split(X)]
    lists = {"portfolio": ["linear"], "use": [X.columns[0]], "levels": sorted(set(Y))[::-1]}
    save(AutoClassifier(cv=folds, n_jobs=1, **lists).fit(X, Y), tmp_path / "m")
    settings = load(tmp_path / "m").get_params()
    assert {name: settings[name] for name in lists} == lists
    assert settings["cv"] == 5


def test_a_users_static_selector_is_stored_as_its_weights(tmp_path):
    class Favourites(StaticSelector):
        def choose(self, votes):
            return [1, 0, 3]

    save(SelectiveClassifier(small_pool(), Favourites()).fit(X, Y), tmp_path / "m")
    np.testing.assert_allclose(load(tmp_path / "m").member_weights(X[:1]), [[0.25, 0.75]])


def test_other_members_are_refused_by_name_and_joblib_takes_them(path):
    before = path.read_bytes()
    pool = [*small_pool(), ("hist", HistGradientBoostingClassifier(max_iter=2)), NearestCentroid()]
    model = SelectiveClassifier(pool, All(), cv=2).fit(X[["income", "noise"]], Y)
    with pytest.raises(InputError, match=r"'hist' \(HistGrad.*'NearestCentroid'.*joblib"):
        save(model, path)
    assert path.read_bytes() == before
    joblib.dump(model, path)
    np.testing.assert_array_equal(joblib.load(path).predict_proba(X), model.predict_proba(X))
    with pytest.raises(InputError, match="not an impanel model file"):
        load(path)


def test_only_fitted_classifiers_of_impanel_are_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save(SelectiveClassifier(), tmp_path / "m")
    with pytest.raises(InputError, match="not NearestCentroid.*joblib"):
        save(NearestCentroid(), tmp_path / "m")


def test_a_write_that_fails_midway_leaves_the_old_file_and_no_other(model, path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(zipfile.ZipFile, "open", full_disk)
    with pytest.raises(InputError, match="Cannot write .* No space"):
        save(model, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=99), "format version 99.*Upgrade impanel"),
        (lambda m: m["objects"][0].update(kind="os.system"), "only a newer impanel"),
        (lambda m: m["objects"][-1]["init"].update(hue=1), "with 'hue'.*Upgrade impanel"),
        (lambda m: m["objects"][-1]["fitted"].update(hue=1), "with 'hue'.*Upgrade impanel"),
        (lambda m: m["objects"][-1].update(version=9), "of version 9.*Upgrade impanel"),
        (lambda m: m["arrays"][0].update(dtype="|O"), "damaged"),
        (lambda m: m["arrays"][0].update(shape=[10**12]), "damaged"),
        (lambda m: m["objects"].reverse(), "damaged"),
        (lambda m: m.update(model=None), "damaged"),
    ],
)
def test_files_that_cannot_be_opened_say_why(path, change, message):
    rewrite(path, change)
    with pytest.raises(InputError, match=message):
        load(path)


def test_a_file_past_the_size_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to .* the limit is"):
        load(path)


def test_a_damaged_file_gives_the_same_model_or_a_clear_error(model, path):
    sound, expected, random = path.read_bytes(), model.predict_proba(X), np.random.default_rng(0)
    ends = [*range(60), *range(len(sound) - 150, len(sound))]  # the archive's own headers
    messages = []
    for place in [*ends, *random.integers(len(sound), size=60)]:
        flipped = bytearray(sound)
        flipped[place] ^= 1 << random.integers(8)
        for damaged in (flipped, sound[:place]):
            path.write_bytes(damaged)
            try:
                np.testing.assert_array_equal(load(path).predict_proba(X), expected)
            except InputError as error:
                messages.append(str(error))
    assert len(messages) > 300
    assert all(path.name in message for message in messages)


def test_shapes_that_would_send_a_kernel_astray_are_refused(model):
    trees = next(v.member for v in model.panel_.voters if v.name == "decision-tree")
    with pytest.raises(ValueError, match="tree arrays disagree"):
        replace(trees, baseline=trees.baseline[:, None])
    with pytest.raises(ValueError, match="no classes"):
        replace(model.panel_, n_classes=0)
    arrays = [np.zeros(0), np.zeros(0, np.int32), np.array([0, 10**6, 0], np.int32)]
    with pytest.raises(ValueError, match="sparse rows out of order|non-decreasing"):
        Unpacker([], arrays).unpack({"csr": [{"array": 0}, {"array": 1}, {"array": 2}, [2, 3]]})


def test_a_kind_can_gain_and_rename_fields_and_still_open_its_old_file(model, path, monkeypatch):
    old, cls = FORMS[SelectiveClassifier], SelectiveClassifier
    monkeypatch.setitem(FORMS, cls, old)  # which puts it back afterwards
    kept = [name for name in old.fitted.values() if name != "failures_"]
    monkeypatch.delitem(FORMS, PanelClassifier, raising=False)
    del FORMS[cls]
    storable(
        old.kind,
        fitted=[*kept, "_errors"],
        defaults={"hue_": "teal"},
    )(cls)
    monkeypatch.setitem(upgrades.UPGRADES, old.kind, [upgrades._renamed(failures="errors")])
    loaded = load(path)
    assert (loaded.hue_, loaded._errors) == ("teal", {})
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
