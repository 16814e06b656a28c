"""A recipe in words: how its tables are linked and dated, and what its classes mean."""

from collections.abc import Iterator

from ..errors import note
from ..related.periods import DAY
from ..related.recipe import TIME, Recipe, Related
from .sections import Section
from .wording import in_words


def on_classes(recipe: Recipe) -> str:
    return (
        f"{_meaning(recipe)} To list those with none, give `impanel predict` --top 100 --positive "
        "no."
    )


def _meaning(recipe: Recipe) -> str:
    assert recipe.outcome is not None
    event = recipe[recipe.outcome.table].singular + recipe.outcome.condition
    once = " It comes only once, so those who have had it are left out." * recipe.outcome.is_final
    return f"'yes' means at least one {event} within {recipe.horizon}, and 'no' means none.{once}"


def _sentences(recipe: Recipe) -> Iterator[str]:
    for table in recipe.tables:
        if table.links:
            yield (
                f"{table.name!r} is linked by {in_words(_links(table))}, and "
                f"{_dating(table, recipe)}."
            )
        for join in table.joins:
            if not recipe[join.table].links:
                yield f"{join.table!r} lends it columns by {join.column!r}."


def _links(table: Related) -> Iterator[str]:
    for link in table.links:
        via = next((one for one in table.joins if link.column not in table.codes), None)
        pair = repr(link.key) if link.key == link.column else f"{link.column!r} = {link.key!r}"
        if via is not None:
            yield f"{via.column!r} to {via.table!r}"
        else:
            yield pair if link.through is None else f"the last {pair} in {link.through!r}"


def _dating(table: Related, recipe: Recipe) -> str:
    if not table.is_dated:
        return "has no date, so all of it counts as known"
    parents = [f"{one.table!r}" for one in table.joins if recipe[one.table].is_dated]
    delay = f" plus {recipe.horizon}, since it holds labels" * table.is_delayed
    if (period := table.periods.get(TIME)) and period.unit != DAY:
        delay += f", of which each {period.unit} counts once it has ended"
    later = [*map(repr, table.later_dates)]
    hidden = f" (a date in {in_words(later)} counts once it has passed)" if later else ""
    return f"dated by {in_words([repr(table.clock)] * bool(table.clock) + parents)}{delay}{hidden}"


def _overview(recipe: Recipe) -> str:
    before = "".join(f", as they stood before each row's {name!r}" for name in recipe.clock.columns)
    return (
        f"Built {len(recipe.built):,} columns from related tables{before}. "
        f"{' '.join(_sentences(recipe))}"
    )


def note_recipe(recipe: Recipe) -> None:
    note(f"{_overview(recipe)} If a link or a date is wrong, add --link (in Python, link=).")


def recipe_section(recipe: Recipe | None) -> Section:
    if recipe is None:
        return Section("Related tables")
    meaning = [] if recipe.outcome is None else [_meaning(recipe)]
    return Section("Related tables", [*meaning, _overview(recipe)])
