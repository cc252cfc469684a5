"""Has the runtime compile a task's functions, and says why any of them is interpreted."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from componentize_py_types import Err
from wit_world.imports import modules

from .explain import shorten
from .mounts import SCRIPT, SDK

# Functions from these files are compiled before those of libraries. A dataclass has the last.
_OWN = [SCRIPT, SDK, "<string>"]
#: A query asks for each batch. It holds each function, so that no other can have its `id`.
_refusals: dict[int, tuple[Any, tuple[str, int, str] | None]] = {}


def compile_all(functions: Sequence[Any]) -> str | None:
    """Says why if none is compiled. Call it before any input: the task may start again."""
    if not modules.should_compile():
        return "the input is small, or the job has --no-compile"
    native = import_module("_mr_native")
    try:
        if module := native.compile(functions, _OWN):
            modules.use_module(module)
    except Err as refusal:
        return f"the host refused the compiled code: {refusal.value}"
    except Exception as error:
        return f"the compiler gave up: {error}"
    native.activate()
    return None


def refusal(functions: Sequence[Any]) -> str | None:
    """The line that keeps the first of these in the interpreter, and how."""
    for function in functions:
        if id(function) not in _refusals:
            _refusals[id(function)] = function, import_module("_mr_native").refusal(function)
        if found := _refusals[id(function)][1]:
            file, line, why = found
            return f"{shorten(file)}:{line}: {why}"
    return None
