"""A job's steps as the WIT describes them."""

from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from componentize_py_types import Err
from wit_world.imports import batches, column_types, loops, outputs
from wit_world.imports import description as wit

from mr import Error
from mr._cells import DECIMAL_DIGITS, JSON_TYPES, Exact, JsonText, Kind, Nested, places
from mr._checks import checked_number, checked_text
from mr._column_types import ColumnType
from mr._plan import Input, Rows, Step
from mr._task import printable, task

# The digits after the point that a `datetime` has.
_MICROSECONDS = 6
# A step is named after its functions, which may be many, or have long names.
_STEP_NAME_LENGTH = 100

_KINDS = {
    str: wit.ColumnKind_Text(),
    bytes: wit.ColumnKind_Bytes(),
    bool: wit.ColumnKind_Boolean(),
    int: wit.ColumnKind_Integer(),
    float: wit.ColumnKind_Float(),
    date: wit.ColumnKind_Date(),
    datetime: wit.ColumnKind_Timestamp((_MICROSECONDS, False)),
    UTC: wit.ColumnKind_Timestamp((_MICROSECONDS, True)),
    **dict.fromkeys((Any, JsonText, *JSON_TYPES), wit.ColumnKind_Json()),
}


def describe_plan(steps: list[Step]) -> list[Any]:
    """Declares the job's outputs to the host, and gives its steps."""
    last = steps[-1]
    if last.output_name is not None:
        outputs.name_main_output(last.output_name)
    if isinstance(last.output, Rows):
        _declare_types("", last.output.columns)
    elif last.output:
        _declare_types("", (("key", last.output.key), ("value", last.output.value)))
    for name, output in task.outputs.items():
        outputs.declare_output(name, _columns(output._columns))
        _declare_types(name, output._columns.columns)
    for it in last.loops:
        loops.declare_loop(loops.StepLoop(it.steps, it.state, it.next, it.pending, it.rounds))
    for number, step in enumerate(steps):
        _declare_batches(number, step)
    return [_step(step, steps) for step in steps]


def _declare_batches(number: int, step: Step) -> None:
    for place, source in enumerate(each.source for each in step.maps):
        if isinstance(source, Input) and source.form == "rows":
            batches.declare_batches(
                number, place, [str(of) for it in source.fields for of in it.types]
            )


def _declare_types(output: str, columns: tuple[tuple[str, Kind], ...]) -> None:
    for name, kind in columns:
        if isinstance(kind, Nested | Exact):
            try:
                column_types.declare_type(output, _column_name(name), kind.text)
            except Err as refusal:
                raise Error(refusal.value) from None


def _step(step: Step, steps: list[Step]) -> Any:
    sources = [_source(each.source, steps) for each in step.maps]
    shuffle = None
    if it := step.shuffle:
        shuffle = wit.Shuffle(it.total_order, it.sort_values, True, it.reducers)
    name = printable(step.name)[:_STEP_NAME_LENGTH]
    return wit.Step(name, sources, shuffle, list(map(steps.index, step.sides)), _output(step))


def _source(source: Input | Step, steps: list[Step]) -> Any:
    if isinstance(source, Step):
        return wit.Source_Step(steps.index(source))
    if source.form == "files":
        return wit.Source_Files(source.name)
    if source.form != "rows":
        return wit.Source_Lines(source.name)
    # Their kinds give way to the types that `declare_batches` has.
    names = [_column_name(it.column) for it in source.fields for _ in it.types]
    fields = [wit.ColumnSpec(name, _KINDS[str]) for name in names]
    return wit.Source_Rows(wit.Table(source.name, fields))


def _output(step: Step) -> Any:
    output = step.output
    if isinstance(output, Rows):
        return wit.Output_Rows(_columns(output))
    kinds = (output.key, output.value) if output else (bytes, bytes)
    return wit.Output_Pairs(tuple(map(_kind, kinds)))


def _columns(rows: Rows) -> list[Any]:
    return [wit.ColumnSpec(_column_name(name), _kind(kind)) for name, kind in rows.columns]


def _column_name(name: object) -> str:
    return checked_text(name, "a column's name")


def _kind(kind: Kind) -> Any:
    if isinstance(kind, Exact):
        return _exact_kind(kind)
    if isinstance(kind, Nested):
        return wit.ColumnKind_Json()
    if isinstance(kind, Decimal):
        scale = checked_number(places(kind), "a column's decimal places", 0, DECIMAL_DIGITS)
        return wit.ColumnKind_Decimal((DECIMAL_DIGITS, scale))
    return _KINDS[kind]


def _exact_kind(kind: Exact) -> Any:
    stored = ColumnType.parse(kind.text)
    if stored.word == "decimal":
        return wit.ColumnKind_Decimal(tuple(map(int, stored.arguments)))
    if stored.word == "timestamp":
        return wit.ColumnKind_Timestamp((int(stored.arguments[0]), "utc" in stored.arguments))
    if stored.word.startswith(("uint", "unsigned")):
        return wit.ColumnKind_Unsigned()
    return _kind(kind.general)
