"""What a function's source tells of the names that it uses and the records that it gives."""

import ast
import linecache
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice, pairwise
from types import FunctionType
from typing import Any, TypeAlias

from ._column_types import BOOLEAN, FLOAT, INTEGER, OF_CLASS, TEXT, UNKNOWN, ColumnType, common_type
from ._errors import Error
from ._exprs import Call
from ._memo import remembered
from ._reads import fields_read
from ._shapes import PairShape, PlainShape, RowShape, Shape, type_of_item
from ._times import why_not_comparable

Definition: TypeAlias = ast.FunctionDef | ast.Lambda

# Calls whose result has one type, whatever they are given.
_RESULTS = {"len": INTEGER, "int": INTEGER, "float": FLOAT, "str": TEXT, "bool": BOOLEAN}
# What is looked at of a function's variables, in search of names and dates.
_ITEMS, _NAME_LENGTH = 1_000, 1_024


@remembered
def names_used(call: Call) -> set[str]:
    """The names by which the function, or one of its script that it calls, may ask for a field."""
    function = _plain(call.function)
    if call.parameters or not function:
        return set(call.parameters or ())
    if call.parameters is None and (fields := fields_read(call)) is not None:
        return fields
    nodes = _nodes(_source_of(function))
    values = [it.value for it in nodes if isinstance(it, ast.Constant)]
    return {text for it in (*values, *_outer_values(call).values()) for text in _texts_in(it)}


@remembered
def check_comparisons(call: Call, taken: Shape) -> None:
    """Refuses to compare a date with text. The runtime does too, but cannot for `day in {...}`."""
    scope = _Scope.of(call, taken)
    if scope is None:
        return
    for node in scope.nodes:
        sides = pairwise([node.left, *node.comparators]) if isinstance(node, ast.Compare) else ()
        for one, other in (it for left, right in sides for it in ((left, right), (right, left))):
            of = scope.type(_as_item(one)).widened()
            if of.word in ("date", "timestamp"):
                for text in _texts_in(_value_of(other, call, scope)):
                    if why := why_not_comparable(of, text):
                        raise Error(f"in `{ast.unparse(node):.200}`, {why}")


def _as_item(node: ast.expr) -> ast.expr:
    """`row[name]` for `row.get(name)`."""
    match node:
        case ast.Call(ast.Attribute(row, "get"), [name]):
            return ast.Subscript(row, name, ast.Load())
    return node


def _value_of(node: ast.expr, call: Call, scope: "_Scope") -> object:
    """If it is a constant, or a variable from outside the function."""
    if isinstance(node, ast.Name):
        return None if scope.stores(node.id) else _outer_values(call).get(node.id)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def _outer_values(call: Call) -> dict[str, object]:
    """The globals, the enclosing variables and the named arguments that the function uses."""
    function = _plain(call.function)
    if not function:
        return {}
    code, known = function.__code__, function.__globals__
    values = {name: known[name] for name in code.co_names if name in known}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            values[name] = cell.cell_contents
    return values | getattr(call.function, "keywords", {})


def _texts_in(value: object) -> list[str]:
    """Of a collection, which may be a large lookup table, only the first few."""
    is_several = isinstance(value, list | tuple | set | frozenset | dict)
    items = islice(value, _ITEMS) if is_several else [value]  # type: ignore[call-overload]
    return [item for item in items if isinstance(item, str) and len(item) <= _NAME_LENGTH]


@remembered
def shape_given(call: Call, taken: Shape) -> Shape:
    """The shape of the records that the function yields or returns, given that of its own."""
    scope = _Scope.of(call, taken)
    if scope is None:
        return None
    shapes = [scope.shape(node) for node in scope.records()]
    if shapes and all(isinstance(shape, PairShape) for shape in shapes):
        keys, values = ([type_of_item(shape, item) for shape in shapes] for item in (0, 1))
        return PairShape(common_type(keys), common_type(values), guessed=True)
    rows = [shape.columns for shape in shapes if isinstance(shape, RowShape)]
    if not rows or len(rows) < len(shapes):
        return None
    names = dict.fromkeys(name for row in rows for name in row)
    types = {name: common_type([row[name] for row in rows if name in row]) for name in names}
    return RowShape(types, guessed=True)


@remembered
def type_returned(call: Call, taken: Shape) -> ColumnType:
    """The type of what the function returns, or `UNKNOWN`."""
    if isinstance(call.function, type) or call.function is len:
        return _RESULTS.get(call.function.__name__, UNKNOWN)
    scope = _Scope.of(call, taken)
    return (
        UNKNOWN if scope is None else common_type([scope.type(node) for node in scope.returned()])
    )


def _plain(function: Callable[..., Any]) -> FunctionType | None:
    if isinstance(function, partial) and not function.args:
        function = function.func
    return function if isinstance(function, FunctionType) else None


def _definition(function: FunctionType) -> Definition | None:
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

    found = list(filter(is_it, _definitions(_source_of(function))))
    return found[0] if len(found) == 1 else None


def _source_of(function: FunctionType) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename))


