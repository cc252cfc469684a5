"""What is made of a function's bytecode. `awkward_functions.py` is for the values that it gives."""

import decimal
import linecache
import unittest
from functools import partial
from itertools import count

from mr._bytecode import IS_READABLE
from mr._column_types import ColumnType, TableColumn
from mr._exprs import Call
from mr._reads import fields_read, uses_of_call, uses_of_group
from mr._scalars import FALSE, column
from mr._translate import translate, translate_test

HEAD = """
import math, mr
from datetime import date
from decimal import Decimal
from itertools import pairwise
from operator import itemgetter
"""
TYPES = {"n": "int32", "Unit Price": "decimal(9,2)", "day": "date", "s": "text", "j": "json"}
COLUMNS = [TableColumn(name, ColumnType.parse(type)) for name, type in TYPES.items()]
COLUMNS.append(TableColumn("odd", ColumnType("text"), doubt="it may be a date"))
_scripts = count()


def function(source):
    """The `f` of a script, or a lambda."""
    source = HEAD + (f"f = {source}" if source.startswith("lambda") else source)
    name, names = f"script-{next(_scripts)}.py", {}
    linecache.cache[name] = (0, None, source.splitlines(keepends=True), name)
    exec(compile(source, name, "exec"), names)
    return names["f"]


def translated(source, **options):
    return translate(Call(function(source)), COLUMNS, **options)


