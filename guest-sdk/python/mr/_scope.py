"""One function's rows and their types, as far as a reading without running can follow them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from types import FunctionType

from ._changes import READERS, Changes, as_item, maybe_from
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

# Calls whose result has one type, whatever they are given.
RESULTS = {"len": INTEGER, "int": INTEGER, "float": FLOAT, "str": TEXT, "bool": BOOLEAN}


class Scope:
    def __init__(
        self,
        definition: Definition,
        given: dict[str, Shape],
        calls: list[Call],
        is_statement: bool = False,
    ) -> None:
        """`calls` lead to the function, and the last is its own: a statement, or a value."""
        self.definition, self.calls = definition, calls
        self.changes = Changes(definition, len(calls) > 1, is_statement)
        self.nodes = list(own_nodes(definition))
        self.variables = {name: self.changes.trusted(name, shape) for name, shape in given.items()}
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

    def follow(self, node: ast.AST) -> None:
        match node:
            case ast.Assign([ast.Name(name)], value) if self.stores(name) == 1:
                shape = self.changes.trusted(name, self.shape(value))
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
            case ast.Call(ast.Name(name)) if name not in READERS:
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
                self.changes.lent.add(own)
                self.variables[own] = self.changes.trusted(own, row)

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
        is_statement = isinstance(self.changes.parents[call], ast.Expr)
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
                columns[name] = maybe_from(name, of) if may_copy else of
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
                return maybe_from(str(key), of) if of == UNKNOWN else of
            case ast.Name(name) if isinstance(shape := self.variables.get(name), PlainShape):
                return shape.type
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as how, right):
                types = {self.type(left).widened(), self.type(right).widened()}
                if types <= {INTEGER, FLOAT}:
                    return FLOAT if FLOAT in types or isinstance(how, ast.Div) else INTEGER
        return UNKNOWN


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
