"""Turns a function into expressions of the query runtime, where they are certain to be the same.

It follows the bytecode once, from top to bottom, with columns for values. Where two ways through
the function meet, their values are merged. There are no loops, so every jump is forward.
"""

from __future__ import annotations

import datetime
import decimal
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any, NamedTuple

from ._bytecode import (
    IS_READABLE,
    SUBSCRIPT,
    Instruction,
    Script,
    Unknown,
    bind,
    instructions,
    is_jump,
    kept,
    unwrapped,
)
from ._column_types import NULL, TableColumn
from ._comparisons import DOUBTED, TESTS, comparison, contains, identical, truth, undoubted
from ._exprs import LOOSE_ROW, WHOLE, Call
from ._operations import (
    FUNCTIONS,
    METHODS,
    attribute,
    binary,
    signed,
    subscript,
    to_text,
    truncated,
    unpack,
)
from ._scalars import FALSE, TRUE, Scalar, both, column, either, given, negate, terms
from ._values import Branches, Path, Raises, Row, bounded, is_constant, merge, settled

_MOST_NESTED_CALLS = 8
# In the order of `BINARY_OP`, where the same come again for `+=` and the like.
_SYMBOLS = ("+", "&", "//", "<<", "@", "*", "%", "|", "**", ">>", "-", "/", "^")
_RELATIONS = ("<", "<=", "==", "!=", ">", ">=")
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_OPERATORS |= {"//": operator.floordiv, "%": operator.mod, "**": operator.pow}
_OPERATORS |= {"&": operator.and_, "|": operator.or_}

# What may be called on constants while planning, since it gives the same every time.
_CLASSES = (datetime.date, datetime.datetime, datetime.timedelta, decimal.Decimal)
_PURE = {*FUNCTIONS, *_CLASSES, tuple, frozenset, range, math.log, math.exp}
_PURE_METHODS = {*METHODS, "fromisoformat", "strptime", "quantize", "title"}
_LIBRARIES = (math, datetime, decimal)


class Translation(NamedTuple):
    #: What the function returns, on the rows where it does.
    value: Scalar | tuple[Scalar, ...] | dict[str, Scalar]
    #: Whether it raises. This is never null.
    raises: Scalar


def translate(
    call: Call, columns: Sequence[TableColumn], row: str = "dict", for_sum: bool = False
) -> Translation | None:
    """None if the function must run in Python. With `row="value"`, it takes columns by position."""
    return _translated(call, columns, row, lambda path, value: _result(path, value, for_sum))


def translate_test(
    call: Call, columns: Sequence[TableColumn], row: str = "dict"
) -> Translation | None:
    """As `translate`, for the truth of what the function returns."""
    return _translated(call, columns, row, lambda path, it: settled(path.apply(truth, it)))


def _translated(
    call: Call, columns: Sequence[TableColumn], row: str, finish: Callable[[Path, Any], Any]
) -> Translation | None:
    if not IS_READABLE or call.of not in (WHOLE, LOOSE_ROW):
        return None
    values: list[Any] = [
        None if it.type == NULL else column(index, DOUBTED if it.doubt else it.type)
        for index, it in enumerate(columns)
    ]
    machine, (function, keywords) = _Machine(), unwrapped(call.function)
    try:
        if row != "value":
            fields = Row(zip([it.name for it in columns], values, strict=True))
            values = [subscript(machine, fields, it) for it in call.parameters or ()] or [fields]
        named = {it: _argument(function, it, partial(keywords.get, it)) for it in keywords}
        value = finish(machine, machine.call(function, values, named))
        machine.check_decimals()
        return Translation(value, machine.raises())
    except (Unknown, Raises, RecursionError, OverflowError):
        return None


def _result(path: Path, value: Any, for_sum: bool) -> Any:
    """A scalar, or a tuple or a dict of them, with the same shape in every branch."""

    def shape(it: Any) -> Any:
        if type(it) is not Branches:
            return list(it) if isinstance(it, dict) else len(it) if type(it) is tuple else None
        if (first := shape(it.then)) != shape(it.otherwise):
            raise Unknown
        return first

    def part(key: Any) -> Any:
        item = value if key is None else path.apply(lambda _, it: it[key], value)
        return bounded(settled(undoubted(item), for_sum))

    keys = shape(value)
    if type(keys) is list and all(type(key) is str for key in keys):
        return {key: part(key) for key in keys}
    return tuple(map(part, range(keys))) if type(keys) is int else part(None)


