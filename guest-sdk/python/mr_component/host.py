"""The SDK's view of the host, over the generated bindings.

They panic at a value of the wrong type, so whatever a script chose is checked before it gets here.
"""

import json
from typing import Any

import _mr_native
from componentize_py_types import Err
from wit_world.imports import batches, column_types, job, loops, partner, programs, sizes, task

from mr import Error
from mr._column_types import ColumnType, TableColumn
from mr._relation import plain_data

from .explain import explain


class WitHost:
    source_name = staticmethod(task.source_name)
    round = staticmethod(loops.round)
    table_is_small = staticmethod(sizes.table_is_small)
    refuse = staticmethod(job.refuse)
    count = staticmethod(task.count)
    leave_note = staticmethod(programs.leave_note)
    emit_to = staticmethod(_mr_native.emit_to)

    def input_columns(self, input: str) -> list[str]:
        try:
            return [column.name for column in job.input_columns(input, [])]
        except Err as refusal:
            raise Error(refusal.value) from None

    def table_schema(self, input: str, wanted: list[str]) -> list[TableColumn]:
        schema = batches.table_schema(input, wanted)
        if schema is None:
            # This ends the job, and says how to give it that input.
            self.input_columns(input)
            raise Error("call mr.table at the top of the script or in `job`, not for each record")
        columns = [
            TableColumn(it.name, ColumnType.parse(it.column_type), it.doubt, is_blank=it.is_blank)
            for it in schema
        ]
        if not any(column.type.has("struct") for column in columns):
            return columns
        stored = self._stored_types(input, wanted)
        return [it._replace(is_json=stored.get(it.name, "json") == "json") for it in columns]

    def _stored_types(self, input: str, wanted: list[str]) -> dict[str, str]:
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

    def skip_raised(self, index: int, error: BaseException) -> bool:
        """For the native loop."""
        is_of_record = isinstance(error, Exception) and not isinstance(error, MemoryError)
        return is_of_record and bool(programs.skip_raised(index, explain(error)))

    def call_runtime(self, request: dict[str, Any]) -> Any:
        try:
            return json.loads(partner.call(json.dumps(request, default=plain_data).encode()))
        except Err as refusal:
            raise Error(refusal.value) from None
