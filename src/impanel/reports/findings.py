"""What screening found, in words."""

import shlex
from collections.abc import Iterable
from math import isnan

import numpy as np

from ..errors import listed, note, percent
from ..metrics.metric import ACCURACY, AUC
from ..metrics.predictions import Predictions
from ..table.findings import Finding, Kind

_TO_KEEP = " To keep one, add --use {first} (in Python, use=)."
_OVERRULE = "add --independent (in Python, independent=True)"
_CHANGES = (
    "The rows change along {along}: a quick model gets {shuffled} when they are shuffled, but "
    "{later} of later ones."
)
# A kind that is absent gets no note, since the verdict speaks of it.
_NOTES = {
    Kind.CONSTANT: "Left out as constant: {names}.",
    Kind.PERSONAL: "Left out, since they name people: {names}." + _TO_KEEP,
    Kind.ROW_NUMBER: "Left out as identifiers that only number the rows: {names}." + _TO_KEEP,
    Kind.IDENTIFIER: "Left out as identifiers, since they differ in most rows and say nothing of "
    "the label: {names}." + _TO_KEEP,
    Kind.FREE_TEXT: "Left out as free text, which only the method auto reads: {names}.",
    Kind.HUGE: "Left out, since their numbers are too large to be told apart: {names}. Subtract or "
    "divide to bring them under 15 digits.",
    Kind.FILLED_AFTERWARDS: "Left out, since being filled in gives the label away, as if the cells "
    "were written afterwards: {names}. If one is known when you predict, add --use {first} (in "
    "Python, use=).",
    Kind.EMPTY: "Left out {columns:,} columns that are zero in every row.",
    Kind.TEXT_UNREAD: "Only the method auto reads free text, such as {names}.",
    Kind.TEXT_HEADED_AS_KEY: "{names} is headed like an identifier, but is read as text since it "
    "tells of the label. If it is given out only later, add --drop {first}.",
    Kind.PEOPLE: "The {rows:,} rows have {values:,} different values of {names}. Rows that share "
    "one are held out together, so the scores are for new ones. If the rows have nothing to do "
    f"with each other, {_OVERRULE}.",
    Kind.ENTITIES_ACROSS_GROUPS: "The estimate is for rows whose {names} is known, since each "
    "group has several. For new ones it is too good: add --groups {first} (in Python, give fit "
    "groups=).",
    Kind.TIME_ORDER: f"{_CHANGES} So the scores are of later rows than were learned from. If new "
    f"rows will be like a random draw from this table, {_OVERRULE}.",
    Kind.ORDER_ACROSS_GROUPS: f"{_CHANGES} Most groups have both early and late rows, so the "
    "estimate holds out whole groups and ignores time. For later rows of known groups, fit with "
    "--order or --in-order alone.",
    Kind.TINY_CLASSES: "Under {rows} rows have the class {names}, too few to learn or score. "
    "Check the spelling, add rows, or merge classes.",
}


def note_findings(findings: Iterable[Finding]) -> None:
    for one in (one for one in findings if one.kind in _NOTES):
        scores = {
            name: f"{np.mean(rows.predicted == rows.y):.0%} right (AUC {AUC.score(rows):.2f})"
            for name, rows in one.evidence.items()
        }
        names, first = listed(one.names), shlex.quote("".join(one.names[:1]))
        along = names or "the file's order"
        note(_NOTES[one.kind].format(names=names, first=first, along=along, **one.counts, **scores))


def on_giveaways(finding: Finding) -> str:
    names, is_one = finding.names, len(finding.names) == 1
    it, s = ("it", "s") if is_one else ("them", "")
    decides = (
        f"give{s} many labels away"
        if finding.kind == Kind.PARTIAL_GIVEAWAY
        else f"nearly decide{s} the label"
    )
    return (
        f"{listed(names)} alone {decides}: without {it}, a quick model is "
        f"{right_text(finding.evidence['without'])}. If you will not know {it} when you predict, "
        f"expect that score, and leave {it} out: --drop {shlex.quote(','.join(names))}."
    )


def right_text(rows: Predictions) -> str:
    auc = "" if isnan(area := AUC.score(rows)) else f", with an AUC of {area:.2f}"
    return f"right on {percent(ACCURACY.score(rows), 1)} of rows{auc}"
