"""The scan of a block must see the records that a parser sees."""

import csv
import io
import random

import pytest

from impanel.io.reading.line_shapes import Dialect, Records


@pytest.mark.parametrize(
    "dialect",
    [
        Dialect(",", '"', None, False),
        Dialect(",", '"', None, True),
        Dialect(" ", '"', None, True),
    ],
    ids=str,
)
def test_records_agree_with_the_csv_module(dialect):
    draw = random.Random(0)
    for _ in range(300):
        text = "".join(draw.choices('ab,," \n', k=draw.randrange(150))) + "\n"
        records = Records(text.encode(), dialect, first_line=1)
        reader = csv.reader(io.StringIO(text[: records.size]), **vars(dialect))
        rows = [(max(len(row), 1), reader.line_num) for row in reader]
        assert records.cells.tolist() == [cells for cells, _ in rows]
        assert records.line_at([*records.starts, records.size]).tolist() == [
            1,
            *(line + 1 for _, line in rows),
        ]
        # What is left over is one record, whose quote is still open.
        assert len([*csv.reader(io.StringIO(text[records.size :] + "x"), **vars(dialect))]) == 1
