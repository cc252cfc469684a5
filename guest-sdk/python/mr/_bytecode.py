"""Reads CPython 3.14's bytecode, and tells which of a function's outer variables never change."""

import builtins
import dis
import linecache
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import CodeType, FunctionType
from typing import Any, TypeAlias

IS_READABLE = sys.implementation.name == "cpython" and sys.version_info[:2] == (3, 14)

#: Its name, its number, and what that stands for: a name, a constant or a jump's target.
Instruction: TypeAlias = tuple[str, int, Any]

#: The code of modules, by file name. One that is not put here is compiled again from its source.
modules: dict[str, CodeType] = {}

SUBSCRIPT = 26
_NAMED, _VARIABLE = frozenset(dis.hasname), frozenset(dis.haslocal + dis.hasfree)
_JUMPS = frozenset(dis.hasjrel)
_IGNORED = frozenset({"RESUME", "NOP", "NOT_TAKEN", "MAKE_CELL", "COPY_FREE_VARS", "EXTENDED_ARG"})
_STORES = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "STORE_DEREF", "DELETE_DEREF")
_READING_METHODS = frozenset({"get", "keys", "values", "items", "index", "count", "copy"})
_READING_BUILTINS = frozenset({"len", "sorted", "list", "tuple", "set", "frozenset", "min", "max"})


class Unknown(Exception):
    """The function does something that is not understood."""


@cache
def instructions(code: CodeType) -> list[Instruction]:
    """With the variants of a load as one, pairs taken apart, and jumps to places in the list."""
    raw, found, places, high = code.co_code, list[Instruction](), {}, 0
    variables = [*dict.fromkeys(code.co_varnames + code.co_cellvars), *code.co_freevars]
    starts = [at for at in range(0, len(raw), 2) if raw[at]]
    for at, end in zip(starts, [*starts[1:], len(raw)], strict=True):
        places[at], op, number = len(found), raw[at], raw[at + 1] | high
        name = dis.opname[op]
        high = number << 8 if name == "EXTENDED_ARG" else 0
        if op in _VARIABLE:
            name = name.replace("_BORROW", "").replace("_CHECK", "")
            if name.count("_FAST") == 2:
                first, second, _ = name.split("_FAST")
                found.append((f"{first}_FAST", 0, variables[number >> 4]))
                name, number = f"{second[1:]}_FAST", number & 15
            found.append((name, number, variables[number]))
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            found.append(("LOAD_CONST", 0, code.co_consts[number] if "CONST" in name else number))
        elif op in _NAMED:
            shift = 2 if name == "LOAD_SUPER_ATTR" else name in ("LOAD_GLOBAL", "LOAD_ATTR")
            found.append((name, number, code.co_names[number >> shift]))
        elif op in _JUMPS:
            is_back = "BACKWARD" in name or name == "END_ASYNC_FOR"
            found.append((name, number, end + (-2 if is_back else 2) * number))
        elif name not in _IGNORED:
            found.append((name, number, None))
    return [(name, n, places[it] if is_jump(name) else it) for name, n, it in found]


def is_jump(name: str) -> bool:
    return dis.opmap[name] in _JUMPS


def stack_effect(name: str, number: int) -> int:
    return dis.stack_effect(dis.opmap[name], number, jump=False)


def unwrapped(function: Any) -> tuple[Any, dict[str, Any]]:
    """The function within a `partial`, and the keyword arguments that it is given."""
    if type(function) is partial and not function.args:
        return function.func, function.keywords
    return function, {}


def bind(function: FunctionType, by_place: list[Any], by_name: dict[str, Any]) -> dict[str, Any]:
    """The parameters that a call gives values to. The others have defaults."""
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    # The flags of `*args` and `**kwargs`.
    if code.co_flags & 0x0C or len(by_place) > code.co_argcount:
        raise Unknown
    if not by_name.keys() <= set(names[max(len(by_place), code.co_posonlyargcount) :]):
        raise Unknown
    return dict(zip(names, by_place, strict=False)) | by_name


