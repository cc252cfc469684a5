"""Finds a field that is named in another case, or with other marks between its words."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

_BETWEEN_WORDS = re.compile(r"[\s_\-\ufeff\u200b]+")


@lru_cache(maxsize=1 << 16)
def loose(name: str) -> str:
    """As the host has it: a name less what people vary as they type it."""
    return _BETWEEN_WORDS.sub(" ", name).strip().lower()


def find(names: Collection[Any], name: Any) -> Any:
    """The only one of `names` that is like `name`; or else, or if it is among them, `name`."""
    if name in names or not isinstance(name, str):
        return name
    alike = [it for it in names if isinstance(it, str) and loose(it) == loose(name)]
    return alike[0] if len(alike) == 1 else name


def any_is_loose(names: Collection[str], asked: Iterable[str]) -> bool:
    """Whether one of `asked` is like one of `names`, without being one."""
    return not set(map(loose, names)).isdisjoint(loose(it) for it in asked if it not in names)


class LooseRow(dict[str, Any]):
    """A row for a function that may ask for `city` where the table has `CITY`."""

    __slots__ = ()

    def __missing__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self.get(name)

    def __contains__(self, name: object) -> bool:
        return find(self.keys(), name) in self.keys()

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(find(self.keys(), name), default)
