"""The Python jobs of the sections `cores` and `cache`."""

import operator
import re
from collections.abc import Iterator
from typing import Any

import mr

# The pattern of the workload `grep`.
PATTERN = re.compile(r"[A-Z][a-z]+ [a-z]+(ing|ed|er|ly|tion)[,.;]")


def by_sdk(line: str) -> Iterator[tuple[str, int]]:
    for word in mr.words(line):
        yield word, 1


def add_up(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


def job(name: str) -> Any:
    return {
        "words": mr.lines().map(by_sdk).reduce(add_up, combine=operator.add),
        "count": mr.lines().map(mr.words).count_by_value(),
        "grep": mr.lines().filter(PATTERN.search),
    }[name]
