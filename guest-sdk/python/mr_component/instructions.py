"""Single instructions, for the cases that compiled code leaves to the interpreter.

Each is the very statement that it stands for, so its errors are Python's own. The runtime takes the
outermost frame off a traceback. So where the statement depends on counts, a function here only
makes the one that the runtime then calls.
"""

import builtins
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, NoReturn


def raise_again() -> NoReturn:
    raise


def raise_it(error: Any) -> NoReturn:
    raise error


def raise_from(error: Any, cause: Any) -> NoReturn:
    raise error from cause


def spread(items: Any) -> list[Any]:
    return [*items]


def spread_mapping(mapping: Any) -> dict[Any, Any]:
    return {**mapping}


def call_spread(function: Any, by_place: Any, by_name: Any) -> Any:
    return function(*by_place, **by_name)


def merge_arguments(named: dict[str, Any], more: Any, function: Any) -> None:
    if not hasattr(more, "keys") or not named.keys().isdisjoint(more.keys()):
        # This raises before it calls anything.
        function(**named, **more)
    named.update(more)


def special_method(manager: Any, number: int) -> Any:
    """The bound `__enter__` or `__exit__` for a `with`."""
    for base in type(manager).__mro__:
        if (name := ("__enter__", "__exit__")[number]) in vars(base):
            bind = getattr(type(found := vars(base)[name]), "__get__", None)
            return bind(found, manager, type(manager)) if bind else found
    # This raises.
    with manager:
        pass


def import_module(name: str, variables: dict[str, Any], members: Any, level: int) -> Any:
    return builtins.__import__(name, variables, None, members, level)


def import_from(module: Any, name: str) -> Any:
    """For a name that is no attribute: it may be a module that is still being imported."""
    scope: dict[str, Any] = {}
    exec(f"from {module.__name__} import {name}", scope)
    return scope[name]


def keys_as_attributes(keys: tuple[Any, ...]) -> SimpleNamespace:
    return SimpleNamespace(**dict(zip(_numbered("key", len(keys)), keys, strict=True)))


def unpack(before: int, after: int | None = None) -> Callable[..., Any]:
    names = _numbered("a", before) + ([] if after is None else ["*rest", *_numbered("b", after)])
    return _function("it", f"[{_listed(names)}] = it", _listed(names).replace("*", ""))


def match_keys(count: int) -> Callable[..., Any]:
    """It takes the subject, and what `keys_as_attributes` gives."""
    names = _numbered("key", count)
    pattern = _listed([f"keys.{name}: {name}" for name in names])
    return _function("it, keys", _matching(f"{{{pattern}}}"), _listed(names))


def match_class(attributes: tuple[str, ...], count: int) -> Callable[..., Any]:
    by_place, by_name = _numbered("a", count), _numbered("b", len(attributes))
    pattern = _listed(by_place + [f"{it}={to}" for it, to in zip(attributes, by_name, strict=True)])
    return _function("it, kind", _matching(f"kind({pattern})"), _listed(by_place + by_name))


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{place}" for place in range(count)]


def _listed(items: list[str]) -> str:
    return "".join(f"{item}, " for item in items)


def _matching(pattern: str) -> str:
    return f"match it:\n  case {pattern}: pass\n  case _: return None"


@cache
def _function(parameters: str, statement: str, results: str) -> Callable[..., Any]:
    scope: dict[str, Any] = {}
    exec(f"def function({parameters}):\n {statement}\n return ({results})", scope)
    function: Callable[..., Any] = scope["function"]
    return function
