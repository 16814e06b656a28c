"""The four things that a stored object can be asked in a graph, and each kind's answer."""

from collections.abc import Callable
from typing import Any, TypeVar

from .graph import NotExportableError, Value

F = TypeVar("F", bound=Callable[..., Value])


class ExportedMethod:
    """The twin in the graph of a method that several kinds have."""

    def __init__(self) -> None:
        self.parts: dict[type, Callable[..., Value]] = {}

    def of(self, *kinds: type) -> Callable[[F], F]:
        """Register the part of these exact classes: a subclass may compute something else."""

        def register(part: F) -> F:
            self.parts |= dict.fromkeys(kinds, part)
            return part

        return register

    def __call__(self, stored: Any, X: Any) -> Value:
        if type(stored) not in self.parts:
            raise NotExportableError(type(stored).__name__)
        return self.parts[type(stored)](stored, X)


transform, scores, margins, predict_proba = (ExportedMethod() for _ in range(4))
