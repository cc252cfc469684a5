"""Holds `mr sql` against DuckDB on seeded queries, in one task and in many.

MR_SEEDS says how many queries to try, and MR_SEED=N repeats one. The current folder is for scratch.
"""

import csv
import json
import math
import os
import random
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb

# Every table and every subquery has these columns, so that any fits wherever another does.
COLUMNS = {"k": "bigint", "n": "bigint", "f": "double", "s": "varchar"}
TYPES = ["--type=k=integer", "--type=n=integer", "--type=f=float", "--type=s=text"]
VALUES = [
    range(6),
    range(-20, 20),
    # Their sums are exact, in whatever order.
    [0.0, -0.0, 0.5, -1.25, 3.0, 1024.0, math.nan, math.inf],
    ["a", "A", "ab", "b", "é", "a,b", "long enough not to be inlined"],
]
ROWS = {"a": 60, "b": 25, "one": 1, "empty": 0}
LARGEST = 2**63 - 1


class Queries:
    def __init__(self, rng):
        self.rng = rng
        self.names = 0

    def pick(self, *choices):
        return self.rng.choice(choices)

    def named(self, depth):
        """A table or a subquery, for `from`, and its name."""
        self.names += 1
        name = f"t{self.names}"
        table = self.pick("a", "a", "a", "b", "b", "b", "one", "empty")
        if depth > 0 and self.rng.random() < 0.7:
            table = f"({self.select(depth - 1)})"
        return f"{table} as {name}", name

    def condition(self, t):
        compare = self.pick("=", "<>", "<", "<=", ">", ">=")
        return self.pick(
            f"{t}.n {compare} {self.rng.randrange(-9, 9)}",
            f"{t}.f {compare} {self.pick('0', '0.5', '''cast('NaN' as float8)''')}",
            f"{t}.s {compare} 'ab'",
            f"{t}.k {compare} {t}.n",
            f"{t}.{self.pick(*COLUMNS)} is {self.pick('', 'not')} null",
            f"{t}.k {self.pick('', 'not')} in (1, 2, {self.pick('4', 'null')})",
            f"({t}.s like 'a%' or {t}.n between 0 and 9)",
        )

    def match(self, left, right):
        key = self.pick("k", "k", "n", "f", "s")
        equal = f"{left}.{key} = {right}.{key}"
        return self.pick(
            equal,
            equal,
            f"{equal} and {left}.n <= {right}.n",
            f"{equal} and {self.condition(self.pick(left, right))}",
            f"{left}.k = {right}.k and {left}.s = {right}.s",
            f"{left}.n + 1 = {right}.k",
            f"{left}.{key} is not distinct from {right}.{key}",
        )

    def order(self, columns):
        ways = ("nulls first", "nulls last", "desc nulls first", "desc nulls last")
        return ", ".join(
            f"{it} {self.pick(*ways)}" for it in self.rng.sample(columns, len(columns))
        )

    def select(self, depth):
        kinds = [self.project, self.join, self.join, self.subquery, self.subquery, self.group]
        kinds += [self.grouping_sets, self.window, self.set_operation, self.top]
        return self.rng.choice(kinds)(depth)

    def project(self, depth):
        table, t = self.named(depth)
        k = self.pick("k", "coalesce(k, 0)", "n % 3", "nullif(k, 2)")
        n = self.pick("n", "n * 2 - k", "case when f > 0 then n else k end", "abs(n)")
        f, s = self.pick("f", "-f", "f + n"), self.pick("s", "upper(s)", "s || 'x'")
        return (
            f"select {self.pick('', 'distinct')} {k} as k, {n} as n, {f} as f, {s} as s "
            f"from {table} where {self.condition(t)}"
        )

    def join(self, depth):
        (left, x), (right, y) = self.named(depth), self.named(0)
        if self.rng.random() < 0.5:
            left, right = right, left
        kind = self.pick("inner", "left", "right", "full", "cross")
        on = self.pick(self.match(x, y), self.match(x, y), f"{x}.n > {y}.n + 25")
        where = self.pick("true", "true", self.condition(self.pick(x, y)))
        joined = f"{kind} join {right} on {on} where {where}"
        if kind == "cross":
            joined = f"cross join {right} where {on}"
        columns = ", ".join(f"{self.pick(x, y)}.{it}" for it in COLUMNS)
        return f"select {columns} from {left} {joined}"

    def subquery(self, depth):
        (outer, x), (inner, y) = self.named(depth), self.named(depth)
        negation, key = self.pick("", "not"), self.pick(*COLUMNS)
        equal = f"{y}.{key} = {x}.{key}"
        test = self.pick(
            f"{negation} exists (select 1 from {inner} where {self.match(x, y)})",
            f"{x}.{key} {negation} in (select {y}.{key} from {inner} where {self.condition(y)})",
            f"{x}.{key} >= (select {self.pick('min', 'max')}({y}.{key}) from {inner})",
            f"{x}.k >= (select count(*) from {inner} where {equal})",
            f"{x}.n < (select sum({y}.n) from {inner} where {equal})",
        )
        return self.pick(
            f"select * from {outer} where {test}",
            f"select * from {outer} where {test} or {self.condition(x)}",
            f"select k, cast(cast({test} as int) as bigint) as n, f, s from {outer}",
        )

    def aggregates(self):
        n = self.pick(
            "count(*)", "count(f)", "count(distinct f)", "count(distinct s)", "sum(n)", "min(n)"
        )
        only = self.pick("", "", "filter (where k > 2)")
        f, s = self.pick("sum(f)", "min(f)", "max(f)"), self.pick("min(s)", "max(s)")
        return {"k": "max(k)", "n": f"cast({n} {only} as bigint)", "f": f, "s": s}

    def group(self, depth):
        keys = self.rng.sample(["k", "f", "s"], self.rng.randrange(4))
        columns = self.aggregates() | {key: key for key in keys}
        listed = ", ".join(f"{value} as {name}" for name, value in columns.items())
        by = f"group by {', '.join(keys)}" if keys else ""
        having = self.pick("", "", "having count(*) > 1")
        return f"select {listed} from {self.named(depth)[0]} {by} {having}"

    def grouping_sets(self, depth):
        sets = self.pick("rollup (k, s)", "cube (k, s)", "grouping sets ((k), (s), (k, s), (k))")
        columns = self.aggregates()
        n = self.pick(columns["n"], "cast(grouping(k, s) as bigint)")
        table = self.named(depth)[0]
        return f"select k, {n} as n, {columns['f']} as f, s from {table} group by {sets}"

    def window(self, depth):
        """Where rows that tie would get different values, only equal rows tie."""
        partition = self.pick("", "partition by k", "partition by f", "partition by s, k")
        total, loose = self.order(list(COLUMNS)), self.order([self.pick(*COLUMNS)])
        frame = self.pick("unbounded preceding and current row", "2 preceding and 1 following")
        call, rest = self.pick(
            (self.pick("row_number()", "lag(n)", "lead(n, 2)", "ntile(3)"), f"order by {total}"),
            (self.pick("rank()", "dense_rank()", "sum(n)", "count(f)"), f"order by {loose}"),
            (
                self.pick("sum(n)", "min(n)", "last_value(n)"),
                f"order by {total} rows between {frame}",
            ),
            ("count(*)", f"order by {self.order(['n'])} range between 3 preceding and current row"),
            (self.pick("count(*)", "max(n)"), ""),
        )
        n = f"cast({call} over ({partition} {rest}) as bigint)"
        f = self.pick("f", "f", "max(f) over (partition by s)")
        return f"select k, {n} as n, {f} as f, s from {self.named(depth)[0]}"

    def set_operation(self, depth):
        operation = f"{self.pick('union', 'intersect', 'except')} {self.pick('', 'all')}"
        columns = self.pick("*", "k, k as n, cast(0 as float8) as f, s", "k, k as n, f, 'x' as s")
        left, right = (f"select {columns} from {self.named(depth)[0]}" for _ in range(2))
        return f"{left} {operation} {right}"

    def top(self, depth):
        limit = f"limit {self.pick(0, 1, 7, 30, 200_000)} offset {self.pick(0, 0, 3)}"
        return f"select * from {self.named(depth)[0]} order by {self.order(list(COLUMNS))} {limit}"

    def whole(self):
        """A query, and whether its rows have an order. Some overflow on some data."""
        table = f"({self.select(self.rng.randrange(3))}) as t"
        if self.rng.random() < 0.15:
            value = self.pick(
                f"n + {LARGEST - self.pick(5, 500)}",
                f"n * {LARGEST // self.pick(10, 5000)}",
                f"cast(n * {self.pick(9, 9000)} as smallint)",
            )
            # DuckDB would take a constant out of a plain sum, and so not overflow.
            return f"select {self.pick(value, f'sum(nullif({value}, 0))')} as n from {table}", False
        if self.rng.random() < 0.1:
            return f"select avg(n), avg(f), count(*), sum(k) from {table}", False
        if self.rng.random() < 0.4:
            return f"select * from {table} order by {self.order(list(COLUMNS))}", True
        return f"select * from {table}", False


