"""Cells and contributions in a reader's words."""

import numpy as np

from .._runtime.types import Floats

NOT_CAUSES = "This describes the model, not causes: it is no promise of what a change would do."


def signed(contribution: float) -> str:
    """Two decimals, and as many more as show a digit."""
    if not contribution:
        return "0"
    return f"{contribution:+.{np.clip(-np.floor(np.log10(abs(contribution))), 2, 6):.0f}f}"


def strongest_words(words: dict[str, Floats], label: int, towards: float, most: int = 3) -> str:
    """The words that push a class most in the direction of `towards`, quoted."""
    pushes = {word: np.sign(towards) * values[label] for word, values in words.items()}
    least = max([0.3 * push for push in pushes.values()] + [0.0])
    strongest = sorted(pushes, key=lambda word: -pushes[word])[:most]
    return ", ".join(f'"{word}"' for word in strongest if pushes[word] > least)
