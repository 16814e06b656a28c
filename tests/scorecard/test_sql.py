"""On real databases, the SQL gives the card's answer or an error, whatever a column's type."""

import sqlite3
import unicodedata
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from servers import postgresql_server

from impanel import ScorecardClassifier
from impanel.scorecard.card import named_by
from impanel.table.notation.base import Notation, attach_notations

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

NAME = 'the "cell" \\'
SEEDS = range(2)


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def db(request):
    if request.param == "postgresql":
        with postgresql_server("tiger-lily") as (connection, _):
            yield connection
    else:
        library = sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")
        with closing(library.connect(":memory:")) as connection:
            yield connection


def is_postgresql(db):
    return "psycopg" in type(db).__module__


def card_on(values, seed=0, notation=None):
    """A card on which neighbouring values have very different points."""
    random = np.random.default_rng(seed)
    places = random.integers(len(values) + 1, size=1500)
    X = pd.DataFrame({NAME: pd.Series([*values, None]).iloc[places].array})
    if notation:
        attach_notations(X, {NAME: notation})
    y = random.random(1500) < np.where(places % 2, 0.9, 0.1) + places / 300
    settings = {"cv": 0.3, "independent": True, "use": [NAME], "random_state": 0, "n_jobs": 1}
    return ScorecardClassifier(max_lines=20, **settings).fit(X, y)


def in_database(db, model, kind, cells):
    mark, name = "%s" if is_postgresql(db) else "?", NAME.replace('"', '""')
    db.execute("DROP TABLE IF EXISTS t")
    db.execute(f'CREATE TABLE t (i INTEGER, "{name}" {kind})')
    rows = ", ".join(f"({i}, {mark})" for i in range(len(cells)))
    db.execute(f"INSERT INTO t VALUES {rows}", list(cells))
    return np.ravel(db.execute(f"SELECT {sql_of(model)} FROM t ORDER BY i").fetchall())


@cache
def sql_of(model):
    return model.to_sql(True)


def check(db, model, kind, cells, meant=None):
    rows = pd.DataFrame({NAME: pd.Series(cells if meant is None else meant)})
    expected = model.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(in_database(db, model, kind, cells), expected, err_msg=str(cells))


def check_or_error(db, model, kind, cell, meant=None):
    try:
        check(db, model, kind, [cell], meant and [meant])
    except Exception as error:
        if not any(words in str(error) for words in ("card cannot read", "integer overflow")):
            raise


def refuses(db, model, cell):
    with pytest.raises(Exception, match=r"card cannot read|integer overflow"):
        in_database(db, model, "TEXT", [cell])


@pytest.mark.parametrize("seed", SEEDS)
def test_numbers_and_their_markers_in_every_type(db, seed):
    values = (np.random.default_rng(seed).integers(-300, 300, 12) / [10, 100][seed]).tolist()
    model = card_on(sorted(values), seed, Notation("number", ".", na=["-999", "9.9", "unknown"]))
    cells = [*values, *map(named_by, model.card_.columns[0].cuts), -999.0, 9.9, None]
    for kind in ("REAL", "DOUBLE PRECISION", "NUMERIC(12, 3)", "TEXT"):
        check(db, model, kind, cells)
    check(db, model, "DOUBLE PRECISION", [np.inf, -np.inf, np.nan, 1e-7, 1e22])
    check(db, model, "TEXT", ["-999.00", " NA", "unknown", "", "+1.5", "1E1"])
    for cell in ("1,200", "12 kg", "(3)", "abc", "-", "1-2", "1.2.3", "5e", "<5", "2024-01-31"):
        refuses(db, model, cell)


def test_a_saved_card_whose_cuts_lie_on_values(db):
    model = card_on(values := [0.1, 0.3, 0.6, 2 / 3, 0.7, 1.1])
    (lines,) = model.card_.columns
    model.card_ = replace(model.card_, columns=[replace(lines, cuts=np.array(values[:-1]))])
    check(db, model, "REAL", [0.1, 0.3, 0.6, 0.7, 1.1])
    check(db, model, "DOUBLE PRECISION", [*values, 0.1 + 0.2])


def test_a_point_is_not_guessed_where_training_had_decimal_commas(db):
    model = card_on([0.5, 1.234, 1234.0], notation=Notation("number", ","))
    check(db, model, "DOUBLE PRECISION", [0.5, 1.234, 1234.0])
    refuses(db, model, "1.234")


@pytest.mark.parametrize("scale", [1e-6, 0.1, 0.01, 1 / 7, 19_999.99])
@pytest.mark.parametrize("trained", [np.float64, np.float32])
def test_single_precision_changes_no_answer(scale, trained):
    values = np.arange(-3, 12) * scale
    model = card_on(values.astype(trained).tolist())
    rows = pd.DataFrame({NAME: [*values, *map(named_by, model.card_.columns[0].cuts)]})
    assert len(model.points()) > 10
    np.testing.assert_array_equal(model.row_points(rows.astype("float32")), model.row_points(rows))


