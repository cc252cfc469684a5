"""Small expressions over one record: how a verb takes a field, a key or a row from it.

They are data rather than closures, so that the native loop can work them out without calling
Python, and the planner can tell which fields a job uses.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._names import LooseRow


@dataclass(frozen=True)
class Whole:
    """The record itself."""

    def __call__(self, record: Any) -> Any:
        return record


@dataclass(frozen=True)
class Constant:
    value: Any

    def __call__(self, record: Any) -> Any:
        return self.value


@dataclass(frozen=True)
class Item:
    """A row's field or a tuple's item."""

    key: str | int
    of: Expr

    def __call__(self, record: Any) -> Any:
        return self.of(record)[self.key]


@dataclass(frozen=True)
class TupleOf:
    items: tuple[Expr, ...]

    def __call__(self, record: Any) -> Any:
        return tuple([item(record) for item in self.items])


@dataclass(frozen=True)
class RowOf:
    fields: tuple[tuple[str, Expr], ...]

    def __call__(self, record: Any) -> Any:
        return {name: field(record) for name, field in self.fields}


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    of: Expr = Whole()
    #: If the function takes the record's parts rather than the record: its parameters' names.
    parameters: tuple[str, ...] | None = None

    def __call__(self, record: Any) -> Any:
        value = self.of(record)
        if self.parameters is None:
            return self.function(value)
        return self.function(*(value if type(value) is tuple else self.arguments(value)))

    def arguments(self, record: Any) -> tuple[Any, ...]:
        """A tuple's items go by position, and a row's fields only by name."""
        names = self.parameters or ()
        if isinstance(record, tuple | list):
            return tuple(record)
        if isinstance(record, Mapping) and names:
            if missing := [name for name in names if name not in record]:
                raise TypeError(
                    f"the function takes `{missing[0]}`, but the row's fields are "
                    f"{list(record)!r:.200}; name its parameters after them, or give it just one"
                )
            return tuple([record[name] for name in names])
        raise TypeError(
            f"the function takes ({', '.join(names)}), but the record is {record!r:.120}; "
            "give the function one parameter"
        )


Expr: TypeAlias = Whole | Constant | Item | TupleOf | RowOf | Call

WHOLE = Whole()
LOOSE_ROW = Call(LooseRow)
KEY, VALUE = Item(0, WHOLE), Item(1, WHOLE)


def call_of(function: Callable[..., Any]) -> Call:
    """A function that needs several arguments gets the parts of each record."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return Call(function)
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    required = tuple(each.name for each in positional if each.default is each.empty)
    return Call(function, WHOLE, required if len(required) > 1 else None)


def pair(key: Expr, value: Expr) -> Expr:
    return TupleOf((key, value))


def one_or_tuple(items: list[Expr]) -> Expr:
    return items[0] if len(items) == 1 else TupleOf(tuple(items))


def parts(whole: Expr, count: int) -> list[Expr]:
    """Undoes `one_or_tuple`."""
    return [whole] if count == 1 else [Item(index, whole) for index in range(count)]
