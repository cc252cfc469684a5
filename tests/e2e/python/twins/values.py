"""Awkward arguments. The first letter of a parameter's name says which kind it takes."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from math import inf, nan

EDGES = [
    sign * 2**bits + step
    for bits in (31, 32, 45, 47, 48, 53, 63, 64, 127, 128)
    for sign in (1, -1)
    for step in (-1, 0, 1)
]
SMALL = [0, 0, 1, 1, 2, 2, 3, 4, 5, 7, 10, 12, -1, -1, -2, -3, -7, True, False]
FLOATS = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, 2.675, 0.1, 0.125, -7.25, 1234567.891, 1e-4]
FLOATS += [9.9e-5, 1e15, 1e16, 1e22, 1e308, 5e-324, 2.0**47, 2.0**53, 2.0**63, -(2.0**63), inf]
FLOATS += [-inf, nan, 0.9999999999999999, 999999999999999.9, 4503599627370495.5, -1e-9]
LETTERS = [*"aaabbcAB  ,,.-_01290\n\t", *"\r\x0b\x1c\x1f\0\x7f\x85\xa0\u2028\u3000\\\"'%{}+"]
LETTERS += [*"éÉßİıſΣσςǅǆŉﬁªⅧ²½٣中\u0301\u212a\u1e9e\u1f88\u0345\u10d0😀\U00010400\ud800"]
TEXTS = ["", "", "a", "ab", " a b  c ", "a,b,,c", "Hello, World", "it's 2nd-rate", "ΟΔΟΣ ΟΔΟΣ"]
TEXTS += ["a text that is longer than thirty-two bytes, a b", "a\r\nb\n", "aaaa", "abab", "naïve"]
NUMERALS = ["0", "-0", "+7", "007", " 12 ", "1_000", "1__0", "-", "+-1", "1.5", ".5", "5.", "1e3"]
NUMERALS += ["1E-2", "1e400", "-0.00", "nan", "-inf", "Infinity", "0x1f", "0b1", "ff", "٣", "1\x0b"]
NUMERALS += ["\x1c1", "1 2", "", ".", "e5", "12.50", "9" * 19, "9" * 39, *map(str, EDGES[::7])]
DECIMALS = ["0", "-0", "0.00", "0E+3", "1", "-1.50", "2.5", "0.005", "0.015", "-0.001", "19.99"]
DECIMALS += ["1E+3", "1E-7", "0.000001", "999.5", "3", "7.000", "NaN", "-Infinity", "1E+30", "0.01"]
DECIMALS += ["9" * 28, "9" * 38, "0." + "3" * 28, "123456789012345678.9", "1E-30", "1E+300"]
DATES = [date.min, date.max, date(999, 12, 31), date(1969, 12, 31), date(2024, 2, 29)]
DATES += [date(2026, 1, 5), date(1900, 3, 1), date(2000, 12, 31)]
ZONES = [None, None, None, UTC, UTC, timezone(timedelta(hours=-5.5)), timezone(timedelta(0), "Z")]
ZONES += [timezone(timedelta(seconds=3601)), timezone(timedelta(hours=2))]
CLOCKS = [(0, 0, 0, 0), (23, 59, 59, 999999), (12, 30, 0, 0), (1, 2, 3, 4000)]
DELTAS = [timedelta(microseconds=it) for it in (0, 1, -1, 10**6, 2**47, 2**53 + 1, 2**63 - 1)]
DELTAS += [timedelta(it) for it in (1, -1, 0.5, -1.5, 365)] + [timedelta.max, timedelta.min]
STAMPS = [
    "2024-02-29",
    "2023-02-29",
    "0000-01-01",
    "2024-1-5",
    "20240105",
    "2024-W01-1",
    "68",
    "69",
]
STAMPS += ["2024-02-29T12:30:45", "2024-02-29 24:00:00", "2024-02-29 23:59:60", "05/jan/2026"]
STAMPS += ["2024-02-29T12:30:45.5Z", "2024-02-29T12:30:45.1234567-00:00", "12:30", "05/Jan/2026"]
STAMPS += ["2024-02-29T12:30:45+0530", "2024-02-29 01:02:03.000004", "0001-01-01T00:00:00+23:59"]
JSON = ["0", "-0", "-0.0", "1e2", "1E400", "0.1", "2.2250738585072011e-308", "NaN", "null", "true"]
JSON += ['"a"', '"é\\n"', '"\\ud83d\\ude00"', '"\\ud800"', '"\t"', "01", "[]", "{}", " 1 ", "1.0"]
JSON += ["0.30000000000000004", "123456789.123456789e-5", '"\\u0000\x7f"', *map(str, EDGES[::5])]
URL = ["http://", "HTTPS://", "//", "a.com", "u:p@", ":80", "/", "/p", ";x", "?", "a=1", "&", "b="]
URL += ["=", "#", "%20", "%C3%A9", "%ff", "%2", "+", "é", " ", "[::1]", "a:", "1:", "a=2", "\n"]
OTHERS = [None, None, True, 0, 3, -1, 1.0, -0.0, nan, "", "a", "é", "1", b"a", (), (1, 2), [], [1]]
OTHERS += [["a", 1], {}, {"a": 1}, {1}, range(3), 2j, Decimal("1.0"), date(2026, 1, 5), [(1, 2)]]
OTHERS += [timedelta(1), datetime(2026, 1, 5), frozenset({1}), Counter("aab"), ("a", None)]


class Text(str):
    pass


class Whole(int):
    pass


OTHERS += [Text("a"), Whole(2)]


class Values:
    def __init__(self, chance, is_tame):
        self.chance, self.pick, self.is_tame = chance, chance.choice, is_tame

    def some(self, make, most=6):
        return [make() for _ in range(self.chance.randint(0, most))]

    def whole(self):
        if self.is_tame or self.chance.random() < 0.6:
            return self.pick([*SMALL, 8, 16, 31, 97, 255, 1000, -1000])
        return self.pick(EDGES)

    def real(self):
        return self.pick([self.pick(FLOATS), round(self.chance.uniform(-99, 99), 3)])

    def text(self, most=9):
        letters = self.pick([LETTERS, LETTERS[:10], LETTERS[:22]])
        return "".join(self.some(lambda: self.pick(letters), most))

    def damaged(self, text):
        if self.chance.random() < 0.8:
            return text
        at = self.chance.randint(0, len(text))
        return text[:at] + self.text(1) + text[at + self.pick([0, 1]) :]

    def decimal(self):
        usual = Decimal(f"{self.chance.randint(-99999, 99999)}E-{self.chance.randint(0, 4)}")
        return self.pick([usual, Decimal(self.pick(DECIMALS))])

    def time(self):
        day = self.pick(DATES).timetuple()[:3]
        return datetime(*day, *self.pick(CLOCKS), self.pick(ZONES), fold=self.pick([0] * 9 + [1]))

    def json(self, depth=2):
        match self.chance.randrange(3) if depth else 0:
            case 0:
                return self.pick(JSON)
            case 1:
                return f"[{', '.join(self.some(lambda: self.json(depth - 1), 3))}]"
        members = self.some(lambda: f'"{self.pick("abé")}":{self.json(depth - 1)}', 3)
        return "{" + ",".join(members) + "}"

    def of(self, kind):
        pick, some = self.pick, self.some
        return {
            "i": self.whole,
            "n": lambda: pick(SMALL),
            "f": self.real,
            "b": lambda: pick([True, False]),
            "s": lambda: pick([pick(TEXTS), self.text(), self.text()]),
            "c": lambda: self.text(2) or pick(["", "a", " ", ","]),
            "a": lambda: self.damaged(pick(NUMERALS)),
            "x": lambda: self.damaged(pick(STAMPS)),
            "j": lambda: self.damaged(self.json()),
            "u": lambda: "".join(some(lambda: pick(URL), 9)),
            "l": lambda: some(self.whole, pick([4, 6, 20])),
            "w": lambda: some(lambda: self.text(3)),
            "t": lambda: tuple(some(self.whole, 3)),
            "d": lambda: dict(some(lambda: (self.text(2), self.whole()), pick([3, 14]))),
            "e": lambda: set(some(self.whole)),
            "k": lambda: Counter(self.text()),
            "m": self.decimal,
            "y": lambda: pick(DATES),
            "z": self.time,
            "g": lambda: pick(DELTAS),
            "v": lambda: pick([pick(OTHERS), self.of(pick("ifslwtdmyzg"))]),
        }[kind]()


def arguments(chance, names):
    """Sometimes one is of another kind. Then integers are small, since one may repeat a text."""
    wrong = chance.choice(names) if names and chance.random() < 0.2 else None
    values = Values(chance, is_tame=wrong is not None)
    return [values.of("v" if name == wrong else name[0]) for name in names]
