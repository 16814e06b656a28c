"""Stata, SAS and SPSS files with their value labels, through the optional pyreadstat."""

from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd

from .._runtime.limits import MAX_COLUMNS
from ..errors import InputError, listed, note
from ..table.cells import Values, spelling
from ..table.names import find_columns, unique_names
from ..table.notation.base import DATE, DURATION, TRUTH
from ..table.notation.parsers import PARSERS
from .raw import InputFile, RawTable, Request, check_width


def open_statistical(kind: str, file: InputFile, request: Request) -> Iterator[RawTable]:
    """`kind` names pyreadstat's function, as `dta` does `read_dta`."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            "Reading Stata, SAS or SPSS needs pyreadstat: pip install pyreadstat."
        ) from None
    encoding: dict[str, Any] = {"encoding": code} if (code := request.options.encoding) else {}
    try:
        frame, meta = getattr(pyreadstat, f"read_{kind}")(file.in_memory(), **encoding)
        labelled = meta.variable_value_labels
        # SAS keeps its labels in a file of their own.
        catalogs = (file.path.with_name(f"{stem}.sas7bcat") for stem in (file.path.stem, "formats"))
        if kind == "sas7bdat" and (catalog := next((c for c in catalogs if c.is_file()), None)):
            formats = pyreadstat.read_sas7bcat(catalog, **encoding)[1].value_labels
            labelled = {n: formats[f] for n, f in meta.variable_to_label.items() if f in formats}
    except Exception as error:  # a damaged file raises errors of many types
        raise InputError(
            f"Cannot read this Stata, SAS or SPSS file ({error}). If it is not damaged, name its "
            "encoding with --encoding."
        ) from None
    check_width(frame.shape[1], MAX_COLUMNS)
    names = unique_names(list(frame), request.wanted)
    numeric = find_columns(names, request.options.numeric)
    pairs = zip(names, frame, strict=True)
    labels = {n: labelled[own] for n, own in pairs if labelled.get(own) and n not in numeric}
    frame = frame.set_axis(names, axis=1)
    coded = {n for n in labels if _is_coded(frame[n], labels[n], request.for_model)}

    def chunks(as_typed: Collection[str], _: str) -> Iterator[pd.DataFrame]:
        for name, words in labels.items():
            found = frame[name].dropna().unique()
            if name in coded or name in as_typed:
                frame[name] = frame[name].map({v: words.get(v, spelling(v)) for v in found})
            elif not request.for_model and (
                met := [f"{spelling(v)} = {words[v]}" for v in found if v in words]
            ):
                note(
                    f"Read column {name!r} as numbers, though some have labels: {listed(met)}. If "
                    "those mean missing, name the numbers in --na."
                )
        yield frame

    yield RawTable(names, chunks, declared_text=coded)


def _is_coded(column: pd.Series, labels: dict[Any, str], for_model: bool) -> bool:
    """Whether the labels replace the values. A quantity may have one too: 99 for `Refused`."""
    if for_model:  # a few rows cannot show it, and a model asks for its categories as typed
        words = Values.of(pd.Series([*labels.values()]))
        return any(PARSERS[form].detect(words) for form in (TRUTH, DATE, DURATION))
    return 2 * sum(value in labels for value in column.unique()) > column.nunique()
