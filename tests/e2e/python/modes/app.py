"""Every feature of the Python SDK in one app."""

import operator
import random
import sys
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import mr

STOPWORDS = Path("stopwords.txt").read_text().split()


def job(mode: Annotated[str, "What to do"], top: int = 2, fail_on: str = "boom"):
    def words(line):
        mr.count("lines")
        return [(word, 1) for word in line.split() if word not in STOPWORDS]

    def add_up(key, counts):
        yield key, sum(counts)

    def fail(text):
        if fail_on in text:
            FAULTS[mode.removeprefix("reduce-")](text)
        yield text, None

    def take_top(_, ranked):
        for _, (count, word) in zip(range(top), ranked, strict=False):
            yield word, -count

    if mode in FAULTS:
        return mr.lines().map(fail).write()
    if mode == "reduce-raise":
        return mr.lines().map(words).reduce(lambda word, _: fail(word)).write()
    if mode == "count":
        return mr.lines().map(words).reduce(add_up, combine=operator.add).write(str, int)
    if mode == "top":
        counts = mr.lines().map(words).reduce(add_up)
        ranked = counts.map(lambda word, count: [(None, (-count, word))])
        return ranked.reduce(take_top, sort_values=True, reducers=1).write(str, int)
    if mode == "side":
        with mr.open_text("wanted") as file:
            wanted = {line.rstrip("\n") for line in file}
        return (
            mr.lines()
            .map(lambda line: (line, mr.source_name()) if line in wanted else None)
            .write()
        )
    if mode == "copy":
        return mr.rows().map(lambda row: [row]).write_rows(dict.fromkeys(mr.columns(), str))
    if mode not in JOBS:
        raise mr.Error(f"no mode {mode}")
    return JOBS[mode]


def divide(text):
    return len(text) // 0


def reject(text):
    raise mr.Reject(f"{text} is not welcome")


def refuse(text):
    raise mr.Error(f"gave up at {text}")


def import_native(_):
    import native  # noqa: F401


def recurse(text):
    return recurse(text)


def loop(_):
    while True:
        pass


FAULTS = {
    "raise": divide,
    "reject": reject,
    "error": refuse,
    "native": import_native,
    "open": open,
    "exit": lambda _: sys.exit(0),
    "recurse": recurse,
    "loop": loop,
    "hoard": lambda _: list(iter(lambda: bytearray(1 << 20), None)),
    "print": print,
}


def lazy_imports(line):
    import json
    import re

    import pure

    yield "package", pure.shout(line)
    yield "json", json.dumps(Counter(line).most_common(1))
    yield "re", re.sub(r"(\w)\1", r"\1", line)
    yield "codec", line.encode("cp1251").hex()
    yield "strptime", datetime.strptime("3 Feb 2001", "%d %b %Y").date()
    yield "computed", __import__("statis" + "tics").median([1, 9, 2])


def by_month(row):
    yield (row["day"].year, row["day"].month), row["cost"]


def total_cost(month, costs):
    costs = [cost for cost in costs if cost is not None]
    yield date(*month, 1), sum(costs) if costs else None


def first_or_all(key, values):
    yield key, next(values) if key == "first" else sum(values)


def spread(line):
    for key in ("all", "first", "last"):
        yield from ((key, number) for number in range(1, int(line) + 1))


JOBS = {
    "imports": mr.lines().map(lazy_imports).write(),
    "random": mr.lines().map(lambda line: [(random.random(), hash(line))]).write(),
    "numbers": mr.lines()
    .map(lambda line: [(int(line), None)])
    .reduce(lambda number, _: [(number, None)], total_order=True)
    .write(),
    "months": mr.rows({"day": date, "cost": Decimal})
    .map(by_month)
    .reduce(total_cost, total_order=True)
    .write_rows({"month": date, "cost": Decimal("0.00")}),
    "stream": mr.lines().map(spread).reduce(first_or_all, reducers=1).write(),
    "distinct": mr.lines()
    .map(lambda line: ((f"{number:01000}", 1) for number in range(int(line))))
    .reduce(lambda *_: mr.count("keys"), combine=operator.add)
    .write(),
    "bytes": mr.byte_lines().map(lambda line: [(line[::-1], None)]).write(bytes),
    "typed": mr.rows({"at": datetime, "tags": list, "ok": bool})
    .map(lambda row: [(row["at"], row["at"].replace(tzinfo=None), row["tags"][1:], not row["ok"])])
    .write_rows({"at": UTC, "local": datetime, "tags": list, "ok": bool}),
    "bulk": mr.lines()
    .map(lambda line: ((number, bytes(range(256)) * 40) for number in range(int(line))))
    .reduce(lambda key, values: [(key, *values)], reducers=1)
    .map(lambda _, data: [(data.hex(), sum(data))])
    .write_rows({"data": str, "sum": int}),
    "join": mr.rows({"id": int, "name": str}, "left")
    .map(lambda row: [(row["id"], row["name"])])
    .merge(mr.files("right").map(lambda data: [(1, Counter(data))]))
    .reduce(lambda key, values: [(key, list(values))], reducers=1)
    .write(int, object),
}
