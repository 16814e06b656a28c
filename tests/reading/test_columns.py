import numpy as np
import pandas as pd
import pytest
from babel.dates import format_date

from impanel.errors import ImpanelWarning, InputError
from impanel.table.notation.locales import LANGUAGES

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


@pytest.fixture
def column(read):
    def read_cells(cells, name="x", **options):
        quoted = [str(cell).replace('"', '""') for cell in cells]
        return read(f"{name},n\n" + "".join(f'"{cell}",1\n' for cell in quoted), **options)[name]

    return read_cells


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["12,34,567", "1'234.5"], [1234567, 1234.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["(12.5)", "3-", "−4", "+5", "１２"], [-12.5, -3, -4, 5, 12]),
        (["$5", "-$1,200.50", "($3)", "4"], [5, -1200.5, -3, 4]),
        (["5,5 €", "12 €"], [5.5, 12]),
        (["36.6%", "4 %"], [36.6, 4]),
        (["3 kg", "4.5kg"], [3, 4.5]),
        (["1,5E+03", "2,25E-01"], [1500, 0.225]),
        (["007", " 8 ", "#DIV/0!", "None", "inf"], [7, 8, np.nan, np.nan, np.inf]),
        (["<5", "< 0.01", "7", ">100", "≤2", ">= 3"], [4.5, 0.005, 7, 100.5, 2, 3]),
        (["<0,5", "1,5"], [0.45, 1.5]),
        (["35 or more", "21", "Under 18", "65 und älter", "3+"], [35, 21, 17.5, 65, 3]),
        (["< 1 year", "1 year", "2 years", "10+ years"], [0.5, 1, 2, 10]),
        (["<5", "7.5 mg/L", "12 mg/L"], [4.5, 7.5, 12]),
        (["4670円", "12,000円", "▲500円"], [4670, 12000, -500]),
        (["₫5", "7 ₫"], [5, 7]),
        (["12,50zł", "1 200,00 zł"], [12.5, 1200]),
        (["Rp5.000", "Rp 12.500", "Rp 750"], [5000, 12500, 750]),
        (["Rs. 1,50,000/-", "Rs. 75.50"], [150000, 75.5]),
        (["CHF 1'200.–", "CHF -3.50", "-CHF 4"], [1200, -3.5, -4]),
        (["1.200,- €", "3,50 €"], [1200, 3.5]),
        (["100kr", "95kr."], [100, 95]),
        (["5 000 руб.", "12 руб."], [5000, 12]),
        (["٨٥٣٣", "\u200f-١٢٫٥", "۴۲", "१२३", "๙"], [8533, -12.5, 42, 123, 9]),
        (["'-12.5", "'+3", '="12.5"', "7"], [-12.5, 3, 12.5, 7]),
        (["500 रुपये", "20 रुपये"], [500, 20]),
        (["%5", "%7,5"], [5, 7.5]),
        (["52 m²", "7.5 m²"], [52, 7.5]),
    ],
    ids=str,
)
def test_numbers(column, cells, numbers):
    np.testing.assert_array_equal(column(cells), numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "many"],
        ["<=50", ">50"],
        ["1.2 M", "1.5 M", "900"],
        ["10²", "10³"],
        ["<18", "18-24", "25-34", "65+"],
        ["Room 12", "Room 7"],
        ["CAD001", "CAD002"],
        ["V57", "V58.1"],
        ['="007"', '="012"'],
        ["Windows 2000", "Office 2010"],
        ["12 Main St 2020", "7 High St 2021"],
        ["1st", "2nd", "11th"],
        ["$5", "€6"],
        ["5%", "0.05"],
        ["1.2.10", "1.3.11"],
        ["10-20", "20-30"],
        ["None", "Some"],
        ["true", "false", "maybe"],
    ],
    ids=str,
)
def test_text_that_is_nearly_something_else(column, cells):
    assert column(cells).tolist() == cells


def test_a_comma_that_could_be_either(column):
    with pytest.raises(InputError, match="'1,234' could separate.*--decimal"):
        column(["1,234", "5"])
    assert column(["1,234", "5"], decimal=".").tolist() == [1234, 5]
    assert column(["1,234", "5"], decimal=",").tolist() == [1.234, 5]


