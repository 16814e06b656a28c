"""Each kind of member."""

from functools import reduce
from operator import add

import numpy as np

from .._kernels.trees import MISSING_GOES_RIGHT, SPLITS_CATEGORIES
from .._runtime.types import Ints
from ..classifiers.base import TableClassifier
from ..members.base import Average, Chain, Constant, EstimatorMember, Partial, Softmax
from ..members.calibration import Calibrated, Calibration
from ..members.fading import Fading
from ..members.kernel import MOST_PERIODS, FourierModel, KernelMachine, OneAgainstOne
from ..members.linear import BernoulliBayes, GaussianBayes, Linear
from ..members.neighbors import Neighbors
from ..members.network import Network
from ..members.ordered import ContinuationRatio
from ..members.trees import Trees
from .columns import GraphTable, answer, as_rows, numeric_input
from .graph import NotExportableError, Value, margins, predict_proba, scores, transform

_ACTIVATIONS = {"identity": "Identity", "logistic": "Sigmoid", "relu": "Relu", "tanh": "Tanh"}


def softmax(X: Value) -> Value:
    return X.op("Softmax", axis=1)


def _per_class(X: Value, width: int) -> Value:
    return X * [-0.5, 0.5] if width == 1 else X


@predict_proba.of(Constant)
def _constant(member: Constant, X: Value | GraphTable) -> Value:
    return (X if isinstance(X, Value) else X.matrix).per_row(member.proba)


@predict_proba.of(Softmax)
def _softmax(member: Softmax, X: Value) -> Value:
    return softmax(scores(member.scorer, X) * float(member.inverse_temperature))


@predict_proba.of(Average)
def _average(member: Average, X: Value) -> Value:
    answers = [predict_proba(one, X) for one in member.members]
    return reduce(add, answers) / float(len(answers))


@predict_proba.of(Partial)
def _partial(member: Partial, X: Value | GraphTable) -> Value:
    if member.columns is not None:
        X = X.columns(member.columns) if isinstance(X, Value) else X.of_columns(member.columns)
    return predict_proba(member.member, X) @ np.eye(member.n_classes)[member.classes]


@predict_proba.of(ContinuationRatio)
def _continuation_ratio(member: ContinuationRatio, X: Value) -> Value:
    reached, stopped = X.per_row([1.0]), []
    for code in member.codes:
        step = predict_proba(member.member, X.graph.hstack([X.per_row(code), X])) * reached
        stopped.append(step.columns([0]))
        reached = step.columns([1])
    return X.graph.hstack([*stopped, reached]).columns(np.argsort(member.order))


@predict_proba.of(Fading)
def _fading(member: Fading, X: Value) -> Value:
    beyond = (X.columns([0]) - member.last).filled(np.inf).op("Max", 0.0)
    share = (beyond * float(np.log(0.5) / member.half_life)).op("Exp")
    lasting = predict_proba(member.lasting, X.op("Slice", [1], [2**31], [1]))
    return lasting + share * (predict_proba(member.dated, X) - lasting)


@predict_proba.of(Calibrated)
def _calibrated(member: Calibrated, X: Value) -> Value:
    return transform(member.calibration, predict_proba(member.member, X))


@transform.of(Calibration)
def _calibration(calibration: Calibration, proba: Value) -> Value:
    logs = (proba + calibration.floor).op("Log") * float(calibration.inverse_temperature)
    weights = calibration.class_weights
    return softmax(logs if weights is None else logs + np.log(weights))


@predict_proba.of(Chain)
def _chain(chain: Chain, X: Value | GraphTable) -> Value:
    for step in chain.steps:
        if type(step) not in transform.parts:
            raise NotExportableError(f"a pipeline with {type(step).__name__}")
        X = transform(step, numeric_input(X))
    if not chain.needs_numbers:
        return predict_proba(chain.member, X)
    X = numeric_input(X)
    proba = predict_proba(chain.member, X)
    # A graph cannot raise an error, so where the model would, its probabilities are NaN.
    return proba if chain.allows_missing else proba + (X - X).sum()


@predict_proba.of(EstimatorMember)
@scores.of(EstimatorMember)
def _estimator(member: EstimatorMember, X: Value | GraphTable) -> Value:
    if not isinstance(member.estimator, TableClassifier):
        raise NotExportableError(type(member.estimator).__name__)
    return answer(member.estimator, as_rows(X, member.estimator.schema_))


@scores.of(Trees)
def _tree_scores(trees: Trees, X: Value) -> Value:
    return _per_class(sums(trees, X), len(trees.baseline))


@scores.of(Linear)
def _linear(member: Linear, X: Value) -> Value:
    return _per_class(X @ member.weights + member.intercept, member.weights.shape[1])


