"""Numbers with a unit word are numbers, and two units are never mixed."""

import numpy as np
import pandas as pd
import pytest

from impanel import fit, read_table
from impanel.errors import ImpanelWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
AGES = [*range(18, 60)]


@pytest.fixture
def column(read):
    return lambda cells: read("a;y\n" + "".join(f"{c};u\n" for c in cells), target="y")["a"]


@pytest.mark.parametrize("every", [1, 2, 7, 100])
@pytest.mark.parametrize("ages", [AGES, AGES[:8] * 10])
@pytest.mark.parametrize(
    "unit",
    [" anos", "anos", " Mitarbeiter", " years old", "歳", " лет", " ปี", " tuổi", " km/h", "m²"],
)
def test_a_unit_in_some_or_all_cells(column, unit, ages, every):
    cells = [f"{age}{unit * (i % every == 0)}" for i, age in enumerate(ages)]
    with pytest.warns(ImpanelWarning, match="leaving off"):
        assert column(cells).tolist() == ages


@pytest.mark.parametrize(
    "cells",
    [
        ["1 год", "2 года", "5 лет"],
        ["1 Jahr", "2 Jahre", "5 jahre"],
        ["1 mes", "2 meses", "5"],
        ["1 kilometre", "2 kilometres", "5 Kilometres"],
        ["1 año", "2 anos", "5 AÑOS"],
    ],
)
def test_the_forms_of_a_word_are_one_unit(column, cells):
    assert column(cells).tolist() == [1, 2, 5]


@pytest.mark.parametrize(
    ("usual", "others"),
    [
        (" anos", ["20 meses", "30 meses"]),
        (" mW", ["20 MW"]),
        (" kilometres", ["20 kilograms"]),
        ("", ["3 months", "6 months", "9 months"]),
        ("", ["20 mil", "30 mil"]),
        ("", ["20 million"]),
        ("", ["20万"]),
        ("", ["20 kg", "30 lb"]),
    ],
)
def test_another_unit_is_not_mixed_in(column, usual, others):
    with pytest.warns(ImpanelWarning, match="count as missing"):
        found = column([*(f"{age}{usual}" for age in AGES), *others])
    np.testing.assert_array_equal(found, AGES + [np.nan] * len(others))


@pytest.mark.parametrize(
    "cells", [["1st", "2nd", "3rd", "4th", "5th"], ["1 low", "2 mid", "3 high"]]
)
def test_levels_stay_text(column, cells):
    assert column(cells * 5).tolist() == cells * 5


def test_a_long_unit_does_not_hide_the_mark_of_thousands(column):
    numbers = [*range(1_101, 1_140), 465, 20]
    assert column(f"{n:,} Mitarbeiter".replace(",", ".") for n in numbers).tolist() == numbers


@pytest.mark.parametrize("from_file", [True, False])
def test_a_model_reads_the_unit_in_a_file_a_frame_and_a_record(tmp_path, from_file):
    ages = [*range(18, 60, 2)] * 6
    cells = [f"{age} anos" if i % 4 else str(age) for i, age in enumerate(ages)]
    table = pd.DataFrame({"age": cells, "y": np.where(np.array(ages) > 30, "old", "young")})
    table.to_csv(path := tmp_path / "people.csv", index=False)
    model = fit(path if from_file else table, target="y", method="improved-adaboost")
    new = pd.DataFrame({"age": ["21", "33 anos", "19anos", "47 Anos"]})
    new.to_csv(path, index=False)
    assert read_table(path, like=model)["age"].tolist() == [21, 33, 19, 47]
    assert model.predict(new).tolist() == ["young", "old"] * 2
    assert model.predict([{"age": "21 anos"}, {"age": 33}]).tolist() == ["young", "old"]
    with pytest.raises(InputError, match="'6 meses'"):
        model.predict(pd.DataFrame({"age": ["6 meses"]}))