def test_one_columns_decimal_mark_settles_another(read):
    assert read("a;b\n1.234;0,5\n2.000;1,5\n")["a"].tolist() == [1234, 2000]
    with pytest.raises(InputError, match="'1.234' could separate.*--decimal"):
        read("a;b\n1.234;5\n2.000;1\n")


@pytest.mark.parametrize("mark", ".,")
def test_many_groups_of_three_beside_whole_numbers_are_thousands(read, mark):
    amounts = [465, 87, *range(1_001, 40_000, 3_003)]
    rows = "".join(f"{amount:,}\t1\n" for amount in amounts).replace(",", mark)
    assert read(f"a\tb\n{rows}")["a"].tolist() == amounts


def test_thousands_that_the_file_does_not_settle_need_a_flag(read, column):
    with pytest.raises(InputError, match="'3.782' could separate.*--decimal"):
        column(["3.782", "465"])
    rows = "".join(f"{amount:,};0.5\n" for amount in [465, 87, *range(1_001, 40_000, 3_003)])
    with pytest.raises(InputError, match="column 'a'.*--decimal"):
        read("a;b\n" + rows.replace(",", "."))
    with pytest.raises(InputError, match="'1.001' could separate"):  # far below the first rows
        column([f"{amount:,}".replace(",", ".") for amount in range(500, 1_100)])
    assert column([*range(500, 900), 2.5, 1.25]).iloc[-1] == 1.25
    assert column(["3.782", "465", "0.5"]).tolist() == [3.782, 465, 0.5]


def test_one_message_lists_every_column_that_needs_a_flag(read):
    with pytest.raises(InputError, match="(?s)columns 'a', 'c' need.*--decimal.*--date-order"):
        read('a,b,c\n"1,234",x,01/02/2024\n5,y,03/04/2024\n')


@pytest.mark.parametrize("typo", ["3..7", "4O", "unknown", "9 Mio"])
@pytest.mark.parametrize("levels", [5, 200])
def test_a_few_mistyped_cells_are_missing(column, typo, levels):
    numbers = [i % levels for i in range(200)]
    np.testing.assert_array_equal(column([*numbers, typo]), [*numbers, np.nan])
    assert column([*numbers, typo], categorical="x").iloc[-1] == typo


def test_one_note_names_the_mistyped_cells_of_all_columns(read):
    rows = "".join(f"{i},2024-01-{i}\n" for i in range(10, 30))
    with pytest.warns(ImpanelWarning) as notes:
        read(f"a,b\n{rows}1x,2024-02-30\n")
    assert [str(note.message).partition("missing: ")[2] for note in notes] == [
        "'1x' in data row 21 of column 'a'; '2024-02-30' in data row 21 of column 'b'."
    ]


def test_a_databases_empty_date_is_missing(column):
    assert column([*pd.date_range("2024-01-01", periods=9), *["0000-00-00"] * 9]).count() == 9


def test_a_frequent_word_among_measurements_is_missing_but_another_unit_is_not(column):
    assert column([*range(40), *["not measured"] * 30]).isna().sum() == 30
    with pytest.raises(InputError, match="holds numbers, but also '9 lb'"):
        column([*(f"{i} kg" for i in range(40)), *["9 lb"] * 10])


@pytest.mark.parametrize("codes", [["V57", "E909.1"], ["85123A", "22423B"]], ids=str)
def test_codes_that_mostly_look_like_numbers_are_categories(column, codes):
    cells = [*(f"{250 + i}.80" for i in range(200)), *codes]
    assert column(cells).tolist() == cells
    assert column(cells, numeric="x").isna().sum() == 2


def test_na_replaces_the_markers_in_text_and_matches_numbers_by_value(column):
    assert column(["NA", "EU", "-"], na=["-"]).fillna("missing").tolist() == ["NA", "EU", "missing"]
    assert column(["-999.0", "NA", "3"], na=["-999"]).isna().tolist() == [True, True, False]


def test_na_with_a_decimal_comma(read):
    assert read("a;b\n-9,9;x\n1,5;y\n", na="-9,9")["a"].isna().tolist() == [True, False]


def test_truth_values(column):
    assert column(["TRUE", "false"]).dtype == bool
    assert column(["True", "", "FALSE"]).tolist() == [True, pd.NA, False]


