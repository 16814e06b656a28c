"""What `explain` returns: why one row gets its answer, or what each column does to many rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .._runtime.limits import FEWEST_PEOPLE, MAX_TEXT_CHARACTERS
from .._runtime.types import Json, TableLike
from ..errors import counted, listed, percent
from ..explanation.background import Background
from ..explanation.effects import Effect, effects_of
from ..explanation.explainer import Explainer
from ..explanation.shapley import MOST_STEPS
from ..explanation.values import Explanation
from ..model.fitted import FittedModel
from ..model.scoring import people_in
from ..table.column import CATEGORY
from ..table.dataset import Dataset
from ..table.notation.base import TEXT
from ..table.schema import Table
from ..table.splits import Dependence
from .reasons import direction
from .result import Result
from .sections import MOST_ROWS_LISTED, Block, Page, Picture, Section, height_for, sheet_of
from .wording import signed

NOT_CAUSES = "This describes the model, not causes: it is no promise of what a change would do."
_MOST_SHOWN, _MOST_WORDS = 15, 8
_EFFECTS_DRAWN, _EFFECTS_DRAWN_OF_A_MODEL = 8, 5
_MOST_CHARACTERS_READ, _CHARACTERS_IN_A_WORD = 20_000_000, 6
_MOST_VALUES = 20_000_000
_MARKS = {
    CATEGORY: "Bars are means over rows.",
    TEXT: "Bars are what a word adds in the mean row, so common words count for more.",
}


class RowReasons(Result):
    """How one row comes to its probability of one class."""

    def __init__(
        self,
        model: FittedModel,
        explainer: Explainer,
        row: TableLike,
        label: int | None,
        title: str,
        number: int | None = None,
    ) -> None:
        """Explain the class `label`, or the predicted one. `row`'s index numbers it by default."""
        table, schema = model.encode(row), model.schema_
        predicted = int(model.decide(model.predict_proba(table))[0])
        label = predicted if label is None else label
        explanation = Explanation.of(explainer, table, model.classes_)
        values, base = explanation.values[0, schema.used, label], explanation.base_values[0, label]
        columns = []
        for j in np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)].tolist():
            name, cell = schema.used_names[j], table.describe_cell(0, j)
            columns.append({"column": name, "value": cell, "contribution": float(values[j])})
            if words := explanation.words[0].get(name):
                pushes = [(word, float(of[label])) for word, of in words.items() if of[label]]
                pushes.sort(key=lambda pair: -abs(pair[1]))
                columns[-1]["words"] = dict(pushes[:_MOST_WORDS])
        self._title = title
        self._record: Json = {
            "row": number or int(row.index[0]) + 1,
            "prediction": model.class_names_[predicted],
            "class": model.class_names_[label],
            "probability": float(base + values.sum()),
            "base_value": float(base),
            "columns": columns,
        }

    @property
    def verdict(self) -> str:
        """The row's class and probability, in plain words."""
        return self._headline("Row")

    def _headline(self, noun: str) -> str:
        record = self._record
        return (
            f"{noun} {record['row']:,} is predicted {record['prediction']!r}. Its probability of "
            f"{record['class']!r} is {percent(record['probability'])}, against "
            f"{percent(record['base_value'])} for the reference rows."
        )

    def to_dict(self) -> Json:
        return self._record

    def _page(self) -> Page:
        columns = self._record["columns"]
        rows = [{key: one[key] for key in ("column", "value", "contribution")} for one in columns]
        shown, rest = rows[:_MOST_SHOWN], [row["contribution"] for row in rows[_MOST_SHOWN:]]
        if rest:
            shown.append({"column": f"{len(rest):,} more", "value": "", "contribution": sum(rest)})
        why: list[Block] = [sheet_of(shown)] if shown else []
        for one in (one for one in columns[:_MOST_SHOWN] if one.get("words")):
            words = ", ".join(f'"{word}" ({signed(x)})' for word, x in one["words"].items())
            why.append(f"Words of {one['column']}: {words}")
        sections = [
            Section("Why", [*why, NOT_CAUSES], self._pictures()),
            Section("Every column with an effect", details=[sheet_of(rows)] if rest else []),
        ]
        return Page(f"Reasons of {self._title}", self.verdict, sections)

    def _pictures(self, noun: str = "Row") -> Iterator[Picture]:
        from .plots.explanation import draw_waterfall, draw_words

        record = self._record
        title, height = f"{noun} {record['row']:,}", 1.4 + 0.36 * min(len(record["columns"]), 10)
        yield Picture(title, self._headline(noun), partial(draw_waterfall, record), height)
        for column in (column for column in record["columns"][:1] if column.get("words")):
            caption = f"{column['value']} Bars are against the same row without any words there."
            draw = partial(draw_words, column["words"], record["class"])
            yield Picture(f"{title}: words of {column['column']}", caption, draw, 2.6)


