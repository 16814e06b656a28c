"""Boosting that survives wrong labels and uneven costs."""

from .adacost import AdaCostClassifier
from .damped import DampedAdaBoostClassifier

__all__ = ["AdaCostClassifier", "DampedAdaBoostClassifier"]
