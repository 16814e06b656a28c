"""An estimate in words, and as the summary that JSON and model files hold."""

from collections.abc import Sequence
from math import isnan

from .._runtime.types import Row
from ..errors import listed, percent
from ..heldout.estimate import MAJORITY, PANEL, Estimate, negligible_gap
from ..heldout.rows import LEVEL
from ..heldout.skill import Skill, skill
from ..metrics.metric import (
    ACCURACY,
    AUC,
    AVERAGE_PRECISION,
    BALANCED_ACCURACY,
    BRIER,
    COST,
    INTERCEPT,
    LOG_LOSS,
    RARER,
    SLOPE,
    calibration_metrics,
    scores_of,
)
from ..metrics.predictions import Predictions
from ..model.record import Alternative, Summary
from ..table.dataset import Dataset
from ..table.findings import Finding, Kind
from ..table.splits import Dependence
from .backtest import ageing_of, periods_of
from .findings import right_text, second_figure
from .wording import auc_text, cost_text, p_text, share_text

_SLIGHT_AUC, _USEFUL_AUC = 0.6, 0.7
QUICK_MODEL = "quick model"
_QUICK_METHODS = {
    "shuffled": "a quick model in shuffled folds, which ignore how the rows depend on each other",
    "without": "a quick model without the columns that give the label away",
    "with": "a quick model with the columns that were left out though they predict",
    "groups": "a quick model for values that it has not learned from",
}


def summary(estimate: Estimate, data: Dataset, positive: int | None, is_card: bool) -> Summary:
    """The scores of the most cautious split, those of its alternatives, and the verdict."""
    method, scope = (
        estimate.method,
        _scope(estimate.held_out.dependence, data.found(Kind.PEOPLE, Kind.FILES)),
    )
    alternatives = {
        name: _alternative(
            _QUICK_METHODS[name], QUICK_MODEL, rows, () if name == "shuffled" else finding.names
        )
        for finding in data.findings
        for name, rows in finding.evidence.items()
        if name in _QUICK_METHODS
    }
    more, against_auto = [], _against_auto(estimate) if is_card else None
    if both := estimate.by_novelty():
        estimate, known = both[0], both[1].held_out
        of_new, of_known = "rows unlike any that it learned from", "rows that repeat one of those"
        if (entities := data.found(Kind.ENTITIES)) and entities.names:
            name = entities.names[0]
            of_new, of_known = f"a new {name!r}", f"a {name!r} that it has learned from"
        alternatives["shuffled"] = _alternative(f"{method}, for {of_known}", PANEL, known)
        method, scope = f"{method}, for {of_new}", f" for {of_new}"
        more.append(f"For {of_known}, it is {right_text(known)}.")
    more += map(second_figure, data.findings)
    rows = estimate.held_out
    found = skill(rows, estimate.metric, positive, estimate.rivals[MAJORITY], estimate.periods)
    ageing, horizon = data.found(Kind.AGEING), data.dependence.horizon
    sentences = [verdict(found, scope, advises=not both), *more, against_auto]
    scores, calibration = estimate.scores(), calibration_metrics(rows, data.positive)
    scores[PANEL] |= scores_of(rows, calibration)
    return {
        "method": method,
        "split": rows.dependence.kind,
        "rows": len(rows.y),
        "scores": scores,
        "alternatives": alternatives,
        "titles": {m.name: m.title_for(rows) for m in (*estimate.metrics.values(), *calibration)},
        "skill": found,
        "verdict": " ".join(filter(None, sentences)),
        "comparison": None if is_card else comparison(estimate),
        "periods": periods_of(estimate),
        "horizon": None if horizon is None else str(horizon),
        "ageing": None if ageing is None else ageing_of(ageing),
    }


def _scope(dependence: Dependence, people: Finding | None) -> str:
    """For which rows the estimate holds, where that is not for all."""
    is_named = people and not (dependence.key and dependence.key.is_a_part)
    groups = (
        f" for a new {listed(people.names) or 'file'}" if people and is_named else " for new groups"
    )
    when = "" if dependence.times is None else " on later rows"
    return when if dependence.groups is None else groups + when


def _alternative(
    method: str, model: str, rows: Predictions, columns: Sequence[str] = ()
) -> Alternative:
    scores = scores_of(
        rows, (ACCURACY, BALANCED_ACCURACY, LOG_LOSS, BRIER, AUC, AVERAGE_PRECISION.of_class(RARER))
    )
    return {"method": method, "rows": len(rows.y), "scores": {model: scores}, "columns": [*columns]}


def titled_scores(results: Summary) -> list[Row]:
    """A row for each model of an estimate, under headings that say which class a score is of."""
    titles, apart = results["titles"], (SLOPE.name, INTERCEPT.name)  # see `calibration_text`
    return [
        {"model": model}
        | {titles.get(name, name): score for name, score in scores.items() if name not in apart}
        for model, scores in results["scores"].items()
    ]