def test_truth_values(db):
    model = card_on([False, True])
    check(db, model, "BOOLEAN", [True, False, None])
    check(db, model, "NUMERIC(3, 2)", [1, 0])
    check_or_error(db, model, "TEXT", "yes")


def test_times_of_day(db):
    times = ["00:00:00", "08:30:00", "08:30:01", "09:00:00.5", "14:15:00", "23:59:59"]
    model = card_on(pd.to_timedelta(times).tolist())
    for kind in ("TIME", "INTERVAL", "TEXT"):
        check(db, model, kind, [*times, "08:45:00", None])
    check(db, model, "TEXT", ["08:30", "14:16"])
    for cell in ("1 day 02:00:00", "2:30 PM", "08:30:00+02", "30600000000000"):
        refuses(db, model, cell)


def test_dates_in_any_style_and_zone(db):
    days = pd.date_range("2024-02-26", periods=8)
    model, dates = card_on(days.tolist()), [*days.strftime("%Y-%m-%d"), None]
    moments = [f"{day} {time}" for day in dates[:-1] for time in ("00:00:00", "23:59:59.5")]
    for kind, cells in (("DATE", dates), ("TIMESTAMP", moments), ("TEXT", moments)):
        check(db, model, kind, cells)
    for cell in ("01/03/2024", "2024-03-01 23:30:00-05:00", "2023-02-29", "0000-00-00", "45352"):
        refuses(db, model, cell)
    if isinstance(db, sqlite3.Connection):
        return
    for style in ("German", "SQL, DMY", "Postgres", "ISO") if is_postgresql(db) else ():
        db.execute(f"SET DateStyle = '{style}'")
        check_or_error(db, model, "DATE", dates[4])
    for zone in ("Asia/Tokyo", "America/Lima", "UTC"):
        db.execute(f"SET TimeZone = '{zone}'")
        for moment in moments[4:6]:
            check_or_error(db, model, "TIMESTAMPTZ", f"{moment}+00:00")
    check(db, model, "TIMESTAMPTZ", [f"{moment}+00:00" for moment in moments])


def test_codes_in_every_type(db):
    model = card_on(["1", "2", "0.1", "007", "7", "10"], notation=Notation(na=["-999"]))
    for kind in ("REAL", "DOUBLE PRECISION", "NUMERIC(8, 2)"):
        check(db, model, kind, [1, 2, 0.1, 7, 10, -999, 55, None])
    check(db, model, "TEXT", ["+1", "1,0", "TRUE", "007", "7", "07", "1e1", "-999", "-999.0", "x"])
    check(db, card_on(["1", "0", "2"]), "BOOLEAN", [True, False])


WORDS = {
    "loose": ["New York", "Köln", "STRASSE", "Москва", "Huế", "서울", "a\\", "O'Neil\\n", "50%_"],
    "turkish": ["kır", "kir", "İzmir", "ılık"],
    "exact": ["aB", "Ab", "é x", "éx"],
}
RESPELLINGS = [
    str.upper,
    str.lower,
    str.title,
    lambda text: text.replace(" ", ""),
    lambda text: f"\t{text}\xa0",
    lambda text: unicodedata.normalize("NFD", text),
]


@cache
def worded(rule):
    model = card_on(WORDS[rule])
    assert model.schema_[NAME].matching == rule
    return model


@pytest.mark.parametrize("rule", WORDS)
def test_usual_spellings_and_unseen_categories_get_their_points(db, rule):
    cells = [change(word) for word in WORDS[rule] for change in (str, *RESPELLINGS)]
    cells += ["Zürich", "Тверь", "東京", "Yorken", "Straße", "\\N", "\tNA", "", None]
    for setting in ("off", "on") if is_postgresql(db) else ("",):
        if setting:
            db.execute(f"SET standard_conforming_strings = {setting}")
        check(db, worded(rule), "TEXT", cells)


@pytest.mark.parametrize("rule", WORDS)
def test_no_spelling_gets_other_points_than_the_cards(db, rule):
    random = np.random.default_rng(0)
    ways = [
        *[str] * 6,
        *RESPELLINGS,
        lambda one: chr(ord(one) + 0xFEE0) if "!" <= one <= "~" else one,
        lambda one: one + "\u200b",
    ]
    for word in random.choice(WORDS[rule], 40).tolist():
        cell = "".join(ways[random.integers(len(ways))](one) for one in word)
        check_or_error(db, worded(rule), "TEXT", cell)
    for cell in (f"{word}\r", f"\r{word}", "NA\r", "\rNA", "New\r\nYork", "New\tYork"):
        check_or_error(db, worded(rule), "TEXT", cell)


def test_sqlite_does_not_take_an_absent_column_for_a_category():
    with closing(sqlite3.connect(":memory:")) as db, suppress(sqlite3.OperationalError):
        pytest.fail(str(db.execute(f"SELECT {sql_of(worded('loose'))}").fetchall()))
