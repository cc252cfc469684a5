"""An app's parameters, which are those of its `job` function."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, TypeAlias, Union, get_args, get_origin

from ._cells import parser
from ._errors import Error
from ._job import Finished, Job

App: TypeAlias = Finished | Callable[..., Finished]


@dataclass(frozen=True)
class Param:
    argument: str
    kind: Any
    about: str
    default: Any

    @property
    def name(self) -> str:
        return self.argument.strip("_").replace("_", "-")

    @property
    def default_text(self) -> str | None:
        """The default as the command line shows it. Without one, the parameter is required."""
        if self.default is inspect.Parameter.empty:
            return None
        if isinstance(self.default, bool):
            return str(self.default).lower()
        return "" if self.default is None else str(self.default)

    def parse(self, text: str | None) -> Any:
        if text == self.default_text:
            if text is None:
                raise Error(f"the parameter `{self.name}` is required")
            return self.default
        if text is None:
            return self.default
        try:
            value = parser(self.kind)(text.encode())
        except (ValueError, ArithmeticError, KeyError):
            value = None
        if value is None:
            kind = getattr(self.kind, "__name__", self.kind)
            raise Error(f"the parameter `{self.name}` is {text!r}, which is not a valid {kind}")
        return value


def declared(app: App) -> list[Param]:
    if isinstance(app, Finished):
        return []
    if not callable(app):
        raise _unfinished(app)
    return [_param(each) for each in inspect.signature(app, eval_str=True).parameters.values()]


def _param(argument: inspect.Parameter) -> Param:
    kind, about = argument.annotation, ""
    if get_origin(kind) is Annotated:
        kind, about = get_args(kind)[:2]
    if get_origin(kind) in (Union, UnionType):
        kind = next(each for each in get_args(kind) if each is not NoneType)
    if kind is argument.empty:
        untyped = argument.default is argument.empty or argument.default is None
        kind = str if untyped else type(argument.default)
    return Param(argument.name, kind, str(about), argument.default)


def make_job(app: App, params: list[Param], given: Mapping[str, str | None]) -> Job:
    if not isinstance(app, Finished):
        app = app(**{param.argument: param.parse(given.get(param.name)) for param in params})
    if not isinstance(app, Finished):
        raise _unfinished(app)
    return app.as_job()


def _unfinished(job: object) -> Error:
    advice = "end it with .count(), .sum(), .agg() or .reduce()"
    if type(job).__name__ != "Grouped":
        advice = "make it a stream, such as mr.table().filter(f), or a function that returns one"
    return Error(f"`job` gives a {type(job).__name__}: {advice}")