def calibration_text(results: Summary) -> str | None:
    """The slope and the intercept, which would make the table of scores too wide."""
    scores = results["scores"].get(PANEL, {})
    said = [
        f"{results['titles'][name]} is {score:z.2f} (ideally {ideal})"
        for name, ideal in ((SLOPE.name, 1), (INTERCEPT.name, 0))
        if (score := scores.get(name)) is not None
    ]
    return f"The {', and the '.join(said)}." if said else None


def verdict(found: Skill, scope: str = "", advises: bool = True) -> str:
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


def _on_skill(found: Skill, scope: str, advises: bool) -> str:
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
        over = f"as a mean over {found['n_classes']} classes, " if "n_classes" in found else ""
        of_class = f" of the {rare['class']!r} rows"
        return (
            f"{has} at ranking{scope}: {over}{_auc_text(found)}. The tenth of rows that it ranks "
            f"highest holds {share_text(rare['top_tenth'], of_class)}. Its "
            f"average precision is {rare['average_precision']:.2g}, against {rare['share']:.2g} "
            "by chance."
        )
    always = f"always saying {accuracy['always']!r}"
    if not accuracy["significant"]:
        doubt = f"It is not clearly right more often than {always}."
        return f"{has} at ranking{scope}: {_auc_text(found)}. {doubt}"
    low, high = accuracy["interval"]
    return (
        f"{has}{scope}: it is right on {percent(accuracy['value'], 1)} of rows ({_interval(found)}"
        f"{percent(low, 1)} to {percent(high, 1)}), against {percent(accuracy['baseline'], 1)} "
        f"for {always}. Its AUC is {_auc_range(found, '')}, against {_baseline(found)}."
    )


def _advice_without_skill(found: Skill) -> str:
    luck = max(0.5 - found["value"], 0)  # an AUC below chance says no more than one at chance
    if found["interval"][1] + luck >= _USEFUL_AUC:
        return "The rows tested are too few to rule skill out: add more before acting on it."
    return "Its predictions are no basis for action: look for other columns."


def _on_cost(found: Skill, scope: str) -> str:
    lead = "has skill" if found["significant"] else "shows no skill at lowering the cost"
    return (
        f"The model {lead}{scope}: it {cost_text(found, '95% interval ')}. Its AUC is "
        f"{_auc_range(found['auc'], '')}."
    )


def _auc_text(found: Skill) -> str:
    return f"its AUC is {_auc_range(found, _interval(found))}, against {_baseline(found)}"


def _interval(found: Skill) -> str:
    return (
        "95% interval for the next period " if found.get("is_for_next_period") else "95% interval "
    )


def _baseline(found: Skill) -> str:
    if found["baseline"] < 0.505:
        return "0.50 by chance"
    return f"{found['baseline']:.2f} for knowing only how common each class was in training"


def _auc_range(found: Skill, label: str) -> str:
    digits = 3 if found["value"] > 0.98 or found["interval"][1] - found["interval"][0] < 0.03 else 2
    low, high = (f"{end:.{digits}f}" for end in found["interval"])
    return f"{auc_text(found['value'], digits)} ({label}{low} to {high})"


def comparison(estimate: Estimate) -> str | None:
    """Whether the panel was worth having beside its simpler rival, if it has one."""
    if (gap := estimate.gap(estimate.metric)) is None:
        return None
    metric, title = estimate.metric, estimate.metric.title_for(estimate.held_out)
    if isnan(gap.ours):
        return f"The held-out rows are too few to give the panel's {title}."
    behind = metric.as_loss(gap.ours) - metric.as_loss(gap.theirs)
    scores = f"{title} {gap.ours:.4f} against {gap.theirs:.4f}"
    rival = f"the {gap.rival}" if gap.rival[0].islower() else gap.rival
    if abs(behind) <= negligible_gap(metric, estimate.held_out, estimate.rivals[MAJORITY]):
        return f"The panel ties with {rival}: {scores}."
    if gap.p_value >= LEVEL:
        standing = f"is {'ahead of' if behind < 0 else 'behind'} {rival}, but within chance"
    else:
        standing = f"is significantly {'better' if behind < 0 else 'worse'} than {rival}"
    return f"The panel {standing}: {scores} ({p_text(gap.p_value)})."


def _against_auto(estimate: Estimate) -> str | None:
    """Say what the card gives up, in AUC and in rows that are right."""
    if (gap := estimate.gap(AUC)) is None:
        return None
    if isnan(gap.ours - gap.theirs):
        return "The rows tested are too few to set the card against a quick auto."
    lost = round(gap.theirs, 3) - round(gap.ours, 3)
    loss = f"{lost:.3f} of AUC" if lost > 0 else "no AUC"
    chance = ", which may be chance" if gap.p_value >= LEVEL and lost > 0 else ""
    ours, theirs = (
        percent(ACCURACY.score(x), 1) for x in (estimate.held_out, estimate.rivals[gap.rival])
    )
    return (
        f"Against a quick auto on the same rows, the card gives up {loss} ({gap.ours:.3f} against "
        f"{gap.theirs:.3f}, {p_text(gap.p_value)}{chance}), and is right on {ours} of rows against "
        f"{theirs}."
    )
