"""Where a job's records come from."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from ._cells import Kind, is_decimal, number
from ._checks import checked_fields, checked_input
from ._errors import Error
from ._flow import Flow, Read, listed
from ._nested import of_json
from ._plan import Input
from ._shapes import PlainShape, RowShape
from ._stream import Stream
from ._task import columns, task

Parser = Callable[..., Any]

# The parsers whose results are all of one type that a column can have.
_OWN_KINDS = (str, bytes, int, float, bool, date)


def lines(input: str = "") -> Stream:
    """Lines of text, without their ends. `input` names an `--input NAME=PATH`."""
    return _plain(Input("lines", checked_input(input)), str)


def byte_lines(input: str = "") -> Stream:
    """Lines that need not be UTF-8."""
    return _plain(Input("byte_lines", checked_input(input)), bytes)


def files(input: str = "") -> Stream:
    """Whole files, as stored."""
    return _plain(Input("files", checked_input(input)), bytes)


def _plain(input: Input, kind: Kind) -> Stream:
    return Stream(lambda _: Flow(Read(input), PlainShape(kind)))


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

    def recipe(_: object) -> Flow:
        parsers = dict.fromkeys(columns(input), str) if fields is None else fields
        shape = RowShape({name: _kind_from(parser) for name, parser in parsers.items()})
        return Flow(Read(Input("rows", input, tuple(parsers.items()))), shape)

    return Stream(recipe)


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

    def recipe(_: object) -> Flow:
        kinds = task.host.input_kinds(input, wanted)
        if unknown := (types or {}).keys() - kinds.keys():
            raise Error(f"`types` names {listed(unknown)}, but the table has {listed(kinds)}")
        parsers = {name: _parser_for(kind) for name, kind in kinds.items()} | dict(types or {})
        if Any in kinds.values():
            known = task.host.input_types(input, wanted)
            kinds |= {name: of_json(known.get(name, "")) for name in kinds if kinds[name] is Any}
        kinds |= {name: _kind_from(parser) for name, parser in (types or {}).items()}
        # An empty input has no fields, and so no rows that could lack one.
        read = Input("rows", input, tuple(parsers.items()) or (("", bytes),), known=tuple(kinds))
        return Flow(Read(read), RowShape(kinds) if kinds else None)

    return Stream(recipe)


def _kind_from(parser: Parser) -> Kind:
    return parser if parser in _OWN_KINDS else Any


def _parser_for(kind: Any) -> Parser:
    if is_decimal(kind):
        return Decimal
    others: dict[Kind, Parser] = {int: number, UTC: datetime, Any: object}
    return others.get(kind, kind)
