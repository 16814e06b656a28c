"""`impanel.evaluate`: a fitted model's scores on labelled rows."""

from typing import Any

from .._files import check_outputs
from ..errors import InputError, keeping_notes
from ..reports.of_evaluation import Evaluation
from .decision_request import DecisionRequest
from .inputs import NewTable


def evaluate(
    model: Any,
    table: Any,
    *,
    target: Any = None,
    weight: Any = None,
    positive: Any = None,
    recall: float | None = None,
    precision: float | None = None,
    share: float | None = None,
    threshold: float | None = None,
    costs: Any = None,
    report: Any = None,
    **reading: Any,
) -> Evaluation:
    """Score a fitted model on a labelled table, which should hold rows that it never saw.

    Parameters
    ----------
    model : classifier or path
        A fitted classifier of impanel's, or its file.
    table : path or frame
        A file, which is read as the model's training table was, or a pandas or polars frame.
    target : str, int or array, optional
        The label column, if it has another name than in training. With a frame, it may also be
        the labels themselves.
    weight : str, int or array, optional
        The column that says how much each row counts. With a frame, it may also be the weights.
    positive, recall, precision, share, threshold, costs : optional
        The class of interest and at most one goal, as for `with_decision`. `costs` may be a file.
    report : path, optional
        Also write the result's page here.
    **reading
        How to read a file: the options of `read_table`.

    Returns
    -------
    Evaluation
        It prints, and has `verdict`, `scores`, `to_dict()` and `to_html(path)`.
    """
    check_outputs([model, table, costs], report=report)
    request = DecisionRequest.of(
        positive, recall=recall, precision=precision, share=share, threshold=threshold, costs=costs
    )
    new = NewTable(model, table, reading)
    if (target := new.model.target_name_ if target is None else target) is None:
        raise InputError(
            "The model does not name its label column. Give it with --target (in Python, target=)."
        )
    with keeping_notes() as notes:
        decided = request.applied(new.model)
        X, y, weights = new.labelled(target, weight)
        result = Evaluation(decided, X, y, weights, f"Scores of {new.title}", notes)
    if report is not None:
        result.to_html(report)
    return result
