"""What a user can say about a file, where the file alone does not tell."""

import codecs
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, check_choice
from ..table.cells import tidy
from ..table.notation.base import Context
from ..table.notation.numbers import DecimalEvidence

DATE_ORDERS = ("dmy", "mdy", "ymd")
_NAMED_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " "}


@dataclass
class ReadOptions:
    """The keyword arguments of `read_table`, checked, with one item or several as a tuple."""

    sep: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    na: Any = None
    sheet: str | int | None = None
    query: str | None = None
    date_order: str | None = None
    similar_labels: str | None = None
    drop: Any = ()
    categorical: Any = ()
    numeric: Any = ()

    def __post_init__(self) -> None:
        self.drop, self.categorical = several(self.drop), several(self.categorical)
        self.numeric = several(self.numeric)
        self.na = None if self.na is None else [tidy(str(text)) for text in several(self.na)]
        if self.sep is not None:
            self.sep = _NAMED_SEPARATORS.get(self.sep, self.sep)
            if len(self.sep) != 1 or self.sep in '"\r\n' or not self.sep.isascii():
                raise InputError(
                    f"--sep must be one character such as ';', or tab or space, not {self.sep!r}."
                )
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)  # refuses codecs that are not for text
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding {self.encoding!r} is unknown. Common ones are utf-8, utf-16, "
                    "cp1252 and gbk."
                ) from None
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(
                f"header must be True, False or None, not {self.header!r}. "
                "To pass over rows above the header, use skip_rows."
            )
        for flag, value, choices in [
            ("--decimal", self.decimal, ".,"),
            ("--date-order", self.date_order, DATE_ORDERS),
            ("--similar-labels", self.similar_labels, ("merge", "keep")),
        ]:
            if value is not None:
                check_choice(flag, value, choices)

    def context(self, decimals: DecimalEvidence) -> Context:
        """A new context for parsing the cells of a file, which shows these `decimals`."""
        return Context(self.decimal, self.date_order, self.na, self.similar_labels, decimals)


def several(items: Any) -> tuple:
    if items is None:
        return ()
    return (items,) if isinstance(items, str | int | float) else tuple(items)
