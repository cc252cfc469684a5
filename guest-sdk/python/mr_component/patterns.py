"""A regular expression as the steps that `runtime/src/library/program.rs` describes."""

import re
from functools import cache
from importlib import import_module
from itertools import groupby
from typing import Any

_parser, _compiler = import_module("re._parser"), import_module("re._compiler")

_ASCII = "".join(map(chr, range(128)))
_CHARACTERS = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_WORD = (_parser.IN, ((_parser.CATEGORY, _parser.CATEGORY_WORD),))
# The flags that decide which characters a class has.
_OF_CLASSES = re.IGNORECASE.value | re.DOTALL.value | re.ASCII.value | re.UNICODE.value
# A group that repeats is written out for each time.
_MOST_STEPS = 2_000
_TEXT_BYTES = 8
_SURROGATES = range(0xD800, 0xE000)


class _Unsupported(Exception):
    """The pattern is left to `re`."""


class Program:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        parsed = _parser.parse(pattern.pattern, pattern.flags)
        self.groups = pattern.groups + 1
        self.names = list(pattern.groupindex.items())
        self.can_be_empty = parsed.getwidth()[0] == 0
        #: Each has its members in ASCII, and a function that matches any member.
        self.classes: list[tuple[str, Any]] = []
        self.steps: list[tuple[Any, ...]] = []
        self._add_all(parsed, parsed.state.flags)
        self.steps.append(("done",))

    def _add_all(self, items: Any, flags: int) -> None:
        for is_plain, run in groupby(items, lambda item: _is_plain(item, flags)):
            if is_plain:
                text = "".join(chr(code) for _, code in run)
                size = _TEXT_BYTES // len(max(text).encode())
                self.steps += [("text", text[at : at + size]) for at in range(0, len(text), size)]
            else:
                for item in run:
                    self._add(item, flags)
        if len(self.steps) > _MOST_STEPS:
            raise _Unsupported

    def _add(self, item: tuple[Any, Any], flags: int) -> None:
        match item[0].name, item[1]:
            case name, _ if name in _CHARACTERS:
                self.steps.append(("one", self._class(item, flags)))
            # `re` looks for a match's first character with the flags of the whole pattern.
            case "SUBPATTERN", (_, added, _, _) if added & _parser.TYPE_FLAGS:
                raise _Unsupported
            case "SUBPATTERN", (None, added, removed, items):
                self._add_all(items, _compiler._combine_flags(flags, added, removed))
            case "SUBPATTERN", (group, _, _, items):
                self.steps.append(("mark", 2 * group))
                self._add_all(items, flags)
                self.steps.append(("mark", 2 * group + 1))
            case "BRANCH", (_, branches):
                self._add_branches(branches, flags)
            case "MAX_REPEAT" | "MIN_REPEAT" as name, (least, most, items):
                self._add_repeat(items, least, most, name == "MIN_REPEAT", flags)
            case "AT", where:
                self.steps.append(self._assertion(where.name, flags))
            case "ASSERT" | "ASSERT_NOT" as name, (direction, items):
                start = self._reserve()
                self._add_all(items, flags)
                if any(step[0] == "mark" for step in self.steps[start:]):
                    raise _Unsupported
                self.steps.append(("done",))
                back = items.getwidth()[0] if direction < 0 else 0
                self.steps[start] = ("look", back, name == "ASSERT", len(self.steps))
            case _:
                raise _Unsupported

    def _reserve(self) -> int:
        self.steps.append(("reserved",))
        return len(self.steps) - 1

    def _add_branches(self, branches: list[Any], flags: int) -> None:
        ends = []
        for branch in branches[:-1]:
            start = self._reserve()
            self._add_all(branch, flags)
            ends.append(self._reserve())
            self.steps[start] = ("either", start + 1, len(self.steps))
        self._add_all(branches[-1], flags)
        for end in ends:
            self.steps[end] = ("jump", len(self.steps))

    def _add_repeat(self, items: Any, least: int, most: int, is_lazy: bool, flags: int) -> None:
        if len(items) == 1 and items[0][0].name in _CHARACTERS:
            self.steps.append(("repeat", self._class(items[0], flags), least, int(most), is_lazy))
            return
        # `re` has rules of its own for a repetition that takes nothing.
        if most > 1 and items.getwidth()[0] == 0:
            raise _Unsupported
        for _ in range(least):
            self._add_all(items, flags)
        starts = []
        for _ in range(1 if most == _parser.MAXREPEAT else most - least):
            starts.append(self._reserve())
            self._add_all(items, flags)
        if most == _parser.MAXREPEAT:
            self.steps.append(("jump", starts[0]))
        for start in starts:
            ways = (start + 1, len(self.steps))
            self.steps[start] = ("either", *(ways[::-1] if is_lazy else ways))

    def _assertion(self, name: str, flags: int) -> tuple[Any, ...]:
        of_line = bool(flags & re.MULTILINE.value) and not name.endswith("STRING")
        if name.startswith("AT_BEGINNING"):
            return ("start", of_line)
        if name.startswith("AT_END"):
            return ("end", of_line, name == "AT_END")
        return ("edge", self._class(_WORD, flags & ~re.IGNORECASE.value), name == "AT_BOUNDARY")

    def _class(self, item: tuple[Any, Any], flags: int) -> int:
        kind, details = item
        details = tuple(details) if isinstance(details, list) else details
        self.classes.append(_class_of((kind, details), flags & _OF_CLASSES))
        return len(self.classes) - 1


def _is_plain(item: tuple[Any, Any], flags: int) -> bool:
    """Whether it matches just one character, which UTF-8 can hold."""
    is_literal = item[0].name == "LITERAL" and item[1] not in _SURROGATES
    return is_literal and not flags & re.IGNORECASE.value


@cache
def _class_of(item: tuple[Any, Any], flags: int) -> tuple[str, Any]:
    if _is_plain(item, flags) and item[1] < len(_ASCII):
        return chr(item[1]), _nothing
    state = _parser.State()
    state.flags = flags
    alone = _compiler.compile(_parser.SubPattern(state, [item]), flags)
    return "".join(alone.findall(_ASCII)), alone.match


def _nothing(_: str) -> None:
    return None


def program_of(pattern: re.Pattern[Any]) -> Program | None:
    try:
        return Program(pattern) if isinstance(pattern.pattern, str) else None
    except _Unsupported:
        return None
