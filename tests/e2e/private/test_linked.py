"""`within` and masks, from Python. The current folder holds the lake of `linked.rs`."""

import itertools
import json
import unittest
from pathlib import Path

import mr

FORMATS = ["csv", "jsonl", "parquet"]


def stored(name, values):
    """The same rows in each format."""
    paths = {it: Path(f"{name}.{it}") for it in FORMATS}
    result = mr.query(f"select * from {values}", "catalog.toml", output=f"{name}-parts")
    paths["parquet"].write_bytes(next(result.output.glob("part-*")).read_bytes())
    paths["jsonl"].write_bytes(result.json_lines)
    rows = [result.columns, *(row.values() for row in result.rows)]
    lines = (",".join("" if it is None else str(it) for it in row) + "\n" for row in rows)
    paths["csv"].write_text("".join(lines))
    return paths.values()


def shown(orders, lines, **options):
    tables = {"orders": orders, "lines": mr.Table(lines, within={"ref": "orders.id"})}
    return [row["n"] for row in mr.query("select n from lines order by n", tables, **options).rows]


class Within(unittest.TestCase):
    def test_keys_match_only_themselves_in_any_two_formats(self):
        numbers = stored("a", "(values (7, 'a'), (8, 'b'), (null, 'a'), (-1, 'a')) t(id, tenant)")
        codes = stored(
            "b", "(values ('007', 'a'), ('7', 'b'), ('8', 'a'), ('', 'a')) t(id, tenant)"
        )
        by_number = stored("c", "(values (7, 1), (8, 2), (null, 3), (-1, 4)) t(ref, n)")
        by_code = stored(
            "d", "(values ('7', 1), ('007', 2), ('', 3), ('08', 4), ('8', 5)) t(ref, n)"
        )
        for parents, children, right in [
            (numbers, by_number, [1, 4]),
            (numbers, by_code, [1]),
            (codes, by_number, [2]),
            (codes, by_code, [2, 5]),
        ]:
            for parent, child in itertools.product(parents, children):
                orders = mr.Table(parent, where={"tenant": "a"}, hide="id")
                self.assertEqual(shown(orders, child), right, (parent, child))

    def test_keys_are_taken_before_types_null_spellings_and_a_trial(self):
        Path("o.csv").write_text("id,x\n007,1\nNA,1\n8,1\n9,1\n")
        Path("l.csv").write_text("ref,n\n7,1\nNA,2\n8,3\n007,4\n9,5\n")
        orders = mr.Table("o.csv", type={"id": "integer"}, null=["NA"], first=3)
        self.assertEqual(shown(orders, "l.csv"), [3, 4])
        self.assertEqual(shown(orders, "l.csv", first=1), [3])

    def test_a_folder_may_give_either_key(self):
        for path, text in [("o/id=1/a", "x\n1"), ("l/ref=1/a", "n\n1"), ("l/ref=01/a", "n\n2")]:
            Path(path).parent.mkdir(parents=True)
            Path(f"{path}.csv").write_text(text)
        self.assertEqual(shown("o", "l"), [1])

    def test_a_bad_row_of_the_keys_is_for_the_operator_to_see(self):
        Path("bad.csv").write_text("id,tenant\n1,a\n2,a,SECRET\n3,b,SECRET\n")
        Path("good.csv").write_text("ref,n\n1,1\n2,2\n3,3\n")
        orders = mr.Table("bad.csv", where={"tenant": "a"})
        with self.assertRaises(mr.JobError) as caught:
            shown(orders, "good.csv")
        self.assertNotRegex(str(caught.exception), "SECRET|bad.csv")
        self.assertIn("orders/0.csv:3", caught.exception.detail)
        self.assertIn(str(Path("bad.csv").absolute()), caught.exception.detail)
        self.assertEqual(shown(orders, "good.csv", max_bad_records=1), [1])


class Masks(unittest.TestCase):
    def test_each_mask_gives_the_same_in_every_format(self):
        values = """(values (7, '4111000042', date '1990-03-04', 'é€'), (8, '1234', null, null))
            t(id, card, born, short)"""
        mask = {"id": "hash", "card": "last(4)", "born": "year", "short": "last(1)"}
        results = []
        for path in stored("people", values):
            tables = {"t": mr.Table(path, mask=mask, mask_key="mask.key")}
            result = mr.query("select * from t", tables)
            self.assertEqual(list(result.columns.values()), ["text", "text", "integer", "text"])
            self.assertEqual(mr.run("import mr\njob = mr.table('t')", tables).rows, result.rows)
            self.assertEqual(mr.describe(tables)[0]["sample"], result.rows)
            results.append(result.rows)
        self.assertEqual(results, [results[0]] * 3)
        hashes = {row.pop("id") for row in results[0]}
        self.assertEqual([len(it) for it in hashes], [32, 32])
        self.assertEqual(
            [[*it.values()] for it in results[0]], [["0042", 1990, "€"], ["1234", None, None]]
        )

    def test_a_year_is_found_in_any_spelling_or_is_null(self):
        Path("days.csv").write_text("d\n01/02/1990\n1991-12-31T23:00:00-05:00\n1/2/55\nSECRET\n")
        result = mr.query("select d from t", {"t": mr.Table("days.csv", mask={"d": "year"})})
        self.assertEqual([row["d"] for row in result.rows], [1990, 1991, None, None])
        self.assertEqual((result.warnings, "no dates" in result.detail), ([], True))

    def test_paths_lead_through_lists_as_describe_spells_them(self):
        item = {"card": "SECRET12", "born": "1990-03-04", "pin": "SECRET"}
        row = {"items": [item], "mails": ["SECRET34"], "home": {"SECRET": "SECRET"}}
        Path("nested.jsonl").write_text(json.dumps({**row, "home": "SECRET56"}))
        Path("objects.jsonl").write_text(json.dumps(row))
        folder = mr.query("select * from t", {"t": "nested.jsonl"}, output="nested").output
        mask = {
            "items[].card": "last(2)",
            "items.born": "year",
            "mails": "last(2)",
            "home": "last(2)",
        }
        for path, home in [("nested.jsonl", "56"), (folder, "56"), ("objects.jsonl", None)]:
            tables = {"t": mr.Table(path, mask=mask, hide=["items[].pin"])}
            right = {"items": [{"card": "12", "born": 1990}], "mails": ["34"], "home": home}
            self.assertEqual(mr.query("select * from t", tables).rows, [right], path)
            self.assertNotIn("SECRET", repr(mr.describe(tables)))

    def test_no_script_finds_the_marker(self):
        script = """
import mr
def look(row):
    print(row, mr.source_name())
    if FAILS: raise ValueError(row)
    return row['id'], repr(row)
print(mr.columns(NAME))
job = mr.table(NAME).map(look)
"""
        for name in [*FORMATS, "folders"]:
            result = mr.run(f"NAME, FAILS = {name!r}, False{script}", "catalog.toml")
            self.assertEqual([int(row["key"]) for row in result.rows], [2, 4])
            self.assertIn("'ET'", result.log)
            self.assertNotIn("SECRET", f"{result}{result.rows}")
            with self.assertRaises(mr.JobError) as caught:
                mr.run(f"NAME, FAILS = {name!r}, True{script}", "catalog.toml")
            self.assertIn("ValueError", str(caught.exception))
            self.assertNotIn("SECRET", f"{caught.exception}{caught.exception.log}")
