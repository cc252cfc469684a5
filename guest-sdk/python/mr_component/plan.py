"""A job's steps as the WIT describes them."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from componentize_py_types import Err
from wit_world.imports import batches, column_types, loops, outputs, programs
from wit_world.imports import description as wit

from mr import Error
from mr._checks import checked_text
from mr._column_types import BYTES, ColumnType
from mr._plan import Input, Rows, Step
from mr._planner import Facts
from mr._task import printable, task

from . import modules, operations
from .queries import SMALL_OUTPUT, Statistics, steps_of, table_source

# A step is named after its functions, which may be many, or have long names.
_STEP_NAME_LENGTH = 100

_KINDS = {
    "text": wit.ColumnKind_Text(),
    "bytes": wit.ColumnKind_Bytes(),
    "boolean": wit.ColumnKind_Boolean(),
    "integer": wit.ColumnKind_Integer(),
    "float": wit.ColumnKind_Float(),
    "date": wit.ColumnKind_Date(),
}


class Program(NamedTuple):
    """What a task needs to find its step among those that the script makes."""

    facts: Facts
    #: The host's number of each step before it.
    earlier: list[int]


def describe_plan(steps: list[Step], facts: Facts, statistics: Statistics) -> list[Any]:
    """Declares the job's outputs to the host, and gives its steps."""
    last = steps[-1]
    _declare_outputs(last)
    own = replace(facts, has_runtime=False, can_revise=False) if last.loops else facts
    queried = {step for it in steps if it.query for step in it.query.stored.values()}
    # A query may become several steps. Later ones read the last, and know it by its number.
    described: list[Any] = []
    numbers: dict[Step, int] = {}
    spans = []
    for step in steps:
        first = len(described)
        if step.query:
            described += steps_of(step.query, first, numbers, statistics, own)
            described[-1].output = _output(step)
        else:
            described.append(_step(step, numbers))
            _declare_batches(first, step)
            if step.is_placeholder:
                _ask_for_statistics(step, statistics)
            else:
                operations.declare(first, step)
                is_watched = own.can_revise and bool(step in queried or step.observer)
                program = Program(facts, [*numbers.values()])
                _declare_program(first, step, program, is_watched, len(steps))
        numbers[step] = len(described) - 1
        spans.append(range(first, len(described)))
    if last.is_placeholder:
        operations.declare_unplanned(len(described) - 1, steps)
    for it in last.loops:
        state, next = spans[it.state][-1], spans[it.next][-1]
        pending = None if it.pending is None else spans[it.pending][-1]
        round = [number for step in it.steps for number in spans[step]]
        loops.declare_loop(loops.StepLoop(round, state, next, pending, it.rounds))
    statistics.keep()
    return described


def _declare_outputs(last: Step) -> None:
    if last.output_name is not None:
        outputs.name_main_output(last.output_name)
    if isinstance(last.output, Rows):
        _declare_types("", last.output.columns)
    elif last.output:
        _declare_types("", (("key", last.output.key), ("value", last.output.value)))
    for name, output in task.outputs.items():
        outputs.declare_output(name, _columns(output._columns))
        _declare_types(name, output._columns.columns)


def _declare_program(
    number: int, step: Step, program: Program, is_watched: bool, steps: int
) -> None:
    code = json.dumps([vars(program.facts), program.earlier]).encode()
    code += b"\n" + modules.packed(steps)
    most_bytes = SMALL_OUTPUT if is_watched else None
    declared = programs.StepProgram(code, [], most_bytes, False, False, bool(step.observer))
    programs.declare_program(number, declared)


def own_program(step: int) -> Program:
    """In a task. A record that was saved without its plan had one that needed no facts."""
    code, _, bytecode = programs.program().partition(b"\n")
    modules.unpack(bytecode)
    facts, earlier = json.loads(code or "null") or ({}, range(step))
    return Program(Facts(**facts), list(earlier))


def _ask_for_statistics(step: Step, statistics: Statistics) -> None:
    for source in (each.source for each in step.maps):
        if isinstance(source, Input) and source.known is not None:
            statistics.of(source.name, [it.column for it in source.fields])


def _declare_batches(number: int, step: Step) -> None:
    for place, each in enumerate(step.maps):
        source = each.source
        if isinstance(source, Input) and source.form == "rows":
            batches.declare_batches(
                number, place, [str(of) for it in source.fields for of in it.types]
            )
        if rows := each.prunes:
            table = {"step": number, "source": place, "columns": rows.inputs[0].details["columns"]}
            task.host.call_runtime({"Prune": table | rows.details})


def _declare_types(output: str, columns: tuple[tuple[str, ColumnType], ...]) -> None:
    for name, of in columns:
        if of.parts or of != of.widened():
            try:
                column_types.declare_type(output, _column_name(name), str(of))
            except Err as refusal:
                raise Error(refusal.value) from None


def _step(step: Step, numbers: Mapping[Step, int]) -> Any:
    sources = [_source(each.source, numbers) for each in step.maps]
    shuffle = None
    if it := step.shuffle:
        shuffle = wit.Shuffle(it.total_order, it.sort_values, True, it.reducers)
    name = printable(step.name)[:_STEP_NAME_LENGTH]
    return wit.Step(name, sources, shuffle, [numbers[it] for it in step.sides], _output(step))


def _source(source: Input | Step, numbers: Mapping[Step, int]) -> Any:
    if isinstance(source, Step):
        return wit.Source_Step(numbers[source])
    if source.form == "files":
        return wit.Source_Files(source.name)
    if source.form != "rows":
        return wit.Source_Lines(source.name)
    names = [_column_name(it.column) for it in source.fields for _ in it.types]
    return table_source(source.name, names)


def _output(step: Step) -> Any:
    output = step.output
    if isinstance(output, Rows):
        return wit.Output_Rows(_columns(output))
    types = (output.key, output.value) if output else (BYTES, BYTES)
    return wit.Output_Pairs(tuple(map(_kind, types)))


def _columns(rows: Rows) -> list[Any]:
    return [wit.ColumnSpec(_column_name(name), _kind(of)) for name, of in rows.columns]


def _column_name(name: object) -> str:
    return checked_text(name, "a column's name")


def _kind(of: ColumnType) -> Any:
    if of.word == "decimal":
        return wit.ColumnKind_Decimal(tuple(map(int, of.arguments)))
    if of.word == "timestamp":
        return wit.ColumnKind_Timestamp((int(of.arguments[0]), "utc" in of.arguments))
    if of.word.startswith(("uint", "unsigned")):
        return wit.ColumnKind_Unsigned()
    return _KINDS.get(of.widened().word, wit.ColumnKind_Json())
