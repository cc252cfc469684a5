"""The operations of Python's steps, for `mr explain` and the report."""

import linecache
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from wit_world.imports import operations as wit

from mr._exprs import Call, Expr, Item, RowOf, TupleOf
from mr._observer import Observer
from mr._places import Place
from mr._plan import Expand, Keep, Stage, Step, Work
from mr._task import printable

from . import compiling
from .explain import shorten

# The host refuses a text of more than 1,024 bytes.
_TEXT_LENGTH = 200
_OBSERVING = "find types"


class _Point(NamedTuple):
    """A task's reader, one of its stages, or its sink. Neighbours of one verb are one operation."""

    name: str
    place: Place | None
    functions: Sequence[Any] = ()
    stage: Stage | None = None


class _Operation(NamedTuple):
    is_of_reduce: bool
    points: list[_Point]


def declare(number: int, step: Step) -> None:
    """Tells the host of the operations of a step that Python runs."""
    wit.declare_operations(number, list(map(_described, _operations(step)[0])))


def declare_unplanned(number: int, steps: Sequence[Step]) -> None:
    """Lists under the last placeholder the verbs that no step has yet."""
    known = [step for step in steps if not step.is_placeholder]
    points = [it for step in known for task in _tasks(step) for it in task]
    seen: set[Place | None] = {it.place for it in points if it.place and it.name == it.place.verb}
    seen |= {each.place for step in known for each in step.maps}
    seen |= {part.place for step in known if step.query for part in step.query.rows.parts()}
    rest = [_Point(it.verb, it) for it in steps[-1].verbs if it not in seen]
    wit.declare_operations(number, [_described(_Operation(False, [it])) for it in rest])


def numbers(step: Step, task: int) -> list[int]:
    """The operation of the reader, of each stage and of the sink of a map, or for -1 the reduce."""
    return _operations(step)[1][task]


def located(place: Place) -> dict[str, Any]:
    """As the WIT and the query runtime take it."""
    code = linecache.getline(place.file, place.line).strip()
    return {"file": _text(shorten(place.file)), "line": place.line or 0, "code": _text(code)}


def _text(text: str) -> str:
    return printable(text)[:_TEXT_LENGTH]


def compile_task(step: Step, task: int) -> None:
    """Compiles the functions of a map, or for -1 the reduce, and tells the host how that went."""
    stages = (step.reduce if task < 0 else step.maps[task].work).stages
    functions = [it for stage in stages for it in _functions(_expr(stage))]
    functions += filter(_is_authors, step.shuffle.folds if step.shuffle else ())
    # What follows a fold in the SDK has a record for each key, and mostly few.
    if task < 0 and step.shuffle and step.shuffle.finishes and not any(map(_is_authors, functions)):
        return
    why_not = compiling.compile_all(functions)
    operations, numbers = _operations(step)
    for number in dict.fromkeys(numbers[task]):
        if compilation := _compilation(operations[number], why_not):
            wit.note_compilation(number, compilation, 0)


def note_served(function: Any, why_not: str | None) -> None:
    """For a function that the query runtime calls. The host knows which operation does."""
    wit.note_compilation(0, _of_functions([function], why_not), 0)


def _compilation(operation: _Operation, why_not: str | None = None) -> Any:
    """Whether its functions are compiled, and if not why. Nothing if it has none."""
    functions = [function for it in operation.points for function in it.functions]
    return _of_functions(functions, why_not) if functions else None


def _of_functions(functions: Sequence[Any], why_not: str | None) -> Any:
    reason = compiling.refusal(functions) or why_not
    return wit.Compilation(reason is None, reason and _text(reason))


def _described(operation: _Operation) -> Any:
    name, place, *_ = operation.points[0]
    return wit.Operation(
        name=_text(name),
        is_of_reduce=operation.is_of_reduce,
        **(located(place) if place else {"file": "", "line": 0, "code": ""}),
        compilation=_compilation(operation),
    )


def _operations(step: Step) -> tuple[list[_Operation], list[list[int]]]:
    """With the number of each point of each task."""
    operations: list[_Operation] = []
    numbered = []
    for index, points in enumerate(_tasks(step)):
        own: list[int] = []
        for point in points:
            if not own or operations[-1].points[0][:2] != point[:2]:
                operations.append(_Operation(index == len(step.maps), []))
            operations[-1].points.append(point)
            own.append(len(operations) - 1)
        numbered.append(own)
    return operations, numbered


def _tasks(step: Step) -> Iterator[list[_Point]]:
    write, shuffle = _Point("write", None), None
    if step.shuffle:
        folds = [it for it in step.shuffle.folds if _is_authors(it)]
        shuffle = _Point(step.place.verb if step.place else "shuffle", step.place, folds)
    for each in step.maps:
        yield _placed([_Point("read", each.place), *_stages(each.work), shuffle or write], step)
    if shuffle:
        yield _placed([shuffle, *_stages(step.reduce), write], step)


def _placed(points: list[_Point], step: Step) -> list[_Point]:
    """A point that is of no verb takes the place of the one before it, or else of the first."""
    place = next((it.place for it in points if it.place), None) or _last_place(step)
    return [it._replace(place=(place := it.place or place)) for it in points]


def _last_place(step: Step) -> Place | None:
    """That of the verb which made the records that the step reads."""
    for source in step.reads:
        if isinstance(source, Step):
            if source.query:
                return next((it.place for it in source.query.rows.parts()[::-1] if it.place), None)
            return [*_tasks(source)][-1][-1].place
    return None


def _stages(work: Work) -> Iterator[_Point]:
    for stage in work.stages:
        functions = list(_functions(_expr(stage)))
        if any(isinstance(it, Observer) for it in functions):
            yield _Point(_OBSERVING, stage.place)
        else:
            name = stage.place.verb if stage.place else "write"
            yield _Point(name, stage.place, list(filter(_is_authors, functions)), stage)


def _expr(stage: Stage) -> Expr:
    if isinstance(stage, Expand):
        return stage.call
    return stage.test if isinstance(stage, Keep) else stage.expr


def _functions(expr: Expr) -> Iterator[Any]:
    parts: Sequence[Expr] = ()
    if isinstance(expr, Call):
        yield expr.function
    if isinstance(expr, Call | Item):
        parts = [expr.of]
    elif isinstance(expr, TupleOf):
        parts = expr.items
    elif isinstance(expr, RowOf):
        parts = [field for _, field in expr.fields]
    for part in parts:
        yield from _functions(part)


def _is_authors(function: Any) -> bool:
    """Whether it is neither built in nor the SDK's."""
    module = str(getattr(getattr(function, "func", function), "__module__", None) or "builtins")
    return module.partition(".")[0] not in ("builtins", "mr", "_mr_native")
