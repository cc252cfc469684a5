"""Where a job's records come from."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._checks import checked_fields, checked_input
from ._column_types import (
    BYTES,
    JSON,
    JSON_CLASSES,
    OF_CLASS,
    TEXT,
    UNKNOWN,
    ColumnType,
    TableColumn,
)
from ._doubts import class_for
from ._errors import Error
from ._flow import Flow, Read, listed
from ._names import find, loose
from ._plan import Input, InputField
from ._planner import Planner
from ._recipes import Recipe
from ._relation import Relation, described
from ._shapes import PlainShape, RowShape
from ._stream import Stream
from ._task import columns, task

Parser = Callable[..., Any]


def lines(input: str = "") -> Stream:
    """Lines of text, without their ends. `input` names an `--input NAME=PATH`.

    With `--record-start`, each record: its lines, joined by newlines.
    """
    return _plain(Input("lines", checked_input(input)), TEXT)


def byte_lines(input: str = "") -> Stream:
    """Lines that need not be UTF-8."""
    return _plain(Input("byte_lines", checked_input(input)), BYTES)


def files(input: str = "") -> Stream:
    """Whole files, as stored."""
    return _plain(Input("files", checked_input(input)), BYTES)


def _plain(input: Input, of: ColumnType) -> Stream:
    return Stream(Recipe(lambda plan: Flow(_read(plan, input), PlainShape(of))))


def _read(plan: Planner, input: Input) -> Read:
    plan.inputs.append(input)
    return Read(input)


def rows(fields: Mapping[str, Parser] | None = None, input: str = "") -> Stream:
    """Rows of CSV, JSON Lines or Parquet, as dicts. Without `fields`: all of them, as text.

    `fields` gives each wanted field a type, or a function that parses its text. A null is `None`,
    and a cell that does not parse makes its row a bad record.
    """
    if not isinstance(fields, Mapping | None):
        raise TypeError(
            'rows takes names and types, as in rows({"city": str, "people": int}); '
            'mr.table("NAME") reads a named input with its own types'
        )
    input = checked_input(input)

    def build(plan: Planner) -> Flow:
        parsers = dict.fromkeys(columns(input), str) if fields is None else fields
        shape = RowShape({name: _type_from(parser) for name, parser in parsers.items()})
        read = tuple(_parsed(name, name, parser) for name, parser in parsers.items())
        return Flow(_read(plan, Input("rows", input, read)), shape)

    return Stream(Recipe(build))


def table(
    input: str = "",
    fields: Sequence[str] | None = None,
    types: Mapping[str, Parser] | None = None,
) -> Stream:
    """Rows of CSV, JSON Lines or Parquet, as dicts of the types that the data has.

    `fields` names the only ones to read. `types` gives some of them another type, or a function
    that parses their text.
    """
    if not isinstance(input, str):
        raise TypeError('table takes the name of an input first, as in table("orders", ["id"])')
    input, wanted = checked_input(input), checked_fields(fields or ())

    def build(plan: Planner) -> Flow:
        found = _columns_named(input, wanted)
        parsers = {find(found, name): parser for name, parser in (types or {}).items()}
        if not found:
            parsers.clear()
        if unknown := parsers.keys() - found.keys():
            raise Error(f"`types` names {listed(unknown)}, but the table has {listed(found)}")
        # The host reads any field as text, so such a table still suits the query runtime.
        for name in [name for name, parser in parsers.items() if parser is str]:
            found[name] = TableColumn(found[name].name, TEXT)
            del parsers[name]
        used, kept = plan.wanted(recipe), found
        # The host looks out for a field that first appears late only if all are read.
        if used is not None and used <= set(map(loose, found)):
            kept = {name: it for name, it in found.items() if loose(name) in used}
        read = tuple(
            _parsed(name, it.name, parsers[name]) if name in parsers else _typed(name, it)
            for name, it in kept.items()
        )
        node = _read(plan, Input("rows", input, read, known=tuple(found)))
        own = {
            name: _type_from(parsers[name]) if name in parsers else it.type
            for name, it in kept.items()
        }
        plan.has_table |= bool(found)
        # An empty input has no fields, and so no rows that could lack one.
        rows = _scan(plan, input, kept) if found and parsers.keys().isdisjoint(kept) else None
        return Flow(node, RowShape(own) if found else None, rows, own)

    recipe = Recipe(build, makes=lambda: _columns_named(input, wanted))
    return Stream(recipe)


def _scan(plan: Planner, input: str, kept: Mapping[str, TableColumn]) -> Relation:
    stored = list(kept.values())
    if any(it.type != it.type.as_read() for it in stored):
        fields = tuple(InputField(it.name, it.name, it.type) for it in stored)
        plan.inputs.append(Input("rows", input, fields))
    columns = tuple(it._replace(name=name) for name, it in kept.items())
    details = {"input": input, "columns": described(stored)}
    return Relation("Table", details, columns, is_apart=False)


def _type_from(parser: Parser) -> ColumnType:
    return next((of for it, of in OF_CLASS.items() if parser is it), UNKNOWN)


def _columns_named(input: str, wanted: list[str]) -> dict[str, TableColumn]:
    """The `wanted` columns, or else all. A field of JSON may be wanted though no row has it."""
    found = {column.name: column for column in task.host.table_schema(input, wanted)}
    named = {name: found.get(find(found, name), TableColumn(name, JSON)) for name in wanted}
    return named or found


def _typed(name: str, column: TableColumn) -> InputField:
    text_class = None if column.doubt is None else class_for(column.doubt)
    with_json = column.is_json and column.type.has("struct")
    return InputField(name, column.name, column.type.as_read(), None, text_class, with_json)


def _parsed(name: str, column: str, parser: Parser) -> InputField:
    """Any field can be read as text, as bytes or as JSON."""
    form = BYTES if parser is bytes else JSON if parser in JSON_CLASSES else TEXT
    return InputField(name, column, form, parser)
