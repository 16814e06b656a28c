from .options import Json, ModelFile
from .results import show_result


def show(model_file: ModelFile, as_json: Json = False) -> None:
    """Describe a saved model: its columns, its panel and its estimated score."""
    from ..workflow.inputs import open_model

    show_result(open_model(model_file).report(), as_json)
