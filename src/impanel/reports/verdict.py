"""An estimate in words, and as the plain data that JSON and model files hold."""

import shlex
from math import isnan
from typing import Any

from ..errors import listed
from ..heldout.estimate import MAJORITY, PANEL, Estimate
from ..heldout.intervals import LEVEL
from ..heldout.skill import skill
from ..metrics.metric import ACCURACY, AUC, BALANCED_ACCURACY, COST, LOG_LOSS
from ..metrics.predictions import Predictions
from ..screening.findings import Findings

_NEGLIGIBLE = 0.01  # a gap, as a share of the loss from knowing only the class shares
_SLIGHT_AUC, _USEFUL_AUC = 0.6, 0.7
QUICK_MODEL = "quick model"
_QUICK_METHODS = {
    "shuffled": "a quick model in shuffled folds, which ignore how the rows depend on each other",
    "without": "a quick model without the columns that give the label away",
}


def cv_results(estimate: Estimate, positive: int | None = None) -> dict[str, Any]:
    """The scores of the most cautious split, those of its alternatives, and the verdict."""
    findings, method = estimate.findings, estimate.method
    alternatives = {
        name: _alternative(_QUICK_METHODS[name], QUICK_MODEL, rows)
        for name, rows in findings.quick.items()
    }
    if both := estimate.by_novelty():
        estimate, known = both
        of_new, of_known = "rows unlike any that it learned from", "rows that repeat one of those"
        if things := findings.things:
            of_new, of_known = f"a new {things!r}", f"a {things!r} that it has learned from"
        alternatives["shuffled"] = _alternative(f"{method}, for {of_known}", PANEL, known.panel)
        method += f", for {of_new}"
    found = skill(estimate, positive)
    if both:
        sentences = [verdict(found, scope=f" for {of_new}", advises=False)]
        sentences.append(f"For {of_known}, it is {_right_text(known.panel)}.")
    else:
        sentences = [verdict(found, scope=_scope(estimate))]
    if findings.giveaways:
        sentences.append(f"But {on_giveaways(findings)}")
    return {
        "method": method,
        "split": estimate.dependence.kind,
        "rows": len(estimate.rows),
        "scores": {model: _plain(scores) for model, scores in estimate.scores().items()},
        "alternatives": alternatives,
        "titles": {name: one.title_for(estimate.panel) for name, one in estimate.metrics.items()},
        "skill": found,
        "verdict": " ".join(sentences),
        "comparison": comparison(estimate),
    }


def _scope(estimate: Estimate) -> str:
    """For which rows the estimate holds, where that is not for all."""
    people, dependence = estimate.findings.people, estimate.dependence
    groups = " for new groups" if people is None else f" for a new {people!r}"
    when = "" if dependence.times is None else " on later rows"
    return when if dependence.groups is None else groups + when


def _plain(scores: dict[str, float]) -> dict[str, float | None]:
    return {name: None if isnan(score) else score for name, score in scores.items()}


def _alternative(method: str, model: str, rows: Predictions) -> dict[str, Any]:
    scores = {one.name: one.score(rows) for one in (ACCURACY, BALANCED_ACCURACY, LOG_LOSS, AUC)}
    return {"method": method, "rows": len(rows.y), "scores": {model: _plain(scores)}}


def on_giveaways(findings: Findings) -> str:
    names, is_one = findings.giveaways, len(findings.giveaways) == 1
    it, s = ("it", "s") if is_one else ("them", "")
    decides = (
        f"give{s} many labels away" if findings.gives_away_part else f"nearly decide{s} the label"
    )
    return (
        f"{listed(names)} alone {decides}: without {it}, a quick model is "
        f"{_right_text(findings.quick['without'])}. If you will not know {it} when you predict, "
        f"expect that score, and leave {it} out: --drop {shlex.quote(','.join(names))}."
    )


def _right_text(rows: Predictions) -> str:
    auc = "" if isnan(area := AUC.score(rows)) else f", with an AUC of {area:.2f}"
    return f"right on {percent(ACCURACY.score(rows), 1)} of rows{auc}"


