"""Verbs and functions on the query runtime, against plain Python. Needs `mr` on PATH.

MR_SEED=N tries one other seed, and MR_SEEDS=N that many.
"""

import json
import math
import os
import random
import subprocess
import tempfile
import unittest
from collections import defaultdict
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import awkward_functions

from mr import testing

AGAIN = "running it again"
LAYOUTS = [[], ["--split-size=300", "--reducers=3"], ["--split-size=500"]]

SHOWN = """
def shown(value):
    "Equal values look the same: a sum of nothing is 0, and not 0.0, in plain Python."
    if isinstance(value, dict):
        return [[name, shown(it)] for name, it in value.items()]
    if isinstance(value, list):
        return list(map(shown, value))
    if type(value) in (int, float, Decimal):
        return f"{float(value) + 0.0:.11g}"
    return repr(value)
"""
HEAD = "import mr\nfrom datetime import *\nfrom decimal import Decimal\n" + SHOWN

VALUES = {
    "integer": [0, 1, -1, 2, 7, 2**40],
    "float": [0.0, -0.0, 0.5, -2.25, 7.0, math.nan, math.inf],
    "decimal(9,2)": list(map(Decimal, ["0.00", "1.00", "-1.50", "7.00", "0.07"])),
    "text": ["", "a", "B", "é", "a text of over twelve bytes"],
    "boolean": [True, False],
    "date": [date(1969, 12, 31), date(2024, 2, 29), date(2026, 1, 5)],
    "timestamp(6,utc)": [datetime(2026, 11, 1, hour, 15, 0, 7, UTC) for hour in (5, 6)],
}
NUMBERS = ("integer", "float", "decimal(9,2)")
COLUMNS = dict(zip("ifdsbytjg", [*VALUES, "integer", "text"], strict=True))


def seeds(count):
    first = int(os.environ.get("MR_SEED", 0))
    return range(first, first + int(os.environ.get("MR_SEEDS", 1 if first else count)))


def run(script, types, rows, *flags):
    def cell(value):
        return "" if value is None else '"' + str(value).replace('"', '""') + '"'

    with tempfile.TemporaryDirectory() as folder:
        lines = [",".join(types), *(",".join(map(cell, row.values())) for row in rows)]
        Path(folder, "t.csv").write_text("\n".join(lines) + "\n", newline="")
        Path(folder, "job.py").write_text(script)
        typed = [f"--type={name}={of}" for name, of in types.items()]
        command = ["mr", "run", "--app=job.py", "t.csv", *typed, *flags]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)