@lru_cache(maxsize=16)
def _nodes(source: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return []


@lru_cache(maxsize=16)
def _definitions(source: str) -> list[Definition]:
    return [node for node in _nodes(source) if isinstance(node, Definition)]


def _parameters(definition: Definition) -> list[str]:
    return [each.arg for each in definition.args.posonlyargs + definition.args.args]


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All within `node` in the order of the source, less the functions that it defines."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Definition | ast.ClassDef):
            yield child
            yield from _own_nodes(child)


class _Scope:
    """One function's variables, as far as a reading without running can follow them."""

    def __init__(self, definition: Definition, given: dict[str, Shape], calls: list[Call]) -> None:
        """`calls` are those that lead to the function, and last its own."""
        self.definition, self.calls = definition, calls
        self.nodes = list(_own_nodes(definition))
        self.variables = given
        #: For a variable that holds a part of another, such as `row["user"]`: that part.
        self.parts: dict[str, ast.expr] = {}
        #: For a variable that was assigned another: the names of all that may hold its row.
        self.aliases: dict[str, set[str]] = {}
        for node in self.nodes:
            self.follow(node)

    @staticmethod
    def of(call: Call, taken: Shape) -> "_Scope | None":
        function = _plain(call.function)
        definition = function and _definition(function)
        if not definition:
            return None
        names = _parameters(definition)
        if call.parameters is None:
            return _Scope(definition, dict.fromkeys(names[:1], taken), [call])
        keys = names if isinstance(taken, RowShape) else range(len(names))
        shapes = [PlainShape(type_of_item(taken, key)) for key in keys]
        return _Scope(definition, dict(zip(names, shapes, strict=True)), [call])

    def follow(self, node: ast.AST) -> None:
        match node:
            case ast.Assign([ast.Name(name)], ast.Name(other)):
                names = self.names_of(name) | self.names_of(other)
                self.aliases |= dict.fromkeys(names, names)
            case ast.Assign([ast.Name(name)], whole) | ast.For(ast.Name(name), whole):
                if isinstance(part := _as_item(whole), ast.Subscript):
                    self.parts[name] = part
        match node:
            case ast.Assign([ast.Name(name)], value) if self.stores(name) == 1:
                shape = self.shape(value)
                self.variables[name] = None if name in self.variables else shape
            case ast.Assign(targets):
                self.forget(targets)
            case ast.AugAssign(target) | ast.AnnAssign(target) | ast.NamedExpr(target):
                self.forget([target])
            case ast.For(target) | ast.comprehension(target):
                self.forget([target])
            case ast.Delete([ast.Subscript(ast.Name() as owner)]):
                self.change(owner)
            case ast.Call(ast.Attribute(ast.Name() as owner, "pop" | "update" | "setdefault")):
                self.change(owner)
            case ast.Call(ast.Attribute(ast.Subscript() as part, "update" | "setdefault")):
                self.change(part)
            case ast.Call(ast.Name(name), arguments, keywords):
                self.follow_call(name, arguments, keywords)

    def follow_call(self, name: str, arguments: list[ast.expr], named: list[ast.keyword]) -> None:
        """Another of the script's functions may change a row that it is given."""
        passed = [getattr(it, "id", "") for it in arguments]
        by_name = {it.arg: getattr(it.value, "id", "") for it in named if it.arg}
        shapes = map(self.variables.get, [*passed, *by_name.values()])
        if not any(isinstance(it, RowShape) for it in shapes):
            return
        helper = _outer_values(self.calls[-1]).get(name)
        if not isinstance(helper, FunctionType) or Call(helper) in self.calls:
            return
        if definition := _definition(helper):
            pairs = [*zip(_parameters(definition), passed, strict=False), *by_name.items()]
            rows = {own: it for own, it in pairs if isinstance(self.variables.get(it), RowShape)}
            given = {own: self.variables[it] for own, it in rows.items()}
            inner = _Scope(definition, given, [*self.calls, Call(helper)])
            self.variables |= {
                it: inner.variables[own] for own, it in rows.items() if not inner.stores(own)
            }

    def change(self, owner: ast.expr) -> None:
        """What `owner` holds is changed, and so is the row that it is a part of."""
        part = self.parts.pop(getattr(owner, "id", ""), None)
        self.forget([owner, part] if part else [owner])
        self.variables.update(dict.fromkeys(self.aliases.get(getattr(owner, "id", ""), ())))

    def names_of(self, name: str) -> set[str]:
        return self.aliases.get(name, {name})

    def stores(self, name: str) -> int:
        names = [node for node in self.nodes if isinstance(node, ast.Name) and node.id == name]
        return sum(isinstance(node.ctx, ast.Store) for node in names)

    def forget(self, targets: list[ast.expr]) -> None:
        """A row that is given a field by name is still known; any other target is not."""
        for target in targets:
            match target, self.variables.get(getattr(getattr(target, "value", None), "id", "")):
                case ast.Subscript(ast.Name(name), ast.Constant(str(field))), RowShape():
                    for it in self.names_of(name):
                        if isinstance(row := self.variables.get(it), RowShape):
                            self.variables[it] = RowShape({**row.columns, field: UNKNOWN})
                case ast.Subscript(owner), _:
                    self.change(owner)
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
        for name, value in fields:
            if isinstance(name, str):
                columns[name] = self.type(value)
            elif name is None and isinstance(other := self.shape(value), RowShape):
                columns.update(other.columns)
            else:
                return None
        return RowShape(columns)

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
                return _RESULTS.get(function, UNKNOWN)
            case ast.Subscript(ast.Name(name), ast.Constant(key)):
                return type_of_item(self.variables.get(name), key)
            case ast.Name(name) if isinstance(shape := self.variables.get(name), PlainShape):
                return shape.type
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as how, right):
                types = {self.type(left).widened(), self.type(right).widened()}
                if types <= {INTEGER, FLOAT}:
                    return FLOAT if FLOAT in types or isinstance(how, ast.Div) else INTEGER
        return UNKNOWN


def _branches(node: ast.expr) -> Iterator[ast.expr]:
    """The values that `node` may have, less `None`."""
    if isinstance(node, ast.IfExp):
        yield from _branches(node.body)
        yield from _branches(node.orelse)
    elif not (isinstance(node, ast.Constant) and node.value is None):
        yield node
