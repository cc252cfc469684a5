"""Where in the script each verb was called, for `mr explain` and the report."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType


@dataclass(eq=False)
class Place:
    """One call of a verb."""

    verb: str
    file: str
    line: int
    #: The query runtime can work out the verb's function by itself.
    is_translated: bool = False


_building: list[Place | None] = [None]


def of_caller() -> Place | None:
    """Where the script called into the SDK, unless the runtime did."""
    verb = ""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__package__") == __package__:
        verb, frame = frame.f_code.co_name, frame.f_back
    if frame is None or frame.f_globals.get("__package__") == "mr_component":
        return None
    return Place(verb, frame.f_code.co_filename, frame.f_lineno)


def current() -> Place | None:
    """That of the verb which is being planned."""
    return _building[-1]


@contextmanager
def building(place: Place | None) -> Iterator[None]:
    _building.append(place)
    try:
        yield
    finally:
        _building.pop()
