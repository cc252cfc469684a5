"""The Python SDK under plain Python."""

import math
import operator
import random
import unicodedata
import unittest
from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from itertools import groupby
from typing import Annotated

import mr
from mr import testing
from mr._codec import decode_key, decode_value, encode_key, encode_value


def keys_like(rng, depth=0):
    """A function that draws keys of one random type."""

    def moment():
        return datetime(2000, 1, 1) + timedelta(
            hours=rng.randrange(30), microseconds=rng.choice([0, 1])
        )

    draws = [
        lambda: "".join(rng.choices("\0\1aÿ\uffff\U0010ffff", k=rng.randrange(4))),
        lambda: bytes(rng.choices([0, 1, 255], k=rng.randrange(4))),
        lambda: rng.choice([-1, 1]) * (1 << rng.randrange(0, 80, 8)) + rng.randint(-1, 1),
        lambda: rng.choice([0.0, -0.0, math.inf, -math.inf, 5e-324, rng.gauss(0, 1e9)]),
        lambda: rng.random() < 0.5,
        lambda: date.fromordinal(rng.randrange(1, 3_000_000)),
        moment,
        lambda: moment().replace(tzinfo=timezone(timedelta(hours=rng.randint(-9, 9)))),
        lambda: Decimal(rng.randint(-120, 120)).scaleb(rng.randint(-2, 2)),
    ]
    if depth == 2 or rng.random() < 0.5:
        return rng.choice(draws)
    items = [keys_like(rng, depth + 1) for _ in range(3)]
    return lambda: tuple(draw() for draw in items[: rng.randrange(4)])


class Codec(unittest.TestCase):
    def test_keys_come_back_and_compare_as_in_python(self):
        for seed in range(500):
            draw = keys_like(random.Random(seed))
            for a, b in [(draw(), draw()) for _ in range(40)]:
                ours = encode_key(a), encode_key(b)
                self.assertEqual(decode_key(ours[0]), a, seed)
                self.assertEqual((ours[0] < ours[1], ours[0] == ours[1]), (a < b, a == b), (a, b))

    def test_values_come_back_in_their_types(self):
        plain = [None, 1 << 70, "é", ("a", "a"), {"k": [1.5]}, b"\xffpickle"]
        for value in (*plain, Counter("aab"), Decimal("1.50"), [bytearray(1)]):
            self.assertEqual(repr(decode_value(encode_value(value))), repr(value))


class Words(unittest.TestCase):
    def test_a_word_is_a_run_of_letters_and_marks(self):
        rng = random.Random(1)
        for _ in range(5_000):
            text = "".join(rng.choices("aZ1_ '\x1c\x85\xa0é\u0308²—字", k=rng.randrange(8)))
            runs = groupby(text, lambda c: unicodedata.category(c)[0] in "LM")
            self.assertEqual(mr.words(text), ["".join(run) for is_word, run in runs if is_word])


class Jobs(unittest.TestCase):
    def test_parameters_take_the_types_of_the_function(self):
        def job(n: Annotated[int, "How many"], loud=False, cut_at: float | None = None):
            return mr.lines().map(lambda _: [(repr((n, loud, cut_at)), None)]).write()

        def seen(**params):
            return testing.run(job, "x", params=params).output[0][0]

        self.assertEqual(seen(n=1), "(1, False, None)")
        self.assertEqual(seen(n=1, loud=True, **{"cut-at": 2}), "(1, True, 2.0)")
        self.assertRaisesRegex(mr.Error, "`n` is required", seen)
        self.assertRaisesRegex(mr.Error, "not a valid bool", seen, n=1, loud="maybe")
        self.assertRaisesRegex(mr.Error, "no parameter `m`", seen, m=1)

    def test_a_rejected_record_leaves_neither_pairs_nor_counts(self):
        def check(row):
            mr.count("rows")
            yield "sum", row["n"]
            if row["n"] < 0:
                raise mr.Reject("negative")

        summed = mr.rows({"n": int}).map(check)
        job = summed.reduce(lambda key, ns: [(key, sum(ns))], combine=operator.add).write(str, int)
        result = testing.run(job, [{"n": 2}, {"n": -1}, {"n": "x"}, {"n": 3}])
        self.assertEqual((result.output, result.counters), ([("sum", 5)], {"rows": 2}))
        self.assertEqual(len(result.rejected), 2)

    def test_a_value_that_does_not_fit_its_column_is_refused(self):
        noon = datetime(2024, 1, 31, 12)
        times = [(date, 1), (UTC, noon), (datetime, noon.replace(tzinfo=UTC))]
        for kind, value in [(int, 1.5), (int, "1"), (Decimal("0.0"), Decimal("0.25")), *times]:
            job = mr.lines().map(lambda _, value=value: [(value,)]).write_rows({"x": kind})
            self.assertRaises((TypeError, ValueError), testing.run, job, "x")

    def test_an_instant_is_written_in_utc(self):
        job = mr.rows({"at": datetime}).map(lambda row: [row]).write_rows({"at": UTC})
        [row] = testing.run(job, [{"at": "2024-01-31T12:00:00.5+02:00"}]).output
        self.assertEqual(row["at"].isoformat(), "2024-01-31T10:00:00.500000+00:00")

    def test_a_word_of_two_letters_is_not_taken_for_a_pair(self):
        for combine in (None, operator.add):
            job = mr.lines().map(str.split).reduce(lambda *_: None, combine=combine).write()
            self.assertRaisesRegex(TypeError, "yield key, value", testing.run, job, "to be")