def titled_scores(results: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each model of `cv_results`, under headings that say which class a score is of."""
    titles = results.get("titles", {})
    return [
        {"model": model} | {titles.get(name, name): score for name, score in scores.items()}
        for model, scores in results["scores"].items()
    ]


def verdict(found: dict[str, Any], scope: str = "", advises: bool = True) -> str:
    """What `skill` found, beginning with the answer. `scope` says for which rows it holds."""
    answer = _on_skill(found, scope, advises)
    if (distance := found.get("levels")) is None:
        return answer
    low, high = distance["interval"]
    return (
        f"{answer} Its mean distance from the true level is {distance['value']:.2f} ({low:.2f} to "
        f"{high:.2f}), against {distance['baseline']:.2f} for always saying "
        f"{distance['always']!r}, and its quadratic kappa is {distance['quadratic_kappa']:.2f}."
    )


def _on_skill(found: dict[str, Any], scope: str, advises: bool) -> str:
    if found["value"] is None:
        return "No skill can be shown, since the rows tested are all of one class."
    if found["metric"] == COST:
        return _on_cost(found, scope)
    if not found["significant"]:
        advice = f" {_advice_without_skill(found)}" if advises else ""
        return f"The model shows no skill{scope}: {_auc_text(found)}.{advice}"
    has = f"The model has {'slight ' * (found['value'] < _SLIGHT_AUC)}skill"
    accuracy = found["accuracy"]
    if rare := found.get("rare_class"):
        of_class = f" of the {rare['class']!r} rows"
        return (
            f"{has} at ranking{scope}: {_auc_text(found)}. The tenth of rows that it ranks highest "
            f"holds {share_text(rare['top_tenth'], of_class)}. Its "
            f"average precision is {rare['average_precision']:.2g}, against {rare['share']:.2g} "
            "by chance."
        )
    always = f"always saying {accuracy['always']!r}"
    if not accuracy["significant"]:
        doubt = f"It is not clearly right more often than {always}."
        return f"{has} at ranking{scope}: {_auc_text(found)}. {doubt}"
    low, high = accuracy["interval"]
    return (
        f"{has}{scope}: it is right on {percent(accuracy['value'], 1)} of rows (95% interval "
        f"{percent(low, 1)} to {percent(high, 1)}), against {percent(accuracy['baseline'], 1)} "
        f"for {always}. Its AUC is {_auc_range(found, '')}, against {found['baseline']:.2f} by "
        "chance."
    )


def _advice_without_skill(found: dict[str, Any]) -> str:
    if found["interval"][1] >= _USEFUL_AUC:
        return "The rows tested are too few to rule skill out: add more before acting on it."
    return "Its predictions are no basis for action: look for other columns."


def _on_cost(found: dict[str, Any], scope: str) -> str:
    lead = "has skill" if found["significant"] else "shows no skill at lowering the cost"
    return (
        f"The model {lead}{scope}: it {cost_text(found, '95% interval ')}. Its AUC is "
        f"{_auc_range(found['auc'], '')}."
    )


def cost_text(cost: dict[str, Any], label: str = "") -> str:
    value, low, high, baseline = (
        f"{x:,.0f}" if abs(x) >= 100 else f"{x:.3g}"
        for x in (cost["value"], *cost["interval"], cost["baseline"])
    )
    return (
        f"costs {value} per row ({label}{low} to {high}), against {baseline} for always saying "
        f"{cost['always']!r}"
    )


def _auc_text(found: dict[str, Any]) -> str:
    return (
        f"its AUC is {_auc_range(found, '95% interval ')}, against {found['baseline']:.2f} for "
        "knowing only the class shares"
    )


def _auc_range(found: dict[str, Any], label: str) -> str:
    digits = 3 if found["value"] > 0.98 or found["interval"][1] - found["interval"][0] < 0.03 else 2
    low, high = (f"{end:.{digits}f}" for end in found["interval"])
    return f"{auc_text(found['value'], digits)} ({label}{low} to {high})"


def auc_text(area: float, digits: int) -> str:
    """An area that would be rounded up to 1, and read as perfect, is such as "over 0.999"."""
    return f"over 0.{'9' * digits}" if area < round(area, digits) == 1 else f"{area:.{digits}f}"


def percent(share: float, digits: int = 0) -> str:
    """With more digits wherever fewer would round it to none or all."""
    while digits < 4 and 0 < min(share, 1 - share) * 10 ** (digits + 2) < (3 if not digits else 1):
        digits += 1
    return f"{share:.{digits if 0 < share < 1 else 0}%}"


def share_text(share: dict[str, Any], of_what: str) -> str:
    """Such as "80% of 'late' (71 to 88)"."""
    low, high = (percent(bound).rstrip("%") for bound in share["interval"])
    return f"{percent(share['value'])}{of_what} ({low} to {high})"


def comparison(estimate: Estimate) -> str | None:
    """Whether the panel was worth having beside its simpler rival, if it has one."""
    if (gap := estimate.gap()) is None:
        return None
    metric, title = estimate.metric, estimate.metric.title_for(estimate.panel)
    if isnan(gap.ours):
        return f"The held-out rows are too few to give the panel's {title}."
    behind = metric.as_loss(gap.ours) - metric.as_loss(gap.theirs)
    scale = metric.as_loss(metric.score(estimate.predictions[MAJORITY]))
    scores = f"{title} {gap.ours:.4f} against {gap.theirs:.4f}"
    rival = f"the {gap.rival}" if gap.rival[0].islower() else gap.rival
    if abs(behind) <= _NEGLIGIBLE * scale:
        return f"The panel ties with {rival}: {scores}."
    if gap.p_value >= LEVEL:
        standing = f"is {'ahead of' if behind < 0 else 'behind'} {rival}, but within chance"
    else:
        standing = f"is significantly {'better' if behind < 0 else 'worse'} than {rival}"
    return f"The panel {standing}: {scores} ({p_text(gap.p_value)})."


def p_text(p: float, digits: int = 3) -> str:
    return f"p < {10**-digits:.{digits}f}" if p < 10**-digits else f"p = {p:.{digits}f}"
