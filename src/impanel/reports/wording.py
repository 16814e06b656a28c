"""Numbers and lists in a reader's words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import percent
from ..heldout.rows import Bounds
from ..heldout.skill import AgainstConstant, Skill


def signed(contribution: float) -> str:
    """Two decimals, and as many more as show a digit."""
    if not contribution:
        return "0"
    return f"{contribution:+.{np.clip(-np.floor(np.log10(abs(contribution))), 2, 6):.0f}f}"


def auc_text(area: float, digits: int) -> str:
    """An area that would be rounded up to 1, and read as perfect, is such as "over 0.999"."""
    return f"over 0.{'9' * digits}" if area < round(area, digits) == 1 else f"{area:.{digits}f}"


def share_text(share: Bounds, of_what: str, digits: int = 0) -> str:
    """Such as "80% of 'late' (71 to 88)"."""
    low, high = (percent(bound, digits).rstrip("%") for bound in share["interval"])
    return f"{percent(share['value'], digits)}{of_what} ({low} to {high})"


def p_text(p: float, digits: int = 3) -> str:
    return f"p < {10**-digits:.{digits}f}" if p < 10**-digits else f"p = {p:.{digits}f}"


def amount_text(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount + 0.0:.3g}"


def cost_text(cost: AgainstConstant | Skill, label: str = "") -> str:
    value, low, high, baseline = map(
        amount_text, (cost["value"], *cost["interval"], cost["baseline"])
    )
    return (
        f"costs {value} per row ({label}{low} to {high}), against {baseline} for always saying "
        f"{cost['always']!r}"
    )


def threshold_text(threshold: Any) -> str:
    """Three digits that count, at either end of the scale."""
    nines = int(-np.log10(max(1 - threshold, 1e-9)))
    return f"{threshold:.{3 + nines}g}"


def in_words(names: Any, last: str = "and") -> str:
    *most, final = map(str, names)
    return f"{', '.join(most)} {last} {final}" if most else final


def classes_text(classes: Sequence[Any], most: int = 12) -> str:
    more = f" and {len(classes) - most:,} more" if len(classes) > most else ""
    return ", ".join(map(str, classes[:most])) + more
