"""AdaCost-CNN: boost a small convolutional network, each member starting from the one before.

Needs `pip install torch skorch`. The task is to find the digit 8 among scikit-learn's bundled
images of digits, when training has only a few of them.
"""

from math import ceil

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.metrics import recall_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder
from skorch import NeuralNetClassifier
from torch import nn

from impanel import AdaCostClassifier
from impanel.metrics import g_mean


class Convolutional(nn.Module):
    def __init__(self, height, width, n_classes):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Unflatten(1, (1, height, width)),
            nn.Conv2d(1, 8, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.Flatten(),
            nn.Linear(8 * ceil(height / 2) * ceil(width / 2), n_classes),
        )

    def forward(self, pixels, weight=None):  # skorch passes the whole batch, weights included
        return self.layers(pixels)


class WeightedNet(NeuralNetClassifier):
    def get_loss(self, y_pred, y_true, X=None, training=False):
        return (X["weight"] * super().get_loss(y_pred, y_true, X, training)).mean()


class Member(ClassifierMixin, BaseEstimator):
    """The network with what boosting needs of it: `sample_weight` and `warm_start`.

    It reads each row as an image of `height` lines. A row of a table is one line.
    """

    def __init__(self, epochs=1, height=8, warm_start=False, random_state=0):
        self.epochs = epochs
        self.height = height
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(self, X, y, sample_weight=None):
        torch.manual_seed(self.random_state)
        labels = LabelEncoder().fit(y)
        self.classes_ = labels.classes_
        if not (self.warm_start and hasattr(self, "net_")):
            self.net_ = WeightedNet(
                Convolutional(self.height, X.shape[1] // self.height, len(self.classes_)),
                criterion=nn.CrossEntropyLoss(reduction="none"),
                optimizer=torch.optim.Adam,
                lr=0.01,
                batch_size=64,
                iterator_train__shuffle=True,
                train_split=None,
                verbose=0,
            )
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        batch = {"pixels": X.astype(np.float32), "weight": weight.astype(np.float32)}
        self.net_.partial_fit(batch, labels.transform(y), epochs=self.epochs)
        return self

    def predict_proba(self, X):
        return self.net_.predict_proba(X.astype(np.float32))

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def main():
    X, digit = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(
        X / 16, digit == 8, test_size=0.5, stratify=digit, random_state=0
    )
    kept = ~y | (y.cumsum() <= 25)
    models = {
        "one network, 10 epochs": Member(epochs=10),
        "AdaCost, fresh members": AdaCostClassifier(Member(), n_estimators=10, random_state=0),
        "AdaCost, warm members": AdaCostClassifier(
            Member(), n_estimators=10, warm_members=True, random_state=0
        ),
    }
    for name, model in models.items():
        predicted = model.fit(X[kept], y[kept]).predict(X_test)
        recall, balance = recall_score(y_test, predicted), g_mean(y_test, predicted)
        print(f"{name:24} recall {recall:.3f}  G-mean {balance:.3f}")


if __name__ == "__main__":
    main()