def _outer(value: Any) -> Any:
    """A value from outside the function, if it is one that is understood."""
    if not is_constant(value) and type(value) not in (FunctionType, ModuleType):
        is_native = type(value) in (type, BuiltinFunctionType)
        if not is_native or not (value in _PURE or value is dict):
            raise Unknown
    return value


def _argument(function: Any, name: str, fetch: Callable[[], Any]) -> Any:
    """A default, or an argument that every call is given."""
    if type(function) is not FunctionType or name in function.__code__.co_cellvars:
        if type(fetch()) in (list, set, dict):
            raise Unknown
        return _outer(fetch())
    return _outer(kept(fetch, name, [function.__code__], "LOAD_FAST"))


@dataclass
class _State:
    """Where some of the rows stand."""

    tests: tuple[Scalar, ...]
    facts: frozenset[Scalar]
    stack: list[Any]
    variables: dict[str, Any]


def _joined(b: _State, a: _State) -> _State:
    shared = 0
    while shared < min(len(a.tests), len(b.tests)) and a.tests[shared] == b.tests[shared]:
        shared += 1
    test = both(*a.tests[shared:])
    reached = bounded(either(test, both(*b.tests[shared:])))
    tests = a.tests[:shared] + (() if reached == TRUE else terms("and", reached))
    stack = [merge(test, x, y) for x, y in zip(a.stack, b.stack, strict=True)]
    names = [name for name in a.variables if name in b.variables]
    variables = {name: merge(test, a.variables[name], b.variables[name]) for name in names}
    return _State(tests, (a.facts & b.facts).union(tests), stack, variables)


def _must_raise(steps: list[Instruction], at: int) -> bool:
    """Whether a `raise` comes next, so that how its message is made does not matter."""
    while steps[at][0] not in ("RAISE_VARARGS", "RETURN_VALUE") and not is_jump(steps[at][0]):
        at += 1
    return steps[at][0] == "RAISE_VARARGS"