@pytest.mark.parametrize(
    ("cells", "time"),
    [
        (["2024-01-31", "2024-02-03"], ""),
        (["2024/1/31", "2024/2/3"], ""),
        (["31/01/2024", "03/02/2024"], ""),
        (["1/31/24", "2/3/24"], ""),
        (["31.01.2024", "3.2.2024"], ""),
        (["31 Jan 2024", "February 3rd, 2024"], ""),
        (["31-Jan-24", "03-Feb-24"], ""),
        (["2024年1月31日", "2024年2月3日"], ""),
        (["31. 1. 2024", "3. 2. 2024"], ""),
        (["2024. 01. 31.", "2024. 2. 3."], ""),
        (["٣١/٠١/٢٠٢٤", "'03/02/2024"], ""),
        (["31 janv. 24", "3 FEVRIER 2024"], ""),
        (["31.01.2024 r.", "3 lutego 2024 r."], ""),
        (["mié, 31 ene 2024 2:30 p. m.", "3 de febrero de 2024, 14:30"], "14:30"),
        (["31. Januar 2024 um 14:30 Uhr", "3. Feb. 2024, 14:30"], "14:30"),
        (["2024. 1. 31 오후 2:30:00", "2024. 2. 3 오후 2:30:00"], "14:30"),
        (["2024/01/31 2:30:00 下午", "2024年2月3日 下午2:30"], "14:30"),
        (["1/31/2024 2:30 PM", "2/3/2024 2:30 PM"], "14:30"),
        (["2024-01-31T15:30:00+01:00", "2024-02-03T14:30:00Z"], "14:30"),
    ],
    ids=str,
)
def test_dates(column, cells, time):
    expected = [pd.Timestamp(f"2024-01-31 {time}"), pd.Timestamp(f"2024-02-03 {time}"), pd.NaT]
    assert column([*cells, "?"]).tolist() == expected


def test_each_language_as_babel_writes_it(column):
    days = pd.date_range("2023-01-17", periods=12, freq="31D")
    for language in LANGUAGES:
        for length in ("long", "medium"):
            cells = [format_date(day, length, language) for day in days]
            assert column(cells).tolist() == days.tolist(), cells


def test_day_and_month_order(read, column):
    with pytest.raises(InputError, match="'01/02/03'.*--date-order"):
        column(["01/02/03"])
    with pytest.raises(InputError, match="--date-order"):
        column(["31/01/2024", "01/31/2024"])
    for order, day in {"dmy": "2003-02-01", "mdy": "2003-01-02", "ymd": "2001-02-03"}.items():
        assert column(["01/02/03"], date_order=order)[0] == pd.Timestamp(day)
    assert read("a,b\n01/02/2024,31/01/2024\n")["a"][0] == pd.Timestamp("2024-02-01")


def test_an_impossible_date_is_not_turned_around(column):
    cells = [f"{day}/01/2024" for day in range(1, 13)] + ["01/13/2024"]
    with pytest.warns(ImpanelWarning, match="missing: '01/13/2024'"):
        assert pd.isna(column(cells, date_order="dmy")[12])


@pytest.mark.parametrize("last", ["", "?", " padded "])
def test_long_columns_read_as_short_ones(read, last):
    moments = pd.date_range("2024-01-01", periods=20_000, freq="min")
    rows = "".join(f"name {i},{moment},1\n" for i, moment in enumerate(moments))
    table = read(f"a,b,c\n{rows}{last},{last.replace('padded', '')},1\n")
    assert table["a"].fillna("").iloc[-2:].tolist() == ["name 19999", last.strip(" ?")]
    assert table["b"].tolist() == [*moments, pd.NaT]


@pytest.mark.parametrize(
    "labels", [["None", "N/A", "007", "7", "+", "-"], ["007", "1.50"], ["TRUE", "FALSE"]], ids=str
)
def test_labels_stay_as_typed(column, labels):
    assert column(labels * 10, target="x").tolist() == labels * 10


def test_rows_without_a_label_are_counted_and_the_rest_keep_their_numbers(column):
    with pytest.warns(ImpanelWarning, match="Skipped 2 rows without a label.*row 2"):
        assert column(["a", "", " ", " b"], target="x").to_dict() == {0: "a", 3: "b"}


