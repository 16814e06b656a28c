"""Each row's strongest columns in words."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.types import Floats, Ints
from ..explanation.explainer import Explainer
from ..table.schema import Table
from .wording import signed, strongest_words


def reason_columns(explainer: Explainer, table: Table, most: int, labels: Ints) -> dict[str, Any]:
    """`reason_1` and so on, by what they add to or take from each row's class in `labels`."""
    names = table.schema.used_names
    most = min(most, len(names))
    # Near certainty a probability hardly moves, so a filler word would tie with the decisive one.
    of_log_odds = replace(explainer, proba=lambda rows: _log_odds(explainer.proba(rows)))

    def reasons(position: int, row: Table) -> list[str]:
        columns, values = explainer.contributions(row)
        label, found = int(labels[position]), []
        for i in np.argsort(-np.abs(values[:, label]), kind="stable")[:most]:
            if not (value := values[i, label]):
                break
            j = int(columns[i])
            is_text = row.schema.free_text[j]
            if is_text and (words := strongest_words(of_log_odds.words(row, j), label, value)):
                found.append(f"{names[j]} has {words} ({signed(value)})")
            else:
                found.append(f"{names[j]} = {row.describe_cell(0, j)} ({signed(value)})")
        return found + [""] * (most - len(found))

    by_rank = zip(*explainer.each_row(reasons, table), strict=True)
    return {f"reason_{rank}": list(texts) for rank, texts in enumerate(by_rank, 1)}


def _log_odds(proba: Floats) -> Floats:
    return np.log(proba + 1e-12) - np.log(np.maximum(1 - proba, 0) + 1e-12)
