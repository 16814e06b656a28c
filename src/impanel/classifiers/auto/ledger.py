"""What a budget has bought so far, in the counted seconds that its tasks take side by side."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ...pool.candidates import Candidate
from ...table.splits import Split
from .sizing import ProblemSize
from .work import Shape, encoding_terms, seconds_of, training_terms, within

# The rest of a budget is a margin for the count's errors, so that the clock seldom has to step in.
_SHARE_PLANNED = 0.68
_MOST_CORES = 2  # more only finish the same plan sooner
_SECONDS_TO_START, _SECONDS_A_CELL, _SECONDS_A_CHARACTER = 0.9, 1e-6, 4e-7  # to read and screen
_SECONDS_TO_EMBED = 3e-5  # a character
_SECONDS_TO_SELECT = 1e-6  # for each member's vote, over all the selections of a fit


class Task(NamedTuple):
    """What one core does in one go."""

    encodings: dict[Hashable, float]  # the seconds of each part that other tasks may share
    training: float


class Ledger:
    def __init__(self, size: ProblemSize, splits: list[Split], is_timed: bool, cores: int) -> None:
        self._size, self._fold_rows = size, [len(train) for train, _ in splits]
        self._is_timed, self._cores = is_timed, min(cores, _MOST_CORES)
        self._encoded: set[Hashable] = set()
        votes = min(size.n_classes * sum(len(test) for _, test in splits), size.selection_cells)
        self._to_select = _SECONDS_TO_SELECT * votes
        per_character = _SECONDS_A_CHARACTER + _SECONDS_TO_EMBED * bool(size.vector_width)
        cells = size.n_rows * min(size.cells_per_row, size.n_columns)
        start = _SECONDS_TO_START + _SECONDS_A_CELL * cells + per_character * size.n_characters
        planned = _SHARE_PLANNED * (size.seconds - min(start, size.seconds / 2))
        self.left = planned if is_timed else float("inf")

    def patient(self, candidate: Candidate, spare: float = float("inf")) -> Candidate:
        """The candidate, with time left for others, and at most `spare` seconds over its guess."""
        if not self._is_timed:
            return candidate
        guess = sum(task.training for task in self.judging(candidate))
        seconds = min(self._size.patience, guess + max(spare, 0)) / len(self._fold_rows)
        return within(candidate, self._shape(candidate, self._fold_rows[-1]), seconds)

    def _shape(self, candidate: Candidate, rows: int) -> Shape:
        return Shape.of(self._size, candidate.encoding, min(rows, candidate.max_rows or rows))

    def _task(self, candidate: Candidate, fold: int | None, stage: str) -> Task:
        shape = self._shape(candidate, self._size.n_rows if fold is None else self._fold_rows[fold])
        encodings: dict[Hashable, float] = {
            (kind, fold, shape.rows, kind == "encoding" and candidate.encoding): seconds_of(
                [(kind, terms)]
            )
            for kind, terms in encoding_terms(self._size, candidate.encoding, shape.rows)
        }
        return Task(encodings, seconds_of(training_terms(candidate.estimator, shape, stage)))

    def judging(self, candidate: Candidate, stage: str = "ahead") -> list[Task]:
        tasks = [self._task(candidate, fold, stage) for fold in range(len(self._fold_rows))]
        if not candidate.fits_folds_together:
            return tasks
        encodings = {key: one for task in tasks for key, one in task.encodings.items()}
        return [Task(encodings, sum(task.training for task in tasks))]

    def refitting(self, candidate: Candidate, stage: str = "refitted") -> Task:
        return self._task(candidate, None, stage)

    def seconds(self, tasks: Iterable[Task]) -> float:
        """Each goes to the first free core, and waits for any encoding that another has begun."""
        cores, ready = [0.0] * self._cores, dict.fromkeys(self._encoded, 0.0)
        for task in tasks:
            now = cores.pop(cores.index(min(cores)))
            for key, seconds in task.encodings.items():
                now = max(now, ready.setdefault(key, now + seconds))
            cores.append(now + task.training)
        return max(cores)

    def to_judge(self, members: list[list[Task]]) -> float:
        """With their part in the selections."""
        return self.seconds(task for own in members for task in own) + self._to_select * len(
            members
        )

    def pay(self, members: list[list[Task]]) -> None:
        self.left -= self.to_judge(members)
        self._encoded |= {key for own in members for task in own for key in task.encodings}

    def start_new_folds(self) -> None:
        self._encoded = set()
