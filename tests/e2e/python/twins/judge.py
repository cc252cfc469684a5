"""Runs the interpreted twin of a call, and compares all that can be seen of the two."""

import copy
import decimal
import io
import marshal
import random
import re
import sys
import traceback
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import functions
import values

import mr

ADDRESS = re.compile(r"(?i) at 0x[0-9a-f]+")
ROUNDINGS = [it for it in dir(decimal) if it.startswith("ROUND_")]


@cache
def twins():
    """Made after the task began, so the compiler has not seen them."""
    scope = {"__name__": "functions"}
    code = compile(Path(functions.__file__).read_text(), functions.__file__, "exec")
    # A task gets its modules marshalled, which reorders the sets among their constants.
    exec(marshal.loads(marshal.dumps(code)), scope)
    scope["SIDE"] = "interpreted"
    return [function for some in scope["EVERY"] for function in some]


def shown(value, seen):
    """`seen` numbers the objects that can change, so that it shows which are the same one."""
    if isinstance(value, list | dict | set | Iterator | BaseException):
        if id(value) in seen:
            return f"#{seen[id(value)][0]}"
        seen[id(value)] = len(seen), value
    if isinstance(value, BaseException):
        frames = traceback.walk_tb(value.__traceback__)
        lines = [(it.f_code.co_name, line) for it, line in frames if is_own(it)]
        parts = [str(value), lines, value.__context__, value.__cause__]
    elif isinstance(value, Iterator):
        parts = []
        try:
            parts.extend(islice(value, 50))
        except Exception as error:
            parts.append(error)
    elif isinstance(value, dict):
        parts = [*value.items()]
    elif isinstance(value, set) and any(map(hashes_by_address, value)):
        parts = sorted(value, key=lambda it: ADDRESS.sub("", repr(it)))
    elif isinstance(value, list | tuple | set):
        parts = value
    elif isinstance(value, re.Match):
        parts = [value.regs, value.lastindex, value.string]
    elif isinstance(value, int) and value.bit_length() > 1000:
        return hex(value)
    else:
        try:
            return f"{type(value).__name__} {value!a}"
        except (AttributeError, ValueError) as error:
            return repr(error)
    return f"{type(value).__name__}({', '.join(shown(it, seen) for it in parts)})"


def hashes_by_address(key):
    """A set that holds such a key, as a NaN is, has no fixed order."""
    if isinstance(key, tuple | frozenset):
        return any(map(hashes_by_address, key))
    return key != key or type(key).__hash__ is object.__hash__


def is_own(frame):
    """The runtime stands in for some of the library's functions, which then have no frame."""
    return frame.f_code.co_filename == functions.__file__


class Call:
    def __init__(self, line):
        self.place, self.seed = map(int, line.split())
        self.twin, chance = twins()[self.place], random.Random(self.seed)
        code = self.twin.__code__
        self.arguments = values.arguments(chance, code.co_varnames[: code.co_argcount])
        self.copies = chance.random() < 0.7
        unusual = {"prec": chance.choice([3, 9, 37, 50]), "rounding": chance.choice(ROUNDINGS)}
        self.context = unusual if chance.random() < 0.3 else {}

    def start(self):
        decimal.setcontext(decimal.Context(**self.context))
        sys.stdout = io.StringIO()
        return [copy.deepcopy(it) for it in self.arguments]

    def seen(self, result, arguments):
        flags = [it.__name__ for it, is_set in decimal.getcontext().flags.items() if is_set]
        text = shown((result, arguments, flags, repr(sys.exception())), {})
        return ADDRESS.sub("", f"{text}, printing {sys.stdout.getvalue()!a}")


call = None
watched, differing = set(), set()


def note_frame(frame, event, _):
    if event == "call" and frame.f_code.co_name == call.twin.__name__:
        mr.count(f"not compiled: {call.twin.__name__}")


def begin(line):
    global call
    call = Call(line)
    arguments = call.start()
    # A compiled function has no frame, so a profiler is not told of it.
    if call.place not in watched:
        watched.add(call.place)
        sys.setprofile(note_frame)
    return call.place, arguments, call.copies


def end(result, arguments):
    sys.setprofile(None)
    mr.count("raised" if isinstance(result, Exception) else "returned")
    got = call.seen(result, arguments)
    expected = interpret()
    if got == expected or call.place in differing:
        return []
    differing.add(call.place)
    given = f"{call.place} {call.seed} {call.arguments!a} copies={call.copies} {call.context}"
    return [f"{given}\t   compiled: {got}\tinterpreted: {expected}"]


def interpret():
    arguments = call.start()
    try:
        result = call.twin(*arguments)
    except Exception as error:
        result = error
    return call.seen(result, arguments)
