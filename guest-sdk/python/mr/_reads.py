"""Which fields of its rows a function reads, as its bytecode tells.

It follows where rows may be, on the stack and in variables. It gives up as soon as one is used for
more than to get or set a field by a constant name, or to be copied or given as a result. The order
of statements plays no part.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import itemgetter
from types import CodeType, FunctionType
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
    stack_effect,
    unwrapped,
)
from ._exprs import Call
from ._memo import remembered

_MOST_STEPS, _MOST_NESTED_CALLS = 20_000, 8
# With these, a function can reach a variable without naming it.
_REFLECTION = frozenset({"locals", "vars", "eval", "exec", "_getframe", "currentframe", "f_locals"})
_ENDS = ("RETURN_VALUE", "RAISE_VARARGS", "RERAISE", "JUMP_")
# These push nothing, and any other is taken to push at least one value.
_ONLY_POP = ("STORE_", "DELETE_", "POP_", "END_FOR", "JUMP_", "RETURN_VALUE", "RAISE_", "RERAISE")
_ADDERS = ("LIST_APPEND", "LIST_EXTEND", "SET_ADD", "SET_UPDATE", "MAP_ADD", "DICT_")
# Not `tuple`: a tuple of rows is one record, whose items a later verb may take by position.
_BUILTINS: list[Any] = [len, sorted, min, max, list, reversed, iter, next, enumerate, zip]
_BUILTINS += [pairwise, itemgetter, dict]
_OR = 7


@dataclass(frozen=True)
class _Held:
    """A `row`, `many` of one thing, a `tuple` of things, or the method `get` or `sort` of one."""

    what: str
    parts: tuple[Any, ...] = ()
    #: For a copy of a row: the fields that it was certainly given.
    made: frozenset[str] = field(default=frozenset(), compare=False)


@dataclass(frozen=True)
class _Inner:
    """A function that is defined in the one being read."""

    code: CodeType


@dataclass(frozen=True)
class _NewList:
    place: int


@dataclass(frozen=True)
class _NewDict:
    names: frozenset[str]


class Uses(NamedTuple):
    #: The fields that the function reads, if it certainly reads no others.
    reads: set[str] | None
    #: If it gives rows with the fields of those that it gets: what each has beside those.
    adds: frozenset[str] | None = None


# Any other value is a name, a function, or None for whatever holds no row.
_ROW = _Held("row")
_ROWS = _Held("many", (_ROW,))


@remembered
def uses_of_call(call: Call) -> Uses:
    return _read(call.function, [_ROW]) if call.parameters is None else Uses(set(call.parameters))


@remembered
def uses_of_group(function: Callable[..., Any]) -> Uses:
    """The same for `function(key, rows)`."""
    return _read(function, [None, _ROWS])


def fields_read(call: Call) -> set[str] | None:
    """Of a function whose result is looked at whole."""
    reads, adds = uses_of_call(call)
    return reads if adds is None else None


def _read(function: Any, arguments: list[Any]) -> Uses:
    function, keywords = unwrapped(function)
    reader, named = _Reader(), {name: _known(it) for name, it in keywords.items()}
    with suppress(Unknown):
        if IS_READABLE and not _holds(reader.call(function, arguments, named, None)):
            return Uses(reader.fields, reader.adds)
    return Uses(None)


def _known(value: Any) -> Any:
    is_plain = type(value) in (str, int, slice, FunctionType, itemgetter)
    return value if is_plain or any(value is it for it in _BUILTINS) else None


def _holds(*values: Any) -> bool:
    return _Held in map(type, values)


def _either(a: Any, b: Any) -> Any:
    if _holds(a) and _holds(b) and a != b:
        raise Unknown
    if a == b == _ROW:
        return replace(a, made=a.made & b.made)
    return a if _holds(a) or a == b else b if _holds(b) else None


def _joined(a: Any, b: Any) -> Any:
    """`a | b`, where one is a row and the other a row or a dict that is spelled out."""
    if not all(it == _ROW or type(it) is _NewDict for it in (a, b)):
        raise Unknown
    return b if b == _ROW else replace(a, made=a.made | b.names)


def _item(value: Any) -> Any:
    """What iterating gives."""
    if _holds(value) and value.what != "many":
        raise Unknown
    return value.parts[0] if _holds(value) else None


@dataclass
class _Scope:
    function: FunctionType
    code: CodeType
    #: All that each variable may hold, and each list that is built at some place.
    variables: dict[str | int, Any]


class _Reader:
    def __init__(self) -> None:
        self.fields: set[str] = set()
        self.adds: frozenset[str] | None = None
        self.script, self.steps, self.depth = Script(), 0, 0

    def field(self, name: Any) -> Any:
        """Gives the field's value, which holds no row."""
        if type(name) is not str:
            raise Unknown
        self.fields.add(name)

    def call(self, callee: Any, values: list[Any], named: dict[str, Any], at: _Scope | None) -> Any:
        if callee is itemgetter and values and all(type(it) is str for it in values):
            return itemgetter(*values)
        if not _holds(callee, *values, *named.values()):
            return None
        if type(callee) is FunctionType:
            return self.read(_Scope(callee, callee.__code__, {}), bind(callee, values, named))
        if type(callee) is _Inner and at and not named and not callee.code.co_flags & 0x0C:
            if len(values) > callee.code.co_argcount:
                raise Unknown
            return self.read_inner(at, callee.code, values)
        if type(callee) is itemgetter and values == [_ROW]:
            for name in callee.__reduce__()[1]:
                self.field(name)
            return None
        if _holds(*named.values()):
            raise Unknown
        if callee is dict and values == [_ROW]:
            return _joined(values[0], _NewDict(frozenset(named)))
        if callee == _Held("get") and values and not _holds(*values):
            return self.field(values[0])
        if _holds(callee) and callee.what == "sort":
            callee, values = sorted, [*callee.parts, *values]
        if callee is zip:
            return _Held("many", (_Held("tuple", tuple(map(_item, values))),))
        if not values or _holds(*values[1:]):
            raise Unknown
        item = _item(values[0])
        if callee in (sorted, min, max) and len(values) == 1:
            self.call(named.get("key"), [item], {}, at)
            return values[0] if callee is sorted else item
        if callee in (enumerate, pairwise):
            return _Held("many", (_Held("tuple", (item if callee is pairwise else None, item)),))
        if callee in (len, next, list, reversed, iter):
            return None if callee is len else item if callee is next else values[0]
        raise Unknown

    def read_inner(self, outer: _Scope, code: CodeType, values: list[Any]) -> None:
        given = dict(zip(code.co_varnames, values, strict=False))
        shared = [name for name in code.co_freevars if name in outer.variables]
        taken = {name: outer.variables[name] for name in shared}
        unset = [it for it in code.co_freevars if it not in outer.code.co_freevars]
        self.read(_Scope(outer.function, code, {}), dict.fromkeys(unset) | taken | given)

    def read(self, scope: _Scope, given: dict[str, Any]) -> None:
        """Goes through the code until that tells nothing new of its variables."""
        code = scope.code
        self.depth += 1
        if self.depth > _MOST_NESTED_CALLS or not _REFLECTION.isdisjoint(code.co_names):
            raise Unknown
        count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & 0x0C).bit_count()
        # A function that is passed on is not known by the variables that it closes over.
        given = {name: None if type(it) is _Inner else it for name, it in given.items()}
        scope.variables.update(dict.fromkeys(code.co_varnames[:count]) | given)
        before = None
        while before != scope.variables:
            before = dict(scope.variables)
            self.go_through(scope)
        self.depth -= 1

    def go_through(self, scope: _Scope) -> None:
        """An exception's handler starts with an empty stack: it can only go back to a loop."""
        stack: list[Any] | None = []
        arriving: dict[int, list[Any]] = {}
        steps = instructions(scope.code)
        for at, (op, _, it) in enumerate(steps):
            self.steps += 1
            if self.steps > _MOST_STEPS:
                raise Unknown
            stack = _met(stack, arriving.pop(at, None))
            self.execute(scope, steps, at, stack)
            if is_jump(op) and it > at:
                arriving[it] = _met(stack[:], arriving.get(it))
            if op.startswith(_ENDS):
                stack = None

    def execute(self, scope: _Scope, steps: list[Instruction], at: int, stack: list[Any]) -> None:
        def take(count: int) -> list[Any]:
            return [stack.pop() if stack else None for _ in range(count)][::-1]

        op, number, it = steps[at]
        push, code, variables = stack.append, scope.code, scope.variables
        top: Any = stack[-1] if stack else None
        match op:
            case "LOAD_CONST":
                push(_Inner(it) if type(it) is CodeType else _known(it))
            case "LOAD_FAST" | "LOAD_FAST_AND_CLEAR":
                # The second saves a variable while a comprehension borrows its name.
                push(None if op != "LOAD_FAST" or _is_closure(steps, at) else variables.get(it))
            case "LOAD_DEREF" if it in variables or it not in code.co_freevars:
                is_changed = not _holds(variables.get(it)) and self.is_rebound(scope, it)
                push(None if is_changed else variables.get(it))
            case "LOAD_GLOBAL" | "LOAD_DEREF":
                push(None)
                with suppress(Unknown):
                    stack[-1] = _known(self.script.outer(scope.function, it, op == "LOAD_GLOBAL"))
                stack += [None] * (op == "LOAD_GLOBAL" and number & 1)
            case "STORE_FAST" | "STORE_DEREF" if not (it in code.co_freevars and _holds(top)):
                (value,) = take(1)
                value = None if type(value) in (_NewList, _NewDict) else value
                variables[it] = _either(variables.get(it, value), value)
            case "BINARY_OP" if number == SUBSCRIPT and _holds(*stack[-2:-1]) and not _holds(top):
                owner, key = take(2)
                if owner == _ROW:
                    push(self.field(key))
                elif owner.what == "tuple" and type(key) is int and 0 <= key < len(owner.parts):
                    push(owner.parts[key])
                elif type(key) is slice:
                    push(_Held("many", (_item(owner),)))
                else:
                    push(_item(owner))
            case "BUILD_MAP" if not _holds(*stack[len(stack) - 2 * number :]):
                push(_NewDict(frozenset(key for key in take(2 * number)[::2] if type(key) is str)))
            case "DICT_UPDATE" | "BINARY_OP" if _ROW in stack[-2:] and number == (
                _OR if op == "BINARY_OP" else 1
            ):
                push(_joined(*take(2)))
            case "STORE_SUBSCR" if stack[-2:-1] == [_ROW] and type(top) is str:
                if _holds(take(3)[0]):
                    raise Unknown
            case "RETURN_VALUE" | "YIELD_VALUE" if self.depth == 1 and top in (
                _ROW,
                _ROWS if op == "RETURN_VALUE" else _ROW,
            ):
                made = top.made if top == _ROW else _item(top).made
                self.adds = made if self.adds is None else self.adds & made
                stack[-1] = None
            case "BINARY_SLICE" if not _holds(*stack[-2:]):
                owner = take(3)[0]
                push(owner if _item(owner) else None)
            case "CONTAINS_OP" if top == _ROW:
                push(self.field(take(2)[0]))
            case "LOAD_ATTR" if (top, it) == (_ROW, "get") or (it == "sort" and _item(top)):
                stack[-1:] = [_Held(it, (top,) if it == "sort" else ()), *[None] * (number & 1)]
            case "CALL" | "CALL_KW":
                names = steps[at - 1][2] if op == "CALL_KW" else ()
                take(op == "CALL_KW")
                named = dict(zip(names, take(len(names)), strict=True))
                callee, first, *values = take(number - len(names) + 2)
                # A generator expression gets its iterator in the place of `self`.
                is_generator = type(callee) is _Inner and callee.code.co_name == "<genexpr>"
                values = [first, *values] if is_generator or _holds(first) else values
                push(self.call(callee, values, named, scope))
            case "MAKE_FUNCTION" if type(top) is _Inner:
                if top.code.co_freevars:
                    self.read_inner(scope, top.code, [])
            case "SET_FUNCTION_ATTRIBUTE" if not _holds(*stack[-2:]):
                push(take(2)[1])
            case "GET_ITER" | "FOR_ITER" if _holds(top):
                stack += [_item(top)][: op == "FOR_ITER"]
            case "TO_BOOL" if _holds(top) and top.what == "many":
                stack[-1] = None
            case "UNPACK_SEQUENCE" if _holds(top):
                parts = top.parts if top.what == "tuple" else [_item(top)] * number
                if len(parts) != number:
                    raise Unknown
                stack[-1:] = reversed(parts)
            case "BUILD_LIST" if not number:
                push(variables.get(at, _NewList(at)))
            case "LIST_APPEND" if _holds(top) and len(stack) > number:
                items, many = stack[-number - 1], _Held("many", (stack.pop(),))
                if type(items) is _NewList:
                    variables[items.place] = many
                elif items != many:
                    raise Unknown
            case "COPY" | "SWAP":
                stack[:0] = [None] * (number - len(stack))
                if op == "COPY":
                    push(stack[-number])
                else:
                    stack[-1], stack[-number] = stack[-number], stack[-1]
            case "POP_TOP" | "POP_ITER" | "END_FOR" | "POP_JUMP_IF_NONE" | "POP_JUMP_IF_NOT_NONE":
                take(1)
            case "IS_OP":
                stack[-2:] = [None]
            case _:
                effect = stack_effect(op, number)
                pushed = 0 if op.startswith(_ONLY_POP + _ADDERS) else max(effect + 1, 1)
                pushed = effect if op in ("PUSH_NULL", "LOAD_COMMON_CONSTANT") else pushed
                pushed = 1 if op.startswith("BUILD_") else pushed + op.startswith("LOAD_SUPER")
                if _holds(*take(1 if op == "RETURN_VALUE" else pushed - effect)):
                    raise Unknown
                stack += [None] * pushed

    def is_rebound(self, scope: _Scope, name: str) -> bool:
        self.script.files.add(scope.code.co_filename)
        with suppress(Unknown):
            return self.script.may_change(name)
        return True


def _is_closure(steps: list[Instruction], at: int) -> bool:
    """Whether the instruction at `at` loads one of the cells for a function that is being made."""
    end = at
    while steps[end][0] == "LOAD_FAST":
        end += 1
    (op, count, _), made = steps[end], steps[end + 1 : end + 2]
    is_made = op == "BUILD_TUPLE" and end - at <= count and type(made[0][2]) is CodeType
    return is_made and steps[at][2] in made[0][2].co_freevars


def _met(a: list[Any] | None, b: list[Any] | None) -> list[Any]:
    """The stack where two ways meet. One that comes from a handler lacks its bottom."""
    if a is None or b is None:
        return a or b or []
    size = max(len(a), len(b))
    return list(map(_either, [None] * (size - len(a)) + a, [None] * (size - len(b)) + b))