class _Machine(Path):
    def __init__(self) -> None:
        super().__init__()
        self.script, self.depth, self.has_decimals = Script(), 0, False

    def check_decimals(self) -> None:
        if self.has_decimals:
            now = decimal.getcontext()
            traps = {signal for signal, is_set in now.traps.items() if is_set}
            usual = {decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow}
            settings = now.prec, now.rounding, now.Emin, now.Emax, now.clamp, traps
            if settings != (28, decimal.ROUND_HALF_EVEN, -999_999, 999_999, 0, usual):
                raise Unknown
            if self.script.may_change("getcontext"):
                raise Unknown

    def operate(self, on_constants: Any, on_columns: Any, *values: Any) -> Any:
        """Python itself works out an operation on constants."""

        def operation(_: Path, *values: Any) -> Any:
            for it in values:
                is_decimal = type(it) is Scalar and it.type.word == "decimal"
                self.has_decimals |= is_decimal or type(it) is decimal.Decimal
            try:
                if not all(map(is_constant, values)):
                    return on_columns(self, *values)
            except TypeError:
                # It does not take that many arguments.
                raise Unknown from None
            try:
                return on_constants(*values)
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                raise Raises from None

        return self.apply(operation, *values)

    def call(self, function: Any, by_place: list[Any], by_name: dict[str, Any]) -> Any:
        kind = type(function)
        if kind is FunctionType:
            return self.run(function, bind(function, by_place, by_name))
        if kind is _Method:
            owner, name = function
            if type(owner) is type and owner in _CLASSES and hasattr(owner, name):
                return self.operate(partial(getattr(owner, name), **by_name), _refuse, *by_place)
            function = partial(_call_method, name)
            on_columns, by_place = METHODS.get(name, _refuse), [owner, *by_place]
            if name == "replace" and by_name and is_constant(by_name):
                return self.operate(
                    partial(function, **by_name), partial(truncated, **by_name), *by_place
                )
        elif kind is MethodDescriptorType and function.__objclass__ is str and by_place:
            if function.__name__ not in METHODS:
                raise Unknown
            on_columns = METHODS[function.__name__]
        elif kind is operator.itemgetter and len(by_place) == 1 and not by_name:
            items = [self.item(by_place[0], _outer(key)) for key in function.__reduce__()[1]]
            return items[0] if len(items) == 1 else tuple(items)
        elif function is dict and len(by_place) <= 1:
            return self.apply(binary, "|", by_place[0] if by_place else {}, by_name)
        elif kind in (type, BuiltinFunctionType) and function in _PURE:
            on_columns = FUNCTIONS.get(function, _refuse)
        else:
            raise Unknown
        if not is_constant(by_name):
            raise Unknown
        on_columns = _refuse if by_name else on_columns
        return self.operate(partial(function, **by_name), on_columns, *by_place)

    def item(self, owner: Any, key: Any) -> Any:
        return self.operate(operator.getitem, subscript, owner, key)

    def run(self, function: FunctionType, variables: dict[str, Any]) -> Any:
        code, steps = function.__code__, instructions(function.__code__)
        self.depth += 1
        self.script.files.add(code.co_filename)
        if code.co_exceptiontable or self.depth > _MOST_NESTED_CALLS:
            raise Unknown
        for at, name in enumerate(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]):
            if name not in variables:
                variables[name] = _argument(function, name, partial(_default, function, at, name))
        entry = self.tests
        # Those that return wait at the end.
        waiting = {0: [_State(entry, self.facts, [], variables)]}
        while waiting:
            state = reduce(_joined, reversed(waiting.pop(at := min(waiting))))
            # Unless others wait, all the rows that have not raised are here.
            self.tests, self.facts = state.tests if waiting else entry, state.facts
            if at == len(steps):
                self.depth -= 1
                return state.stack[0]
            try:
                self.follow(function, at, state, waiting)
            except Raises:
                self.note_raise(TRUE)
        self.tests, self.depth = entry, self.depth - 1
        raise Raises

    def follow(
        self, function: FunctionType, at: int, state: _State, waiting: dict[int, list[_State]]
    ) -> None:
        """Runs until the rows part, or may meet others."""
        steps, stack, variables = instructions(function.__code__), state.stack, state.variables
        if _must_raise(steps, at):
            raise Raises

        def go(to: int, test: Scalar, stack: list[Any], variables: dict[str, Any]) -> None:
            if test != FALSE:
                more = () if test == TRUE else terms("and", test)
                new = _State(self.tests + more, self.facts.union(more), stack, dict(variables))
                waiting.setdefault(to, []).append(new)

        while at not in waiting:
            op, number, it = steps[at]
            at += 1
            if op == "RETURN_VALUE":
                return go(len(steps), TRUE, stack[-1:], {})
            if op == "JUMP_FORWARD":
                return go(it, TRUE, stack, variables)
            if op.startswith("POP_JUMP_IF_"):
                value = stack.pop()
                about = (identical, value, None) if op.endswith("NONE") else (truth, value)
                test = given(settled(self.apply(*about)), self.facts)
                ways = (at, it) if op.endswith(("FALSE", "NOT_NONE")) else (it, at)
                # `and` and `or` keep a copy of the test, whose value each way then knows.
                is_kept = stack and stack[-1] is value and not op.endswith("NONE")
                for to, side, known in (ways[0], test, True), (ways[1], negate(test), False):
                    go(to, side, [*stack[:-1], known] if is_kept else stack[:], variables)
                return None
            self.step()
            self.execute(function, op, number, it, stack, variables)
        return go(at, TRUE, stack, variables)

    def execute(
        self,
        function: FunctionType,
        op: str,
        number: int,
        it: Any,
        stack: list[Any],
        variables: dict[str, Any],
    ) -> None:
        def take(count: int) -> list[Any]:
            return [stack.pop() for _ in range(count)][::-1]

        push = stack.append
        match op:
            case "LOAD_CONST":
                push(_outer(it))
            case "LOAD_FAST" if it in variables:
                push(variables[it])
            case "STORE_FAST":
                variables[it] = stack.pop()
            case "BINARY_OP" if number == SUBSCRIPT:
                push(self.item(*take(2)))
            case "BINARY_OP":
                symbol, (a, b) = _SYMBOLS[number % len(_SYMBOLS)], take(2)
                if number >= len(_SYMBOLS):
                    self.apply(_check_immutable, a)
                push(self.operate(_fold, binary, symbol, a, b))
            case "COMPARE_OP":
                relation = _RELATIONS[number >> 5]
                push(self.operate(lambda op, a, b: TESTS[op](a, b), comparison, relation, *take(2)))
            case "CONTAINS_OP" | "IS_OP":
                if op == "IS_OP":
                    test = self.apply(identical, *take(2))
                else:
                    test = self.operate(lambda a, b: a in b, contains, *take(2))
                push(negate(settled(test)) if number else test)
            case "TO_BOOL" | "UNARY_NOT":
                test = settled(self.apply(truth, stack.pop()))
                push(negate(test) if op == "UNARY_NOT" else test)
            case "LOAD_GLOBAL":
                push(_outer(self.script.outer(function, it, is_global=True)))
                stack += [None] * (number & 1)
            case "LOAD_DEREF" if it in function.__code__.co_freevars:
                push(_outer(self.script.outer(function, it, is_global=False)))
            case "LOAD_ATTR":
                push(self.apply(self.attribute, stack.pop(), it, number & 1))
                stack += [None] * (number & 1)
            case "CALL" | "CALL_KW":
                names = stack.pop() if op == "CALL_KW" else ()
                by_name = dict(zip(names, take(len(names)), strict=True))
                callee, _, *by_place = take(number - len(names) + 2)
                push(self.apply(lambda _, it: self.call(it, by_place, by_name), callee))
            case "PUSH_NULL":
                push(None)
            case "POP_TOP":
                stack.pop()
            case "COPY":
                push(stack[-number])
            case "SWAP":
                stack[-1], stack[-number] = stack[-number], stack[-1]
            case "UNARY_NEGATIVE":
                push(self.operate(operator.neg, partial(signed, "negative"), stack.pop()))
            case "BINARY_SLICE":
                push(self.apply(lambda _, text, *ends: self.item(text, slice(*ends)), *take(3)))
            case "BUILD_TUPLE":
                push(tuple(take(number)))
            case "BUILD_MAP" | "MAP_ADD":
                items = take(2 * number)
                if (op == "MAP_ADD" and number != 1) or not is_constant(tuple(items[::2])):
                    raise Unknown
                pairs = dict(zip(items[::2], items[1::2], strict=True))
                push(pairs if op == "BUILD_MAP" else self.apply(binary, "|", stack.pop(), pairs))
            case "DICT_UPDATE" if number == 1:
                push(self.apply(binary, "|", *take(2)))
            case "BUILD_SET" | "BUILD_LIST" if is_constant(tuple(items := take(number))):
                push(set(items) if op == "BUILD_SET" else items)
            case "LIST_EXTEND" | "SET_UPDATE" if is_constant(stack[-2]) and is_constant(stack[-1]):
                first, more = take(2)
                push(self.operate(lambda a, b: type(a)([*a, *b]), _refuse, first, more))
            case "UNPACK_SEQUENCE":
                self.apply(unpack, value := stack.pop(), number)
                stack += [self.item(value, at) for at in reversed(range(number))]
            case "FORMAT_SIMPLE":
                push(self.apply(to_text, stack.pop()))
            case "BUILD_STRING":
                push(reduce(partial(self.operate, _fold, binary, "+"), take(number)))
            case _:
                raise Unknown

    def attribute(self, _: Path, owner: Any, name: str, is_called: int) -> Any:
        if type(owner) is ModuleType:
            if owner not in _LIBRARIES or self.script.may_change(name) or name not in vars(owner):
                raise Unknown
            return _outer(getattr(owner, name))
        if name in _PURE_METHODS and (is_called or hasattr(owner, name)):
            if type(owner) is Scalar or owner is None:
                self.present(owner)
            return _Method(owner, name)
        if type(owner) is type and name in ("min", "max") and owner in _CLASSES[:3]:
            return getattr(owner, name)
        if name not in ("year", "month", "day", "hour", "minute", "days"):
            raise Unknown
        return self.operate(getattr, attribute, owner, name)


class _Method(NamedTuple):
    owner: Any
    name: str


def _call_method(name: str, owner: Any, /, *by_place: Any, **by_name: Any) -> Any:
    return getattr(owner, name)(*by_place, **by_name)


def _refuse(*_: Any) -> Any:
    raise Unknown


def _check_immutable(_: Path, value: Any) -> None:
    if isinstance(value, list | set | dict):
        raise Unknown


def _default(function: FunctionType, at: int, name: str) -> Any:
    defaults, after = function.__defaults__ or (), function.__code__.co_argcount - at
    return defaults[-after] if 0 < after <= len(defaults) else (function.__kwdefaults__ or {})[name]


def _fold(symbol: str, a: Any, b: Any) -> Any:
    """Refuses what could take long, since Python might never get there."""
    repeats = symbol in ("*", "%") and not {str, bytes, tuple, list}.isdisjoint((type(a), type(b)))
    is_large = symbol == "**" and not (type(b) is int and abs(b) <= 128 and len(str(a)) <= 64)
    if repeats or is_large or symbol not in _OPERATORS:
        raise Unknown
    return _OPERATORS[symbol](a, b)