class Chain:
    """Random verbs, as source. It knows each column's type, and whether the rows have an order."""

    def __init__(self, chance):
        self.chance, self.source, self.columns = chance, "mr.table()", dict(COLUMNS)
        self.is_ordered, self.names = True, (f"c{number}" for number in range(999))

    def some(self, *types, most=1):
        fitting = [name for name, of in self.columns.items() if not types or of in types]
        return self.chance.sample(fitting, min(self.chance.randint(1, most), len(fitting)))

    def grow(self):
        verbs = [self.keep, self.compute, self.pick, self.sort, self.distinct, self.top]
        verbs += [self.group, self.group, self.join, self.join, self.merge, self.limit]
        self.source += self.chance.choice(verbs)() or ""

    def function(self, tests, *types):
        for name in self.some(*types):
            body = self.chance.choice(tests).replace("$", f"r[{name!r}]")
            # `hash` is not translated, so the rows go through Python and back.
            return f"lambda r: {body}" + self.chance.choice(["", "", " if hash(1) else 0"])

    def keep(self):
        tests = ["$ is None or $ > 0", "$ != 1", "$", "$ not in (7, None)"]
        return (test := self.function(tests, *NUMBERS)) and f".filter({test})"

    def compute(self):
        of = self.chance.choice(NUMBERS)
        if made := self.function(["None if $ is None else $ * 2", "$ and -$"], of):
            self.columns[name := next(self.names)] = of
            return f".with_columns({name}={made})"

    def pick(self):
        kept, new = self.some(most=6), next(self.names)
        self.columns = {new if it == kept[0] else it: self.columns[it] for it in kept}
        return f".select({kept}).rename({new}={kept[0]!r})"

    def sort(self):
        by = self.some(most=2)
        reverse = [self.chance.random() < 0.5 for _ in by]
        if self.chance.random() < 0.3:
            self.is_ordered = True
            return ".sorted()"
        return f".sorted({by}, reverse={reverse})"

    def limit(self):
        return self.is_ordered and f".limit({self.chance.choice([0, 1, 5, 30])})"

    def distinct(self):
        by, self.is_ordered = self.is_ordered and self.some(most=2), False
        return f".distinct({by or ''})"

    def top(self):
        groups = self.chance.choice(["", f".group_by({self.some(most=2)})"])
        verb, self.is_ordered = self.chance.choice(["top", "bottom"]), not groups
        return f"{groups}.{verb}({self.chance.randint(1, 4)}, by={self.some(most=3)})"

    def group(self):
        keys, aggregates = self.some(most=2), {"n": "count"}
        columns = {it: self.columns[it] for it in keys} | {"n": "integer"}
        for field in self.some(most=4):
            of, hows = self.columns[field], ["count", "count_distinct", "min", "max"]
            hows += ["first", "last"] * self.is_ordered + ["sum", "mean", "median"] * (
                of in NUMBERS
            )
            aggregates[name := next(self.names)] = field, (how := self.chance.choice(hows))
            inexact = "other" if how in ("mean", "median") else of
            columns[name] = "integer" if how.startswith("count") else inexact
        if "n" not in keys:
            self.columns, self.is_ordered = columns, False
            return f".group_by({keys}).agg(**{aggregates})"

    def join(self):
        for mine in self.some(*VALUES):
            alike = [self.columns[mine], *["integer"] * (self.columns[mine] == "decimal(9,2)")]
            theirs = self.chance.choice([name for name, of in COLUMNS.items() if of in alike])
            how = self.chance.choice(["inner", "left", "right", "full", "semi", "anti"])
            other = f"mr.table().select(k={theirs!r}, {(new := next(self.names))}='j')"
            other += self.chance.choice([".limit(6)", ".distinct()", ".filter(lambda r: r['k'])"])
            self.is_ordered = False
            self.columns |= {} if how in ("semi", "anti") else {new: "integer"}
            return f".join({other}, left_on={mine!r}, right_on='k', how={how!r})"

    def merge(self):
        self.source = (
            f"(lambda it: it.merge(it.filter(lambda r: r[{self.some()[0]!r}])))({self.source})"
        )

    def end(self):
        for field in self.some(*NUMBERS) * (self.chance.random() < 0.2):
            hows = ["'std'", "mr.quantile(0.3)", "'sum'", "len", *["'list'"] * self.is_ordered]
            named = [f"a{at}=({field!r}, {how})" for at, how in enumerate(hows)]
            named += [f"d{it}=({it!r}, 'count_distinct')" for it in self.some(most=2)]
            self.source += f".group_by(k=lambda r: 0).agg({', '.join(named)})"


def by_chain(records, chains):
    found = defaultdict(list)
    for number, row in records:
        found[number].append(json.dumps(row))
    return [found[at] if it.is_ordered else sorted(found[at]) for at, it in enumerate(chains)]


class Chains(unittest.TestCase):
    maxDiff = 3000

    def test_random_chains_of_verbs_give_what_the_plain_evaluator_does(self):
        for seed in seeds(12):
            chance = random.Random(seed)
            rows = [
                {name: chance.choice([*VALUES[of], None]) for name, of in COLUMNS.items()}
                for _ in range(30)
            ]
            chains = [Chain(chance) for _ in range(4)]
            for chain in chains:
                for _ in range(chance.randint(1, 5)):
                    chain.grow()
                chain.end()
            # The last verb makes even a chain of filters run on the query runtime.
            tagged = [
                f"{it.source}.limit(10**9).map(lambda r: ({at}, shown(r)))"
                for at, it in enumerate(chains)
            ]
            script = f"{HEAD}\njob = mr.Stream.merge({', '.join(tagged)}).write_json()"
            done = run(script, COLUMNS, rows, *LAYOUTS[seed % len(LAYOUTS)])
            self.assertEqual(done.returncode, 0, (seed, done.stderr))
            self.assertNotIn(AGAIN, done.stderr, seed)
            exec(script, names := {})
            plain = by_chain(testing.run(names["job"], rows, tasks=1).output, chains)
            ours = by_chain(map(json.loads, done.stdout.splitlines()), chains)
            for chain, got, expected in zip(chains, ours, plain, strict=True):
                self.assertEqual(got, expected, (seed, chain.source))

    def test_times_and_decimals_are_folded_and_written_as_the_plain_evaluator_does(self):
        script = f"""{HEAD}
def rows(_):
    east, times = timezone(timedelta(hours=1)), [datetime.min, datetime(1969, 1, 1, 0, 0, 0, 50)]
    for n, at in enumerate([*times, datetime.max]):
        utc, local = at.replace(tzinfo=UTC), datetime(2026, 1, 1 + n, tzinfo=[east, UTC][n % 2])
        small, exact = 1.5 * 10.0 ** (-5 - 3 * n), Decimal("-1.25").scaleb(-2 * n)
        yield dict(at=at, utc=utc, local=local, day=at.date(), f=small, d=exact, b=n > 0)
made = mr.lines().map(rows)
types = dict(at=datetime, utc=UTC, local=UTC, day=date, f=float, d=Decimal("0.000000"), b=bool)
ends = [made.agg(**{{it: (it, how) for it in types}}).write_rows(types) for how in ("min", "max")]
loose = [dict.fromkeys(types, it) for it in (object, str)]
ends += [made.write_rows(it) for it in (types, *loose)]
job = lambda end=0: ends[end]
"""
        exec(script, names := {})
        for end in range(5):
            flags = ["--output-format=jsonl", f"--param=end={end}"]
            ours = run(script, {}, [], *flags)
            self.assertEqual(ours.returncode, 0, ours.stderr)
            expected = testing.run(names["job"], "x", params={"end": end}).output
            if end < 3:
                written = [json.loads(it, parse_float=Decimal) for it in ours.stdout.splitlines()]
                parsers = dict.fromkeys(["at", "utc", "local"], datetime.fromisoformat)
                parsers |= {"day": date.fromisoformat, "f": float, "d": Decimal, "b": bool}
                rows = [{name: parsers[name](it) for name, it in row.items()} for row in written]
            else:
                rows = list(map(json.loads, ours.stdout.splitlines()))
            self.assertEqual(rows, expected, end)

    def test_the_runtime_writes_the_text_that_python_does(self):
        values = VALUES | {"float": [0.0, -0.0, 7.0, 1e16, 1e-4, 0.1 + 0.2, -math.inf, 1e22]}
        values["timestamp(6,utc)"] = [datetime(2026, 1, 1, 2, 3, 4, it, UTC) for it in (0, 7)]
        rows = [
            {name: values[of][at % len(values[of])] for name, of in COLUMNS.items()}
            for at in range(12)
        ]
        for format in ["csv", "tsv", "jsonl", "text"]:
            ours, plain = (
                run(
                    f"import mr\njob = mr.table(){verb}", COLUMNS, rows, f"--output-format={format}"
                )
                for verb in ["", ".filter(lambda row: hash(1))"]
            )
            self.assertEqual((ours.returncode, ours.stdout), (plain.returncode, plain.stdout))


