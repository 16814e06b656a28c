"""Min-max modular classification: many small, balanced problems in place of one large one."""

from .classifier import MinMaxClassifier

__all__ = ["MinMaxClassifier"]