@scores.of(Network)
def _network(member: Network, X: Value) -> Value:
    for weights, bias in zip(member.weights[:-1], member.biases[:-1], strict=True):
        X = (X @ weights + bias).op(_ACTIVATIONS[member.activation])
    return _linear(Linear(member.weights[-1], member.biases[-1]), X)


@scores.of(FourierModel)
def _fourier_model(member: FourierModel, X: Value) -> Value:
    periods = X @ member.frequencies.astype(float)
    periods = periods.op("Max", -MOST_PERIODS).op("Min", MOST_PERIODS)
    phases = X.graph.hstack([periods, periods + 0.25])
    phases = phases - (phases + 0.5).op("Floor")
    return scores(member.linear, phases * (phases.op("Abs") * -16.0 + 8.0))


@scores.of(GaussianBayes)
def _gaussian_bayes(member: GaussianBayes, X: Value) -> Value:
    gaps = X.reshape(0, 1, -1) - member.means
    surprise = (gaps * gaps / member.variances).sum(2, False)
    return (surprise + np.log(2 * np.pi * member.variances).sum(axis=1)) * -0.5 + member.log_prior


@scores.of(BernoulliBayes)
def _bernoulli_bayes(member: BernoulliBayes, X: Value) -> Value:
    return scores(member.linear, (float(member.threshold) < X).cast(float))


@margins.of(KernelMachine)
def _kernel_machine(machine: KernelMachine, X: Value) -> Value:
    support, gamma = machine.support, float(machine.gamma)
    similarity = X @ support.T
    if machine.kernel == "rbf":
        power = (similarity * 2.0 - (X * X).sum() - (support**2).sum(axis=1)) * gamma
        similarity = power.op("Min", 0.0).op("Exp")
    elif machine.kernel != "linear":
        inner = similarity * gamma + float(machine.coef0)
        is_poly = machine.kernel == "poly"
        similarity = inner.op("Pow", float(machine.degree)) if is_poly else inner.op("Tanh")
    return similarity @ machine.coefficients + machine.intercept


@scores.of(OneAgainstOne)
def _one_against_one(member: OneAgainstOne, X: Value) -> Value:
    n_classes, of_pairs = member.n_classes, margins(member.machine, X)
    pairs = np.column_stack(np.triu_indices(n_classes, 1))
    worst = worst_margins(of_pairs, pairs, n_classes) * 0.5
    if member.winner == "score":
        return worst
    first, second = np.eye(n_classes)[pairs.T]
    votes = (of_pairs > 0.0).cast(float) @ (first - second) + second.sum(axis=0)
    if member.winner == "votes_and_margins":
        votes = (votes < votes.max()).where(-np.inf, of_pairs @ (first - second))
    best = worst.max()
    raised = (votes.argmax().one_hot(n_classes) > worst.argmax().one_hot(n_classes)).where(
        best + (best.op("Abs") + 1.0) * 1e-6, worst
    )
    return (best > 0.0).where(worst, raised)


def worst_margins(of_pairs: Value, pairs: Ints, n_classes: int) -> Value:
    """Each class's least margin over another, and -inf for a class that is in no pair."""
    n = len(pairs)
    places = np.full((n_classes, n_classes), 2 * n)
    places[tuple(pairs.T)], places[tuple(pairs.T[::-1])] = np.arange(2 * n).reshape(2, n)
    places[~np.isin(np.arange(n_classes), pairs)] = 2 * n + 1
    sides = [of_pairs, of_pairs.op("Neg"), of_pairs.per_row([np.inf, -np.inf])]
    return of_pairs.graph.hstack(sides).columns(places).min(2, False)


@predict_proba.of(Neighbors)
def _neighbors(member: Neighbors, X: Value) -> Value:
    k = min(member.k, len(member.y))
    distances, nearest = X.graph.ops("TopK", [_distances(member, X), [k]], 2, largest=0)
    votes = nearest.look_up(member.y).reshape(0, 0, 1).op("Equal", np.arange(member.n_classes))
    if not member.by_distance:
        return votes.cast(float).sum(1, False).shares()
    if member.metric == "euclidean":
        distances = distances.op("Sqrt")
    coincide = distances.op("Equal", 0.0).cast(float)
    weights = (distances.min() > 0.0).where(distances.op("Reciprocal"), coincide)
    return (votes.cast(float) * weights.reshape(0, 0, 1)).sum(1, False).shares()