def write_table(db, rng, name, count):
    """Gives the table to DuckDB, and the path of a file that has it."""
    cell = lambda values: None if rng.random() < 0.15 else rng.choice(values)  # noqa: E731
    rows = [[cell(values) for values in VALUES] for _ in range(count)]
    # In CSV, a row of only nulls is a blank row, which is skipped.
    rows = [row for row in rows if row != [None] * len(row)]
    db.execute(f"create table {name} ({', '.join(map(' '.join, COLUMNS.items()))})")
    for row in rows:
        # As text, since DuckDB takes Python's NaN for a null.
        db.execute(f"insert into {name} values (?, ?, ?, ?)", [as_text(it) for it in row])
    # Empty JSON Lines have no columns.
    path = Path(f"{name}.{rng.choice(['parquet', 'csv', 'jsonl'][: 3 if rows else 2])}")
    if path.suffix == ".parquet":
        db.execute(f"copy {name} to '{path}'")
        return path
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([COLUMNS, *rows])
        else:
            file.writelines(json.dumps(dict(zip(COLUMNS, it, strict=True))) + "\n" for it in rows)
    return path


def as_text(value):
    return None if value is None else str(value)


def comparable(rows, is_ordered):
    def cell(value):
        if isinstance(value, int | float | Decimal):
            # Which of 0.0 and -0.0 stands for both is not defined.
            return str(int(value)) if value % 1 == 0 else f"{float(value):.9g}"
        return repr(value)

    rows = [[cell(value) for value in row] for row in rows]
    return rows if is_ordered else sorted(rows)


