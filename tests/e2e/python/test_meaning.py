"""Each job runs in the sandbox and under `mr.testing`, and both must give the right records.

Needs `mr` on PATH.
"""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import mr
from mr import testing

HEAD = """
import mr, operator
from datetime import *
from decimal import Decimal
from math import nan

class Fall(tzinfo):
    "Its clocks go back from 02:00 to 01:00."
    def utcoffset(self, time): return timedelta(hours=-4 - time.fold)
    def __reduce__(self): return "FALL"
FALL = Fall()
EARLY = datetime(2026, 11, 1, 1, 45, tzinfo=FALL)
LATE = datetime(2026, 11, 1, 1, 15, fold=1, tzinfo=FALL)

def of(*records):
    return mr.lines().map(lambda _: list(records))

def column(*values):
    return of(*({"k": "a", "v": value} for value in values))

def reused(make=lambda row: row):
    def records(_):
        row = {"tags": []}
        for row["i"] in (5, 9, 1):
            row["tags"][:] = [row["i"]]
            yield make(row)
    return mr.lines().map(records)
"""
SHOWN = "\njob = stream.map(lambda record: [repr(record)]).write_json()"


def run(script, files, *flags):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"job.py": script, **files}.items():
            Path(folder, name).write_text(text)
        command = ["mr", "run", "-q", "--app", "job.py", *flags]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)


class Case(unittest.TestCase):
    maxDiff = None

    def gives(self, stream, expected):
        script = f"{HEAD}\nstream = {stream}{SHOWN}"
        done = run(script, {"in.txt": "x\n"}, "in.txt")
        self.assertEqual(done.returncode, 0, done.stderr)
        expected = list(map(repr, expected))
        self.assertEqual(list(map(json.loads, done.stdout.splitlines())), expected, stream)
        self.assertEqual(testing.run(self.job(script), "x").output, expected, stream)

    def refuses(self, stream, message):
        script = f"{HEAD}\nstream = {stream}{SHOWN}"
        done = run(script, {"in.txt": "x\n"}, "in.txt")
        self.assertIn(done.returncode, (2, 3), stream)
        self.assertIn(message, done.stderr)
        with self.assertRaisesRegex((mr.Error, TypeError), message):
            testing.run(self.job(script), "x")

    def job(self, script):
        """`pickle` finds what the script defines as the globals of this module."""
        exec(script, globals())
        return globals()["job"]


class Functions(Case):
    def test_a_last_map_keeps_what_is_false(self):
        script = "import mr\njob = mr.lines().map(lambda line: eval(line))"
        done = run(script, {"in.txt": "0\n''\nFalse\n0.0\nNone\n[]\n7\n"}, "in.txt")
        self.assertEqual(done.stdout, "0\n\nfalse\n0.0\n7\n", done.stderr)

    def test_a_tuple_or_a_dict_is_one_record_before_and_after_a_reduce(self):
        both = ((1, 2), (3, 4))
        self.gives(f"of(0).map(lambda _: {both}).reduce(lambda k, vs: (k, *vs))", [both])
        for result in [0, "", (), {}, {1: 2}, ({"a": 1}, {"a": 2})]:
            self.gives(f"of((1, 1)).reduce(lambda k, vs: {result!r})", [result])

    def test_only_required_parameters_take_a_record_apart(self):
        self.gives(
            "of((1, 1)).reduce(lambda k, _: (k, 5)).map(lambda it, n=2: [it * n])", [(1, 5) * 2]
        )

    def test_a_row_binds_by_name_and_never_by_position(self):
        self.gives("of({'cost': 4, 'price': 10}).map(lambda price, cost: price - cost)", [6])
        for row in [{"Cost": 4, "Price": 10}, {"cost": 4, "total": 10}]:
            self.refuses(f"of({row}).map(lambda price, cost: price - cost)", "takes `price`")

    def test_sorted_takes_any_number_of_fields(self):
        rows = "of(*({'k': k, 'v': v} for k, v in ['a2', 'b3', 'a1']))"
        for arguments, expected in [
            ("'k', 'v'", "123"),
            ("['k', 'v']", "123"),
            ("by=['k', 'v'], reverse=True", "321"),
            ("'k', 'v', reverse=[True, False]", "312"),
        ]:
            self.gives(f"{rows}.sorted({arguments}).map(lambda row: row['v'])", expected)
        self.refuses(f"{rows}.sorted('k', True)", "by name")
        self.refuses(f"{rows}.sorted('k', reverse='v')", "True, False or a list")

    def test_a_field_is_not_taken_for_the_name_of_a_count(self):
        self.refuses("column(1, None).select('k', 'v').group_by('k').count('v')", "ambiguous")


class Copies(Case):
    def test_rows(self):
        five, nine, one = ({"tags": [i], "i": i} for i in (5, 9, 1))
        self.gives("reused().top(2, by='i')", [nine, five])
        self.gives("reused().bottom(2, by='tags')", [one, five])
        self.gives("reused().group_by(k=len).top(1, by='i')", [nine])
        self.gives("reused().distinct().sorted('i')", [one, five, nine])
        self.gives("reused().distinct(by=len)", [five])

    def test_aggregates(self):
        hows = "a=('tags', 'first'), b=('tags', 'min'), c=('tags', 'max')"
        self.gives(
            f"reused().group_by(k=len).agg({hows})", [{"k": 2, "a": [5], "b": [1], "c": [9]}]
        )

    def test_combiners(self):
        pairs = "reused(lambda row: ('k', row['tags']))"
        for verb in [
            "aggregate(operator.add)",
            "aggregate(operator.iadd)",
            "reduce(lambda k, vs: (k, sum(vs, [])), combine=lambda a, b: a + b)",
        ]:
            self.gives(f"{pairs}.{verb}", [("k", [5, 9, 1])])
        growing = "(('k', it) for it in [set()] for i in (1, 2) if not it.add(i))"
        self.gives(f"mr.lines().map(lambda _: {growing}).aggregate(operator.and_)", [("k", {1})])


