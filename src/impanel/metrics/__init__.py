"""Scores for skewed classes that scikit-learn lacks."""

from .confusion import confusion_entropy, g_mean

__all__ = ["confusion_entropy", "g_mean"]
