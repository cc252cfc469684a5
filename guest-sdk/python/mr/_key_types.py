"""Refuses to join keys whose types can never be equal, such as `100` and `"100"`."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from ._cells import Kind, general
from ._errors import Error
from ._exprs import Call, Expr

_TEXT, _WHOLE, _FLOAT, _DECIMAL = "text", "whole numbers", "floats", "decimals"
_FAMILIES: dict[Kind, str] = {
    str: _TEXT,
    bytes: "bytes",
    bool: _WHOLE,
    int: _WHOLE,
    float: _FLOAT,
    Decimal: _DECIMAL,
    date: "dates",
    datetime: "times without a zone",
    UTC: "times with a zone",
}


def comparable(what: str, left: tuple[Expr, Kind], right: tuple[Expr, Kind]) -> tuple[Expr, Expr]:
    """Both sides' keys. Unless their types plainly agree, one side's values are checked.

    Text is the type that is trusted least: a column with no values at all has it too.
    """
    (left_key, left_kind), (right_key, right_kind) = left, right
    mine, theirs = _family_of_kind(left_kind), _family_of_kind(right_kind)
    if mine and theirs and _agree(mine, theirs):
        return left_key, right_key
    if theirs and (mine is None or mine == _TEXT):
        return Call(_check(what, theirs), left_key), right_key
    return left_key, Call(_check(what, mine), right_key) if mine else right_key


def _agree(a: str, b: str) -> bool:
    """A float and a decimal do not: `0.19` is not `Decimal("0.19")`."""
    return a == b or {a, b} in ({_WHOLE, _FLOAT}, {_WHOLE, _DECIMAL})


def _family_of_kind(kind: Kind) -> str | None:
    kind = general(kind)
    return _FAMILIES.get(Decimal if isinstance(kind, Decimal) else kind)


def _family_of_value(value: Any) -> str | None:
    if isinstance(value, str):
        return _TEXT
    if isinstance(value, datetime):
        return _FAMILIES[UTC if value.tzinfo else datetime]
    if isinstance(value, float | Decimal) and float(value).is_integer():
        return _WHOLE
    return _FAMILIES.get(type(value))


def _check(what: str, expected: str) -> Callable[[Any], Any]:
    usual = {kind for kind in (str, bytes, int, date) if _agree(_FAMILIES[kind], expected)}

    def checked(key: Any) -> Any:
        family = None if type(key) in usual else _family_of_value(key)
        if family and not _agree(family, expected):
            raise Error(
                f"cannot join by {what}: one side has {family}, such as {key!r:.80}, and the other "
                f"{expected}. Give both one type, with mr.table(types=...) or with_columns"
            )
        return key

    return checked
