"""Judge a pool, let a selector choose from it, and vote."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

from sklearn.base import clone

from .._runtime.parallel import one_core
from .._runtime.storable import storable
from .._runtime.types import Floats, Ints, Seed, TableLike
from ..encoding.text import embedded
from ..errors import InputError, check_choice, without_notes
from ..heldout.estimate import BEST_MEMBER, PANEL, WHOLE_POOL, Estimate, cross_validate
from ..metrics.metric import ACCURACY, Metric
from ..model.fitted import Abilities
from ..screening.screen import Roles
from ..selection import All, Greedy, Selector, SingleBest, StaticSelector
from ..selection.base import panel_proba
from ..table.dataset import Dataset
from ..table.dependence import with_copies_together
from ..table.sentence_encoder import Source
from ..table.splits import Dependence, seed_from
from .base import estimate_by_refitting
from .panel import PanelClassifier

if TYPE_CHECKING:  # a loaded model does without all that trains
    from ..pool.pool import Pool


def _is_cross_validated(pool: "Pool") -> bool:
    return not pool.in_sample and len(pool.splits) > 1


def estimate_selection(
    select_and_vote: Callable[[Ints, Ints], dict[str, Floats]], pool: "Pool", metric: Metric
) -> Estimate:
    """The members voted on rows that they did not see, so only the selection is left to repeat."""
    data = pool.judged
    splits = data.dependence.nested(data.y, pool.folds, pool.seed)
    method = f"{len(splits)}-fold cross-validation of the members and of their selection"
    if len(pool.splits) == 1:
        method = f"cross-validation of the selection on {len(data):,} held-out rows"
    if data.dependence.times is not None:
        method = "testing the members, and then their selection, on later rows than they saw"
    elif data.dependence.groups is not None:
        method += ", with each group kept whole"
    if not len(splits[0][0]):
        method += ", with their plain mean where no earlier label could select"

    def vote(train: Ints, test: Ints) -> dict[str, Floats]:
        if len(train):
            return select_and_vote(train, test)
        mean = pool.votes().proba[:, test].mean(axis=0)
        return dict.fromkeys(
            [PANEL, BEST_MEMBER, WHOLE_POOL][: 3 if len(splits[-1][0]) else 1], mean
        )

    with one_core():
        return cross_validate(vote, data, splits, method, metric)


@dataclass
class SharedPool:
    """Lets models that differ only in selector judge their members once, on the same rows."""

    pool: "Pool | None" = None
    seconds_to_judge: float = 0


@storable("selective_classifier")
@dataclass(eq=False, repr=False)
class SelectiveClassifier(PanelClassifier):
    """Train a pool of classifiers, and let a selector decide which of them vote.

    Parameters
    ----------
    pool : list, bagging ensemble or forest, default=None
        Classifiers or (name, classifier) pairs, or an ensemble whose members form the pool.
        A `FrozenEstimator`, of one member or of a whole ensemble, is not trained again, and is
        judged on the rows given to `fit`. Pipelines and frozen members get the table and labels
        as given; other members get encoded numbers. None means k-NN, an SVM, naive Bayes, a
        random forest, a tree, logistic regression and gradient boosting.
    selector : Selector, default=None
        One of `impanel.selection`. None means `Greedy()`.
    cv : int, float, splitter, "time" or "train", default=5
        Where unfitted members are judged: in this many stratified folds, on this share of the
        rows, on a splitter's test rows, or on the rows that they trained on. With "time" the rows
        are oldest first, and members are judged on later rows than they trained on.
    voting : {"soft", "hard"}, default="soft"
        Whether members cast their probabilities, or one vote for their prediction.
    embed : bool, str or path, default=False
        As for `AutoClassifier`. The table is then screened as that screens it, and the members
        get each text as scores for the classes, by its words and by its meaning.
    n_jobs : int, default=None
        Cores for training and prediction. -1 means all.
    random_state : int, RandomState or None, default=None
        Seeds the folds, and the members and selector that have no seed of their own.

    Attributes
    ----------
    members_ : list of str
        The names of the kept members.
    selector_ : Selector
    estimate_ : dict or None
        As for `AutoClassifier`, where a static selector chose from a pool judged in folds.
    failures_ : dict
        For each member that failed and was left out, its error.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from impanel.selection import SingleBest
    >>> model = SelectiveClassifier(selector=SingleBest(), random_state=0)
    >>> len(model.fit(*load_iris(return_X_y=True)).members_)
    1
    """

    pool: Any = None
    selector: Selector | None = None
    _: KW_ONLY
    cv: Any = 5
    voting: str = "soft"
    embed: Source = False
    n_jobs: int | None = None
    random_state: Seed = None

    abilities = Abilities(embeds=True, selects_from_pool=True, has_panel=True)

    def _check_settings(self) -> None:
        check_choice("voting", self.voting, ("soft", "hard"))
        if not isinstance(self.selector, Selector | None):
            raise InputError(
                f"selector must be an instance from impanel.selection, not {self.selector!r}."
            )

    def _dataset(
        self, X: TableLike, y: Any, weight: Any, dependence: Dependence, roles: Roles | None
    ) -> Dataset:
        if self.embed:
            roles = replace(roles or Roles(independent=True), reads_text=True)
        data = embedded(super()._dataset(X, y, weight, dependence, roles), self.embed, self.n_jobs)
        return with_copies_together(data) if roles is None else data

    def _fit(self, data: Dataset, shared: SharedPool | None = None) -> Estimate | None:
        """Whoever gives a `shared` pool scores the model too, so it then makes no estimate."""
        if shared is not None:
            if shared.pool is None:
                started, shared.pool = perf_counter(), self._judge(data)
                shared.seconds_to_judge = perf_counter() - started
            self._fit_judged(shared.pool)
            return None
        self._fit_judged(pool := self._judge(data))
        # Beside training in folds, repeating a static selection costs little.
        if _is_cross_validated(pool) and isinstance(self.selector_, StaticSelector):
            with without_notes(), suppress(InputError):  # a fold can be too small to select on
                return self._estimate_on(pool)
        return None

    def _fit_and_estimate(self, data: Dataset, seed: int) -> Estimate:
        self._fit_judged(pool := self._judge(data))
        if _is_cross_validated(pool):
            return self._estimate_on(pool)
        return estimate_by_refitting(self._fit_with_rivals, data, self._aim(data), seed)

    def _fit_with_rivals(self, data: Dataset) -> dict[str, Any]:
        pool, models = self._judge(data), {PANEL: clone(self), **self._rivals()}
        return {name: model._fit_judged(pool) for name, model in models.items()}

    def _judge(self, data: Dataset) -> "Pool":
        """The costly half of a fit, which models that differ only in selector can share."""
        from ..pool.candidates import seven_classifiers
        from ..pool.judging import judge

        members = seven_classifiers() if self.pool is None else self.pool
        return judge(members, data, self.cv, self.n_jobs, seed_from(self.random_state))

    def _fit_judged(self, pool: "Pool") -> Self:
        """Select, and fit only the chosen. If one of those fails, select again without it."""
        while True:
            votes = replace(pool.votes(), voting=self.voting)
            with one_core():
                selector = self._seeded_selector(pool.seed).fit(votes)
            sound = pool.names
            pool.refit(names := [sound[i] for i in selector.kept_])
            if pool.failures.keys().isdisjoint(names):
                self._adopt([pool.fitted[name] for name in names], selector, votes, pool)
                return self

    def _seeded_selector(self, seed: int) -> Selector:
        from ..members.fitting import fresh_copy

        return fresh_copy(Greedy() if self.selector is None else self.selector, seed)

    def _rivals(self) -> dict[str, Any]:
        best = SingleBest(getattr(self.selector_, "metric", "error"))
        return {
            # One member's hard vote would hide its probabilities.
            BEST_MEMBER: clone(self).set_params(selector=best, voting="soft"),
            WHOLE_POOL: clone(self).set_params(selector=All()),
        }

    def _estimate_on(self, pool: "Pool") -> Estimate:
        votes, models = pool.votes(), {PANEL: self, **self._rivals()}

        def select_and_vote(train: Ints, test: Ints) -> dict[str, Floats]:
            answers = {}
            for name, model in models.items():
                cast = replace(votes, voting=model.voting)
                selector = model._seeded_selector(pool.seed).fit(cast.of_rows(train))
                answers[name] = panel_proba(selector, cast.of_rows(test))
            return answers

        return estimate_selection(select_and_vote, pool, ACCURACY)