class ColumnEffects(Result):
    """How far each column moves a model's answers on a table, and which way."""

    def __init__(
        self,
        model: FittedModel,
        explainer: Explainer,
        sample: pd.DataFrame,
        n_rows: int,
        label: int | None,
        title: str,
    ) -> None:
        """Explain the rows `sample`, which were drawn from a table of `n_rows`."""
        self._model, self._explainer, self._sample, self._n_rows = model, explainer, sample, n_rows
        self._label, self._title, table = _class_to_show(model, label), title, model.encode(sample)
        people = people_in(model, sample, table)
        self._people = np.arange(len(table)) if people is None else people
        effects = _effects(model, explainer, table, self._label, MOST_ROWS_LISTED)
        self._effects = [replace(one, people=self._people) for one in effects]

    @property
    def verdict(self) -> str:
        """The three most important columns, in plain words."""
        names = [effect.name for effect in self._effects[:3] if effect.importance]
        return f"The model relies most on {listed(names)}." if names else "No column has an effect."

    @property
    def columns(self) -> pd.DataFrame:
        """Each `column`, its `importance`, and the `direction` in which it moves a `class`."""
        rows = [[e.name, e.importance, e.class_name, direction(e)] for e in self._effects]
        return pd.DataFrame(rows, columns=["column", "importance", "class", "direction"])

    def to_dict(self) -> Json:
        columns = self.columns.to_dict("records")
        return {"rows": self._n_rows, "rows_explained": len(self._sample), "columns": columns}

    def _page(self) -> Page:
        columns, moved = self.columns, "the probabilities"
        if self._label is not None:
            moved = f"the probability of {columns.pop('class')[0]!r}"
        rows = columns.head(_MOST_SHOWN).to_dict("records")
        if (more := len(self._model.schema_) - len(rows)) > 0:
            rows.append(dict.fromkeys(columns, "") | {"column": f"and {more:,} more"})
        sizes = columns.set_index("column")["importance"]
        caption = "How far a column moves the probability in the mean row, up or down."
        pictures = _pictures(sizes, "Importance", caption, self._effects[:_EFFECTS_DRAWN])
        sections = [
            Section(f"How far each column moves {moved}", [sheet_of(rows), NOT_CAUSES], pictures),
            Section("Single rows", details=self._single_rows()),
        ]
        explained = counted(self._n_rows, "row")
        if len(self._sample) < self._n_rows:
            explained = f"{len(self._sample):,} of {explained}"
        return Page(f"Reasons of {self._title}", self.verdict, sections, {"Explained": explained})

    def _single_rows(self) -> Iterator[Block]:
        """Four rows, from the likeliest to the least likely; with no class, from the surest."""
        if len(np.unique(self._people)) < FEWEST_PEOPLE:
            return
        yield (
            "These rows are made up to resemble the table's, so that this page shows nobody. For a "
            "row of the table, add --row and its number. Each starts from the mean probability of "
            "the reference rows, which stand for the training table unless you gave your own."
        )
        model, table = self._model, self._model.encode(self._sample)
        predicted, rows = model.predict_proba(table).argmax(axis=1), np.arange(len(table))
        data = Dataset(table, predicted, model.classes_, None, rows, Dependence(self._people))
        examples = Background.of(data, rows).table(model.schema_)
        proba = model.predict_proba(examples)
        chance = proba.max(axis=1) if self._label is None else proba[:, self._label]
        levels = np.linspace(chance.max(), chance.min(), 4)[:, None]
        for number, i in enumerate(dict.fromkeys(np.abs(chance - levels).argmin(axis=1)), start=1):
            row = examples.take(slice(i, i + 1))
            reasons = RowReasons(model, self._explainer, row, self._label, "", number)
            yield from reasons._pictures("Example")


