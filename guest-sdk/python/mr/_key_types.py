"""Refuses to join keys whose types can never be equal, such as `100` and `"100"`."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, product
from typing import Any

from ._column_types import (
    BOOLEAN,
    BYTES,
    DATE,
    FLOAT,
    INSTANT,
    INTEGER,
    OF_CLASS,
    TEXT,
    UNKNOWN,
    WALL_CLOCK,
    ColumnType,
)
from ._errors import Error
from ._exprs import Call, Expr
from ._task import task

_TEXT, _WHOLE, _FLOAT, _DECIMAL = "text", "whole numbers", "floats", "decimals"
_FAMILIES = {
    TEXT: _TEXT,
    BYTES: "bytes",
    BOOLEAN: _WHOLE,
    INTEGER: _WHOLE,
    FLOAT: _FLOAT,
    DATE: "dates",
    WALL_CLOCK: "times without a zone",
    INSTANT: "times with a zone",
}
_ADVICE = "Give both one type, with mr.table(types=...) or with_columns"
_OF_ONE_FAMILY = {str, bytes, bool, int, date, type(None)}


def comparable(
    what: str, left: tuple[Expr, ColumnType], right: tuple[Expr, ColumnType]
) -> tuple[Expr, Expr]:
    """Both sides' keys. Unless their types plainly agree, one side's values are checked.

    Text is the type that is trusted least: a column with no values at all has it too. Where
    `are_unknown`, the join must call `refuse_unlike`.
    """
    (left_key, left_type), (right_key, right_type) = left, right
    mine, theirs = _family_of_type(left_type), _family_of_type(right_type)
    if mine and theirs and _agree(mine, theirs):
        return left_key, right_key
    if theirs and (mine is None or mine == _TEXT):
        return Call(_check(what, theirs), left_key), right_key
    return left_key, Call(_check(what, mine), right_key) if mine else right_key


def are_unknown(*types: ColumnType) -> bool:
    return not any(map(_family_of_type, types))


def refuse_unlike(what: str, lefts: Iterable[Any], rights: Iterable[Any]) -> None:
    """Ends the job if the types of these keys let none match, or put a float against a decimal.

    No one record is to blame, so none may be skipped.
    """
    mine, theirs = (
        {it for it in map(_families, keys) if None not in it} for keys in (lefts, rights)
    )
    pairs = sorted(product(mine, theirs))
    clashes = [[it for it in zip(a, b, strict=False) if not _agree(*it)] for a, b in pairs]
    for a, b in chain.from_iterable(clashes):
        if all(clashes) or {a, b} == {_FLOAT, _DECIMAL}:
            task.host.refuse(
                f"cannot join by {what}: one side has {a}, and the other {b}. {_ADVICE}"
            )


def novelty_test() -> Callable[[Any], bool]:
    """Tells whether a key would show `refuse_unlike` a type that no key before it did."""
    settled, seen = set[Any](), set[Any]()

    def is_new(key: Any) -> bool:
        classes = tuple(map(type, key)) if type(key) is tuple else type(key)
        if classes in settled:
            return False
        if _OF_ONE_FAMILY.issuperset(classes if isinstance(classes, tuple) else [classes]):
            settled.add(classes)
        if (families := _families(key)) in seen:
            return False
        seen.add(families)
        return True

    return is_new


def _families(key: Any) -> tuple[str | None, ...]:
    return tuple(map(_family_of_value, key if type(key) is tuple else [key]))


def _agree(a: str | None, b: str | None) -> bool:
    """A float and a decimal do not: `0.19` is not `Decimal("0.19")`."""
    return a == b or {a, b} in ({_WHOLE, _FLOAT}, {_WHOLE, _DECIMAL})


def _family_of_type(of: ColumnType) -> str | None:
    return _DECIMAL if of.word == "decimal" else _FAMILIES.get(of.widened())


def _family_of_value(value: Any) -> str | None:
    if isinstance(value, str):
        return _TEXT
    if isinstance(value, datetime):
        return _FAMILIES[INSTANT if value.tzinfo else WALL_CLOCK]
    if isinstance(value, float | Decimal) and float(value).is_integer():
        return _WHOLE
    return _DECIMAL if type(value) is Decimal else _FAMILIES.get(OF_CLASS.get(type(value), UNKNOWN))


def _check(what: str, expected: str) -> Callable[[Any], Any]:
    usual = {it for it in (str, bytes, int, date) if _agree(_FAMILIES[OF_CLASS[it]], expected)}

    def checked(key: Any) -> Any:
        family = None if type(key) in usual else _family_of_value(key)
        if family and not _agree(family, expected):
            raise Error(
                f"cannot join by {what}: one side has {family}, such as {key!r:.80}, and the other "
                f"{expected}. {_ADVICE}"
            )
        return key

    return checked
