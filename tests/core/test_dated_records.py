import numpy as np
import pandas as pd
import pytest

from impanel.table.schema import Schema, plain_records


@pytest.mark.parametrize("style", ["%d.%m.%Y", "%m/%d/%Y"])
def test_a_record_with_a_date_in_the_order_of_training_needs_no_frame(style):
    days = pd.date_range("2024-01-01", periods=40)
    schema = Schema.infer(pd.DataFrame({"day": days.strftime(style)}))
    records = [{"day": text} for text in days.strftime(style)]
    assert plain_records(schema, records).matrix.ravel().tolist() == list(19_723 + np.arange(40))
    other_order = {"%d.%m.%Y": "01.25.2024", "%m/%d/%Y": "25/01/2024"}[style]
    assert plain_records(schema, {"day": other_order}) is None
