"""A command's help, with its flags grouped by task and the few that most people need first."""

from typing import Any

from typer.core import TyperCommand

from .flags import DECISION, READING

_FEWEST_GROUPED = 12  # flags
_GROUPS = {
    "Start here": "target output report time drop positive top keep reasons proba help",
    "Related tables": "related as_of link event where",
    "Groups and time": "groups order in_order horizon independent",
    "Acting on the answers": " ".join(one.name for one in DECISION)
    + " value accuracy coverage per_class",
    "What is learned": "method metric use text embed encoder increasing decreasing levels weight "
    "counts",
    "Sharing the model": "keep_rows no_background exportable",
    "More results": "by held_out suspects json",
    "Running": "seed jobs scheduler",
    "Other flags": "",
    "Reading the file, if it is misread": " ".join(one.name for one in READING),
}


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        shown = [(one, one.get_help_record(ctx)) for one in self.get_params(ctx)]
        if len(shown) < _FEWEST_GROUPED:
            super().format_options(ctx, formatter)
            return
        groups: dict[str, list[Any]] = {title: [] for title in ("Arguments", *_GROUPS)}
        for one, record in shown:
            name = "help" if "--help" in one.opts else one.name  # whose own name varies
            titles = (title for title, names in _GROUPS.items() if name in names.split())
            is_an_argument = one.param_type_name == "argument"
            groups["Arguments" if is_an_argument else next(titles, "Other flags")].append(record)
        for title, records in groups.items():
            if any(records):
                with formatter.section(title):
                    formatter.write_dl([*filter(None, records)])
