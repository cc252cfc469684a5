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


def compile_all(functions: Sequence[Any]) -> str | None:
    """Says why if none is compiled. The host may start the task again, so call it before any input."""
    if not modules.should_compile():
        return "the input is small, or the job has --no-compile"
    native = import_module("_mr_native")
    try:
        if module := native.compile(functions, _OWN):
            modules.use_module(module)
    except Err as refusal:
        return f"the host refused the compiled code: {refusal.value}"
    native.activate()
    return None


def refusal(functions: Sequence[Any]) -> str | None:
    """The line that keeps the first of these in the interpreter, and how."""
    for file, line, why in filter(None, map(import_module("_mr_native").refusal, functions)):
        return f"{shorten(file)}:{line}: {why}"
    return None
