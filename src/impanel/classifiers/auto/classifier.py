"""AutoClassifier: the selective core with a portfolio, a clock and a cross-validated estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import estimator_html_repr

from ..._runtime.parallel import one_core
from ..._runtime.storable import storable
from ..._runtime.types import Floats, Seed, TableLike
from ...errors import InputError, check_count
from ...heldout.estimate import Estimate
from ...members.calibration import Calibration
from ...model.fitted import Abilities
from ...screening.screen import Roles
from ...selection.base import StaticSelector
from ...table.dataset import Dataset
from ...table.schema import Table
from ...table.sentence_encoder import Source
from ...table.splits import Dependence
from ..panel import PanelClassifier

_FEW_CELLS = 120  # of a row and of its members' answers


@storable("auto_classifier", fitted=("calibration_", "tried_"), defaults={"_goal": None})
@dataclass(eq=False, repr=False, kw_only=True)
class AutoClassifier(PanelClassifier):
    """Try a portfolio of classifiers for as long as it helps, and select a small panel of them.

    Parameters
    ----------
    time_budget : float or None, default=60
        Seconds for the whole of `fit`. They buy a plan of counted work, so with a `random_state`
        a table gives the same model unless the clock has to cut it short. None never does.
    metric : str or scorer, default="log_loss"
        "log_loss", "auc", "average_precision", "accuracy", "balanced_accuracy", "f1", "g_mean",
        "mcc", "cen", or a scikit-learn scorer. Those that judge labels tune a weight for each
        class, which `predict_proba` includes. F1 is of the positive one of two, else the mean.
    max_members : int, default=10
    cv : int, float, splitter or "time", default=5
        Where members are judged: in this many stratified folds, on this share of the rows, or on
        a splitter's test rows. With "time" the rows must be oldest first, and members are judged,
        stopped, selected and calibrated on later rows than they trained on. Folds are repeated on
        a small table, and give way to one held-out part on one that is too large for the budget.
    portfolio : list, default=None
        What to try: names of families, classifiers, and (name, classifier) pairs. None means
        "linear", "lightgbm", "symmetric", "network", "forest", "kernel" and "bayes". There are also
        "granular" and "damped", and "svm" and "neighbors", which store rows. A classifier of your
        own cannot be stopped in the middle of a fit.
    text : list of str, default=None
        Columns to read as free text, whatever they look like.
    embed : bool, str or path, default=False
        Whether members may also read text by its meaning, through a pretrained sentence encoder.
        True downloads the default one, which is for English. Or give another's name on the
        Hugging Face hub, or its folder. Needs the extra `impanel[text]`.
    use : list of str, default=None
        Columns to keep, even if they count as people, look like identifiers or give the label away.
    independent : bool, default=False
        Whether to take the rows as independent. Otherwise the fit looks for people with several
        rows and for an order in time, and splits accordingly, unless `cv` is a splitter.
    exportable : bool, default=False
        Whether to keep to what `to_onnx` can export.
    keep_rows : bool, default=False
        Whether the model may learn and store what rests on fewer than five people: rare categories,
        small leaves and training rows. SVMs, nearest neighbours and weights that are chosen for
        each row are then tried too. Share such a model only as you would the table.
    monotonic_cst : dict, default=None
        By column, 1 if a higher value may only raise the probability of the second of `classes_`,
        and -1 if it may only lower it. With `levels`, that of reaching each level. Only members
        that can promise this on every row are tried.
    levels : list, default=None
        The classes from lowest to highest. Members that share what they learn between levels are
        tried too, `predict` gives the median level, and sets have no gaps.
    n_jobs : int, default=-1
        Cores for training and prediction, BLAS and OpenMP included. -1 means all.
    random_state : int, RandomState or None, default=None
    verbose : int, default=0
        Above 0, a line is printed after each round of members.

    Attributes
    ----------
    members_ : list of str
        The names of the selected members.
    tried_ : list of str
        The names of all that were judged.
    estimate_ : dict
        Under "scores", those of the "panel" and of its simpler rivals, on rows that neither the
        members nor their selection saw; and a "verdict".
    failures_ : dict
        For each member that failed and was left out, its error.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = AutoClassifier(portfolio=["linear", "kernel"], random_state=0)
    >>> model.fit(*load_wine(return_X_y=True)).estimate_["scores"]["panel"]["accuracy"] > 0.95
    True
    """

    time_budget: float | None = 60
    metric: Any = "log_loss"
    max_members: int = 10
    cv: Any = 5
    portfolio: Sequence[Any] | None = None
    text: Sequence[str] | None = None
    embed: Source = False
    use: Sequence[str] | None = None
    independent: bool = False
    exportable: bool = False
    keep_rows: bool = False
    monotonic_cst: Any = None
    levels: Sequence[Any] | None = None
    n_jobs: int | None = -1
    random_state: Seed = None
    verbose: int = 0

    calibration_: Calibration = field(init=False)
    tried_: list[str] = field(init=False)

    abilities = Abilities(has_budget=True, embeds=True, keeps_constraints=True, has_panel=True)

    def _dataset(
        self, X: TableLike, y: Any, weight: Any, dependence: Dependence, roles: Roles | None
    ) -> Dataset:
        """Always screened, by the model's own `use` and `text`."""
        from .training import training_data  # a loaded model does without all that trains

        with one_core():
            return training_data(self, X, y, weight, dependence, roles.built if roles else ())

    def _fit(self, data: Dataset) -> Estimate:
        from .training import AutoFit

        with one_core():
            fit = AutoFit(self, data)
            fit.search()
            (ensemble, voters), estimate, pool = fit.select(), fit.estimate(), fit.pool
            self._adopt(voters, ensemble.selector, ensemble.selectors_view(pool.votes()), pool)
        rows = [pool.training_rows[voter.name] for voter in voters]
        self._about_members["training rows"] = np.array(rows)
        self.calibration_, self.tried_ = ensemble.calibration, pool.names + pool.late
        self._goal: str | None = fit.metric.title_for(estimate.held_out)
        return estimate

    @property
    def _rows_per_block(self) -> int:  # type: ignore[override]
        """A forest reads each node once for a block, so blocks are as large as memory suits."""
        cells = len(self.members_) * len(self.classes_) + len(self.schema_)
        return 16_384 if cells < _FEW_CELLS else 4_096

    def _proba(self, table: Table) -> Floats:
        return self.calibration_.apply(super()._proba(table))

    def facts(self) -> dict[str, str]:
        rule = f"weights chosen for each row by {type(self.selector_).__name__}"
        kind = "fixed weights" if isinstance(self.selector_, StaticSelector) else rule
        goal = self._goal or self.metric.replace("_", " ")
        facts = super().facts() | {
            "Selector": f"{kind}, aiming for {goal}",
            "Members tried": str(len(self.tried_)),
        }
        if (weights := self.calibration_.class_weights) is not None:
            pairs = list(zip(self.classes_, weights, strict=True))
            facts["Class weights"] = ", ".join(f"{c} {w:.3g}" for c, w in pairs[:12])
        return facts

    def _check_settings(self) -> None:
        from .portfolio import split_portfolio

        check_count("max_members", self.max_members)
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < 1e9):
            raise InputError(f"time_budget must be seconds above 0, or None, not {budget!r}.")
        families, _ = split_portfolio(self.portfolio)
        if self.exportable and "granular" in families:
            raise InputError("The granular family cannot be exported. Take it out of portfolio.")
        if self.exportable and self.embed:
            raise InputError(
                "Give either --exportable or --embed, not both: standard ONNX has no operator "
                "for a sentence encoder's tokenizer."
            )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if "text/html" in bundle else bundle

    def _repr_html_(self) -> str:
        """scikit-learn's diagram of the settings and, once fitted, the verdict and the panel."""
        if not self.__sklearn_is_fitted__():
            return estimator_html_repr(self)
        members = self.describe().sort_values("weight", ascending=False, kind="stable")
        table = members.to_html(index=False, float_format="{:.3f}".format)
        verdict = escape(self.estimate_["verdict"] if self.estimate_ else "")
        return f"{estimator_html_repr(self)}<p>{verdict}</p>{table}"
