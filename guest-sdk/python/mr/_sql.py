"""SQL in a script: streams are its tables, and Python functions are its functions."""

import inspect
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial, wraps
from itertools import zip_longest
from typing import Any, get_args

from ._cells import printer
from ._checks import checked_text
from ._column_types import (
    DECIMAL_DIGITS,
    TEXT,
    UNKNOWN,
    ColumnType,
    TableColumn,
    decimal,
    declared_type,
)
from ._errors import Error
from ._exprs import KEY, VALUE, WHOLE, Call, RowOf
from ._flow import Flow, listed
from ._job import Broadcast
from ._json import plain_text
from ._planner import Planner, stored_records
from ._recipes import Recipe
from ._relation import Relation, described
from ._scalars import FALSE, Scalar
from ._shapes import PairShape, PlainShape, RowShape, is_open, own_fields
from ._single import Value
from ._source_code import type_returned
from ._stream import Stream
from ._task import task
from ._times import nanoseconds_of
from ._translate import translate

# A function that is annotated with just `Decimal` gives this type.
_ANY_DECIMAL = decimal(DECIMAL_DIGITS, 10)
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)

#: The functions of every query, in the order of the script. A task finds one by its place here.
functions: list[Callable[..., Any]] = []
# By the place of a function that takes floats, that of the same for arguments that are decimals.
_for_decimals: dict[int, int] = {}


def sql(query: str, /, **given: Any) -> Stream:
    """The rows of a query. Each keyword is a table, a function or a parameter, by what it is given.

    A stream is a table. A Python function can be called by its keyword. Any other value is `$name`.
    """
    query = checked_text(query, "a query")
    tables, numbers, parameters = {}, {}, {}
    for name, value in given.items():
        if isinstance(value, Stream | Value):
            tables[name] = value._recipe
        elif isinstance(value, Broadcast):
            raise TypeError(f"`{name}` is a broadcast: pass its stream, as a table")
        elif callable(value):
            numbers[name] = len(functions)
            functions.append(value)
            if any(takes_float := list(map(_takes_float, _parameters(value)))):
                _for_decimals[numbers[name]] = len(functions)
                functions.append(_with_floats(value, takes_float))
        else:
            parameters[name] = _parameter(name, value)

    def build(plan: Planner) -> Flow:
        inputs = {name: _table(plan, name, plan.flow(it)) for name, it in tables.items()}
        details: dict[str, Any] = {
            "query": query,
            "tables": [[name, described(it.columns)] for name, it in inputs.items()],
            "parameters": parameters,
            "functions": [{"name": name, "number": it, "uses": []} for name, it in numbers.items()],
        }
        while "function" in (answer := _ask(plan, details)):
            [function] = [it for it in details["functions"] if it["name"] == answer["function"]]
            takes = [
                TableColumn(str(at), ColumnType.parse(it)) for at, it in enumerate(answer["takes"])
            ]
            so_far = [it | {"uses": it["uses"][:]} for it in details["functions"]]
            trial = details | {"functions": so_far, "gives_arguments": True}
            arguments = Relation("Sql", trial, tuple(takes), tuple(inputs.values()))
            function["uses"].append(_use(plan, function, arguments))
        columns = [
            TableColumn(it["name"], ColumnType.parse(it["column_type"]), it["doubt"])
            for it in answer["columns"]
        ]
        return Flow.of(Relation("Sql", details, tuple(columns), tuple(inputs.values())))

    return Stream(Recipe(build, tuple(tables.values())))


def _ask(plan: Planner, details: dict[str, Any]) -> Any:
    """The query's columns, or else a call whose type the runtime must be told first."""
    plan.questions += 1
    answers, key = plan.facts.answers, str(plan.questions)
    if key not in answers:
        answers[key] = task.host.call_runtime({"Describe": details})
    return answers[key]


