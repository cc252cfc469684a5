"""One function's rows and their types, as far as a reading without running can follow them.

A type is kept only while nothing could have changed the value. Any other is found as the job runs.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from types import FunctionType
from typing import TypeVar

from ._column_types import BOOLEAN, FLOAT, INTEGER, OF_CLASS, TEXT, UNKNOWN, ColumnType
from ._definitions import (
    Definition,
    definition_of,
    outer_values,
    own_nodes,
    parameters_of,
    plain_function,
)
from ._exprs import Call
from ._shapes import PairShape, PlainShape, RowShape, Shape, type_of_item

Node = TypeVar("Node", bound=ast.AST)

# Calls whose result has one type, whatever they are given.
RESULTS = {"len": INTEGER, "int": INTEGER, "float": FLOAT, "str": TEXT, "bool": BOOLEAN}
# The builtins that change no row which they are given, and the methods.
_READERS = {*RESULTS, "dict", "repr", "print", "list", "tuple", "set", "sorted", "any", "all"}
_READERS |= {"isinstance", "sum"}
# These give out the items of a list, and change nothing.
_PICKERS = {"min", "max", "enumerate", "zip", "reversed"}
_READING_METHODS = {"get", "keys", "values", "items", "copy", "dumps", "write", "format_map"}
_CHANGING_METHODS = {"append", "extend", "insert", "remove", "pop", "clear", "update", "setdefault"}
_READING = ast.Dict | ast.BinOp | ast.UnaryOp | ast.Compare | ast.FormattedValue | ast.If


class Scope:
    def __init__(
        self,
        definition: Definition,
        given: dict[str, Shape],
        calls: list[Call],
        is_statement: bool = False,
    ) -> None:
        """`calls` lead to the function, and the last is its own: a statement, or a value."""
        self.definition, self.calls, self.is_statement = definition, calls, is_statement
        self.nodes = list(own_nodes(definition))
        self.own = set(self.nodes)
        every = list(ast.walk(definition))
        self.parents = {child: node for node in every for child in ast.iter_child_nodes(node)}
        loads = [it for it in every if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)]
        #: The variables whose values go where they cannot be followed.
        self.lent = {it.id for it in loads if not self.can_follow(it)}
        #: The fields whose lists and dicts may be changed. `None` is any field.
        self.opened = {it for node in every for it in self.opens(node, is_flat=False)}
        #: The same, for those with no list or dict within them.
        self.opened_flat = {it for node in every for it in self.opens(node, is_flat=True)}
        self.iterated = {it.id for it in loads if getattr(self.parents[it], "iter", None) is it}
        self.variables = {name: self.trusted(name, shape) for name, shape in given.items()}
        for node in self.nodes:
            self.follow(node)

    @staticmethod
    def of(call: Call, taken: Shape) -> Scope | None:
        function = plain_function(call.function)
        definition = function and definition_of(function)
        if not definition:
            return None
        names = parameters_of(definition)
        if call.parameters is None:
            return Scope(definition, dict.fromkeys(names[:1], taken), [call])
        keys = names if isinstance(taken, RowShape) else range(len(names))
        shapes = [PlainShape(type_of_item(taken, key)) for key in keys]
        return Scope(definition, dict(zip(names, shapes, strict=True)), [call])

    def can_follow(self, node: ast.AST) -> bool:
        """Whether this use of a variable leaves it as it is, or is one that `follow` sees."""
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
                return function in _READERS or (is_own and isinstance(node, ast.Name))
            case ast.Return() | ast.Yield() | ast.Lambda():
                is_unused = isinstance(parent, ast.Return) and self.is_statement
                return is_own and (len(self.calls) == 1 or is_unused)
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
            case ast.Attribute(ast.Name(), "values" | "items" | "copy"):
                around = self.parents.get(self.parents[self.parents[node]])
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
            case ast.keyword():
                return self.may_change(parent, is_flat)
            case ast.Call(ast.Name(function)):
                return function not in _READERS and not (is_flat and function in _PICKERS)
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
            return PlainShape(_maybe_from(name, shape.type)) if may_change else shape
        if not isinstance(shape, RowShape):
            return shape
        columns = {
            field: _maybe_from(field, of) if is_lent or self.is_opened(field, of) else of
            for field, of in shape.columns.items()
        }
        return replace(shape, columns=columns, is_open=shape.is_open or is_lent)

    def follow(self, node: ast.AST) -> None:
        match node:
            case ast.Assign([ast.Name(name)], value) if self.stores(name) == 1:
                shape = self.trusted(name, self.shape(value))
                self.variables[name] = None if name in self.variables else shape
            case ast.Assign(targets):
                self.forget(targets)
            case ast.AugAssign(target) | ast.AnnAssign(target) | ast.NamedExpr(target):
                self.forget([target])
            case ast.For(target) | ast.comprehension(target):
                self.forget([target])
            case ast.Delete([ast.Subscript(ast.Name() as owner)]):
                self.forget([owner])
            case ast.Call(ast.Attribute(ast.Name() as owner, "pop" | "update" | "setdefault")):
                self.forget([owner])
            case ast.Call(ast.Name(name)) if name not in _READERS:
                self.follow_call(name, node)

    def follow_call(self, name: str, call: ast.Call) -> None:
        """Another of the script's functions may change a row that it is given."""
        for place, argument in [
            *enumerate(call.args),
            *((it.arg, it.value) for it in call.keywords),
        ]:
            own = getattr(argument, "id", "")
            if place is not None and isinstance(row := self.variables.get(own), RowShape):
                with suppress(LookupError):
                    self.variables[own] = self.after_helper(name, place, row, call)
                    continue
                self.lent.add(own)
                self.variables[own] = self.trusted(own, row)

    def after_helper(self, name: str, place: int | str, row: RowShape, call: ast.Call) -> Shape:
        """Raises `LookupError` if the helper cannot be followed."""
        helper = outer_values(self.calls[-1])[name]
        if (
            not isinstance(helper, FunctionType)
            or Call(helper) in self.calls
            or not (found := definition_of(helper))
        ):
            raise LookupError
        names = parameters_of(found)
        parameter = names[place] if isinstance(place, int) else place
        is_statement = isinstance(self.parents[call], ast.Expr)
        inner = Scope(found, {parameter: row}, [*self.calls, Call(helper)], is_statement)
        if parameter not in names or inner.stores(parameter):
            raise LookupError
        return inner.variables[parameter]

    def stores(self, name: str) -> int:
        names = [node for node in self.nodes if isinstance(node, ast.Name) and node.id == name]
        return sum(isinstance(node.ctx, ast.Store) for node in names)

    def forget(self, targets: list[ast.expr]) -> None:
        """A row that is given a field by name is still known; any other target is not."""
        for target in targets:
            match target, self.variables.get(getattr(getattr(target, "value", None), "id", "")):
                case ast.Subscript(ast.Name(name), ast.Constant(str(field))), RowShape() as row:
                    self.variables[name] = replace(row, columns={**row.columns, field: UNKNOWN})
                case ast.Subscript(ast.Subscript()), _:
                    pass
                case ast.Subscript(owner), _:
                    self.forget([owner])
                case _:
                    names = [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
                    self.variables.update(dict.fromkeys(names))

    def returned(self) -> list[ast.expr]:
        if isinstance(self.definition, ast.Lambda):
            return list(_branches(self.definition.body))
        values = [node.value for node in self.nodes if isinstance(node, ast.Return) and node.value]
        return [branch for value in values for branch in _branches(value)]

    def records(self) -> Iterator[ast.expr]:
        several = self.returned()
        for node in self.nodes:
            if isinstance(node, ast.Yield) and node.value:
                yield from _branches(node.value)
            elif isinstance(node, ast.YieldFrom):
                several.append(node.value)
        for node in several:
            if isinstance(node, ast.List):
                yield from node.elts
            else:
                yield node.elt if isinstance(node, ast.ListComp | ast.GeneratorExp) else node

    def shape(self, node: ast.expr) -> Shape:
        match node:
            case ast.Name(name):
                return self.variables.get(name)
            case ast.Tuple([key, value]) if ast.Starred not in (type(key), type(value)):
                return PairShape(self.type(key), self.type(value))
            case ast.Dict(keys, values):
                names = [key.value if isinstance(key, ast.Constant) else key for key in keys]
                return self.row(list(zip(names, values, strict=True)))
            case ast.Call(ast.Name("dict"), others, keywords):
                named = [(keyword.arg, keyword.value) for keyword in keywords]
                return self.row([*((None, other) for other in others), *named])
            case ast.BinOp(left, ast.BitOr(), right):
                return self.row([(None, left), (None, right)])
        return PlainShape(self.type(node))

    def row(self, fields: list[tuple[object, ast.expr]]) -> Shape:
        """A field without a name stands for all those of another row."""
        columns: dict[str, ColumnType] = {}
        is_open = False
        for name, value in fields:
            if isinstance(name, str):
                of = self.type(value)
                may_copy = of == UNKNOWN and any(map(_may_copy, self.origins(value)))
                columns[name] = _maybe_from(name, of) if may_copy else of
            elif name is None and isinstance(other := self.shape(value), RowShape):
                columns.update(other.columns)
                is_open |= other.is_open
            else:
                return None
        return RowShape(columns, is_open=is_open)

    def origins(self, node: ast.expr) -> list[ast.expr]:
        """What is assigned to it, if it is a variable that gets its values in no other way."""
        name, values = getattr(node, "id", ""), []
        for it in self.nodes:
            match it:
                case ast.Assign([ast.Name(own)], value) if own == name:
                    values.append(value)
                case ast.AugAssign(ast.Name(own), how, value) if own == name:
                    values.append(ast.BinOp(node, how, value))
        return values if values and len(values) == self.stores(name) else [node]

    def type(self, node: ast.expr) -> ColumnType:
        match node:
            case ast.Constant(str() | int() | float() as value):
                return OF_CLASS[type(value)]
            case ast.JoinedStr():
                return TEXT
            # With a base it mostly reads a digest, which may have over 64 bits.
            case ast.Call(ast.Name("int"), [_, _]):
                return UNKNOWN
            case ast.Call(ast.Name(function)):
                return RESULTS.get(function, UNKNOWN)
            case ast.Subscript(row, ast.Constant(key)):
                of = type_of_item(self.variables.get(getattr(row, "id", "")), key)
                return _maybe_from(str(key), of) if of == UNKNOWN else of
            case ast.Name(name) if isinstance(shape := self.variables.get(name), PlainShape):
                return shape.type
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as how, right):
                types = {self.type(left).widened(), self.type(right).widened()}
                if types <= {INTEGER, FLOAT}:
                    return FLOAT if FLOAT in types or isinstance(how, ast.Div) else INTEGER
        return UNKNOWN


def _maybe_from(field: str, of: ColumnType) -> ColumnType:
    return replace(UNKNOWN, copies=of.copies or field, former=of.former if of == UNKNOWN else of)


def _may_copy(node: ast.expr) -> bool:
    """Whether its value may be one that a row had, and not one that is worked out."""
    match as_item(node):
        case ast.Call(ast.Name(function)):
            return function in ("min", "max", "next")
    return not isinstance(as_item(node), ast.Call | ast.BinOp | ast.UnaryOp | ast.Constant)


def _branches(node: ast.expr) -> Iterator[ast.expr]:
    """The values that `node` may have, less `None`."""
    if isinstance(node, ast.IfExp):
        yield from _branches(node.body)
        yield from _branches(node.orelse)
    elif not (isinstance(node, ast.Constant) and node.value is None):
        yield node


def as_item(node: Node) -> Node | ast.Subscript:
    """`row[name]` for `row.get(name)`."""
    match node:
        case ast.Call(ast.Attribute(row, "get"), [name]):
            return ast.Subscript(row, name, ast.Load())
    return node
