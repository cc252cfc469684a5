"""Text that may be meant as numbers, dates or booleans, such as `01/02/2026` or `t`.

It can be compared for equality, grouped and copied. Whatever would give a wrong answer in silence
fails with the host's message, which shows a cell and names the flag that settles its type.
"""

from typing import Any, ClassVar, NoReturn

from ._errors import Error

# How a message ends that concerns only the truth value.
_OF_BOOLEANS = "=boolean"


class DoubtError(Error, TypeError):
    pass


class Doubted(str):
    """Each message has a class of its own, so that a value is no larger than its text."""

    __slots__ = ()
    message: ClassVar[str]
    #: The place of its class in `classes`.
    number: ClassVar[int]

    def refuse(self, *_: object) -> NoReturn:
        raise DoubtError(self.message)

    __bool__ = refuse

    def __reduce_ex__(self, _: Any) -> Any:
        return _doubted, (self.number, str(self))


class Unordered(Doubted):
    """It may be meant as a number or a date."""

    __slots__ = ()
    __lt__ = __le__ = __gt__ = __ge__ = Doubted.refuse
    __mul__ = __rmul__ = __sub__ = __rsub__ = __truediv__ = __rtruediv__ = Doubted.refuse

    def __add__(self, other: object) -> str:
        return str(self) + self._plain_text(other)

    def __radd__(self, other: object) -> str:
        return self._plain_text(other) + str(self)

    def _plain_text(self, other: object) -> str:
        return other if isinstance(other, str) and not isinstance(other, Doubted) else self.refuse()


#: In the order in which the job was planned, which is the same in every task.
classes: list[type[Doubted]] = []


def class_for(message: str) -> type[Doubted]:
    for known in classes:
        if known.message == message:
            return known
    base = Doubted if message.endswith(_OF_BOOLEANS) else Unordered
    classes.append(
        type("str", (base,), {"__slots__": (), "message": message, "number": len(classes)})
    )
    return classes[-1]


def _doubted(number: int, text: str) -> Doubted:
    return classes[number](text)


def any_unordered() -> bool:
    """Whether some table of the job has text that must not be ordered."""
    return any(issubclass(each, Unordered) for each in classes)


def check_ordered(value: Any) -> None:
    """For a value that is ordered by its bytes, and so never meets `<`."""
    if isinstance(value, Unordered):
        value.refuse()
    elif isinstance(value, tuple):
        for item in value:
            check_ordered(item)
