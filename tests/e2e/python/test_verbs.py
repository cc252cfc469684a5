"""The verbs of the Python SDK, under plain Python."""

import itertools
import random
import unittest
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import TypedDict
from unittest import mock

import mr
from mr import testing
from mr._column_types import declared_type
from mr._job import steps
from mr._memory_host import MemoryHost
from mr._planner import Facts
from mr._task import task

ORDERS = [
    {"id": 1, "who": "a", "day": date(2026, 1, 3), "amount": 5},
    {"id": 2, "who": "b", "day": date(2026, 1, 2), "amount": 7},
    {"id": 3, "who": "a", "day": date(2026, 1, 1), "amount": 2},
    {"id": 4, "who": None, "day": date(2026, 1, 4), "amount": None},
]
PEOPLE = [{"who": "a", "id": 10}, {"who": "a", "id": 11}, {"who": None, "id": 12}]


def output(job, data=ORDERS):
    return testing.run(job, data, inputs={"people": PEOPLE}).output


def column(name, job):
    return [row[name] for row in output(job)]


def plan(job):
    task.connected = MemoryHost({"": ORDERS}, {})
    try:
        return steps(job.as_job(), Facts())
    finally:
        task.connected = None


class Rows(unittest.TestCase):
    def test_aggregates_leave_out_none(self):
        kinds = ["count", "sum", "min", "max", "mean", "median", "count_distinct", "list"]
        expected = dict(zip(kinds, [3, 14, 2, 7, 14 / 3, 5, 3, [5, 7, 2]], strict=True))
        self.assertEqual(output(mr.table().agg(**{k: ("amount", k) for k in kinds})), [expected])
        for kind in kinds[1:-1]:
            self.assertEqual(output(getattr(mr.table(), kind)("amount")), [expected[kind]])

    def test_a_fold_is_the_same_beside_an_aggregate_of_a_list(self):
        folds = {how: ("x", how) for how in ("count", "sum", "min", "max", "mean")}
        for values in [3, None, 1], [0.1] * 10, [float("nan"), 2.0, 1.0], [True, 2, 0.5], [None]:
            rows = [{"x": value} for value in values]
            [alone] = output(mr.table().agg(n="count", **folds), rows)
            [beside] = output(mr.table().agg(n="count", **folds, all=("x", "list")), rows)
            del beside["all"]
            self.assertEqual(repr(beside), repr(alone))

    def test_a_join_matches_no_null_and_renames_a_field_that_both_have(self):
        def ids(joined):
            return [
                (row["id"], row["id_right"]) for row in output(joined.sorted(["id", "id_right"]))
            ]

        inner = [(1, 10), (1, 11), (3, 10), (3, 11)]
        self.assertEqual(ids(mr.table().join(mr.table("people"), on="who")), inner)
        left = ids(mr.table().left_join(mr.table("people"), on="who"))
        self.assertEqual(left, [*inner[:2], (2, None), *inner[2:], (4, None)])

    def test_a_small_table_is_looked_up_and_gives_the_rows_that_a_shuffle_does(self):
        rng = random.Random(5)
        keys = [None, 1, 1.0, True, Decimal("1.00"), 0.5, float("nan"), "1", "", date(2026, 1, 1)]
        key = {name: lambda row, name=name: keys[row[name]] for name in "ab"}

        def rows(count):
            return [{"n": n, "a": rng.randrange(10), "b": rng.randrange(3)} for n in range(count)]

        for how, on in itertools.product(
            ["inner", "left", "semi", "anti"] * 2, ["a", ["a", "b"], {"a": "b"}]
        ):
            left, right = mr.table().with_columns(**key), mr.table("right").with_columns(**key)
            job, data, inputs = left.join(right, on, how), rows(60), {"right": rows(8)}
            shuffled = testing.run(job, data, inputs=inputs).output
            with mock.patch.object(MemoryHost, "table_is_small", return_value=True):
                looked_up = testing.run(job, data, inputs=inputs).output
            self.assertEqual(sorted(map(repr, looked_up)), sorted(map(repr, shuffled)))
            order = [row["n"] for row in looked_up]
            self.assertTrue(order and order == sorted(order))

    def test_a_lookup_tells_apart_the_two_times_of_a_repeated_hour(self):
        class Repeats(tzinfo):
            def utcoffset(self, time):
                return timedelta(hours=2 - time.fold)

        first = datetime(2026, 10, 25, 2, 30, tzinfo=Repeats())
        times = [first, first.replace(fold=1)]
        left = mr.table().with_columns(at=lambda row: times[row["id"] % 2])
        right = mr.table().with_columns(at=lambda row: times[row["id"] % 2].astimezone(UTC))
        with mock.patch.object(MemoryHost, "table_is_small", return_value=True):
            rows = output(left.join(right, on="at").select("id", "id_right"))
        self.assertEqual([(row["id"] + row["id_right"]) % 2 for row in rows], [0] * 8)

    def test_what_follows_a_lookup_is_made_once_for_all_that_read_it(self):
        def counted(row):
            mr.count("rows")
            return row

        joined = mr.table().map(counted).join(mr.table("people"), on="who")
        for shared in [joined, joined.filter(bool).select("id")]:
            job = shared.map(lambda row, all: {"id": row["id"], "of": all}, all=shared.count())
            with mock.patch.object(MemoryHost, "table_is_small", return_value=True):
                result = testing.run(job, ORDERS, inputs={"people": PEOPLE})
            self.assertEqual([str(row["of"]) for row in result.output], ["4"] * 4)
            self.assertEqual(result.counters, {"rows": 4})

    def test_a_join_is_shuffled_if_its_right_side_may_have_grown_or_it_names_its_reducers(self):
        def shuffles(left, right):
            with mock.patch.object(MemoryHost, "table_is_small", return_value=True):
                return any(step.shuffle for step in plan(left.join(right, on="who")))

        table = mr.table()
        self.assertFalse(shuffles(table, table.filter(bool).select("who")))
        self.assertTrue(shuffles(table, table.collect()))
        self.assertTrue(shuffles(table, table.map(lambda row: [row] * 9)))
        self.assertTrue(shuffles(table, table.merge(table)))
        self.assertTrue(shuffles(table.reducers(2), table))

    def test_orders(self):
        self.assertEqual(column("id", mr.table().top(2, by="amount")), [2, 1])
        self.assertEqual(column("id", mr.table().bottom(9, by="amount")), [3, 1, 2])
        self.assertEqual(column("id", mr.table().group_by("who").top(1, by="day")), [1, 2, 4])
        named = mr.table().filter(lambda row: row["who"])
        self.assertEqual(column("id", named.sorted("who", "day", reverse=[True, False])), [2, 3, 1])
        self.assertEqual(column("id", named.distinct(by="who")), [1, 2])

    def test_a_gathered_list_is_written_as_rows(self):
        ids = mr.table().sorted("day").gather(lambda rows: [(row["id"],) for row in rows])
        self.assertEqual(column("id", ids.write_rows(["id"])), [3, 2, 1, 4])
        self.assertEqual(output(mr.table().agg(n="count").write_rows()), [{"n": 4}])

    def test_a_reduce_can_follow_a_reduce(self):
        sizes = mr.table().map(lambda row: (row["who"], 1)).reduce(lambda _, ns: (sum(ns), 1))
        job = sizes.reduce(lambda size, ns: (size, sum(ns))).write(int, int)
        self.assertEqual(output(job), [(1, 2), (2, 1)])

    def test_a_broadcast_reaches_a_function_by_name(self):
        known = mr.table("people").map(lambda row: row["who"]).broadcast(set)
        job = mr.table().filter(lambda row, known: row["who"] in known, known=known)
        self.assertEqual(column("id", job), [1, 3])

    def test_only_the_fields_in_use_are_read(self):
        def fields(job):
            return [it.name for it in plan(job)[0].maps[0].source.fields]

        paid = mr.table().filter(lambda amount, id: amount)
        self.assertEqual(fields(paid.group_by("who").count()), ["id", "who", "amount"])
        joined = mr.table().join(mr.table(), on="id").select("who_right")
        self.assertEqual(fields(joined), ["id", "who"])
        self.assertEqual(fields(paid.sum(lambda row: len(row))), list(ORDERS[0]))

    def test_a_row_that_code_out_of_sight_changes_has_the_fields_and_types_that_it_got(self):
        def by_a_method(row):
            dict.update(row, who=1)
            return row

        def by_an_inner_function(row):
            def change():
                row["who"] = 1

            change()
            return {**row}

        def by_another_name(row):
            for same in [row]:
                same["who"] = 1
            yield row

        def with_other_fields(row):
            made = {"id": row["id"], "secret": row["who"]}
            dict.update(made, who=1)
            dict.pop(made, "secret")
            return made

        for function in by_a_method, by_an_inner_function, by_another_name, with_other_fields:
            self.assertEqual(column("who", mr.table().map(function)), [1] * 4, function)
        self.assertEqual(output(mr.table().map(with_other_fields))[0], {"id": 1, "who": 1})

    def test_keys_of_unlike_types_fail_a_join_even_if_the_script_shows_neither(self):
        def keyed(convert):
            return mr.table().with_columns(k=lambda row: convert(row["id"]))

        for is_small, on in itertools.product([False, True], ["k", ["who", "k"]]):
            with mock.patch.object(MemoryHost, "table_is_small", return_value=is_small):
                unlike = keyed(abs).join(keyed(repr), on=on, how="left")
                self.assertRaisesRegex(
                    mr.Error, "whole numbers, and the other text", output, unlike
                )
                alike = keyed(abs).join(keyed(Decimal), on=on, how="left").count()
                self.assertEqual(output(alike), [4])
                some = keyed(lambda it: it if it < 3 else str(it)).join(keyed(abs), on=on)
                self.assertEqual(testing.run(some.count(), ORDERS, tasks=1).output, [2])
                inexact = keyed(lambda it: it / 4).join(keyed(lambda it: Decimal(it) / 4), on="k")
                self.assertRaisesRegex(mr.Error, "floats, and the other decimals", output, inexact)
        numbers, texts = (keyed(it).map(lambda k, id: ((0, k), id)) for it in (abs, repr))
        self.assertRaisesRegex(mr.Error, "cannot join by the keys", output, numbers.join(texts))