@pytest.mark.parametrize("target", ["x", None], ids=["labels", "categories"])
@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("yes", "Yes"),
        ("no go", "no  go"),
        ("red", "ｒｅｄ"),
        ("Straße", "STRASSE"),
        ("Iğdır", "IĞDIR"),
        ("İzmir", "izmir"),
        ("iPhone", "Iphone"),
    ],
)
def test_spellings_of_one_value_are_merged_unless_kept(column, usual, odd, target):
    cells = [odd, usual, usual]
    with pytest.warns(ImpanelWarning, match="Merged the labels|--similar-labels keep"):
        assert column(cells, target=target).tolist() == [usual] * 3
    assert column(cells, target=target, similar_labels="keep").tolist() == cells


@pytest.mark.parametrize("target", ["x", None], ids=["labels", "categories"])
@pytest.mark.parametrize(
    "cells", [["aB", "Ab", "ab"], ["kır", "kir"], ["v1 12", "v11 2"], ["żal", "zal"]], ids=str
)
def test_values_that_only_look_alike_stay_apart(column, cells, target):
    assert column(cells * 3, target=target).tolist() == cells * 3


def test_a_number_is_one_label_however_it_is_written(column):
    assert column(["+1", "1", "1.0", "1", "-1"], target="x").tolist() == [*"1111", "-1"]


def test_labels_that_differ_in_a_final_point_need_a_flag(column):
    labels = ["yes.", "yes", "yes"]
    with pytest.raises(InputError, match="'yes' and 'yes.' .data row 1.*--similar-labels"):
        column(labels, target="x")
    assert column(labels, target="x", similar_labels="merge").tolist() == ["yes"] * 3
    assert column(labels, target="x", similar_labels="keep").tolist() == labels


@pytest.mark.parametrize("name", ["date", "StartDate", "Bestelldatum", "created_at"])
def test_numbers_under_a_dates_heading_are_dates(column, name):
    expected = [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-03 12:00")]
    assert column([45322, 45325.5], name).tolist() == expected
    assert column(["2024-01-31", "45325,5"], name).tolist() == expected
    assert column([20240131], name).tolist() == expected[:1]
    assert column([45322], name, numeric=name).tolist() == [45322]


@pytest.mark.parametrize("name", ["salary", "updates", "sales_to_date", "steps per day", "days"])
def test_numbers_under_other_headings_are_not(column, name):
    assert column([45322, 45325], name).tolist() == [45322, 45325]


def test_a_label_that_may_mean_missing_is_pointed_out(column):
    with pytest.warns(ImpanelWarning, match="'N/A' counts as a class"):
        assert column(["0", "1", "N/A"], target="x").tolist() == ["0", "1", "N/A"]


@pytest.mark.parametrize("target", ["x", None], ids=["labels", "categories"])
@pytest.mark.parametrize(
    ("others", "is_a_code"),
    [
        ("EU APAC", True),
        ("EMEA LATAM", True),
        ("DE FR ZA", True),
        ("a b", False),
        ("YES NO", False),
        ("OK NG", False),
        ("LOW HIGH", False),
    ],
)
def test_na_is_a_code_only_among_codes_like_it(column, others, is_a_code, target):
    read = column([*others.split(), "NA"], target=target)
    assert read.dropna().tolist() == others.split() + ["NA"] * is_a_code


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (["22-Dec-75", "14-Mar-70"], [1975, 1970]),
        (["31/01/85", "30/01/55"], [1985, 1955]),
        (["31/01/28", "30/01/55", "30/01/80", "30/01/99"], [1928, 1955, 1980, 1999]),
        (["Jan 31, 99", "Jan 31, 04"], [1999, 2004]),
        (["31/01/24", "30/01/33"], [2024, 2033]),
    ],
    ids=str,
)
def test_short_years_stay_together(column, cells, years):
    assert column(cells).dt.year.tolist() == years


def test_a_century_on_which_programs_disagree_is_pointed_out(column):
    with pytest.warns(ImpanelWarning, match="as 1950 to 1989.*four digits"):
        column(["31/01/85", "30/01/55"])


@pytest.mark.parametrize("sep", ",\t")
@pytest.mark.parametrize("scores", [[1.25, 3.5], [1.512, 2.125]])
def test_ticked_boxes_are_no_decimals(read, sep, scores):
    with pytest.warns(ImpanelWarning, match="'picks' as text.*--numeric"):
        table = read(f'picks{sep}score\n"1,3"{sep}{scores[0]}\n2{sep}{scores[1]}\n')
    assert table.to_dict("list") == {"picks": ["1,3", "2"], "score": scores}


