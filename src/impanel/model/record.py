"""What a fitted classifier remembers of its fit, besides the members that vote."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._runtime.storable import storable
from .._runtime.types import Floats, Ints

if TYPE_CHECKING:
    from ..explanation.background import Background
    from ..heldout.stored import HeldOut
    from ..monitoring.profile import Profile
    from ..monitoring.trace import Trace


@storable("fit_record")
@dataclass(eq=False)
class FitRecord:
    """Copies of a model share its record, so one that needs another makes it with `replace`.

    A part is None where the fit did not make it, or where the model's file is too old to hold it.
    """

    method: str | None = None  # its name in `--method`
    rows: int | None = None  # of the table that was given, even if only some were trained on
    class_rows: Ints | None = None
    missing_cells: int | None = None
    left_out: list[str] = field(default_factory=list)  # the columns that are no features
    notes: list[str] = field(default_factory=list)
    order: Ints | None = None  # the classes from the lowest level to the highest
    directions: dict[str, int] = field(default_factory=dict)  # as in `monotonic_cst`
    estimate: dict[str, Any] | None = None  # as `cv_results` gives it
    weak_slices: list[dict[str, Any]] | None = None  # found among the held-out rows
    groups: dict[str, Any] | None = None  # as `by_group` gives it, under the fit's decision
    held_out: "HeldOut | None" = None
    profile: "Profile | None" = None  # what drift is measured against
    background: "Background | None" = None  # what explanations compare a row with
    trace: "Trace | None" = None  # tells a table of training rows from new ones
    reliance: Floats | None = None  # read it with `reliance()`, which finds it when first needed
