import numpy as np
import pytest
from pycm import ConfusionMatrix
from sklearn import metrics

from impanel.metrics import confusion_entropy, g_mean
from impanel.metrics.metric import selection_metric


def labels_of(matrix):
    matrix = np.array(matrix)
    return np.divmod(np.repeat(np.arange(matrix.size), matrix.ravel()), len(matrix))


@pytest.mark.parametrize(
    ("matrix", "cen", "mcen"),
    [
        ([[50, 10, 10, 30], [10, 90, 10, 10], [0, 50, 42, 0], [10, 10, 8, 33]], 0.525165, 0.626610),
        ([[1, 5], [5, 1]], 1.052529, 0.947920),
        ([[45, 5], [5, 45]], 0.432193, 0.345943),
        ([[50, 0], [50, 0]], 0.396241, 0.25),
        ([[7, 0], [0, 3]], 0, 0),
        ([[7]], 0, 0),
    ],
)
def test_worked_entropies(matrix, cen, mcen):
    assert confusion_entropy(*labels_of(matrix)) == pytest.approx(cen, abs=1e-6)
    assert confusion_entropy(*labels_of(matrix), modified=True) == pytest.approx(mcen, abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_entropies_match_pycm(seed):
    random = np.random.default_rng(seed)
    size = 2 + seed % 6
    matrix = random.integers(30, size=(size, size)) * (random.random((size, size)) < 0.7)
    matrix[0] += 1  # every class is at least predicted
    truth, predicted = labels_of(matrix)
    peer = ConfusionMatrix(truth.tolist(), predicted.tolist())
    assert confusion_entropy(truth, predicted) == pytest.approx(peer.Overall_CEN, abs=1e-9)
    assert confusion_entropy(truth, predicted, True) == pytest.approx(peer.Overall_MCEN, abs=1e-9)


def test_g_mean_counts_only_true_classes():
    assert g_mean(list("aaaabb"), list("aaacbc")) == pytest.approx((3 / 4 * 1 / 2) ** 0.5)
    assert g_mean(list("aabb"), list("aaaa")) == 0


@pytest.mark.parametrize("metric", [g_mean, confusion_entropy])
def test_weights_count_as_repeats(metric):
    truth, predicted, weight = [0, 0, 1, 1, 2], [0, 1, 1, 2, 2], [3, 1, 2, 5, 1]
    repeated = metric(np.repeat(truth, weight), np.repeat(predicted, weight))
    assert metric(truth, predicted, sample_weight=weight) == pytest.approx(repeated)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_losses_match_scikit_learn(n_classes):
    random = np.random.default_rng(0)
    y = random.choice(n_classes, 300, p=[0.7, 0.3] if n_classes == 2 else None)
    counts = random.integers(1, 5, (300, n_classes)) + 2 * np.eye(n_classes)[y]  # with ties
    proba, w = counts / counts.sum(axis=1, keepdims=True), random.random(300)
    said, two = proba.argmax(axis=1), n_classes == 2
    areas = [metrics.roc_auc_score(y == k, proba[:, k], sample_weight=w) for k in range(n_classes)]
    f1 = metrics.f1_score(y, said, sample_weight=w, average="binary" if two else "macro")
    precisions = [
        metrics.average_precision_score(y == k, proba[:, k], sample_weight=w)
        for k in range(n_classes)
    ]
    expected = {
        "average_precision": 1 - (precisions[1] if two else np.mean(precisions)),
        "log_loss": metrics.log_loss(y, proba, sample_weight=w),
        "error": 1 - metrics.accuracy_score(y, said, sample_weight=w),
        "balanced_error": 1 - metrics.balanced_accuracy_score(y, said, sample_weight=w),
        "auc": 1 - (areas[1] if two else np.mean(areas)),
        "f1": 1 - f1,
    }
    assert {name: selection_metric(name).loss(y, proba, w) for name in expected} == pytest.approx(
        expected
    )
