"""The script that runs one of the everyday functions, which `--packages` brings."""

from importlib import import_module
from typing import Any

import mr

functions = import_module("functions")


def job(name: str) -> Any:
    function = getattr(functions, name)
    if function.__code__.co_argcount == 2:
        pairs: Any = mr.table().group_by("user").reduce(function, sort_by="at")
    else:
        pairs = (mr.lines() if functions.JOBS[name] == "access" else mr.table()).map(function)
    return pairs.sum_by_key()
