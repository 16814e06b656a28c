"""What a member asks of the encoder, and what each step of the encoder can do."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from .._runtime.types import Matrix
from ..table.schema import Schema, Table

ScalingMethod = Literal["none", "standard", "unit", "rank"]
# In time order, a "lasting" view has no date as a number, and a "dated" one has the clock first.
DateView = Literal["raw", "lasting", "dated"]


@dataclass(frozen=True)
class Encoding:
    """What a member needs. Members with equal encodings share one encoder."""

    scale: ScalingMethod = "standard"
    impute: bool = True  # with the median; see also `fill_sparse`
    coarse: bool = False  # round medians and scales, so that none gives away a cell
    flag_missing: bool = False  # add a column for each number that training saw missing
    categories: Literal["onehot", "codes", "target", "sparse"] = "onehot"
    dates: DateView = "raw"
    crosses: bool = False  # add counts and class shares of categories and their combinations
    formulas: int = 0  # add formulas of the numbers, after trying up to this many of their values
    text: Literal["scores", "ngrams", "none"] = "scores"
    embed: Literal["scores", "vectors", "none"] = "none"  # if the fit has a sentence encoder
    dense: bool = False  # for members that refuse sparse matrices
    fill_sparse: bool = True  # with zero; scikit-learn's trees take NaN only in dense matrices


class Output(NamedTuple):
    """One encoded column."""

    name: str
    sources: tuple[int, ...]  # the columns of the schema's matrix that it is made from


class Step(Protocol):
    def transform(self, table: Table) -> Matrix:
        """One column for each output."""

    def outputs(self, schema: Schema) -> list[Output]: ...


# A step with what it writes for its own training rows. That is cross-fitted wherever the step
# learns from labels, and so differs from its `transform` of them.
Fitted = tuple[Step, Matrix]