def ours(db, query, flags):
    command = ["mr", "sql", query, *flags, *TYPES, "--output-format=parquet", "-o", "out"]
    ran = subprocess.run([*command, "--overwrite"], capture_output=True, text=True)
    if ran.returncode:
        return "overflow" if "overflow" in ran.stderr or "range" in ran.stderr else ran.stderr
    parts = sorted(Path("out").glob("part-*"))
    return [row for part in parts for row in db.execute(f"from '{part}'").fetchall()]


def differences(seed):
    rng = random.Random(seed)
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as db:
        inputs = [f"--input={name}={write_table(db, rng, name, n)}" for name, n in ROWS.items()]
        query, is_ordered = Queries(rng).whole()
        try:
            theirs = comparable(db.execute(query).fetchall(), is_ordered)
        except (duckdb.OutOfRangeException, duckdb.ConversionException):
            theirs = "overflow"
        many = ["--split-size=400", *rng.choice([[], ["--reducers=3"]])]
        for flags in (inputs, inputs + many):
            got = ours(db, query, flags)
            got = got if isinstance(got, str) else comparable(got, is_ordered)
            if got != theirs:
                yield f"MR_SEED={seed} {' '.join(flags)}\n{query}\n{contrast(got, theirs)}\n"
                return


def contrast(got, theirs):
    if isinstance(got, str) or isinstance(theirs, str):
        return f"ours: {str(got)[:600]}\nDuckDB's: {str(theirs)[:200]}"
    only = [
        [row for row in a if a.count(row) > b.count(row)] for a, b in [(got, theirs), (theirs, got)]
    ]
    return f"{len(got)} rows, not {len(theirs)}\nours: {only[0][:4]}\nDuckDB's: {only[1][:4]}"


def main():
    seed = os.environ.get("MR_SEED")
    seeds = [int(seed)] if seed else range(int(os.environ.get("MR_SEEDS", "300")))
    failures = 0
    for difference in (it for seed in seeds for it in differences(seed)):
        print(difference, flush=True)
        failures += 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
