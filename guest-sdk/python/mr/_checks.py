"""Checks of the numbers and names that a script hands to the host."""

from collections.abc import Iterable

from ._errors import Error

# The host's limits.
MOST_REDUCERS = 100_000
MOST_ROUNDS = 100_000
GREATEST_COUNT = 2**64 - 1


def checked_number(value: object, what: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        # Python refuses to print a number of thousands of digits.
        shown = "one so large" if isinstance(value, int) and abs(value) > 10**80 else repr(value)
        raise Error(f"{what} must be a whole number from {least} to {most:,}, not {shown:.80}")
    return int(value)


def checked_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise Error(f"{what} must be a str, not {value!r:.80}")
    try:
        return value.encode().decode()
    except UnicodeEncodeError:
        raise Error(f"{what} must be valid Unicode, unlike {value!r:.80}") from None


def checked_input(name: object) -> str:
    return checked_text(name, "an input's name")


def checked_fields(names: object) -> list[str]:
    """A `str` would pass for a list of its letters."""
    if isinstance(names, str | bytes) or not isinstance(names, Iterable):
        raise Error(f'expected a list of names, such as ["city", "n"], not {names!r:.80}')
    return [checked_text(name, "a field's name") for name in names]
