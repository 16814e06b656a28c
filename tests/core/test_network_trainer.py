"""The network trainer against a plain NumPy twin, and its schedule."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from impanel._runtime.deadline import Deadline
from impanel.members import network as network_trainer
from impanel.members.network import NetworkTrainer


def softmax(scores):
    """With the kernel's stand-in for `exp`, since ReLU's kinks magnify the least difference."""
    shares = (1 + (scores - scores.max(axis=1, keepdims=True)) / 1024) ** 1024
    return shares / shares.sum(axis=1, keepdims=True)


def plain_training(trainer, X, y, weight, layers, batches):
    """One network in float64. A layer's last row is its bias."""
    tanh = trainer.activation == "tanh"
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step, rows in enumerate(batches):
        rate = trainer.learning_rate * min((step + 1) / 20, 1, 1.5 * (1 - step / len(batches)))
        inputs, signal = [], X[rows]
        for layer in layers:
            inputs.append(np.column_stack([signal, np.ones(len(rows))]))
            scores = inputs[-1] @ layer
            signal = np.tanh(scores) if tanh else np.maximum(scores, 0)
        error = (softmax(scores) - np.eye(3)[y[rows]]) * weight[rows, None] / len(rows)
        for depth in reversed(range(len(layers))):
            slope, below = inputs[depth].T @ error, inputs[depth][:, :-1]
            error = error @ layers[depth][:-1].T * (1 - below**2 if tanh else below > 0)
            means[depth] = 0.9 * means[depth] + 0.1 * slope
            squares[depth] = 0.98 * squares[depth] + 0.02 * slope**2
            change = means[depth] / (np.sqrt(squares[depth]) + 1e-8) + trainer.decay * layers[depth]
            layers[depth] = layers[depth] - rate * change
    return layers


@pytest.mark.parametrize(
    ("hidden", "activation", "layout", "density"),
    [
        ((6, 5), "relu", np.asarray, 1),
        ((5,), "tanh", np.asfortranarray, 1),
        ((5,), "tanh", sparse.csr_array, 0.5),
        ((5,), "tanh", sparse.csr_array, 0.02),  # which stays sparse in the kernel
    ],
)
def test_it_trains_as_plain_back_propagation_does(hidden, activation, layout, density, monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 20)) * (random.random((60, 20)) < density)
    y, weights = np.arange(60) % 3, random.uniform(0.5, 2, (2, 60))
    batches = random.integers(60, size=(64, 8))
    monkeypatch.setattr(network_trainer, "_shuffled_rows", lambda *_: np.split(batches, 2))
    trainer = NetworkTrainer(hidden, activation, 40, 8, learning_rate=0.02, decay=0.1)
    trained = trainer.train(layout(X), y, weights, np.random.default_rng(1))

    random = np.random.default_rng(1)
    for member, weight in zip(trained.members, weights / weights.mean(), strict=True):
        shapes = [(n_in + 1, n_out) for n_in, n_out in pairwise([20, *hidden, 3])]
        start = [random.uniform(-1, 1, shape) / np.sqrt(shape[0]) for shape in shapes]
        expected = plain_training(trainer, X, y, weight, list(start), batches[:40])
        for *found, wanted in zip(
            member.scorer.weights, member.scorer.biases, expected, strict=True
        ):
            np.testing.assert_allclose(np.vstack(found), wanted, atol=2e-3)
        assert np.abs(expected[0] - start[0]).max() > 0.1


def test_each_epoch_visits_every_row_once():
    draws = network_trainer._shuffled_rows(10, (2, 3), np.random.default_rng(0))
    epochs = np.concatenate([next(draws).ravel() for _ in range(5)]).reshape(3, 10)
    assert (np.sort(epochs) == np.arange(10)).all()
    assert (epochs[0] != epochs[1]).any()


def test_noise_blurs_the_classes_by_its_spread():
    X, y = np.tile([[-1.0], [1.0]], (50, 1)), np.tile([0, 1], 50)
    trainer = NetworkTrainer((8,), "tanh", 600, 64, learning_rate=0.02)

    def confidence(noise):
        trained = replace(trainer, noise=noise).train(
            X, y, np.ones((1, 100)), np.random.default_rng(0)
        )
        return trained.predict_proba(X[1:2])[0, 1]

    assert confidence(0) > 0.99
    assert confidence(2) == pytest.approx(1 / (1 + np.exp(-2 / 2**2)), abs=0.04)  # Bayes' rule


def test_a_near_deadline_shortens_the_schedule(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.time", lambda: now[0])
    trainer, rates = NetworkTrainer((4,), "relu", 10_000, 8, learning_rate=1.0), []
    for of_call in trainer._rates(30, Deadline(4)):
        rates.append(of_call[-1])
        now[0] += 1
    assert rates == pytest.approx([1, 1, 0.75, 0.375])
