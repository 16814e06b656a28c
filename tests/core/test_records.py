"""A dict, or a list of them, is answered as the frame of those rows would be."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from messy import messy_table, new_rows
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from subjects import ESTIMATORS, name_of, quick

from impanel import SelectiveClassifier, read_table
from impanel.errors import InputError
from impanel.table.schema import Schema, plain_records

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

RECORD = {
    "height": 170.5,
    "income": 30_000,
    "noise": None,
    "colour": "red",
    "size": " Large",
    "member": True,
    "since": "2001-02-03",
    "town": "unseen",
    "rooms": 2,
    "id": object(),
}


@pytest.fixture(scope="module")
def model():
    return quick(SelectiveClassifier).fit(*messy_table(2, 0))


@pytest.mark.parametrize("unfitted", ESTIMATORS, ids=name_of)
def test_every_classifier_takes_records(unfitted):
    model, X = quick(type(unfitted)).fit(*messy_table(2, 0, 60)), new_rows(2, 0)[:20]
    records = X.astype(object).where(X.notna(), None).to_dict("records")
    assert plain_records(model.schema_, records) is not None
    np.testing.assert_array_equal(model.predict_proba(records), model.predict_proba(X))
    assert model.predict(records[3]).tolist() == model.predict(X[3:4]).tolist()


def test_a_plain_record_builds_no_frame(model, monkeypatch):
    expected = model.predict_proba(pd.DataFrame([RECORD]))
    monkeypatch.setattr(pd.DataFrame, "__init__", None)
    monkeypatch.setattr(pd.Series, "__init__", None)
    np.testing.assert_array_equal(model.predict_proba(RECORD), expected)


CELLS = [
    *[None, np.nan, pd.NA, pd.NaT, True, False, 0, 1, -3, 2.0, 0.1, np.inf, -1e300, 10**400],
    *[np.float32(0.1), np.int64(2), np.float64("nan"), np.True_, [1], b"red"],
    *["", " ", "red", " RED", "2", "2.0", "1,5", "?", "true", "5%", "tall"],
    *["2001-02-03", "2001-02-03 04:05", "2001-02-03T04:05:06", "2001-02-30", "2001-02-03T24:00"],
    *["2001-02-03T04:05:06+02:00", "03/02/2001", "1850-01-01", "2001-02-03 04:05:60"],
    *[date(2001, 2, 3), datetime(2001, 2, 3, 4, 5, 6), pd.Timestamp("2001-02-03 04:05", tz="CET")],
]


def outcome(encode):
    try:
        table = encode()
    except (ValueError, OverflowError) as error:
        return str(error)
    strings = [[t.strings[i] for i in t.places] for t in table.texts.values()]
    return np.nan_to_num(table.matrix, nan=-12345).tolist(), strings


def test_any_cell_is_read_or_refused_as_in_a_frame(tmp_path):
    (tmp_path / "t.csv").write_text(
        "number;share;flag;day;lap;colour;code;note\n"
        "1,5;5%;true;31/01/2001;14:30:00;red;2;some words\n"
        "2,5;7%;false;01/02/2001;15:30:00;blue;b;others\n"
    )
    X = read_table(tmp_path / "t.csv")
    schema, n_plain = Schema.infer(X).with_texts(["note"], ["code"]), 0
    for name in schema.names:
        one = schema.of_columns(np.array([schema.names.index(name)]))
        for records in ([{name: cell}, {name: None}][:n] for cell in CELLS for n in (1, 2)):
            if (table := plain_records(one, records)) is not None:
                try:
                    frame = pd.DataFrame(records)
                except OverflowError:  # pandas 2 makes no frame of a huge whole number
                    frame = pd.DataFrame(records, dtype=object)
                expected = outcome(lambda: one.encode(frame))  # noqa: B023
                assert outcome(lambda: table) == expected, records
                n_plain += 1
    assert n_plain > 250


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (RECORD | {"height": "tall"}, "'height' held numbers in training, but row 1 has 'tall'"),
        ({k.replace("rooms", "roms"): v for k, v in RECORD.items()}, "Did you mean 'roms'"),
        ({}, "no feature columns"),
    ],
)
def test_mistakes_get_a_frames_message(model, record, message):
    with pytest.raises(InputError, match=message):
        model.predict(record)


def test_a_dict_of_lists_is_columns(model):
    X = new_rows(2, 0)[:3]
    np.testing.assert_array_equal(model.predict_proba(X.to_dict("list")), model.predict_proba(X))


def test_a_pipeline_still_gets_its_frame():
    X, y = messy_table(2, 0)
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["town"]))
    model = quick(SelectiveClassifier, pool=[make_pipeline(columns, LogisticRegression())])
    model.fit(X.to_dict("records"), y)
    assert (
        model.predict_proba(RECORD).tolist() == model.predict_proba(pd.DataFrame([RECORD])).tolist()
    )