def _parameter(name: str, value: Any) -> list[str | None]:
    """Its text, and its type unless it is text, which takes the type that its place needs."""
    if value is None or isinstance(value, str):
        return [value, None]
    if isinstance(value, bool):
        return [str(value).lower(), "boolean"]
    if isinstance(value, datetime):
        return [value.isoformat(), "timestamp(6,utc)" if value.tzinfo else "timestamp(6)"]
    if isinstance(value, Decimal | int):
        return [plain_text(value), "number"]
    if isinstance(value, float | date):
        return [plain_text(value), "float" if isinstance(value, float) else "date"]
    raise TypeError(
        f"`{name}` is a {type(value).__name__}: pass a stream, a function, or text, a number, "
        "a boolean, a date or a time"
    )


def _table(plan: Planner, name: str, flow: Flow) -> Relation:
    if flow.relation and all(it.type.word != "object" for it in flow.relation.columns):
        return flow.relation
    match flow.shape:
        case PlainShape(of):
            flow = flow.apply(RowOf((("value", WHOLE),)), RowShape({"value": of}))
        case PairShape(key, value):
            row = RowOf((("key", KEY), ("value", VALUE)))
            flow = flow.apply(row, RowShape({"key": key, "value": value}))
    stated = flow.stated_types()
    names = list(flow.shape.columns) if isinstance(flow.shape, RowShape) else []
    columns = {it: TableColumn(it, stated[it]) for it in names if it in stated}
    readable = set()
    if plan.facts.can_revise:
        flow, seen = plan.observe(flow)
        if seen is None:
            raise Error(f"the table `{name}` needs rows, but not all of its records are dicts")
        for it, found in seen.fields.items():
            own = stated.get(it, found.column.type)
            columns[it] = found.column._replace(type=own)
            if found.is_readable and seen.are_alike and own == found.column.type:
                readable.add(it)
        likely = {it.name: it for it in flow.likely_columns()}
        if not seen.fields or not is_open(flow.shape):
            columns = likely | columns
        columns |= {it: likely[it] for it in own_fields(flow.shape) if it not in columns}
    elif not names or len(columns) < len(names):
        unknown = listed(it for it in names if it not in stated) or "its fields"
        raise Error(
            f"the table `{name}` has no known type for {unknown}, and in a loop, under `mr pipe` "
            "or on Spark a job cannot wait to see: make each with a type, as in "
            'select(n=lambda r: int(r["n"]))'
        )
    if others := {it: column.type for it, column in columns.items() if it not in readable}:
        flow = flow.apply(Call(lambda row: {**row, **_cells(others, row)}))
    return stored_records(flow, list(columns.values()), readable)


def _cells(types: dict[str, ColumnType], row: dict[str, Any]) -> dict[str, Any]:
    return {name: _cell(of, row.get(name)) for name, of in types.items()}


def _cell(of: ColumnType, value: Any) -> Any:
    """`value` in a form that the runtime reads as this type. It refuses one that is not of it."""
    match of.word, value:
        case _, None:
            return None
        case "json", _:
            return printer(UNKNOWN)(value).decode()
        case "text" | "time" | "uuid", _ if of.word != "text" or isinstance(value, str):
            return printer(TEXT)(value).decode()
        case "integer", int():
            return int(value)
        case "decimal", Decimal() if of.rounds:
            return Decimal(printer(of)(value).decode())
        case "decimal" | "unsigned", int():
            return Decimal(value)
        case "timestamp", datetime() if bool(value.tzinfo) == ("utc" in of.arguments):
            plain = (value.astimezone(UTC) if value.tzinfo else value).replace(tzinfo=None)
            nanos = (plain - _EPOCH) // _MICROSECOND * 1000 + nanoseconds_of(value)
            return nanos // 10 ** (9 - int(of.arguments[0]))
        case "timestamp", datetime():
            # This refuses a time with a zone in a column without one, and the reverse.
            printer(of)(value)
        case "list", list() | tuple():
            return [_cell(of.parts[0], it) for it in value]
        case "map", dict():
            return {_cell(of.parts[0], key): _cell(of.parts[1], it) for key, it in value.items()}
        case "struct", dict():
            return _cells(dict(zip(of.names, of.parts, strict=True)), value)
    return value


