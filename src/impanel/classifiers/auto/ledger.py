"""What a budget has bought so far, in counted work."""

from typing import Any

from ...pool.candidates import Candidate
from ...table.splits import Split
from .sizing import ProblemSize
from .work import Shape, encoding_terms, seconds_of, training_terms, within

# Seconds of work in one second of a budget. Two cores do about 1.7, and the rest is a margin for
# the count's errors, so that the clock seldom has to step in.
_PACE = 1.25
_SECONDS_TO_START, _SECONDS_A_CELL, _SECONDS_A_CHARACTER = 0.5, 1.2e-6, 4e-7  # to read and screen
_SECONDS_TO_EMBED = 3e-5  # a character
_SECONDS_TO_SELECT = 1.2e-6  # for each member's vote, over all the selections of a fit


class Ledger:
    def __init__(self, size: ProblemSize, splits: list[Split], is_timed: bool) -> None:
        self._size, self._fold_rows = size, [len(train) for train, _ in splits]
        self._votes = min(
            size.n_classes * sum(len(test) for _, test in splits), size.selection_cells
        )
        self._paid: set[Any] = set()
        self._is_timed = is_timed
        per_character = _SECONDS_A_CHARACTER + _SECONDS_TO_EMBED * bool(size.vector_width)
        cells = size.n_rows * min(size.cells_per_row, size.n_columns)
        start = _SECONDS_TO_START + _SECONDS_A_CELL * cells + per_character * size.n_characters
        self.left = (
            _PACE * (size.seconds - min(start, size.seconds / 2)) if is_timed else float("inf")
        )

    def patient(self, candidate: Candidate) -> Candidate:
        """The candidate, with no more work than leaves time for the others."""
        if not self._is_timed:
            return candidate
        shape = self._shapes(candidate, self._fold_rows)[-1]
        return within(candidate, shape, self._size.patience / len(self._fold_rows))

    def _shapes(self, candidate: Candidate, rows: list[int]) -> list[Shape]:
        return [
            Shape.of(self._size, candidate.encoding, min(n, candidate.max_rows or n)) for n in rows
        ]

    def _training(self, candidate: Candidate, rows: list[int], stage: str) -> float:
        shapes = self._shapes(candidate, rows)
        return sum(seconds_of(training_terms(candidate.estimator, one, stage)) for one in shapes)

    def _encodings(self, candidate: Candidate, rows: list[int], paid: set[Any]) -> dict[Any, float]:
        found = {}
        for fold, shape in enumerate(self._shapes(candidate, rows)):
            for kind, terms in encoding_terms(self._size, candidate.encoding, shape.rows):
                key = kind, fold, shape.rows, candidate.encoding if kind == "encoding" else None
                found[key] = 0 if key in paid else seconds_of(iter([(kind, terms)]))
        return found

    def to_judge(self, candidate: Candidate, stage: str = "ahead") -> float:
        """Its training in the folds, and its part in the selections."""
        return self._training(candidate, self._fold_rows, stage) + _SECONDS_TO_SELECT * self._votes

    def to_encode(self, candidate: Candidate) -> float:
        return sum(self._encodings(candidate, self._fold_rows, self._paid).values())

    def pay_to_encode(self, candidate: Candidate) -> None:
        self.left -= self.to_encode(candidate)
        self._paid |= self._encodings(candidate, self._fold_rows, self._paid).keys()

    def start_new_folds(self) -> None:
        self._paid = set()

    def to_refit(self, candidates: list[Candidate], stage: str = "refitted") -> float:
        rows = [self._size.n_rows]
        encodings: dict[Any, float] = {}
        for one in candidates:
            encodings |= self._encodings(one, rows, set())
        return sum(encodings.values()) + sum(self._training(one, rows, stage) for one in candidates)
