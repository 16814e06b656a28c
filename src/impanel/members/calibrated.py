"""Changes to the confidence of probabilities, and to the weight of their classes."""

from dataclasses import dataclass

from .._storable import require, storable
from .._typing import Floats, Matrix
from .base import Member


@storable("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """Probabilities in proportion to `class_weights * (proba + floor) ** sharpness`."""

    sharpness: float = 1.0
    floor: float = 1e-15
    class_weights: Floats | None = None

    def __post_init__(self) -> None:
        require(0 < self.sharpness <= 100 and self.floor > 0, "calibration out of range")

    def apply(self, proba: Floats) -> Floats:
        lifted = proba + self.floor
        shares = (lifted / lifted.max(axis=1, keepdims=True)) ** self.sharpness
        if self.class_weights is not None:
            shares *= self.class_weights
        return shares / shares.sum(axis=1, keepdims=True)


@storable("calibrated")
@dataclass(frozen=True, eq=False)
class Calibrated:
    member: Member
    calibration: Calibration

    def predict_proba(self, X: Matrix) -> Floats:
        return self.calibration.apply(self.member.predict_proba(X))