def test_a_lone_column_that_may_be_ticked_boxes_is_pointed_out(column):
    with pytest.warns(ImpanelWarning, match="decimal comma.*--categorical"):
        assert column(["1,5", "2"]).tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$67,349", "$0", "$1,200"], [67349, 0, 1200]),
        (["£1,200", "£12,000"], [1200, 12000]),
        (["1.200 €", "950 €"], [1200, 950]),
        (["$3.459", "$3.199"], [3.459, 3.199]),
        (["1 year", "2 years"], [1, 2]),
    ],
    ids=str,
)
def test_whole_amounts(column, cells, numbers):
    assert column(cells).tolist() == numbers


@pytest.mark.parametrize("cells", [["001", "01", "1", "010"], ["10001", "02134"]], ids=str)
def test_codes_keep_their_zeros(read, cells):
    text = "code,n\n" + "".join(f"{cell},1\n" for cell in cells)
    with pytest.warns(ImpanelWarning, match="as text.* the code .*--numeric"):
        assert read(text)["code"].tolist() == cells
    assert read(text, numeric="code")["code"].tolist() == [*map(int, cells)]


def test_unevenly_padded_counts_stay_numbers_with_a_note(column):
    with pytest.warns(ImpanelWarning, match="as numbers, though it has '01'"):
        assert column(["01", "0", "67"]).tolist() == [1, 0, 67]


@pytest.mark.parametrize(
    "levels",
    [
        ["0 - not likely", *"123456789", "10 - very likely"],
        [*"012345678", "nine or more"] * 2,
        ["1 star", "2 stars", "no rating"],
    ],
    ids=lambda levels: levels[0],
)
def test_a_few_spelled_out_levels_are_categories(column, levels):
    assert column(levels).tolist() == levels


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2021/03/01 6:17:13 PM GMT+2", "2021-03-01 16:17:13"),
        ("2021-03-01 18:17 UTC-05:30", "2021-03-01 23:47"),
        ("2021-03-01 18:17:13 PST", "2021-03-02 02:17:13"),
        ("2021-07-01 18:17:13 Europe/Berlin", "2021-07-01 16:17:13"),
        ("2021-03-01T18:17:13.5+01:00[Europe/Paris]", "2021-03-01 17:17:13.5"),
        ("Mon, 01 Mar 2021 18:17:13 +0200", "2021-03-01 16:17:13"),
        ("Mon Mar 01 2021 18:17:13 GMT+0200 (EET)", "2021-03-01 16:17:13"),
        ("Mon Mar 01 18:17:13 CET 2021", "2021-03-01 17:17:13"),
        ("March 1, 2021 at 12:05 a.m.", "2021-03-01 00:05"),
        ("9999-12-31", "9999-12-31"),
        *((period, "2024-04-01") for period in ["2024-04", "2024Q2", "Q2 2024", "Apr 2024"]),
        *((week, "2024-04-01") for week in ["2024-W14", "2024-04-01/2024-04-07"]),
    ],
)
def test_stamps_and_periods(column, cell, moment):
    assert column([cell]).to_numpy()[0] == np.datetime64(moment)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["05:17:13", "14:04", "2:04 PM", "12:30 am"], [19033, 50640, 50640, 1800]),
        (["127:00:01", "-0:00:01.5"], [457201, -1.5]),
        (["1 days 02:00:00", "1 day, 2:00:00", "-1 days +23:00:00"], [93600, 93600, -3600]),
        (["P1DT2H", "PT5M", "1h 30m", "45 min"], [93600, 300, 5400, 2700]),
        (["59:30", "1:02:03", "1:23.5"], [3570, 3723, 83.5]),
    ],
    ids=str,
)
def test_times_of_day_and_durations(column, cells, seconds):
    assert column(cells).dt.total_seconds().tolist() == seconds


@pytest.mark.parametrize(("usual", "odd"), [("1", "1.0"), ("True", "TRUE")])
def test_one_value_in_two_spellings_is_one_label(column, usual, odd):
    with pytest.warns(ImpanelWarning, match="Merged"):
        assert column([odd, usual, usual], target="x").tolist() == [usual] * 3
    assert column(["3.1", "3.10"], target="x").tolist() == ["3.1", "3.10"]
