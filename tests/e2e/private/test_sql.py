"""`mr.query`, and `mr.run` on a query. The current folder holds the lake of `mod.rs`."""

import asyncio
import unittest
from datetime import date
from decimal import Decimal
from pathlib import Path

import mr

TYPED = """
select '007' as code, '2026-01-31' as text, date '2026-01-31' as day, 1.50::numeric(9, 2) as price,
    'NaN'::float as ratio, null::int as nothing, array[date '2026-01-31'] as days,
    timestamptz '2026-01-31 09:00:00Z' as moment, '{"a":[1]}'::json as anything
"""


def run(query, **options):
    Path("q.sql").write_text(query)
    return mr.run(Path("q.sql"), "catalog.toml", **options)


class Queries(unittest.TestCase):
    def test_a_query_gives_its_share(self):
        result = run("select id, amount from parquet where amount > $least", params={"least": 10})
        self.assertEqual(result.rows, [{"id": 4, "amount": 32}])

    def test_a_mistake_is_explained_without_a_hidden_name(self):
        with self.assertRaises(mr.JobError) as caught:
            run("select pin, amont from csv")
        self.assertEqual(caught.exception.kind, "usage")
        self.assertIn("line 1, column 8", str(caught.exception))
        self.assertNotIn("SECRET", str(caught.exception))

    def test_usage_names_the_fields_and_counts_the_cost(self):
        sql = "select sum(amount / (id - $n)) from csv"
        usage = asyncio.run(mr.query_async(sql, "catalog.toml", params={"n": 0})).usage
        self.assertEqual(usage.fields, {"csv": ["amount", "id"]})
        self.assertEqual(usage.bytes_read, Path("SECRET.csv").stat().st_size)
        with self.assertRaises(mr.JobError) as caught:
            mr.query(sql, "catalog.toml", params={"n": 4})
        self.assertEqual(caught.exception.usage.fields, usage.fields)
        self.assertGreater(min(usage.cpu_seconds, caught.exception.usage.cpu_seconds), 0)

    def test_detail_has_the_file_and_the_cause_that_the_author_is_not_told(self):
        Path("SECRET2.csv").write_text("a,b\n1,2\n1,2,3\n")
        with self.assertRaises(mr.JobError) as caught:
            mr.query("select a from t", {"t": mr.Table("SECRET2.csv", hide="b")})
        self.assertNotRegex(str(caught.exception), "SECRET|csv:3")
        self.assertRegex(caught.exception.detail, "csv:3.*SECRET2.csv")

    def test_a_result_is_a_table_with_the_same_types(self):
        for rest in ["", "where false"]:
            first = mr.query(TYPED + rest, "catalog.toml")
            second = mr.query("select * from t", {"t": first})
            # With no rows, a column of JSON has nothing to tell its type by.
            self.assertEqual([*second.columns.items()][:-1], [*first.columns.items()][:-1])
            self.assertEqual(second.json_lines, first.json_lines)
        [row] = mr.query(TYPED, "catalog.toml").rows
        self.assertEqual((row["days"], row["price"]), ([date(2026, 1, 31)], Decimal("1.50")))

    def test_columns_agree_with_rows(self):
        for job, columns in [
            ("mr.table('csv').count()", {"value": "integer"}),
            ("mr.table('csv').agg(n='count')", {"n": "integer"}),
        ]:
            result = mr.run(f"import mr\njob = {job}", "catalog.toml")
            self.assertEqual((result.columns, list(result.rows[0])), (columns, list(columns)))
            self.assertEqual(mr.query("select * from t", {"t": result}).rows, result.rows)

    def test_an_output_holds_a_result_of_any_size(self):
        sql = "select n from generate_series(1, 5000) as t(n)"
        result = mr.query(sql, "catalog.toml", output="numbers", max_result=1000)
        self.assertEqual(mr.query("select max(n) from t", {"t": result}).value, 5000)
        self.assertRaises(mr.JobError, lambda: result.rows)

    def test_a_script_opens_side_files(self):
        Path("two.txt").write_text("2")
        script = "import mr\nn = int(mr.open_text('a').read() + mr.open_text('b').read())\n"
        script += "job = mr.table('csv').sum(lambda row: n)"
        self.assertEqual(
            mr.run(script, "catalog.toml", files={"a": b"1", "b": "two.txt"}).value, 24
        )
