"""Compiles the standard library to bytecode, in the folder `compiled` beside the SDK."""

import py_compile
from pathlib import Path

from .exports import Exports as WitWorld
from .mounts import SDK, STDLIB

__all__ = ["WitWorld"]

# They need a screen or a process, or are only for developers.
_LEFT_OUT = frozenset(
    {"_pyrepl", "curses", "ensurepip", "idlelib", "pydoc_data", "tkinter", "turtledemo", "venv"}
    | {"test", "tests", "turtle", "antigravity", "site-packages"}
)

for _source in Path(STDLIB).rglob("*.py"):
    _path = _source.relative_to(STDLIB)
    if _LEFT_OUT.isdisjoint(_path.with_suffix("").parts):
        py_compile.compile(
            str(_source),
            str(Path(SDK, "compiled", _path.with_suffix(".pyc"))),
            doraise=True,
            invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
        )