@unittest.skipUnless(IS_READABLE, "needs the sandbox's version of Python")
class Translation(unittest.TestCase):
    def check_test(self, source, value, raises):
        found = translate_test(Call(function(source)), COLUMNS)
        self.assertEqual((repr(found.value), repr(found.raises)), (value, raises))

    def test_a_filter_compares_bare_columns_with_constants_of_their_types(self):
        self.check_test(
            "lambda r: r['day'].year == 1970 and 0.055 < r['unit_price'] <= 2",
            "and(ge(#2, '0'), lt(#2, '365'), gt(#1, '5'), le(#1, '200'))",
            "or(is_null(#2), and(is_null(#1), ge(#2, '0'), lt(#2, '365')))",
        )

    def test_early_returns_become_a_conjunction(self):
        source = "def f(r):\n if r['n'] is None: return False\n if r['n'] < 5: return\n return 1"
        self.check_test(source, "and(not(is_null(#0)), ge(#0, '5'))", "'false'")

    def test_what_replaces_none_cannot_raise(self):
        self.assertEqual(translated("lambda r: (r['n'] or 0) + 1").raises, FALSE)

    def test_a_field_that_is_only_returned_keeps_its_type(self):
        whole = {it.name: column(at, it.type) for at, it in enumerate(COLUMNS)}
        self.assertEqual(translated("lambda r: {**r}").value, whole)

    def test_an_opaque_value_is_only_passed_through_or_tested_for_none(self):
        columns = [TableColumn("it", ColumnType("object"))]
        found = translate(Call(function("lambda it: (it, it is None)")), columns, row="value")
        self.assertEqual(repr(found.value), "(#0, is_null(#0))")
        for source in "lambda it: not it", "lambda it: it == None", "lambda it: it in {None}":
            self.assertIsNone(translate(Call(function(source)), columns, row="value"))

    def test_only_a_sum_widens_a_branch(self):
        source = "lambda r: r['Unit Price'] if r['s'] else 0"
        self.assertIsNone(translated(source))
        self.assertEqual(translated(source, for_sum=True).value.type.word, "decimal")

    def test_every_way_to_be_called(self):
        by_name = Call(function("lambda s, n: len(s) + n"), parameters=("s", "n"))
        expected = translate(by_name, COLUMNS)
        self.assertEqual(repr(expected.value), "add(length(#3), cast(#0))")
        given = partial(function("lambda r, k, by='s': len(r[by]) + r[k]"), k="n")
        self.assertEqual(translate(Call(given), COLUMNS), expected)
        for it, value in (len, "length(#0)"), (str.lower, "lower(#0)"):
            self.assertEqual(repr(translate(Call(it), COLUMNS[3:4], row="value").value), value)

    def test_many_branches_in_a_row_do_not_multiply(self):
        fields = ", ".join(f"'f{k}': 'a' if r['n'] == {k} else r['s']" for k in range(40))
        self.assertEqual(len(translated(f"lambda r: {{{fields}}}").value), 40)

    def test_outer_values_that_stay_are_constants(self):
        for source in (
            "A = ['a']\ndef g(): return len(A), A[0], 'b' in A\nf = lambda r: r['s'] in A",
            "def g():\n a = {'a': 1}\n return lambda r: a.get(r['s'])\nf = g()",
            "A = {}\nfor k in range(500): A[str(k)] = k\nf = lambda r: A[r['s']]",
            "A = 1\ndef g(): return globals()['A']\nf = lambda r: r['n'] + A",
            "A = [1]\ndef g(A): A.append(1)\nf = lambda r: r['n'] in A",
            "lambda r, a={'a'}: r['odd'] in a",
        ):
            with self.subTest(source):
                self.assertIsNotNone(translated(source))

    def test_whatever_is_in_doubt_stays_in_python(self):
        uses_a = "\nf = lambda r: r['n'] in A"
        for source in (
            "A = ()\ndef g():\n global A\n A = (1,)" + uses_a,
            "A = ()\ndef g(): globals()['A'] = (1,)" + uses_a,
            "A = []\n(lambda: A.append(1))" + uses_a,
            "A = {}\ndef g(): A[1] = 2" + uses_a,
            "A = {1: 0}\ndef g(): A[1] += 2" + uses_a,
            "A = []\ndef g(): h(A)" + uses_a,
            "A = B = []\ndef g(): B.append(1)" + uses_a,
            "A = {1: []}\ndef g(): A[1].append(1)" + uses_a,
            "def g():\n a = 1\n def h():\n  nonlocal a\n  a = 2\n return lambda r: a\nf = g()",
            "def len(s): print(s)\nf = lambda r: len(r['s'])",
            "def f(r):\n r['n'] = 1\n return r",
            "def f(r):\n r |= {'n': 1}\n return r",
            "def f(r):\n try: return int(r['s'])\n except ValueError: return 0",
            "def f(r): yield r",
            "def f(r): return f(r)",
            "def f(r):\n a = r['n']\n" + " a = a * a + 1\n" * 30 + " return a",
            "lambda r: mr.count('rows')",
            "lambda r: date.today()",
            "lambda r: r.get('absent')",
            "lambda r: r['day'] == '2026-01-01'",
            "lambda r: r['day'] in {'2026-01-01'}",
            "lambda r: r['Unit Price'] / 2",
            "lambda r: r['odd'] < 'a'",
            "lambda r: r['odd'] or 'a'",
            "lambda r: r['j']['a']",
            "lambda r: r['j'] == None",
        ):
            with self.subTest(source):
                self.assertIsNone(translated(source))

    def test_decimals_need_the_default_context(self):
        with decimal.localcontext(prec=5):
            self.assertIsNone(translated("lambda r: r['Unit Price'] * 3"))