# Each function runs as an expression on the rows where it does not raise, and then in Python.
FUNCTIONS = """
def outcome(function, row):
    try:
        return function(row),
    except Exception:
        return None

def differs(function, number):
    def check(row):
        got, (expected,) = row.pop("got"), outcome(function, row)
        if repr(got).replace("-0.0", "0.0") != repr(expected).replace("-0.0", "0.0"):
            return f"{number}: {got!r}, not {expected!r}, for {row}"
    return check

def compared(number, function):
    good = frozenset(row["id"] for row in ROWS if outcome(function, row))
    rows = mr.table().filter(lambda row: row["id"] in good).with_columns(got=function)
    return rows.limit(10**9).map(differs(function, number))
"""


class Functions(unittest.TestCase):
    def setUp(self):
        self.head = f"import mr\n{awkward_functions.PRELUDE}\n{FUNCTIONS}\n"

    def table(self, seed, **options):
        columns, sources = awkward_functions.generate(seed, **options)
        columns = [it._replace(type="integer") if it.type == "int8" else it for it in columns]
        types = {"id": "integer"} | {it.name: it.type for it in columns}
        cells = zip(*(it.values for it in columns), strict=True)
        rows = [dict(zip(types, [at, *row], strict=True)) for at, row in enumerate(cells)]
        literal = repr(rows).replace("datetime.timezone.utc", "UTC").replace("datetime.d", "d")
        return types, rows, sources, f"from math import inf, nan\nROWS = {literal}\n"

    def test_a_translated_function_gives_what_python_does(self):
        for seed in seeds(8):
            types, rows, sources, data = self.table(
                seed, rows=40, functions=10, extremes=seed % 4 == 3
            )
            defined = "".join(f"{it}every.append(f)\n" for it in sources)
            job = "job = mr.Stream.merge(*(compared(*it) for it in enumerate(every))).write()"
            done = run(f"{self.head}{data}every = []\n{defined}{job}", types, rows)
            self.assertEqual((done.returncode, done.stdout), (0, ""), (seed, done.stderr))

    def test_a_translated_function_raises_where_python_does(self):
        types, rows, sources, _ = self.table(1, rows=8, functions=12)
        for source in sources:
            exec(awkward_functions.PRELUDE + source, names := {})
            try:
                list(map(names["f"], rows))
            except Exception as error:
                raised = type(error).__name__
            else:
                continue
            done = run(
                f"{self.head}{source}job = mr.table().with_columns(got=f).count()", types, rows
            )
            self.assertEqual(done.returncode, 3, source)
            self.assertRegex(done.stderr, rf"on t.csv:\d+\n +{raised}", source)