def _use(plan: Planner, function: dict[str, Any], arguments: Relation) -> dict[str, Any]:
    """What a function gives for these arguments, and how the runtime may work it out."""
    python = functions[function["number"]]
    columns, parameters = arguments.columns, _parameters(python)
    pairs = zip(parameters, columns, strict=False)
    if any(_takes_float(it) and of.type.word == "decimal" for it, of in pairs):
        function["number"] = _for_decimals.get(function["number"], function["number"])
        python = functions[function["number"]]
    takes_null = [_takes_none(it) for it in parameters]
    made = translate(Call(python), columns, "value")
    if made and not (isinstance(made.value, Scalar) and made.value.type.word != "null"):
        made = None
    own = made.value.type if made and isinstance(made.value, Scalar) else UNKNOWN
    if (gives := _annotated(python, own)) == UNKNOWN:
        types = RowShape({it.name: of.type for it, of in zip(parameters, columns, strict=False)})
        gives = type_returned(Call(python, WHOLE, tuple(types.columns)), types)
    if gives == UNKNOWN and plan.facts.can_revise:
        tried = Call(partial(_tried, python, takes_null))
        _, seen = plan.observe(Flow.of(arguments).apply(tried))
        gives = seen.fields["value"].column.type if seen and seen.fields else TEXT
    if gives == UNKNOWN:
        raise Error(
            f"cannot tell what type the function `{function['name']}` gives: annotate it, as in "
            f"def {function['name']}(text: str) -> float"
        )
    return {
        "takes": [it.type for it in columns],
        "gives": gives,
        "takes_null": takes_null,
        "value": made.value if made and own == gives and plan.facts.has_runtime else None,
        "raises": made.raises if made else FALSE,
    }


def _tried(function: Callable[..., Any], takes_null: list[bool], row: dict[str, Any]) -> Any:
    """Calls it only to see what it gives. The query will call it again, and report its errors."""
    value, arguments = None, list(row.values())
    if all(it is not None or takes for it, takes in zip_longest(arguments, takes_null[: len(row)])):
        with suppress(Exception), redirect_stdout(None), redirect_stderr(None):
            value = function(*arguments)
    task.discard()
    return {"value": value}


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function, eval_str=True).parameters.values())
    except (TypeError, ValueError):
        return []


def _takes_none(parameter: inspect.Parameter) -> bool:
    return type(None) in get_args(parameter.annotation) or parameter.default is None


def _takes_float(parameter: inspect.Parameter) -> bool:
    return parameter.annotation in (float, float | None)


def _with_floats(function: Callable[..., Any], takes_float: list[bool]) -> Callable[..., Any]:
    """In SQL, `1.25` and a sum of integers are decimals, which Python does not mix with floats."""

    @wraps(function)
    def converting(*arguments: Any) -> Any:
        pairs = zip_longest(arguments, takes_float[: len(arguments)])
        return function(*[float(it) if to and type(it) is Decimal else it for it, to in pairs])

    return converting


def _annotated(function: Callable[..., Any], inferred: ColumnType) -> ColumnType:
    """The type that it says it gives, or else `inferred`."""
    try:
        said = inspect.signature(function, eval_str=True).return_annotation
    except (TypeError, ValueError):
        return inferred
    if said in (Decimal, Decimal | None):
        return inferred if inferred.word == "decimal" else _ANY_DECIMAL
    return inferred if said in (inspect.Signature.empty, Any) else declared_type(said)


def called(number: int, gives: str) -> Callable[..., Any]:
    """For a task of the runtime: the function, with its results in a form that it reads."""
    function, of = functions[number], ColumnType.parse(gives)
    if of.word in ("integer", "float", "boolean", "date", "bytes", "text"):
        return function
    return lambda *arguments: _cell(of, function(*arguments))