def _distances(member: Neighbors, X: Value) -> Value:
    """Squared, if Euclidean. Columns are added in the model's order, so that the same rows tie."""
    rows, columns = member.rows, X.graph.constant(member.rows.T)
    if member.metric == "cosine":
        norms = np.sqrt((rows**2).sum(axis=1))
        own = (X * X).sum().op("Sqrt")
        cosines = X / (own > 0.0).where(own, 1.0) @ columns / np.where(norms > 0, norms, 1)
        return (cosines * -1.0 + 1.0).op("Max", 0.0)

    def add_column(j: Value, total: Value) -> Value:
        gaps = X.op("Gather", j.reshape(1), axis=1) - j.look_up(columns)
        return total + (gaps * gaps if member.metric == "euclidean" else gaps.op("Abs"))

    return X.graph.repeat(rows.shape[1], X.per_row(np.zeros(len(member.y))), float, add_column)


@predict_proba.of(Trees)
def sums(trees: Trees, X: Value) -> Value:
    """The trees are walked a level at a time by plain operators.

    ONNX's own tree operators round their sums to float32 or hold one class for each leaf, and ONNX
    Runtime's releases differ on their splits by category. These arrays also load many times faster.
    """
    values, leaves = np.unique(trees.values, axis=0, return_inverse=True)
    reached = _walk(trees, leaves.ravel(), X).reshape(len(trees.roots), -1)
    width, n_outputs = values.shape[1], len(trees.baseline)
    shares = (reached - np.int32(len(trees.feature))).look_up(values)
    if width == n_outputs:  # in the model's order, so that a forest's ties stay ties
        return shares.sum(0, False) + trees.baseline
    outputs = (trees.offsets[:, None] + np.arange(width)).ravel()
    routes = X.graph.constant(outputs).one_hot(n_outputs)
    return shares.op("Transpose", perm=[1, 0, 2]).reshape(0, -1) @ routes + trees.baseline


def _walk(trees: Trees, leaves: np.ndarray, X: Value) -> Value:
    """The node that each tree sends each row to. Leaves follow the splits, and loop back."""
    graph, n_splits, n_leaves = X.graph, len(trees.feature), int(leaves.max()) + 1

    def nodes(links: np.ndarray) -> np.ndarray:
        return np.where(links < 0, n_splits + leaves[np.maximum(~links, 0)], links).astype(np.int32)

    def by_node(of_splits: np.ndarray, of_leaves: float) -> Value:
        return graph.constant(np.pad(of_splits, (0, n_leaves), constant_values=of_leaves))

    def for_all_rows(by_tree: np.ndarray) -> Value:
        return X.per_row(by_tree).op("Transpose").reshape(-1)

    start = for_all_rows(nodes(trees.roots))
    if not n_splits:
        return start
    # A second copy of the columns has infinity in its gaps, for the splits that send those right.
    columns, feature = np.unique(trees.feature, return_inverse=True)
    X = X.columns(columns)
    cells = graph.hstack([X, X.filled(np.inf)]).reshape(-1)
    feature += len(columns) * (trees.flags & MISSING_GOES_RIGHT != 0)
    row_starts = graph.op("Range", 0, cells.op("Size"), 2 * len(columns)).cast(np.int32)
    row_starts = row_starts.op("Tile", [len(trees.roots)])

    on_sets = trees.flags & SPLITS_CATEGORIES != 0
    thresholds = np.where(on_sets, -np.inf, np.minimum(trees.threshold, np.finfo(float).max))
    stays = np.repeat(n_splits + np.arange(n_leaves, dtype=np.int32), 2)
    links = graph.constant(np.append(nodes(trees.children), stays))
    feature_at, threshold_at = by_node(feature.astype(np.int32), 0), by_node(thresholds, 0)

    def descend(_: Value, at: Value) -> Value:
        x = cells.op("GatherElements", row_starts + feature_at.op("GatherElements", at))
        right = (x > threshold_at.op("GatherElements", at)).cast(np.int32)
        if trees.category_sets.any():
            # Each pair of a category and a set that holds it has a number. NaN is no set's.
            sets, categories = np.nonzero(trees.category_sets)
            n_sets = float(len(trees.category_sets))
            own_set = by_node(np.where(on_sets, trees.threshold, np.nan), np.nan)
            pair = x.op("Floor") * n_sets + own_set.op("GatherElements", at)
            held = pair.mapped(categories * n_sets + sets, np.ones(len(sets), int), 0)
            right -= held.cast(np.int32)
        return links.op("GatherElements", at + at + right)

    return graph.repeat(_depth(trees), start, np.int32, descend)


def _depth(trees: Trees) -> int:
    depth, level = 0, trees.roots
    while len(level := np.unique(level[level >= 0])):
        depth, level = depth + 1, trees.children[level]
    return depth
