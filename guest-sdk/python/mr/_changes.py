"""Which rows and fields a function's source may change in ways that `_scope.py` cannot follow.

A type is kept only while nothing could have changed the value. Any other is found as the job runs.
"""

import ast
from dataclasses import replace
from typing import TypeVar

from ._column_types import UNKNOWN, ColumnType
from ._definitions import Definition, own_nodes
from ._shapes import PlainShape, RowShape, Shape

Node = TypeVar("Node", bound=ast.AST)

# The builtins that change no row which they are given.
READERS = {"len", "int", "float", "str", "bool", "dict", "repr", "print", "list", "tuple"}
READERS |= {"set", "sorted", "any", "all", "isinstance", "sum"}
# These give out the items of a list, and change nothing.
_PICKERS = {"min", "max", "enumerate", "zip", "reversed"}
# These change neither their owner nor a row that they are given.
_READING_METHODS = {"get", "keys", "values", "items", "copy", "dumps", "write", "format_map"}
_CHANGING_METHODS = {"append", "extend", "insert", "remove", "pop", "clear", "update", "setdefault"}
_READING = ast.Dict | ast.BinOp | ast.UnaryOp | ast.Compare | ast.FormattedValue | ast.If


class Changes:
    def __init__(self, definition: Definition, is_helper: bool, is_statement: bool) -> None:
        """What a helper gives goes to more code, unless its call is a statement."""
        self.is_helper, self.is_statement = is_helper, is_statement
        self.own, every = set(own_nodes(definition)), list(ast.walk(definition))
        self.parents = {child: node for node in every for child in ast.iter_child_nodes(node)}
        loads = [it for it in every if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)]
        #: The variables whose values go where they cannot be followed, and those gone through.
        self.lent = {it.id for it in loads if not self.can_follow(it)}
        self.iterated = {it.id for it in loads if getattr(self.parents[it], "iter", None) is it}
        #: The fields whose lists and dicts may be changed. `None` is any field.
        self.opened = {it for node in every for it in self.opens(node, is_flat=False)}
        #: The same, for those with no list or dict within them.
        self.opened_flat = {it for node in every for it in self.opens(node, is_flat=True)}

    def can_follow(self, node: ast.AST) -> bool:
        """Whether this use of a variable leaves it as it is, or is one that `Scope.follow` sees."""
        parent, is_own = self.parents[node], node in self.own
        if isinstance(parent, ast.keyword):
            if parent.arg is None:
                return True
            parent = self.parents[parent]
        match parent:
            case ast.List() | ast.Tuple() | ast.IfExp() | ast.BoolOp():
                return self.can_follow(parent)
            case ast.Subscript(ctx=context):
                return is_own or isinstance(context, ast.Load)
            case ast.Attribute(_, method) | ast.Call(ast.Attribute(_, method)):
                return method in _READING_METHODS
            case ast.Call(ast.Name(function)):
                return function in READERS or (is_own and isinstance(node, ast.Name))
            case ast.Return() | ast.Yield() | ast.Lambda():
                is_unused = isinstance(parent, ast.Return) and self.is_statement
                return is_own and (not self.is_helper or is_unused)
            case ast.For() | ast.comprehension() if isinstance(node, ast.Name):
                return True
        return isinstance(parent, _READING)

    def opens(self, node: ast.AST, is_flat: bool) -> list[object]:
        """The field whose value `node` gets, if a list or a dict in it may then be changed."""
        match as_item(node):
            case ast.Subscript(ast.Name(), key) | ast.Call(
                ast.Attribute(ast.Name(), "get"), [key, _]
            ) if self.may_change(node, is_flat):
                return [key.value if isinstance(key, ast.Constant) else None]
            case ast.Call(ast.Attribute(ast.Name(), "values" | "items" | "copy")):
                around = self.parents.get(self.parents[node])
                return [] if isinstance(around, ast.GeneratorExp) else [None]
        return []

    def may_change(self, part: ast.AST, is_flat: bool) -> bool:
        match parent := self.parents[part]:
            case ast.Subscript(ctx=ast.Load()) | ast.Attribute(_, "get"):
                return not is_flat and self.may_change(parent, is_flat)
            case ast.BoolOp() | ast.IfExp() | ast.Call(ast.Attribute(_, "get")):
                return self.may_change(parent, is_flat)
            case ast.For() | ast.comprehension():
                return not is_flat
            case ast.Attribute(_, method):
                return method in _CHANGING_METHODS
            # A copy shares the lists and dicts within it.
            case ast.Call(ast.Name("sorted" | "list" | "tuple" | "dict")) | ast.BinOp():
                return not is_flat and self.may_change(parent, is_flat)
            case ast.keyword():
                return self.may_change(parent, is_flat)
            case ast.Call(ast.Name(function)):
                return function not in READERS and not (is_flat and function in _PICKERS)
            case ast.Call(ast.Attribute(_, method)):
                return method != "join" and method not in _READING_METHODS
        return not isinstance(parent, _READING | ast.Return | ast.Lambda)

    def is_opened(self, field: str, of: ColumnType) -> bool:
        opened = self.opened if any(it.parts for it in of.parts) else self.opened_flat
        return bool(of.parts and {None, field} & opened)

    def trusted(self, name: str, shape: Shape) -> Shape:
        """The shape of a variable, less the types that the function may make untrue."""
        is_lent = name in self.lent
        if isinstance(shape, PlainShape) and shape.type.parts:
            may_change = is_lent or self.opened or name in self.iterated
            return PlainShape(maybe_from(name, shape.type)) if may_change else shape
        if not isinstance(shape, RowShape):
            return shape
        columns = {
            field: maybe_from(field, of) if is_lent or self.is_opened(field, of) else of
            for field, of in shape.columns.items()
        }
        return replace(shape, columns=columns, is_open=shape.is_open or is_lent)


def maybe_from(field: str, of: ColumnType) -> ColumnType:
    return replace(UNKNOWN, copies=of.copies or field, former=of.former if of == UNKNOWN else of)


def as_item(node: Node) -> Node | ast.Subscript:
    """`row[name]` for `row.get(name)`."""
    match node:
        case ast.Call(ast.Attribute(row, "get"), [name]):
            return ast.Subscript(row, name, ast.Load())
    return node
