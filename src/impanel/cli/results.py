"""Prints what a command's function returned."""

from typing import TYPE_CHECKING

from .console import say, show_json

if TYPE_CHECKING:
    from ..reports.sections import Result


def show_result(result: "Result", as_json: bool, *, notes: bool = True) -> None:
    """Print the result's JSON, or else its text with the first paragraph in bold."""
    if as_json:
        show_json(result.to_dict())
        return
    first, _, rest = result.to_text(notes=notes).partition("\n\n")
    say(first, style="bold")
    if rest:
        say(f"\n{rest}")
