"""From a table to the numbers that one kind of member learns from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from threading import Lock
from typing import Any, Literal

import numpy as np
from scipy import sparse

from .._runtime.storable import storable_dataclass
from .._runtime.types import Floats, Matrix
from ..table.containers import dense
from ..table.dataset import Dataset
from ..table.schema import Schema, Table
from .categories import Cross, Crosses, Indicators, fit_categories, fit_crosses
from .dates import fit_clock, fit_dates
from .formulas import find_formulas, fit_formulas
from .numbers import fit_missing_flags, fit_numbers
from .step import Encoding, Fitted, Output, Step
from .text import NGrams, fit_embeddings, fit_text

_MOST_CELLS_TO_DENSIFY = 10**8

# In the order of their outputs: what fits each kind of step, and the settings that it takes.
# Category codes come last, where LightGBM's member looks for them.
_STEPS: list[tuple[Callable[..., Iterator[Fitted]], tuple[str, ...]]] = [
    (fit_clock, ("dates",)),
    (fit_numbers, ("dates", "scale", "impute", "coarse", "fill_sparse")),
    (fit_dates, ("dates", "scale", "impute", "coarse")),
    (fit_formulas, ("found", "scale", "impute", "coarse")),
    (fit_missing_flags, ("flag_missing",)),
    (fit_text, ("text", "seed")),
    (fit_embeddings, ("embed", "seed")),
    (fit_crosses, ("crosses", "seed")),
    (fit_categories, ("categories", "seed")),
]


@storable_dataclass("encoder")
class Encoder:
    """Writes its steps' outputs side by side."""

    steps: list[Step]
    dense: bool

    @classmethod
    def fit_transform(
        cls, data: Dataset, encoding: Encoding, seed: int = 0
    ) -> tuple["Encoder", Matrix]:
        """The encoder and the training matrix, where what comes of labels is cross-fitted."""
        return StepCache(data, None, seed).encode(encoding)[:2]

    def transform(self, table: Table, done: dict[Any, Matrix] | None = None) -> Matrix:
        """`done` keeps the steps' outputs on this table, for other encoders that share a step."""
        done = {} if done is None else done
        done |= {key: run.transform(table) for key, run in self._runs.items() if key not in done}
        return self.join([done[key] for key in self._runs], "F")

    @cached_property
    def _runs(self) -> dict[Any, Any]:
        """The steps, with neighbouring crosses as one."""
        runs: dict[Any, Any] = {}
        for are_crosses, run in groupby(self.steps, lambda step: isinstance(step, Cross)):
            steps: Any = [*run]
            runs |= {tuple(steps): Crosses(steps)} if are_crosses else {one: one for one in steps}
        return runs

    def outputs(self, schema: Schema) -> list[Output]:
        return [output for step in self.steps for output in step.outputs(schema)]

    def join(self, blocks: list[Matrix], order: Literal["C", "F"] = "C") -> Matrix:
        """Learners read rows, and in the `order` F narrow blocks are far quicker to copy."""
        if len(blocks) == 1:
            return dense(blocks[0]) if self.dense else blocks[0]
        if not all(type(block) is np.ndarray for block in blocks):
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        shape = len(blocks[0]), sum(block.shape[1] for block in blocks)
        return np.concatenate(blocks, axis=1, out=np.empty(shape, order=order))


@dataclass(frozen=True)
class Unjoined:
    """An encoder's matrix for members that only multiply it, which each step can do by itself."""

    encoder: Encoder
    table: Table

    def __matmul__(self, weights: Floats) -> Floats:
        total = np.zeros((len(self.table), weights.shape[1]))
        for step in self.encoder.steps:
            if isinstance(step, NGrams):
                total += step.product(self.table, weights)
                weights = weights[step.width :]
            elif isinstance(step, Indicators):
                total += weights[self.table.slots(step.column) % step.n_slots]
                weights = weights[step.n_slots :]
            else:
                block = step.transform(self.table)
                total += block @ weights[: block.shape[1]]
                weights = weights[block.shape[1] :]
        if len(weights):
            raise ValueError("columns and weights disagree")
        return total


class StepCache:
    """Encodes one fold in any number of ways, and fits a step that they share only once."""

    def __init__(self, train: Dataset, test: Table | None, seed: int) -> None:
        self._train, self._test, self._seed = train, test, seed
        self._results: dict[Any, Any] = {}
        self._locks: dict[Any, Any] = {}

    def encode(self, encoding: Encoding) -> tuple[Encoder, Matrix, Matrix]:
        """The encoder, and its matrices of the training and of the test rows."""
        return self._once(encoding, partial(self._joined, encoding))

    def _joined(self, encoding: Encoding) -> tuple[Encoder, Matrix, Matrix]:
        search = encoding.formulas, encoding.dates, self._seed  # the same for every scaling
        found = self._once(search, lambda: tuple(find_formulas(self._train, *search)))
        settings, parts = vars(encoding) | {"seed": self._seed, "found": found}, []
        for fit, names in _STEPS:
            chosen = [settings[name] for name in names]
            parts += self._once((fit, *chosen), partial(self._fitted, fit, *chosen))
        steps, trained, tested = map(list, zip(*parts, strict=True))
        n_rows, n_columns = self._train.table.matrix.shape
        encoder = Encoder(steps, encoding.dense and n_rows * n_columns <= _MOST_CELLS_TO_DENSIFY)
        return encoder, encoder.join(trained), None if self._test is None else encoder.join(tested)

    def _fitted(self, fit: Callable[..., Iterator[Fitted]], *settings: Any) -> list[Any]:
        return [
            (step, X, None if self._test is None else step.transform(self._test))
            for step, X in fit(self._train, *settings)
        ]

    def _once(self, key: Any, compute: Callable[[], Any]) -> Any:
        with self._locks.setdefault(key, Lock()):  # threads ask for the same fold at once
            if key not in self._results:
                self._results[key] = compute()
        return self._results[key]