class Script:
    """The script's own module, and those whose functions are met on the way from one function."""

    def __init__(self) -> None:
        self.files: set[str] = {getattr(sys.modules.get("app"), "__file__", "")} - {""}

    def may_change(self, name: str) -> bool:
        return any(name in _rebound(file) for file in self.files)

    def outer(self, function: FunctionType, name: str, is_global: bool) -> Any:
        """The value of a global or of an enclosing function's variable, if nothing rebinds it."""
        code = function.__code__
        self.files.add(code.co_filename)
        if self.may_change(name) or (is_global and self.may_change("globals")):
            raise Unknown
        codes = [it for file in self.files for it in _codes(file)]
        if not is_global:
            cell = (function.__closure__ or ())[code.co_freevars.index(name)]
            return kept(lambda: cell.cell_contents, name, codes, "LOAD_DEREF")
        names = function.__globals__ if name in function.__globals__ else vars(builtins)
        return kept(lambda: names[name], name, codes, "LOAD_GLOBAL", "LOAD_ATTR", "LOAD_NAME")


def kept(fetch: Callable[[], Any], name: str, codes: list[CodeType], *loads: str) -> Any:
    """A variable's value. A list, set or dict must have no other owner, and be only read.

    `loads` are the instructions by which `codes` can get it.
    """
    try:
        if type(fetch()) not in (list, set, dict):
            return fetch()
    except (KeyError, ValueError):
        raise Unknown from None
    # One reference is the variable's, and the other is the argument.
    if sys.getrefcount(fetch()) > 2:
        raise Unknown
    for code in codes:
        if name in code.co_names + code.co_freevars + code.co_cellvars + code.co_varnames:
            steps = instructions(code)
            for at, (op, _, loaded) in enumerate(steps):
                if op in loads and loaded == name and not _is_only_read(steps, at):
                    raise Unknown
    return fetch()


def _is_only_read(steps: list[Instruction], at: int) -> bool:
    """Whether the container that is pushed at `at` is neither changed nor passed on."""
    (before, _, callee), (op, number, name) = steps[at - 1], steps[at + 1]
    if op in ("CONTAINS_OP", "GET_ITER", "TO_BOOL", "LOAD_ATTR"):
        return op != "LOAD_ATTR" or name in _READING_METHODS
    if (op, number, before) == ("CALL", 1, "LOAD_GLOBAL"):
        return callee in _READING_BUILTINS
    above = 0
    for op, number, _ in steps[at + 1 :]:
        above += stack_effect(op, number)
        if above <= 0 or is_jump(op) or op in ("COPY", "SWAP"):
            return (op, number, above) == ("BINARY_OP", SUBSCRIPT, 0)
    return False


def within(code: CodeType) -> Iterator[CodeType]:
    """The code of all the functions that `code` defines, at any depth."""
    for it in code.co_consts:
        if isinstance(it, CodeType):
            yield it
            yield from within(it)


@cache
def _codes(file: str) -> list[CodeType]:
    """A module's functions. Its top level has run to its end, and can change nothing more."""
    if file not in modules:
        if not (source := "".join(linecache.getlines(file))):
            raise Unknown
        modules[file] = compile(source, file, "exec", dont_inherit=True)
    return list(within(modules[file]))


@cache
def _rebound(file: str) -> set[str]:
    """The names that a module's functions may bind again.

    `globals` among them stands for every global, and `getcontext` for the context of decimals.
    """
    names: set[str] = set()
    for code in _codes(file):
        if not {"getcontext", "setcontext"}.isdisjoint(code.co_names):
            names.add("getcontext")
        if not {"setattr", "exec"}.isdisjoint(code.co_names):
            names.add("globals")
        ops = code.co_code[::2]
        if "globals" in code.co_names or any(dis.opmap[op] in ops for op in _STORES):
            steps = instructions(code)
            for at, (op, _, name) in enumerate(steps):
                is_store = op in _STORES and ("DEREF" not in op or name in code.co_freevars)
                gets_globals = (op, name) == ("LOAD_GLOBAL", "globals")
                if is_store or (gets_globals and not _is_only_read(steps, at + 1)):
                    names.add(name)
    return names
