"""What a list by value reaches, in the unit of that value."""

from ..heldout.rows import Bounds
from ..heldout.skill import TOP_SHARE
from ..heldout.value import ValueGains
from .sections import Section, sheet_of
from .wording import amount_text

_TOO_FEW = (
    "What a list by value reaches is not given, as a model keeps no sum that rests on under five "
    "people, or of which one holds half. `impanel evaluate` gives it for any labelled table."
)


def value_opening(gains: ValueGains | None) -> list[str]:
    if gains is None or gains["total"] is None:
        return [_TOO_FEW] * (gains is not None)
    line = min(gains["lines"], key=lambda line: abs(line["share"] - TOP_SHARE))
    column, is_clear = gains["column"], line["gain"]["interval"][0] > 0
    return [
        f"Among {gains['cases']:,.0f} cases, those that are {gains['positive']!r} hold "
        f"{amount_text(gains['total'])} of {column!r}. Acting on the "
        f"{line['share'] * gains['cases']:,.0f} with the highest probability times {column!r} "
        f"reaches {_bounds_text(line['by_value'])} of that. Ranking by probability alone reaches "
        f"{amount_text(line['by_probability']['value'])}, and picking at random "
        f"{amount_text(line['by_chance'])}."
        + " The test cannot show that the value improves on probability alone."
        * (not is_clear)
    ]


def value_section(gains: ValueGains | None) -> Section:
    if gains is None or not gains["lines"]:
        return Section("Acting by value", [_TOO_FEW] * (gains is not None), is_plain=True)
    lead = (
        f"Each amount is the {gains['column']!r} of the {gains['positive']!r} cases that a list "
        f"reaches among {gains['cases']:,.0f} cases. A list by value is ranked by probability "
        "times value, and its gain is over probability alone. Brackets hold 95% intervals."
    )
    lines = [
        {
            "acted on": f"{line['share'] * gains['cases']:,.0f}",
            "by value": _bounds_text(line["by_value"]),
            "by probability": amount_text(line["by_probability"]["value"]),
            "gain": _bounds_text(line["gain"]),
            "at random": amount_text(line["by_chance"]),
        }
        for line in gains["lines"]
    ]
    return Section("Acting by value", [lead, sheet_of(lines)], is_plain=True)


def _bounds_text(amount: Bounds) -> str:
    return "{} ({} to {})".format(*map(amount_text, [amount["value"], *amount["interval"]]))
