"""What a function's source tells of the names that it uses and the records that it gives."""

import ast
from dataclasses import replace
from itertools import islice, pairwise

from ._changes import as_item
from ._column_types import UNKNOWN, ColumnType, common_type
from ._definitions import nodes_in, outer_values, parameters_of, plain_function, source_of
from ._errors import Error
from ._exprs import Call
from ._memo import remembered
from ._reads import fields_read
from ._scope import RESULTS, Scope
from ._shapes import PairShape, RowShape, Shape, merged_shape, type_of_item
from ._times import why_not_comparable

# What is looked at of a function's variables, in search of names and dates.
_ITEMS, _NAME_LENGTH = 1_000, 1_024


@remembered
def names_used(call: Call) -> set[str]:
    """The names by which the function, or one of its script that it calls, may ask for a field."""
    function = plain_function(call.function)
    if call.parameters or not function:
        return set(call.parameters or ())
    if call.parameters is None and (fields := fields_read(call)) is not None:
        return fields
    nodes = nodes_in(source_of(function))
    values = [it.value for it in nodes if isinstance(it, ast.Constant)]
    return {text for it in (*values, *outer_values(call).values()) for text in _texts_in(it)}


@remembered
def check_comparisons(call: Call, taken: Shape) -> None:
    """Refuses to compare a date with text. The runtime does too, but cannot for `day in {...}`."""
    scope = Scope.of(call, taken)
    if scope is None:
        return
    for node in scope.nodes:
        sides = pairwise([node.left, *node.comparators]) if isinstance(node, ast.Compare) else ()
        for one, other in (it for left, right in sides for it in ((left, right), (right, left))):
            of = scope.type(as_item(one)).widened()
            if of.word in ("date", "timestamp"):
                for text in _texts_in(_value_of(other, call, scope)):
                    if why := why_not_comparable(of, text):
                        raise Error(f"in `{ast.unparse(node):.200}`, {why}")


def _value_of(node: ast.expr, call: Call, scope: Scope) -> object:
    """If it is a constant, or a variable from outside the function."""
    if isinstance(node, ast.Name):
        return None if scope.stores(node.id) else outer_values(call).get(node.id)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def _texts_in(value: object) -> list[str]:
    """Of a collection, which may be a large lookup table, only the first few."""
    is_several = isinstance(value, list | tuple | set | frozenset | dict)
    items = islice(value, _ITEMS) if is_several else [value]  # type: ignore[call-overload]
    return [item for item in items if isinstance(item, str) and len(item) <= _NAME_LENGTH]


@remembered
def shape_given(call: Call, taken: Shape) -> Shape:
    """The shape of the records that the function yields or returns, given that of its own."""
    scope = Scope.of(call, taken)
    if scope is None:
        return None
    shapes = [scope.shape(node) for node in scope.records()]
    if shapes and all(isinstance(shape, PairShape) for shape in shapes):
        keys, values = ([type_of_item(shape, item) for shape in shapes] for item in (0, 1))
        return PairShape(common_type(keys), common_type(values), guessed=True)
    is_rows = shapes and all(isinstance(shape, RowShape) for shape in shapes)
    return (
        replace(row, guessed=True)
        if is_rows and isinstance(row := merged_shape(shapes), RowShape)
        else None
    )


@remembered
def shape_left(call: Call, taken: Shape) -> Shape:
    """The shape of the rows once a test has seen them, and perhaps changed some fields."""
    scope = Scope.of(call, taken) if isinstance(taken, RowShape) and not call.parameters else None
    names = parameters_of(scope.definition)[:1] if scope else []
    if not scope or not names or scope.stores(names[0]) or names[0] in scope.changes.lent:
        return taken
    assert isinstance(taken, RowShape)
    if not isinstance(left := scope.variables[names[0]], RowShape):
        return RowShape(dict.fromkeys(taken.columns, UNKNOWN), guessed=True, is_open=True)
    # A field that it adds may be in just some rows.
    return replace(left, guessed=left.guessed or len(left.columns) > len(taken.columns))


@remembered
def fields_spelled(call: Call) -> list[str | None]:
    """The keys of the dicts that the function makes. `None` stands for those of a row it gets."""
    scope = Scope.of(call, None)
    made: list[object] = []
    added = []
    for node in scope.nodes if scope else ():
        match node:
            case ast.Dict(keys):
                made += [key and getattr(key, "value", 0) for key in keys]
            case ast.Call(ast.Name("dict"), others, keywords):
                made += [None] * len(others) + [it.arg for it in keywords]
            case ast.Subscript(_, ast.Constant(name), ast.Store()):
                added.append(name)
    return [it for it in (*(made or [None]), *added) if isinstance(it, str | None)]


@remembered
def type_returned(call: Call, taken: Shape) -> ColumnType:
    """The type of what the function returns, or `UNKNOWN`."""
    if isinstance(call.function, type) or call.function is len:
        return RESULTS.get(call.function.__name__, UNKNOWN)
    scope = Scope.of(call, taken)
    return (
        UNKNOWN if scope is None else common_type([scope.type(node) for node in scope.returned()])
    )
