"""Has the query runtime cut a relation into steps. `query/src/script/mod.rs` reads the request."""

import json
from collections.abc import Mapping
from typing import Any

from wit_world.imports import description as wit
from wit_world.imports import programs, scans

from mr import Error
from mr._doubts import class_for
from mr._plan import Query, Step
from mr._planner import Facts
from mr._relation import Relation, described
from mr._sql import functions
from mr._task import task

from . import compiling
from .operations import located

# A step's output is taken to be no larger, until it turns out to be and the plan is revised.
SMALL_OUTPUT = 4 << 20


class Statistics:
    """What the host knows of each table's size. A revision cannot ask, so the draft keeps it."""

    def __init__(self, draft: bytes | None) -> None:
        self.can_ask = draft is None
        self.known: dict[str, Any] = json.loads(draft or "{}")

    def of(self, input: str, fields: list[str]) -> Any:
        key = json.dumps([input, fields])
        if self.can_ask and key not in self.known:
            it = scans.table_statistics(input, fields)
            columns = it and [[column.bytes, column.range] for column in it.columns]
            self.known[key] = it and [it.rows, it.stored_bytes, columns]
        return self.known.get(key)

    def keep(self) -> None:
        if self.can_ask:
            programs.keep_draft(json.dumps(self.known).encode())


def steps_of(
    query: Query, first: int, numbers: Mapping[Step, int], statistics: Statistics, facts: Facts
) -> list[Any]:
    """The runtime declares their programs, and numbers them from `first`."""
    parts = query.rows.parts()
    places = {part: place for place, part in enumerate(parts)}

    def node(part: Relation) -> dict[str, Any]:
        details, place = dict(part.details), part.place
        if part.source:
            details["step"] = numbers[query.stored[part]]
        elif part.operation == "Table":
            names = [column["name"] for column in details["columns"]]
            details["statistics"] = statistics.of(details["input"], names)
        called = [functions[it["number"]] for it in details.get("functions", [])]
        about = place and {
            "is_translated": place.is_translated,
            "refusal": compiling.refusal(called),
        }
        return {
            "operation": {part.operation: details},
            "inputs": [places[it] for it in part.inputs],
            "source": place and about and located(place) | about,
        }

    columns = query.rows.columns
    request = {
        "nodes": list(map(node, parts)),
        "columns": described(columns),
        "classes": [it.doubt and class_for(it.doubt).number for it in columns],
        "ending": query.ending,
        "first_step": first,
        "small_output": SMALL_OUTPUT if facts.can_revise else None,
        "keeps_order": not query.rows.is_apart and any(it.operation == "Join" for it in parts),
        "is_tentative": facts.has_runtime and any(map(_may_need_python, parts)),
    }
    try:
        return list(map(_step, task.host.call_runtime({"Plan": request})))
    except Error as refusal:
        # As for a failure in a task, the host then asks for a cautious plan.
        raise (RuntimeError(refusal) if request["is_tentative"] else refusal) from None


def _may_need_python(part: Relation) -> bool:
    """Whether a failure may be one that Python would report otherwise, or not have at all."""
    if part.operation == "Sql":
        return any(use["value"] for it in part.details["functions"] for use in it["uses"])
    return part.operation not in ("Table", "Stored")


def _step(step: dict[str, Any]) -> Any:
    shuffle = step["shuffle"] and wit.Shuffle(*step["shuffle"])
    blocks = wit.Output_Pairs((wit.ColumnKind_Bytes(), wit.ColumnKind_Bytes()))
    return wit.Step(
        step["name"], list(map(_source, step["sources"])), shuffle, step["sides"], blocks
    )


def _source(source: int | list[Any]) -> Any:
    return wit.Source_Step(source) if isinstance(source, int) else table_source(*source)


def table_source(input: str, names: list[str]) -> Any:
    """The fields' kinds give way to the types that `declare_batches` has."""
    fields = [wit.ColumnSpec(name, wit.ColumnKind_Text()) for name in names]
    return wit.Source_Rows(wit.Table(input, fields))
