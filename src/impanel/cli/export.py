from pathlib import Path
from typing import Annotated

import typer

from .._files import check_outputs
from .console import say
from .options import ModelFile


def export(
    model_file: ModelFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="ONNX", help="The file to write.")
    ],
) -> None:
    """Write a saved model as one ONNX graph, which runs without impanel."""
    from ..export import to_onnx
    from ..storage.contents import rows_held, rows_held_text
    from ..workflow.inputs import open_model

    check_outputs([model_file], graph=output)
    model = open_model(model_file)
    graph = to_onnx(model, output)
    say(
        f"Wrote {output} ({graph.ByteSize() / 1000:,.0f} kB). It answered probe rows as the model "
        "does. Pass each column under its name; the outputs are label and probabilities."
    )
    for entry in graph.metadata_props:
        if entry.key not in ("classes", "columns"):
            say(f"  {entry.key}: {entry.value}")
    say(rows_held_text(rows_held(model, in_graph=True), "graph"))
