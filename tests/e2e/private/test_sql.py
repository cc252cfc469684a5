"""`mr.run` on a query. The current folder holds the lake of `mod.rs`."""

import unittest
from pathlib import Path

import mr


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
