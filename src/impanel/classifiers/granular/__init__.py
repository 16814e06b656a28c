"""One member for each pattern of missing columns."""

from .classifier import GranularClassifier

__all__ = ["GranularClassifier"]