class Outputs(unittest.TestCase):
    def test_a_named_output_gets_no_row_from_a_rejected_record(self):
        seen = mr.output("seen", {"id": int})

        def check(row):
            seen.write(id=row["id"])
            if row["who"] != "a":
                raise mr.Reject("a stranger")
            return True

        result = testing.run(mr.table().filter(check).count(), ORDERS)
        self.assertEqual((result.output, result.outputs), ([2], {"seen": [{"id": 1}, {"id": 3}]}))

    def test_a_loop_repeats_on_its_own_result(self):
        first = mr.table().map(lambda row: ("sum", row["id"])).sum_by_key()
        self.assertEqual(
            output(first.repeat(lambda it: it.merge(first).sum_by_key(), 3).write(str, int)),
            [("sum", 40)],
        )

        def halve(numbers):
            half = numbers.map(lambda _, number: (mr.round_number(), number // 2))
            return half, half.filter(lambda _, number: number > 1)

        self.assertEqual(output(first.repeat(halve, 99).write(int, int)), [(2, 1)])
        self.assertRaisesRegex(mr.Error, "still pending", output, first.repeat(halve, 1))
        stored_again = first.repeat(lambda numbers: halve(numbers.collect()), 99)
        self.assertEqual(output(stored_again.write(int, int)), [(2, 1)])

        def counted(numbers):
            same = numbers.map(lambda key, number: mr.count("turns") or (key, number))
            return same, same.filter(lambda pair: mr.round_number() < 3)

        self.assertEqual(testing.run(first.repeat(counted, 4), ORDERS).counters, {"turns": 4})
        with self.assertRaisesRegex(mr.Error, "made from the stream that it is given"):
            output(first.repeat(lambda it: first, 2))
        with self.assertRaisesRegex(mr.Error, "cannot lie within another"):
            output(first.repeat(lambda it: it.repeat(halve, 2), 2))

    def test_nested_types_are_spelled_as_the_host_reads_them(self):
        class Place(TypedDict):
            city: str | None

        declared = {"a b": dict[str, list[float]], "at": Place, "day": date}
        expected = 'struct<"a b":map<text,list<float>>,"at":struct<"city":text>,"day":date>'
        self.assertEqual(str(declared_type(declared)), expected)


class Tasks(unittest.TestCase):
    def test_state_in_a_global_goes_wrong_as_in_a_job(self):
        seen = set()

        def first_time(line):
            return line not in seen and not seen.add(line)

        job = mr.lines().filter(first_time).count()
        self.assertEqual(testing.run(job, ["a", "b"] * 30).output, [6])
        self.assertEqual(testing.run(job, ["a", "b"] * 30, tasks=1).output, [2])
