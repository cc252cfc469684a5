"""The component's exports."""

import gc
import os
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeVar

from componentize_py_types import Err
from wit_world.imports import description as wit
from wit_world.imports import job, programs

from mr import Error
from mr._codec import decode_key
from mr._job import Job, steps
from mr._memo import Memo
from mr._params import App, Param, declared, make_job
from mr._plan import Input, Step
from mr._planner import Facts
from mr._run import Loop, run_map, run_reduce
from mr._sql import called, functions
from mr._task import printable, task

from . import compiling, operations
from .explain import explain
from .plan import describe_plan, own_program
from .queries import Statistics

# Records seldom make cycles, and at the default of 2,000 the collector takes much of a task's time.
_ALLOCATIONS_PER_COLLECTION = 100_000

T = TypeVar("T")


@dataclass(frozen=True)
class Loaded:
    name: str
    about: str
    job: App
    params: list[Param]

    @staticmethod
    def of(name: str, module: ModuleType) -> "Loaded":
        if not hasattr(module, "job"):
            file = os.path.basename(module.__file__ or "")
            raise Error(
                f"{file} defines no `job` at its top level, such as: "
                "job = mr.lines().map(mr.words).count_by_value()"
            )
        about = (module.__doc__ or "").strip().partition("\n")[0]
        return Loaded(name, about, module.job, declared(module.job))


def before_snapshot() -> None:
    gc.collect()
    # A collection would write to every object in the snapshot, and take the time to do so.
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)


class Exports:
    loop: Loop
    serve_calls: Callable[[Callable[[int, str], Any]], None]
    expect_rows: Callable[[list[str]], None]
    number_operations: Callable[[list[int]], None]
    #: An instance may serve many calls, and runs the script once.
    made: Job | None = None
    why_interpreted: str | None = None

    def load(self) -> Loaded:
        raise NotImplementedError

    def describe(self) -> Any:
        try:
            app = _guarded(self.load)
        except Err as failure:
            job.refuse(failure.value)
        return wit.Manifest(app.name, printable(app.about), list(map(_described, app.params)))

    def plan(self) -> list[Any]:
        return _guarded(self._plan)

    def run_map(self, step: int, source: int) -> None:
        _guarded(lambda: run_map(self.loop, *self._own_step(step, source), source))

    def run_reduce(self, step: int) -> None:
        _guarded(lambda: run_reduce(self.loop, *self._own_step(step, -1)))

    def show_key(self, step: int, key: bytes) -> str:
        return printable(str(decode_key(key)))

    def serve(self) -> None:
        """The query runtime calls one of the script's functions on a batch of rows."""
        _guarded(self._serve)

    def _plan(self) -> list[Any]:
        Memo.current = Memo({}, is_recording=True)
        demands, revision = programs.job_demands(), programs.current_revision()
        facts = Facts(
            has_runtime=not (demands.fixed or demands.cautious),
            can_revise=not demands.fixed,
            output_format=demands.output_format,
            notes=[notes for _, notes in revision.notes] if revision else [],
        )
        statistics = Statistics(revision and revision.draft)
        return describe_plan(steps(self._job(), facts), facts, statistics)

    def _own_step(self, step: int, source: int) -> tuple[dict[Step, int], Step]:
        """`source` is -1 in a reduce."""
        facts, earlier = own_program(step)
        plan = steps(self._job(), facts)
        operations.compile_task(plan[len(earlier)], source)
        for each in plan[len(earlier)].maps:
            if isinstance(each.source, Input):
                self.expect_rows([field.name for field in each.source.fields])
        self.number_operations(operations.numbers(plan[len(earlier)], source))
        return dict(zip(plan, earlier, strict=False)), plan[len(earlier)]

    def _serve(self) -> None:
        if Exports.made is None:
            self._job()
            Exports.why_interpreted = compiling.compile_all([called, *functions])
        self.serve_calls(self._called)
        task.flush_outputs()
        task.flush_counters()

    def _called(self, number: int, gives: str) -> Callable[..., Any]:
        operations.note_served(functions[number], Exports.why_interpreted)
        return called(number, gives)

    def _job(self) -> Job:
        if Exports.made is None:
            app = self.load()
            given = {param.name: job.param(param.name) for param in app.params}
            Exports.made = make_job(app.job, app.params, given)
        return Exports.made


def _described(param: Param) -> Any:
    default = param.default_text
    return wit.Param(param.name, printable(param.about), default and printable(default))


def _guarded(work: Callable[[], T]) -> T:
    """Turns whatever the app raises into what the host reports."""
    # The snapshot holds the build's seed; the host has one for each task.
    random.seed()
    try:
        return work()
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            print(stop.code, file=sys.stderr)
        os._exit(bool(stop.code))
    except BaseException as error:
        raise Err(explain(error)) from None
