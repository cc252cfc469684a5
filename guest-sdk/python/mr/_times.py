"""What Python's own dates and times lack: nanoseconds, and an error when compared with text."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from ._column_types import DATE, INSTANT, WALL_CLOCK, ColumnType

# The place in `isoformat` after the microseconds.
_AFTER_MICROSECONDS = len("2026-01-01T00:00:00.000000")
_NANOSECONDS = re.compile(r"[.,]\d{6}(\d{1,3})")
_LIKE_A_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d\d|\d{8}$|[A-Za-z]{3,9}\.? \d\d?, \d{4})"
)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[NanoTime, object], Any]:
    def method(self: NanoTime, other: object) -> Any:
        if not isinstance(other, datetime):
            return compare(_without_nanoseconds(self), other)
        mine, theirs = _without_nanoseconds(self), _without_nanoseconds(other)
        if mine == theirs:
            return compare(self.nanosecond, nanoseconds_of(other))
        return compare(mine, theirs)

    return method


class NanoTime(datetime):
    """A time that is no whole number of microseconds. Any other is a plain `datetime`."""

    #: From 0 to 999, beyond `microsecond`.
    nanosecond = 0

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __hash__(self) -> int:
        return datetime.__hash__(self) ^ self.nanosecond

    def __add__(self, other: timedelta) -> Any:
        return with_nanoseconds(_without_nanoseconds(self) + other, self.nanosecond)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        """A `timedelta` has only microseconds."""
        result = _without_nanoseconds(self) - other
        return with_nanoseconds(result, self.nanosecond) if isinstance(result, datetime) else result

    def astimezone(self, tz: tzinfo | None = None) -> Any:
        return with_nanoseconds(_without_nanoseconds(self).astimezone(tz), self.nanosecond)

    def replace(self, *by_place: Any, **by_name: Any) -> Any:
        """To set `microsecond` is to set the whole fraction, as in rounding down to a second."""
        keeps = "microsecond" not in by_name and len(by_place) < 7
        time = _without_nanoseconds(self).replace(*by_place, **by_name)
        return with_nanoseconds(time, self.nanosecond if keeps else 0)

    def isoformat(self, sep: str = "T", timespec: str = "auto") -> str:
        if timespec in ("auto", "nanoseconds"):
            return with_all_digits(self, sep)
        return datetime.isoformat(self, sep, timespec)

    def __repr__(self) -> str:
        return f"{_without_nanoseconds(self)!r} + {self.nanosecond} ns"

    def __reduce_ex__(self, _: Any) -> Any:
        return with_nanoseconds, (_without_nanoseconds(self), self.nanosecond)


def with_nanoseconds(time: datetime, nanoseconds: int) -> datetime:
    if not nanoseconds:
        return time
    exact = NanoTime.combine(time.date(), time.timetz())
    exact.nanosecond = nanoseconds
    return exact


def _without_nanoseconds(time: datetime) -> datetime:
    return datetime.combine(time.date(), time.timetz())


def nanoseconds_of(time: datetime) -> int:
    return time.nanosecond if isinstance(time, NanoTime) else 0


def with_all_digits(time: datetime, sep: str = "T") -> str:
    """As `isoformat`, with six digits after the point, or nine."""
    text, nanoseconds = datetime.isoformat(time, sep, "microseconds"), nanoseconds_of(time)
    if not nanoseconds:
        return text
    return f"{text[:_AFTER_MICROSECONDS]}{nanoseconds:03}{text[_AFTER_MICROSECONDS:]}"


def parse_time(text: str) -> datetime:
    """As `datetime.fromisoformat`, which drops nanoseconds."""
    digits = _NANOSECONDS.search(text)
    time = datetime.fromisoformat(text.strip())
    return with_nanoseconds(time, int(digits[1].ljust(3, "0"))) if digits else time


def why_not_comparable(of: ColumnType, text: str) -> str | None:
    """The error for comparing a date or a time with `text`.

    There is none for text such as `""` or `"NA"`, which a function may look for in every field.
    """
    if not _LIKE_A_DATE.match(text):
        return None
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        time = datetime(2026, 1, 31)
    if of == INSTANT:
        time = time.astimezone(UTC) if time.tzinfo else time
    numbers = list(time.timetuple()[: 3 if of == DATE else 6])
    while len(numbers) > 3 and not numbers[-1]:
        numbers.pop()
    name, zone = "date" if of == DATE else "datetime", ", tzinfo=UTC" * (of == INSTANT)
    return (
        f"cannot compare a {name} with the text {text!r:.80}: after `from datetime import "
        f"{name}{zone and ', UTC'}`, write {name}({', '.join(map(str, numbers))}{zone}); "
        "or read the field as text, with mr.table(types={...: str})"
    )


def check_comparison(value: date, text: str) -> None:
    """The runtime calls this whenever a date or a time meets text, where `==` would be false."""
    of = DATE if not isinstance(value, datetime) else INSTANT if value.tzinfo else WALL_CLOCK
    if why := why_not_comparable(of, text):
        raise TypeError(why)
