"""A script's verbs as it called them, and the fields that each stream must therefore have."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

from ._aggregate import Aggregate
from ._exprs import Constant, call_of
from ._flow import Flow, as_list
from ._names import loose
from ._places import Place, of_caller
from ._reads import Uses, fields_read

# Fields, by their loose names. `None` is all that there are.
Names: TypeAlias = set[str] | None

# The end of a name that a join gives to a field of its right side, as `loose` leaves it.
_RIGHT = " right"


@dataclass(frozen=True, eq=False)
class Recipe:
    """One use of a verb. What its functions read is asked late, once their globals are all set."""

    #: It is given the `Planner`, which has the flows of its inputs.
    build: Callable[[Any], Flow]
    inputs: tuple[Recipe, ...] = ()
    #: The fields of the inputs that it looks at, and those that it adds.
    reads: Callable[[], Iterable[str] | None] = lambda: None
    makes: Callable[[], Iterable[str]] = tuple
    #: Its rows have the fields of its inputs.
    passes: bool | Callable[[], bool] = False
    #: The broadcasts that its function gets.
    sides: tuple[Recipe, ...] = ()
    is_loop: bool = False
    place: Place | None = dataclasses.field(default_factory=of_caller)


def reading(*fields: Any) -> Callable[[], set[str] | None]:
    """For a verb that takes these fields from each row."""

    def names_in(field: Any) -> set[str] | None:
        if isinstance(field, str | Constant):
            return {field} if isinstance(field, str) else set()
        return fields_read(call_of(field)) if callable(field) else None

    return lambda: union_of(names_in(it) for each in fields for it in as_list(each))


def calling(uses: Callable[[], Uses], *fields: Any) -> dict[str, Any]:
    """Of the `Recipe` for a function that gives records, and for these `fields` beside it."""
    found, others = cache(uses), reading(*fields)
    return {
        "reads": lambda: union_of([found().reads, others()]),
        "makes": lambda: found().adds or (),
        "passes": lambda: found().adds is not None,
    }


def union_of(each: Iterable[set[str] | None]) -> set[str] | None:
    found = list(each)
    return None if None in found else {name for names in found for name in names or ()}


def measured(aggregates: Iterable[Aggregate]) -> list[Any]:
    """The fields of these aggregates."""
    pairs = [it for it in aggregates if isinstance(it, tuple | list) and it]
    return [it[0] for it in pairs if tuple(it) != (None, "count")]


def in_order(last: Recipe) -> list[Recipe]:
    """Each after those that it reads. A chain may be far longer than Python could recurse."""
    done: dict[Recipe, None] = {}
    waiting = [last]
    while waiting:
        recipe = waiting[-1]
        if missing := [it for it in (*recipe.inputs, *recipe.sides) if it not in done]:
            waiting += reversed(missing)
        else:
            done[waiting.pop()] = None
    return list(done)


def fields_wanted(recipes: list[Recipe]) -> dict[Recipe, Names]:
    """For each stream, the fields that anything after it looks at."""
    has: dict[Recipe, set[str]] = {}
    passes = {it: it.passes() if callable(it.passes) else it.passes for it in recipes}
    for recipe in recipes:
        passed = [has[it] for it in recipe.inputs if passes[recipe]]
        has[recipe] = set(map(loose, recipe.makes())).union(*passed)
    wanted: dict[Recipe, Names] = {it: set() for it in recipes[:-1]} | {recipes[-1]: None}
    for recipe in reversed(recipes):
        later = wanted[recipe] if passes[recipe] else set()
        own = recipe.reads() if later is not None and recipe.inputs else None
        given = set[str]().union(*(has[it] for it in recipe.inputs))
        known = has[recipe] | given
        for it in recipe.inputs:
            if own is None or later is None or (names := wanted[it]) is None:
                wanted[it] = None
                continue
            read = set(map(loose, own))
            for name in (*later, *read):
                names.update(filter(has[it].__contains__, spellings := _without_suffixes(name)))
                # A field that nothing is known to have may yet appear in a late row.
                if (given if name in read and passes[recipe] else known).isdisjoint(spellings):
                    names.add(name)
        wanted |= dict.fromkeys(recipe.sides)
    return wanted


def _without_suffixes(name: str) -> list[str]:
    return (
        [name, *_without_suffixes(name.removesuffix(_RIGHT))] if name.endswith(_RIGHT) else [name]
    )
