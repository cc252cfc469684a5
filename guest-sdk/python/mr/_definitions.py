"""Finds a function's source, and the values of the variables around it."""

import ast
import linecache
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from types import FunctionType
from typing import Any, TypeAlias

from ._exprs import Call

Definition: TypeAlias = ast.FunctionDef | ast.Lambda


def plain_function(function: Callable[..., Any]) -> FunctionType | None:
    if isinstance(function, partial) and not function.args:
        function = function.func
    return function if isinstance(function, FunctionType) else None


def definition_of(function: FunctionType) -> Definition | None:
    """Several lambdas may start on one line, and are told apart by where their code is."""
    code = function.__code__
    places = [
        (line, start)
        for line, _, start, end in code.co_positions()
        if line is not None and start is not None and (start or end)
    ]

    def is_it(node: Definition) -> bool:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            return (node.name, first) == (code.co_name, code.co_firstlineno)
        body = node.body
        start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        starts_there = (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno)
        return starts_there and any(start <= place < end for place in places)

    found = list(filter(is_it, _definitions(source_of(function))))
    return found[0] if len(found) == 1 else None


def source_of(function: FunctionType) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename))


@lru_cache(maxsize=16)
def nodes_in(source: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return []


@lru_cache(maxsize=16)
def _definitions(source: str) -> list[Definition]:
    return [node for node in nodes_in(source) if isinstance(node, Definition)]


def parameters_of(definition: Definition) -> list[str]:
    return [each.arg for each in definition.args.posonlyargs + definition.args.args]


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All within `node` in the order of the source, less the functions that it defines."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Definition | ast.ClassDef):
            yield child
            yield from own_nodes(child)


def outer_values(call: Call) -> dict[str, object]:
    """The globals, the enclosing variables and the named arguments that the function uses."""
    function = plain_function(call.function)
    if not function:
        return {}
    code, known = function.__code__, function.__globals__
    values = {name: known[name] for name in code.co_names if name in known}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            values[name] = cell.cell_contents
    return values | getattr(call.function, "keywords", {})
