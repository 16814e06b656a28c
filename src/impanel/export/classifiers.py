"""Each kind of classifier: how its members' answers become one."""

from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np

from ..classifiers.auto import AutoClassifier
from ..classifiers.boosting import AdaCostClassifier, DampedAdaBoostClassifier
from ..classifiers.boosting.base import BoostedClassifier
from ..classifiers.boosting.loop import Vote
from ..classifiers.column_subsets import EncodedSubsets
from ..classifiers.minmax import MinMaxClassifier
from ..classifiers.minmax.modules import SURE_LOG_ODDS, Separate
from ..classifiers.minmax.network import MinMaxNetwork
from ..classifiers.panel import PanelClassifier
from ..classifiers.scorecard import ScorecardClassifier
from ..classifiers.selective import SelectiveClassifier
from ..encoding.encoder import Encoder
from ..members.base import Softmax
from ..members.panel import Voter
from ..scorecard.card import LOG_ODDS_OF_A_POINT, Groups, Ranges
from ..selection.base import StaticSelector
from .columns import GraphTable
from .graph import NotExportableError, Value, margins, predict_proba, scores, transform
from .members import softmax, sums, worst_margins


def _view(rows: GraphTable, encoder: Encoder | None) -> Value | GraphTable:
    return rows if encoder is None else rows.encoded(encoder)


def _ballots(voters: list[Voter], view: Callable[[Voter], Value | GraphTable]) -> list[Value]:
    ballots, refused = [], []
    for voter in voters:
        try:
            ballots.append(predict_proba(voter.member, view(voter)))
        except NotExportableError as part:
            refused.append(f"the member {voter.name!r} ({part})")
    if refused:
        raise NotExportableError(" or ".join(refused[:8]))
    return ballots


@predict_proba.of(SelectiveClassifier)
def _panel(model: PanelClassifier, rows: GraphTable) -> Value:
    selector, panel = model.selector_, model.panel_
    if not isinstance(selector, StaticSelector):
        raise NotExportableError(f"{type(selector).__name__}, which selects members for each row")
    ballots = _ballots(panel.voters, lambda voter: _view(rows, voter.encoder))
    if model.voting_ == "hard":
        # The second term passes on a NaN.
        ballots = [one.argmax().one_hot(panel.n_classes) + one * 0.0 for one in ballots]
    totals = reduce(add, [one * w for one, w in zip(ballots, selector.weights_, strict=True)])
    if model.voting_ == "hard":
        totals = (totals * 1e12).op("Round")
    return totals.shares()


@predict_proba.of(AutoClassifier)
def _auto(model: AutoClassifier, rows: GraphTable) -> Value:
    return transform(model.calibration_, _panel(model, rows))


@predict_proba.of(ScorecardClassifier)
def _scorecard(model: ScorecardClassifier, rows: GraphTable) -> Value:
    card = model.card_
    totals = reduce(add, [_points(column, rows) for column in card.columns])
    log_odds = (totals - card.even_totals).cast(float) * LOG_ODDS_OF_A_POINT
    at_least = (log_odds.op("Neg").op("Exp") + 1.0).op("Reciprocal")
    with_ends = rows.matrix.graph.hstack([totals.per_row([1.0]), at_least, totals.per_row([0.0])])
    levels = np.argsort(card.order)
    return with_ends.columns(levels) - with_ends.columns(levels + 1)


def _points(column: Ranges | Groups, rows: GraphTable) -> Value:
    j = rows.schema.index(column.name)
    cells = rows.matrix.columns([j])
    is_blank = cells.op("IsNaN")
    if isinstance(column, Ranges):
        lines = (cells > np.append(column.cuts, np.inf)).cast(int).sum()
    else:
        codes = np.arange(len(rows.schema[j].categories) + 1.0)  # the last is for the unseen
        lines = cells.filled(codes[-1]).cast(int).look_up(column.lines_of(codes))
        if rows.unseen is not None:
            is_blank = is_blank.op("Xor", rows.unseen.columns([j]))
    return is_blank.where(len(column.points) - 1, lines).look_up(column.points)