@unittest.skipUnless(IS_READABLE, "needs the sandbox's version of Python")
class Reads(unittest.TestCase):
    def check(self, read, cases):
        for source, fields in cases.items():
            with self.subTest(source):
                self.assertEqual(read(function(source)), fields and set(fields))

    def test_of_a_row(self):
        cases = {
            "lambda r: print(r['a'], r.get('b', 1), 'c' in r)": "abc",
            "def g(x, k): return x[k]\nK = 'b'\nf = lambda r: g(k='a', x=r) + g(r, K)": "ab",
            "def f(r):\n x = r\n return [x['a'] + it for it in r['b']]": "ab",
            "lambda r: any(it in r['a'] for it in r['b'])": "ab",
            "def f(r):\n def g(x): return x['a']\n return g(r)": "a",
            "def f(r):\n try: yield r['a']\n except KeyError: yield r['b']": "ab",
            "f = itemgetter('a', 'b')": "ab",
            "lambda r: r": None,
            "lambda r: (1, r)": None,
            "lambda r: r if r['a'] else None": None,
            "lambda r: len(r)": None,
            "lambda r: f'{r}'": None,
            "lambda r: locals()": None,
            "lambda r: r[r['a']]": None,
            "lambda r: [r[k] for k in 'ab']": None,
            "lambda r: (lambda: r)": None,
            "lambda r: (lambda x=r: x)": None,
            "lambda *r: r[0]['a']": None,
            "def f(r): yield r": None,
            "def f(r):\n k = 'a'\n while r[k]: k = r['b']": None,
            "def f(r):\n try: r['a']\n except KeyError: print(r)": None,
            "def g(x): return x['a']\nf = lambda r: (print if r['b'] else g)(r)": None,
            "def f(r):\n x = 0\n def g(y):\n  nonlocal x\n  x = y\n g(r)\n return x": None,
            "def f(r):\n k = 'a'\n def g():\n  nonlocal k\n  k = 'b'\n g()\n return r[k]": None,
        }
        self.check(lambda it: fields_read(Call(it)), cases)

    def test_of_a_group(self):
        cases = {
            "lambda k, rows: [r['a'] for r in rows if r['b']] * len(rows)": "ab",
            "lambda k, rows: sum(r['a'] for r in rows[1:]) + rows[k]['b']": "ab",
            "lambda k, rows: max(rows, key=lambda r: r['a'] + k)['b'] if rows else 0": "ab",
            "lambda k, rows: [y['b'] for x, y in pairwise(rows)]": "b",
            "lambda k, rows: sorted(rows, key=itemgetter('a'))[-1]['b']": "ab",
            "def f(k, rows):\n rows.sort(key=lambda r: r['a'])\n"
            " for n, r in enumerate(rows): yield n, r['b']": "ab",
            "def f(k, rows):\n late = [r for r in rows if r['a']]\n return late[0]['b']": "ab",
            "def f(k, rows):\n last = None\n for r in rows:\n"
            "  if last is not None: yield last['a']\n  last = r": "a",
            "lambda k, rows: rows[:1]": None,
            "lambda k, rows: [r for r in rows]": None,
            "lambda k, rows: (r for r in rows)": None,
            "lambda k, rows: max(rows, key=lambda r: r['a'])": None,
            "lambda k, rows: len(sorted(rows))": None,
            "lambda k, rows: len(sorted(rows, key=str))": None,
            "lambda k, rows: rows[0] == rows[1]": None,
            "def f(k, rows): yield from rows": None,
        }
        self.check(
            lambda it: uses_of_group(it).reads if uses_of_group(it).adds is None else None, cases
        )

    def test_of_a_row_that_is_passed_on(self):
        cases = {
            "lambda r: r if r['a'] else None": ("a", ""),
            "lambda r: {'w': 0, **r, 'x': r['a']}": ("a", "x"),
            "lambda r: dict(r, x=1) | {'y': r['a']}": ("a", "xy"),
            "lambda r: {**r, 'x': 1, 'y': 1} if r['a'] else {**r, 'y': 2}": ("a", "y"),
            "def f(r):\n r['x'] = r['a']\n yield r": ("a", ""),
            "def f(r):\n s = {**r, 'x': 1}\n s['y'] = s['b']\n return s": ("b", "x"),
            "lambda r: {'all': r}": None,
            "lambda r: len({**r})": None,
            "lambda r: r | r['a']": None,
            "lambda r: {**r, 'all': {**r}}": None,
            "def f(r):\n r['x'] = r\n return r": None,
            "def f(r):\n s = {}\n s |= r\n return len(s)": None,
            "def g(r): return r\nf = lambda r: len(g(r))": None,
        }
        for source, expected in cases.items():
            with self.subTest(source):
                sets = tuple(map(set, expected)) if expected else (None, None)
                self.assertEqual(uses_of_call(Call(function(source))), sets)
        self.assertEqual(uses_of_group(function("lambda k, rows: tuple(rows)")), (None, None))
        latest = function("lambda k, rows: dict(max(rows, key=lambda r: r['a']), x=k)")
        self.assertEqual(uses_of_group(latest), ({"a"}, {"x"}))
