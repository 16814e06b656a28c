from .console import show_json
from .options import Json, ModelFile
from .overview import show_summary


def show(model_file: ModelFile, as_json: Json = False) -> None:
    """Describe a saved model: its columns, its panel and its estimated score."""
    from ..reports.summary import summarise
    from ..storage.model_file import read_model

    summary = summarise(*read_model(model_file))
    if as_json:
        show_json(summary)
    else:
        show_summary(summary)
