"""The SDK's view of the host, over the generated bindings."""

from componentize_py_types import Err
from wit_world.imports import column_types, job, latin1, loops, sizes, task, types

from mr_guest import Error
from mr_guest._batch import Column, Field, Groups
from mr_guest._cells import Kind

from .plan import kind_of


class WitHost:
    next_lines = staticmethod(task.next_lines)
    next_file = staticmethod(task.next_file)
    source_name = staticmethod(task.source_name)
    round = staticmethod(loops.round)
    table_is_small = staticmethod(sizes.table_is_small)
    count = staticmethod(task.count)
    reject = staticmethod(task.reject)

    def input_columns(self, input: str) -> list[str]:
        try:
            return [column.name for column in job.input_columns(input, [])]
        except Err as refusal:
            raise Error(refusal.value) from None

    def input_kinds(self, input: str, wanted: list[str]) -> dict[str, Kind]:
        try:
            return {column.name: kind_of(column.kind) for column in job.input_kinds(input, wanted)}
        except Err as refusal:
            raise Error(refusal.value) from None

    def input_types(self, input: str, wanted: list[str]) -> dict[str, str]:
        try:
            names = [column.name for column in job.input_columns(input, wanted)]
            return dict(zip(names, column_types.input_types(input, wanted), strict=True))
        except Err as refusal:
            raise Error(refusal.value) from None

    def read_file(self, name: str, offset: int, size: int) -> bytes:
        try:
            return bytes(job.read_file(name, offset, size))
        except Err as refusal:
            raise Error(refusal.value) from None

    def next_rows(self) -> list[Field] | None:
        fields = task.next_rows()
        if fields is None:
            return None
        return [Field(_column(field.values), field.nulls) for field in fields]

    def next_pairs(self) -> tuple[Column, Column] | None:
        return _pairs(task.next_pairs())

    def next_side(self, step: int) -> tuple[Column, Column] | None:
        return _pairs(task.next_side(step))

    def next_groups(self) -> Groups | None:
        groups = task.next_groups()
        if groups is None:
            return None
        return Groups(_column(groups.keys), groups.counts, _column(groups.values), groups.continues)

    def emit(self, keys: Column, values: Column) -> None:
        latin1.emit(latin1.Pairs(_as_text(keys), _as_text(values)))

    def emit_rows(self, fields: list[Field]) -> None:
        latin1.emit_rows(_fields(fields))

    def emit_to(self, output: str, fields: list[Field]) -> None:
        latin1.emit_to(output, _fields(fields))


def _fields(fields: list[Field]) -> list[latin1.Field]:
    return [latin1.Field(_as_text(values), nulls) for values, nulls in fields]


def _pairs(pairs: types.Pairs | None) -> tuple[Column, Column] | None:
    return None if pairs is None else (_column(pairs.keys), _column(pairs.values))


def _column(column: types.Column) -> Column:
    return Column(column.data, column.ends)


def _as_text(column: Column) -> latin1.Column:
    """The bindings leak a copy of any `bytes` that they are given, but not of a `str`."""
    return latin1.Column(column.data.decode("latin-1"), column.ends)