class Values(Case):
    def aggregate(self, values, how, expected, shown="it"):
        job = f"column({values}).group_by('k').agg(it=('v', '{how}')).map(lambda k, it: [{shown}])"
        self.gives(job, [expected])

    def test_nan_and_null(self):
        for values in ["nan, 1.0, 2.0, 9.0", "9.0, nan, 1.0, 2.0", "2.0, 9.0, nan, 1.0"]:
            self.aggregate(values, "median", 2.0)
        self.aggregate("nan, -nan, float('nan'), 1.0", "count_distinct", 2)
        self.aggregate("None, 0, 1", "first", 0)
        self.aggregate("None, None", "first", None)
        by_value = "reduce(lambda _, rows: str([row['v'] for row in rows]), sort_by='v')"
        self.gives(f"column(2, nan, None, 1).group_by('k').{by_value}", ["[None, 1, 2, nan]"])

    def test_a_null_only_loses_a_tie(self):
        rows = "of((90, None), (40, 1), (90, -1), (40, nan), (None, 1))"
        self.gives(f"{rows}.top(3, by=[0, 1])", [(90, -1), (90, None), (40, 1)])
        self.gives(f"{rows}.bottom(1, by=[0, 1])", [(40, 1)])

    def test_decimals_keep_every_digit(self):
        values = "Decimal('12345678901.000000000000000001'), Decimal('1.000000000000000001')"
        self.aggregate(values, "sum", "12345678902.000000000000000002", "str(it)")
        self.aggregate(values, "median", "6172839451.000000000000000001", "str(it)")

    def test_an_hour_that_a_zone_repeats(self):
        self.aggregate("EARLY, LATE", "max", 15, "it.minute")
        self.aggregate("LATE, EARLY", "min", 45, "it.minute")
        self.aggregate("EARLY, EARLY.replace(fold=1)", "count_distinct", 2)
        self.gives("column(EARLY, LATE).top(1, by='v').map(lambda row: row['v'].minute)", [15])
        by_time = "reduce(lambda _, rows: [row['v'].minute for row in rows], sort_by='v')"
        self.gives(f"column(LATE, EARLY).group_by('k').{by_time}", [45, 15])

    def test_a_key_keeps_its_zone(self):
        for verb in ["count_by_key()", "reduce(lambda key, _: (key, 1))"]:
            self.gives(f"of((EARLY, 1)).{verb}.map(lambda key, _: str(key)[-6:])", ["-04:00"])

    def test_hundreds_of_aggregates(self):
        many = "**{f'c{n}': ('v', 'sum') for n in range(300)}"
        self.gives(f"column(1).group_by('k').agg({many}).map(len)", [301])


TABLES = {"a.csv": "id,n\n1,5\n2,7\n,8\n", "b.csv": "key,m\n1,1\n1,2\n3,9\n,4\n"}


class Joins(Case):
    def join(self, arguments, files, *flags):
        script = f"import mr\njob = mr.table('a').join(mr.table('b'), {arguments})"
        inputs = [f"--input={name[0]}={name}" for name in files]
        return run(script, files, "--output-format=csv", *inputs, *flags)

    def test_rows(self):
        inner, left, right = ["1,5,1", "1,5,2"], ["2,7,", ",8,"], ["3,,9", ",,4"]
        for how, rows in {
            "inner": ["id,n,m", *inner],
            "left": ["id,n,m", *inner, *left],
            "right": ["id,n,m", *inner, *right],
            "full": ["id,n,m", *inner, *left, *right],
            "semi": ["id,n", "1,5"],
            "anti": ["id,n", "2,7", ",8"],
        }.items():
            for flags in [[], ["--reducers=2"]]:
                done = self.join(f"left_on='id', right_on='key', how='{how}'", TABLES, *flags)
                self.assertCountEqual(done.stdout.splitlines(), rows, (how, done.stderr))

    def test_pairs(self):
        join = "of((1, 'a'), (2, 'b')).reducers(1).join(of((1, 'x'), (3, 'y')), how='{}')".format
        self.gives(join("full"), [(1, ("a", "x")), (2, ("b", None)), (3, (None, "y"))])
        self.gives(join("anti"), [(2, "b")])

    def test_keys_that_can_never_be_equal(self):
        for files in [
            {"a.csv": "id\n100\n", "b.jsonl": '{"id":"100"}\n'},
            {"a.csv": "id\n100\nX9\n", "b.csv": "id\n100\n"},
            {"a.jsonl": '{"id":"2026-01-05"}\n{"id":"soon"}\n', "b.csv": "id\n2026-01-05\n"},
        ]:
            done = self.join("on='id'", files)
            self.assertEqual(done.returncode, 3, files)
            self.assertIn("cannot join by 'id' and 'id'", done.stderr)
        floats = "column(0.19).select(v=lambda row: float(row['v']))"
        done = run(
            f"{HEAD}\njob = {floats}.join(column(Decimal('0.19')), on='v')", {"in": "x\n"}, "in"
        )
        self.assertIn("one side has decimals", done.stderr)

    def test_a_side_with_no_rows_has_no_type_to_clash(self):
        done = self.join("on='id', how='left'", {"a.csv": "id\n1\n", "b.csv": "id,m\n"})
        self.assertEqual(done.stdout, "id,m\n1,\n", done.stderr)
