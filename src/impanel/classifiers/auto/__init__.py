"""The default method."""

from .classifier import AutoClassifier

__all__ = ["AutoClassifier"]
