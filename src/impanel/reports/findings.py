"""What screening found, in words."""

import shlex
from collections.abc import Iterable
from math import isnan

import numpy as np

from ..errors import listed, note, percent
from ..heldout.skill import RARE_SHARE
from ..metrics.metric import ACCURACY, AUC, AVERAGE_PRECISION, RARER
from ..metrics.predictions import Predictions
from ..table.findings import Finding, Kind

_TO_KEEP = " To keep one, add --use {first} (in Python, use=)."
_OVERRULE = "add --independent (in Python, independent=True)"
_CHANGES = (
    "The rows change along {along}: a quick model{which} gets {shuffled} when they are shuffled, "
    "but {later} of later ones."
)
# A kind that is absent gets no note, since the verdict speaks of it.
_NOTES = {
    Kind.CONSTANT: "Left out as constant: {names}.",
    Kind.PERSONAL: "Left out, since a model of them would list who has which label: {names}."
    + _TO_KEEP,
    Kind.ROW_NUMBER: "Left out as identifiers that only number the rows: {names}." + _TO_KEEP,
    Kind.IDENTIFIER: "Left out as identifiers, since few rows share each value: {names}."
    + _TO_KEEP,
    Kind.FREE_TEXT: "Left out as free text, which only the method auto reads: {names}.",
    Kind.HUGE: "Left out, since their numbers are too large to be told apart: {names}. Subtract or "
    "divide to bring them under 15 digits.",
    Kind.FILLED_AFTERWARDS: "Left out, since only rows of some classes have them filled in, and "
    "the table cannot show when that was done: {names}. If one is known when you predict, add "
    "--use {first} (in Python, use=).",
    Kind.EMPTY: "Left out {columns:,} columns that are zero in every row.",
    Kind.TEXT_UNREAD: "Only the method auto reads free text, such as {names}.",
    Kind.TEXT_HEADED_AS_KEY: "{names} is headed like an identifier, but is read as text since it "
    "tells of the label. If it is given out only later, add --drop {first}.",
    Kind.PEOPLE: "The {rows:,} rows fall into {values:,} groups by {names} or a part of it. Each "
    "is held out together, so the scores are for new ones. If the rows have nothing to do with "
    f"each other, {_OVERRULE}.",
    Kind.FILES: "The rows of each of the {values:,} files or sheets resemble each other. Each is "
    "held out whole, so the scores are for new ones. If new rows will be like a random draw from "
    f"this table, {_OVERRULE}.",
    Kind.LINKED: "Many rows are nearly equal in {names}, as if they were of one person or event. "
    "Those are held out together, so the scores are for new ones. If the rows have nothing to do "
    f"with each other, {_OVERRULE}.",
    Kind.TIME_ORDER: f"{_CHANGES} So the scores are of later rows than were learned from. If new "
    f"rows will be like a random draw from this table, {_OVERRULE}.",
    Kind.SNAPSHOTS: "There is a row for each {entity} and {names}, so the scores are of later rows "
    f"than were learned from. If new rows will be like a random draw from this table, {_OVERRULE}.",
    Kind.CLOCK: "The horizon counts from {names}. To name another column, add --order.",
    Kind.OVERLAP: "The labels of one {entity} overlap for about {horizon}, as if each looked that "
    "far ahead. So no test learns from labels of the {horizon} before it. If you know how long a "
    "label takes, add --horizon (in Python, horizon=).",
    Kind.STAND_IN: "Left out, since they only tell the period and do not help on later rows: "
    "{names}." + _TO_KEEP,
    Kind.RARE: "Categories of fewer than five people are not learned, and {names} has many. With "
    "them a quick model gets {lifted}, and without them {private}. If the model need not be "
    "private, add --keep-rows (in Python, keep_rows=True).",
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
        which = " without the columns that give labels away" * bool(one.counts.get("suspects"))
        words = {"names": names, "first": first, "along": along, "which": which}
        note(_NOTES[one.kind].format(**words, **one.counts, **one.words, **scores))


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
    if auc and rows.support.shape[1] == 2 and min(np.bincount(rows.y)) < RARE_SHARE * len(rows.y):
        auc += f" and an average precision of {AVERAGE_PRECISION.of_class(RARER).score(rows):.2g}"
    return f"right on {percent(ACCURACY.score(rows), 1)} of rows{auc}"


def second_figure(finding: Finding) -> str:
    """The verdict's sentence on a finding that has a score of its own, or else nothing."""
    names, it = listed(finding.names), "it" if len(finding.names) == 1 else "them"
    if finding.kind in (Kind.GIVEAWAY, Kind.PARTIAL_GIVEAWAY):
        return f"But {on_giveaways(finding)}"
    if finding.kind == Kind.KNOWN_VALUES:
        new = f"a new {names}" if names else "rows that resemble none of its own"
        return f"For {new}, a quick model is {right_text(finding.evidence['groups'])}."
    if finding.kind not in (Kind.TELLS, Kind.TELLS_IF_KNOWN):
        return ""
    known = f", on rows whose {finding.names[-1]!r} it has learned from" * (
        finding.kind == Kind.TELLS_IF_KNOWN
    )
    return (
        f"It does without {names}. With {it}{known}, a quick model is "
        f"{right_text(finding.evidence['with'])}: add --use {shlex.quote(','.join(finding.names))}."
    )