@predict_proba.of(AdaCostClassifier, DampedAdaBoostClassifier)
def _booster(model: BoostedClassifier, rows: GraphTable) -> Value:
    subsets, kept = model._subsets, model._columns
    X: Value | GraphTable = rows
    if isinstance(subsets, EncodedSubsets):
        X = transform(subsets.encoder, rows).columns(np.flatnonzero(np.isin(subsets.sources, kept)))
    elif len(kept) < len(rows.schema):
        X = rows.of_columns(kept)
    return softmax(scores(model._vote, X) * float(model._inverse_temperature))


@scores.of(Vote)
def _vote(vote: Vote, X: Value) -> Value:
    if vote._forest is not None:
        return sums(vote._forest, X)
    ballots = []
    for one in vote.rounds:
        member = one.member
        predicted = (
            scores(member.scorer, X) if isinstance(member, Softmax) else predict_proba(member, X)
        )
        ballots.append(
            predicted.argmax().one_hot(vote.n_classes) * float(one.weight) + predicted.max() * 0.0
        )
    return reduce(add, ballots)


@predict_proba.of(MinMaxClassifier)
def _min_max(model: MinMaxClassifier, rows: GraphTable) -> Value:
    of_classes = scores(model._network, rows)
    factors = of_classes.argmax().look_up(model._inverse_temperatures[:, None])
    return softmax(of_classes * factors)


@scores.of(MinMaxNetwork)
def _modular_network(network: MinMaxNetwork, rows: GraphTable) -> Value:
    if network.cleaners:
        raise NotExportableError("MinMaxClassifier with clean=True")
    seen = rows if network.columns is None else rows.of_columns(network.columns)
    of_modules, grid = margins(network.modules, _view(seen, network.encoder)), network.grid
    heights = None
    if (plane := network.hyperplane) is not None and network.rule == "minmax":
        heights = (rows.matrix.filled(plane.fill) @ plane.weights[:, None] * 1e9).op("Round") / 1e9
    of_pairs = []
    for pair in grid.pairs:
        own = of_modules.columns(np.arange(pair.start, pair.stop))
        if network.rule == "minmax":
            starts = grid.positive_starts(pair)
            of_pairs.append(_best_worst(own, starts, grid.reach[pair], heights))
        else:
            of_pairs.append(_combined(network.rule, own, pair.stop - pair.start))
    worst = worst_margins(
        rows.matrix.graph.hstack(of_pairs), network.class_pairs, network.n_classes
    )
    return worst * 0.5


def _combined(rule: str, own: Value, n: int) -> Value:
    if rule == "medoid":
        ordered = own.graph.ops("TopK", [own, [n]], 2)[0]
        return ordered.columns([(n - 1) // 2, n // 2]).sum() * 0.5
    mean = own.sum() / float(n)
    return mean if rule == "mean" else (own.op("Sign").sum() + mean.op("Tanh") * 0.5) / float(n)


def _best_worst(own: Value, starts: np.ndarray, reach: np.ndarray, heights: Value | None) -> Value:
    """The least margin of the positive block, among those in reach, whose least is greatest."""
    sizes = np.diff(starts, append=len(reach))
    blocks = starts[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
    least = own.columns(blocks).min(2, False)
    if heights is None:
        return least.max()
    low, high = reach[starts].T
    best = (heights < low).op("Or", heights > high).where(-np.inf, least).argmax()
    return least.op("GatherElements", best.reshape(-1, 1), axis=1)


@margins.of(Separate)
def _separate_modules(modules: Separate, X: Value | GraphTable) -> Value:
    ballots = _ballots(modules.voters, lambda _: X)
    logs = ballots[0].graph.hstack(ballots).op("Max", np.finfo(float).tiny).op("Log")
    firsts = 2 * np.arange(len(ballots))
    whole = logs.columns(firsts + modules.positive) - logs.columns(firsts + 1 - modules.positive)
    clipped = whole.op("Clip", -SURE_LOG_ODDS, SURE_LOG_ODDS)
    return clipped + whole.op("Sign") * ((whole - clipped).op("Abs") + 1.0).op("Log")