def reliance_details(model: FittedModel, shares: pd.Series) -> Iterator[Block]:
    """Draw the columns' `shares`, and what the largest do among the model's reference rows."""
    effects = []
    if (background := model.record_.background) is not None:
        explainer = model.explainer()
        rows = explainer.reference.take(slice(rows_to_explain(model, len(explainer.reference))))
        by_name = {e.name: e for e in _effects(model, explainer, rows, _class_to_show(model), None)}
        effects = [
            replace(by_name[name], people=None if background.is_synthetic else np.arange(len(rows)))
            for name in shares.index[:_EFFECTS_DRAWN_OF_A_MODEL]
        ]
        # Among so few rows a category may have only two, so each is tried in all of them.
        for one in (one for one in effects if one.kind == CATEGORY):
            position = model.schema_.used[one.column]
            one.explanation.values[:, position] = explainer.effect_of_cells(rows, one.column)
    yield f"These come from made-up rows that resemble the training table's. {NOT_CAUSES}"
    caption = "Each column's share of all that moves the model's answers away from the usual one."
    yield from _pictures(100 * shares, "Reliance in percent", caption, effects)


def rows_to_explain(model: FittedModel, most: int) -> int:
    """How many rows a summary explains. Wide rows take long, and many classes take room."""
    width = len(model.schema_)
    by_time = most if width <= 100 else max(most * 100 // width, most // 10)
    return max(min(by_time, _MOST_VALUES // (model.n_features_in_ * len(model.classes_))), 1)


def fewer_if_wordy(model: FittedModel, rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Draw fewer rows if their texts are long, since each word costs a reading of its text."""
    texts = model.encode(rows).texts.values() if model.schema_.text_columns else ()
    lengths = np.nan_to_num([one.lengths for one in texts]).clip(max=MAX_TEXT_CHARACTERS)
    to_read = (lengths * np.minimum(lengths / _CHARACTERS_IN_A_WORD, MOST_STEPS)).sum()
    if to_read <= _MOST_CHARACTERS_READ:
        return rows
    n_rows = max(int(len(rows) * _MOST_CHARACTERS_READ / to_read), 1)
    return rows.iloc[np.sort(np.random.default_rng(seed).permutation(len(rows))[:n_rows])]


def _class_to_show(model: FittedModel, asked: int | None = None) -> int | None:
    """The positive class, or the second of two. Among more, each column has its own."""
    label = model.positive_index() if asked is None else asked
    return 1 if label is None and len(model.classes_) == 2 else label


def _effects(
    model: FittedModel, explainer: Explainer, table: Table, label: int | None, most: int | None
) -> list[Effect]:
    roughly = replace(explainer, thorough=False)
    return effects_of(Explanation.of(roughly, table, model.classes_), label, most)


def _pictures(
    sizes: pd.Series, title: str, caption: str, effects: list[Effect]
) -> Iterator[Picture]:
    """Draw the columns' `sizes` as bars, and then each of the `effects`."""
    from .plots.explanation import draw_effect, draw_ranking

    if len(sizes) > 1:
        height = height_for(min(len(sizes), _MOST_SHOWN))
        yield Picture(title, caption, partial(draw_ranking, sizes, title), height)
    for one in (one for one in effects if one.importance):
        dots = "Dots are made-up rows." if one.is_synthetic else "Dots are rows."
        how = f"{one.class_name!r} goes {direction(one)}. {_MARKS.get(one.kind, dots)}"
        yield Picture(one.name, how, partial(draw_effect, one))
