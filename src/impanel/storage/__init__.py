"""The model file."""

from .model_file import load, save

__all__ = ["load", "save"]
