"""Each kind of member."""

from functools import reduce
from operator import add

import numpy as np

from .._runtime.types import Ints
from ..classifiers.base import TableClassifier
from ..members.base import Average, Constant, EstimatorMember, Partial, Softmax
from ..members.bayes import BernoulliBayes, GaussianBayes
from ..members.calibration import Calibrated, Calibration
from ..members.chain import Chain
from ..members.fourier import MOST_PERIODS, FourierModel
from ..members.kernel import KernelMachine, OneAgainstOne
from ..members.linear import Linear
from ..members.neighbors import Neighbors
from ..members.network import Network
from ..members.ordered import Ladder
from ..members.trees import Trees
from .columns import GraphTable, answer, as_numbers, as_rows
from .graph import NotExportableError, Value
from .parts import margins, predict_proba, scores, transform
from .trees import sums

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
    return reduce(add, [predict_proba(one, X) for one in member.members]) / float(
        len(member.members)
    )


@predict_proba.of(Partial)
def _partial(member: Partial, X: Value | GraphTable) -> Value:
    if member.columns is not None:
        X = X.columns(member.columns) if isinstance(X, Value) else X.of_columns(member.columns)
    return predict_proba(member.member, X) @ np.eye(member.n_classes)[member.classes]


@predict_proba.of(Ladder)
def _ladder(ladder: Ladder, X: Value) -> Value:
    reached, stopped = X.per_row([1.0]), []
    for code in ladder.codes:
        step = predict_proba(ladder.member, X.graph.hstack([X.per_row(code), X])) * reached
        stopped.append(step.columns([0]))
        reached = step.columns([1])
    return X.graph.hstack([*stopped, reached]).columns(np.argsort(ladder.order))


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
        X = transform(step, as_numbers(X))
    if not chain.needs_numbers:
        return predict_proba(chain.member, X)
    X = as_numbers(X)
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
    periods = (
        (X @ member.frequencies.astype(float)).op("Max", -MOST_PERIODS).op("Min", MOST_PERIODS)
    )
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
