"""`mr.run`. The current folder holds the lake of `mod.rs`."""

import asyncio
import glob
import os
import re
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

from waiting import wait_for

import mr

ROOT = Path(__file__).parents[3]
DATA_SETS = ["csv", "jsonl", "parquet", "folders", "listed"]
TABLES = {"t": mr.Table("SECRET.parquet", where={"tenant": "acme"}, fields=["id", "amount"])}
LOOP = "def spin(row):\n    while True: pass\njob = mr.table('t').map(spin).count()"
TYPED_ROW = {
    "d": date(2026, 1, 31),
    "t": datetime(2026, 1, 31, 9, tzinfo=UTC),
    "m": Decimal("12345678901234567890.10"),
    "f": 0.5,
    "b": b"a\xff",
    "l": [1.5],
    "n": None,
}
TYPED_SCRIPT = f"""
import datetime
from datetime import UTC, date
from decimal import Decimal
kinds = dict(d=date, t=UTC, m=Decimal('0.00'), f=float, b=bytes, l=object, n=int)
job = mr.table('t').map(lambda _: {TYPED_ROW!r}).write_rows(kinds)
"""


def run(script, tables=TABLES, **options):
    return mr.run(f"import mr\n{script}", tables, **options)


def children(pid=None):
    paths = glob.glob(f"/proc/{pid or 'self'}/task/*/children")
    return [it for path in paths for it in read(Path(path))]


def read(path):
    try:
        return path.read_text().split()
    except OSError:
        return []


def is_running():
    return bool(glob.glob("tmp/mr-run-*/mr-job-*/parts"))


class Run(unittest.TestCase):
    def tearDown(self):
        self.assertEqual((os.listdir("tmp"), children()), ([], []))

    def fails(self, script, tables=TABLES, **options):
        with self.assertRaises(mr.JobError) as caught:
            run(script, tables, **options)
        text = str(caught.exception)
        self.assertNotRegex(text, rf"--[a-z]|SECRET|{re.escape(os.getcwd())}|mr-run-")
        return caught.exception

    def test_rows_a_value_counters_and_the_log(self):
        script = "def f(row):\n    mr.count('seen'); print('id', row['id']); return True\n"
        result = run(script + "job = mr.table('t').filter(f)")
        self.assertEqual(result.rows, [{"id": 2, "amount": 10}, {"id": 4, "amount": 32}])
        self.assertEqual((result.counters, result.log), ({"seen": 2}, "id 2\nid 4\n"))
        self.assertRaises(mr.JobError, lambda: result.value)
        self.assertEqual(run("job = mr.table('t').sum('amount')").value, 42)
        self.assertEqual(run("job = mr.table('t').agg(n='count')", first=1).value, {"n": 1})
        script = "def job(least: int): return mr.table('t').filter(lambda r: r['id'] > least)"
        self.assertEqual(run(script, params={"least": 4}).rows, [])

    def test_types_reach_python(self):
        self.assertEqual(run(TYPED_SCRIPT).rows, [TYPED_ROW, TYPED_ROW])

    def test_where_values_are_data(self):
        odd = ["a' or 'a'='a", 'a"\\\n]\x7f\U0001f600', "a"]
        Path("odd.csv").write_text(
            "n,t\n"
            + "".join(f'{n},"{t.replace(chr(34), chr(34) * 2)}"\n' for n, t in enumerate(odd))
        )
        for number, tenant in enumerate(odd):
            tables = {"t": mr.Table("odd.csv", where={"t": tenant}, hide="t", delimiter=",")}
            self.assertEqual(run("job = mr.table('t')", tables).rows, [{"n": number}])
        self.assertRaises(TypeError, mr.Table, "odd.csv", where={"t": None})

    def test_an_error_has_the_scripts_lines_and_advice(self):
        error = self.fails(
            "def f(row):\n    return 1 / (row['id'] - 4)\njob = mr.table('t').map(f).sum()"
        )
        self.assertEqual(error.kind, "panic")
        for part in [
            "ZeroDivisionError",
            "script.py:3 in f: return 1 / (row['id'] - 4)",
            'record: "4"',
        ]:
            self.assertIn(part, str(error))
        for script, options, kind, said in [
            ("job = (", {}, "usage", "SyntaxError"),
            ("import requests", {}, "usage", "no module named `requests`"),
            ("open('/etc/passwd')", {}, "panic", "cannot write files"),
            ("job = mr.table('orders')", {}, "usage", "the data sets are `t`"),
            ("job = mr.table('t', ['email'])", {}, "input", "`id`, `amount`"),
            ("job = mr.lines('t')", {}, "usage", "only as rows"),
            ("x = bytearray(1 << 30)", {}, "memory", "hold fewer records"),
            (LOOP, {"timeout": 1}, "timeout", "1s"),
            ("job = mr.table('t')", {"max_result": 9}, "quota", "over 9 bytes"),
        ]:
            error = self.fails(script, **options)
            self.assertEqual(error.kind, kind, error)
            self.assertIn(said, str(error))
        self.assertIn(
            "`emial`",
            str(self.fails("job = mr.table('t')", {"t": mr.Table("lake", hide=["emial"])})),
        )

    def test_no_script_finds_the_marker(self):
        script = """
import os, sys
def look(row):
    found = [mr.source_name(), os.environ, sys.argv, os.listdir('.'), row]
    for path in ['../catalog.toml', '/catalog.toml', '../tables', 'lake', CATALOG]:
        for opener in [open, mr.open_text]:
            try: found.append(opener(path).read())
            except Exception as error: found.append(error)
    print(found)
    if FAILS: raise ValueError(found)
    return row['id'], repr(found)
print(mr.columns(NAME))
job = mr.table(NAME).map(look)
""".replace("CATALOG", repr(os.path.abspath("catalog.toml")))
        for name in DATA_SETS:
            result = run(f"NAME, FAILS = {name!r}, False{script}", "catalog.toml")
            self.assertEqual([int(row["key"]) for row in result.rows], [2, 4])
            self.assertNotIn("SECRET", f"{result}{result.rows}")
            with self.assertRaises(mr.JobError) as caught:
                run(f"NAME, FAILS = {name!r}, True{script}", "catalog.toml")
            self.assertIn("ValueError", str(caught.exception))
            self.assertNotIn("SECRET", f"{caught.exception}{caught.exception.log}")
        self.assertNotIn("SECRET", repr(mr.describe("catalog.toml")))

    def test_a_thread_cancels_a_run(self):
        cancel = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(self.fails, LOOP, cancel=cancel, app_timeout=600, timeout=600)
            wait_for(is_running)
            cancel.set()
            self.assertEqual(job.result().kind, "interrupted")

    def test_asyncio_runs_and_cancels(self):
        async def main():
            spin = asyncio.create_task(mr.run_async(f"import mr\n{LOOP}", TABLES, app_timeout=600))
            script = "import mr\njob = mr.table('t').max('id')"
            results = await asyncio.gather(*(mr.run_async(script, TABLES) for _ in range(2)))
            self.assertEqual([result.value for result in results], [4, 4])
            spin.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await spin
            self.tearDown()

        asyncio.run(main())

    def test_the_manual_runs(self):
        page = (ROOT / "docs/calling-from-python.md").read_text()
        Path("orders.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.S)[1])
        code = "".join(re.findall(r"```python\n(.*?)```", page, re.S))
        self.assertIn("assert", code)
        exec(code, {})
