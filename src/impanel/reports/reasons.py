"""In words: each row's strongest columns, and the direction of a column's effect."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.types import Floats, Ints
from ..explanation.effects import Effect
from ..explanation.explainer import Explainer
from ..table.schema import Table
from .wording import signed

_STEADY = 0.6  # the rank correlation of values and contributions from which a direction is named
_FEWEST_IN_A_GROUP, _WORDS = 3, 3


def reason_columns(explainer: Explainer, table: Table, most: int, labels: Ints) -> dict[str, Any]:
    """`reason_1` and so on, by what they add to or take from each row's class in `labels`."""
    names = table.schema.used_names
    most = min(most, len(names))
    # Near certainty a probability hardly moves, so a filler word would tie with the decisive one.
    of_log_odds = replace(explainer, proba=lambda rows: _log_odds(explainer.proba(rows)))

    def reasons(position: int, row: Table, columns: Ints, values: Floats) -> list[str]:
        label, found = int(labels[position]), []
        for i in np.argsort(-np.abs(values[:, label]), kind="stable")[:most]:
            if not (value := values[i, label]):
                break
            j = int(columns[i])
            is_text = row.schema.free_text[j]
            if is_text and (words := _strongest_words(of_log_odds.words(row, j), label, value)):
                found.append(f"{names[j]} has {words} ({signed(value)})")
            else:
                found.append(f"{names[j]} = {row.describe_cell(0, j)} ({signed(value)})")
        return found + [""] * (most - len(found))

    by_rank = zip(*explainer.each_explained(reasons, table), strict=True)
    return {f"reason_{rank}": list(texts) for rank, texts in enumerate(by_rank, 1)}


def _log_odds(proba: Floats) -> Floats:
    return np.log(proba + 1e-12) - np.log(np.maximum(1 - proba, 0) + 1e-12)


def _strongest_words(words: dict[str, Floats], label: int, towards: float, most: int = 3) -> str:
    """The words that push a class most in the direction of `towards`, quoted."""
    pushes = {word: np.sign(towards) * values[label] for word, values in words.items()}
    least = max([0.3 * push for push in pushes.values()] + [0.0])
    strongest = sorted(pushes, key=lambda word: -pushes[word])[:most]
    return ", ".join(f'"{word}"' for word in strongest if pushes[word] > least)


def direction(effect: Effect) -> str:
    """Which values raise the class's probability and which lower it."""
    if not effect.contributions.any():
        return "no effect"
    if effect.kind == "text":
        words = effect.by_word().sort_values()
        raising, lowering = words[words > 0].index[::-1], words[words < 0].index
        return _ups_and_downs(*([f'"{w}"' for w in ws[:_WORDS]] for ws in (raising, lowering)))
    groups = effect.by_group()
    if effect.kind != "category" and abs(trend := effect.trend()) >= _STEADY:
        more = "later" if effect.kind == "date" else "higher"
        gap = groups["mean"].get("missing", 0.0)
        of_gaps = f"; missing {signed(gap)}" if abs(gap) > effect.importance else ""
        return f"{'up' if trend > 0 else 'down'} when {more}{of_gaps}"
    if effect.is_synthetic and effect.kind == "category":  # each was tried in all the rows
        groups["size"] = len(effect.cells)
    # Weighed by their rows, or the rarest and least certain groups would always be named.
    groups = groups[groups["size"] >= min(_FEWEST_IN_A_GROUP, groups["size"].max())]
    means = groups["mean"].iloc[np.argsort(groups["mean"] * np.sqrt(groups["size"]))]
    ends = means[means > 0].tail(1), means[means < 0].head(1)
    return _ups_and_downs(*([f"{k} ({signed(v)})" for k, v in end.items()] for end in ends))


def _ups_and_downs(ups: list[str], downs: list[str]) -> str:
    parts = [f"{way} for {', '.join(some)}" for way, some in [("up", ups), ("down", downs)] if some]
    return "; ".join(parts) or "no clear direction"
