from typing import Annotated

import typer

NoBackground = Annotated[
    bool,
    typer.Option("--no-background", help="Keep no training rows in the file to explain against."),
]
