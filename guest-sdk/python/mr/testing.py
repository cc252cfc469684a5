"""Runs a job in your own interpreter, on data in memory: no sandbox, and a debugger works."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from . import _loop, _testing_binary
from ._cells import parser
from ._codec import decode_key, decode_value
from ._column_types import JSON_TEXT, OF_CLASS, ColumnType
from ._errors import Error
from ._job import Job, steps
from ._memory_host import Item, MemoryHost, NeedsBinary, Outcome
from ._params import App, declared, make_job
from ._plan import Input, Pairs, Repeat, Rows, Step
from ._planner import Facts
from ._run import run_map, run_reduce
from ._task import Cells, task

__all__ = ["Result", "run"]

_CLASSES = {of.word: it for it, of in OF_CLASS.items()} | {
    "decimal": Decimal,
    "timestamp": datetime,
}


@dataclass
class Result:
    """What a job gave."""

    #: Pairs as `(key, value)`, rows as dicts, or JSON values; after a reduce, by key.
    output: list[Any] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)
    #: The reason for each bad record. They are left out, as with `--max-bad-records`.
    rejected: list[str] = field(default_factory=list)
    #: The rows of each `mr.output` that got any.
    outputs: dict[str, list[Any]] = field(default_factory=dict)


def run(
    job: App,
    input: Any = (),
    *,
    inputs: Mapping[str, Any] | None = None,
    params: Mapping[str, object] | None = None,
    files: Mapping[str, str | bytes] | None = None,
    tasks: int = 3,
) -> Result:
    """Runs `job` with up to `tasks` tasks for each source and each reduce. Exceptions pass through.

    As in a real job, no task sees what another did to a global: each runs in a copy of this
    process. With `tasks=1` all run in this one, where a debugger can follow them. A job with
    `mr.sql` is run by the `mr` binary, from the script that defines it.

    An input is a text or a list of lines; for a table, a list of dicts; or a dict from file names
    to any of these. `inputs` holds the named inputs, and `files` the side files.
    """
    known = declared(job)
    given = {name: str(value) for name, value in (params or {}).items()}
    if unknown := given.keys() - {param.name for param in known}:
        raise Error(f"the app has no parameter `{min(unknown)}`")
    host = task.connected = MemoryHost({"": input, **(inputs or {})}, files or {})
    try:
        return _Run(host, make_job(job, known, given), tasks).result()
    except NeedsBinary:
        return Result(*_testing_binary.run(job, host, given))
    finally:
        task.connected = None


class _Run:
    def __init__(self, host: MemoryHost, job: Job, tasks: int) -> None:
        self.host, self.job, self.tasks = host, job, tasks
        self.facts = Facts(can_revise=True, output_format="jsonl")
        self.notes: list[str] = []
        self.plan = steps(job, self.facts)
        self.done = Result()

    def result(self) -> Result:
        while (number := len(self.host.outputs)) < len(self.plan):
            self.notes = []
            self.host.outputs.append(self.step(self.plan[number], 0))
            if self.plan[number].observer:
                self.facts.notes.append(self.notes)
                self.plan = steps(self.job, self.facts)
            for loop in self.plan[-1].loops:
                if loop.steps[-1] == number:
                    self.later_rounds(loop)
        output = self.plan[-1].output
        assert output is not None
        self.done.output = [_typed(output, cells) for cells in self.host.outputs[-1]]
        return self.done

    def later_rounds(self, loop: Repeat) -> None:
        outputs = self.host.outputs
        for round in range(1, loop.rounds):
            if loop.pending is not None and not outputs[loop.pending]:
                break
            outputs[loop.state] = outputs[loop.next]
            for number in loop.steps:
                outputs[number] = self.step(self.plan[number], round)
        if loop.pending is not None and outputs[loop.pending]:
            raise Error(
                f"a loop reached its limit of {loop.rounds} rounds, with work still pending"
            )

    def step(self, step: Step, round: int) -> list[Any]:
        self.host.round_number, emitted = round, []
        numbers = {it: number for number, it in enumerate(self.plan)}
        for index, each in enumerate(step.maps):
            work = partial(run_map, _loop, numbers, step, index)
            emitted += self.phase(work, self.items(each.source), self.tasks)
        if shuffle := step.shuffle:
            groups: list[Item] = list(_groups(emitted)) or [("", (None, []))] * shuffle.always
            work = partial(run_reduce, _loop, numbers, step)
            return self.phase(work, groups, min(shuffle.reducers or self.tasks, self.tasks))
        return emitted

    def items(self, source: Input | Step) -> list[Item]:
        if isinstance(source, Input):
            return list(self.host.read(source))
        return [("", item) for item in self.host.outputs[self.plan.index(source)]]

    def phase(self, work: Callable[[], None], items: list[Item], tasks: int) -> list[Any]:
        tasks = max(1, min(tasks, len(items)))
        edges = [len(items) * number // tasks for number in range(tasks + 1)]
        return [it for start, end in pairwise(edges) for it in self.task(work, items[start:end])]

    def task(self, work: Callable[[], None], items: list[Item]) -> list[Any]:
        """An attempt that rejects a record is void, as a real one is, and runs again without it."""
        while True:
            attempt = partial(self.host.attempt, work, items)
            outcome = _in_a_copy(attempt) if self.tasks > 1 else attempt()
            if not outcome.rejected:
                break
            self.done.rejected += outcome.rejected.values()
            items = [item for at, item in enumerate(items) if at not in outcome.rejected]
        self.notes += outcome.notes
        for counter, by in outcome.counters.items():
            self.done.counters[counter] = self.done.counters.get(counter, 0) + by
        for name, rows in outcome.outputs.items():
            typed = (_typed(task.outputs[name]._columns, cells) for cells in rows)
            self.done.outputs.setdefault(name, []).extend(typed)
        return outcome.emitted


def _in_a_copy(attempt: Callable[[], Outcome]) -> Outcome:
    """An attempt that fails there runs again here, so that its exception is the real one."""
    if not hasattr(os, "fork"):
        return attempt()
    _flush()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "wb") as pipe:
                pipe.write(pickle.dumps(attempt()))
            _flush()
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    outcome: Outcome = pickle.loads(data) if data else attempt()
    return outcome


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def _groups(pairs: list[_loop.Shuffled]) -> Iterator[Item]:
    """Each key, as it was spelled for its first value, with its values."""
    for key, group in groupby(sorted(pairs, key=lambda it: it[:2]), lambda it: it.key):
        _, _, spellings, values = zip(*group, strict=True)
        yield "", (decode_value(spellings[0]) if spellings[0] else decode_key(key), values)


def _typed(output: Pairs | Rows, cells: Cells) -> Any:
    def value(of: ColumnType, cell: bytes | None) -> Any:
        return None if cell is None else parser(_CLASSES.get(of.widened().word, object))(cell)

    if isinstance(output, Pairs):
        key = value(output.key, cells[0])
        return key if output.key == JSON_TEXT else (key, value(output.value, cells[1]))
    columns = zip(output.columns, cells, strict=True)
    return {name: value(of, cell) for (name, of), cell in columns}
