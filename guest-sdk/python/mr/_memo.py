"""What the plan has read off the functions' code, so that no task reads it again."""

import pickle
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Past this, tasks work the answers out themselves.
_MOST_BYTES = 32 << 10


class Memo:
    """Every task makes the plan again, and so asks the same questions in the same order."""

    #: Only the runtime has one.
    current: "Memo | None" = None

    def __init__(self, answers: dict[Any, bytes], is_recording: bool) -> None:
        self.answers, self.is_recording = answers, is_recording
        self.asked: Counter[Any] = Counter()

    def kept(self) -> dict[Any, bytes]:
        size = sum(len(repr(key)) + len(answer) for key, answer in self.answers.items())
        return self.answers if size <= _MOST_BYTES else {}


def remembered(read: Callable[P, T]) -> Callable[P, T]:
    """For a function whose first argument is the function to read, or a `Call` of it."""

    @wraps(read)
    def ask(*arguments: P.args, **named: P.kwargs) -> T:
        function = getattr(arguments[0], "function", arguments[0])
        code = getattr(getattr(function, "func", function), "__code__", None)
        if (memo := Memo.current) is None or code is None:
            return read(*arguments, **named)
        question = read.__name__, code.co_filename, code.co_firstlineno, len(code.co_code)
        memo.asked[question] += 1
        key = (*question, memo.asked[question])
        answer: T
        if key in memo.answers:
            answer = pickle.loads(memo.answers[key])
            return answer
        # The questions that this one leads to are not asked where it has been answered.
        Memo.current = None
        try:
            answer = read(*arguments, **named)
        finally:
            Memo.current = memo
        with suppress(pickle.PickleError, AttributeError, TypeError):
            if memo.is_recording and pickle.loads(data := pickle.dumps(answer)) == answer:
                memo.answers[key] = data
        return answer

    return ask
