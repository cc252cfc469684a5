"""Seeded keys and values that a fast path could get wrong."""

import enum
import math
import random
from collections import Counter, namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction


class Name(str):
    def __repr__(self):
        return f"Name({str(self)!r})"


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 300


Point = namedtuple("Point", "x y")

KEYS = [
    *["", "a", Name("a"), "a\0", "a\0b", "é", "\U0010ffff", b"", b"a", b"\xff\0", None],
    *["a" * length + last for length in (2, 3, 6, 7, 8, 13, 14, 15, 40) for last in "a\0"],
    *[0, -0.0, False, 1, 1.0, True, Decimal("1.00"), Size.SMALL, -1, 255, -256, Size.LARGE],
    *[2**56, -(2**56), 2**63 - 1, 2**63, float(2**63), -(2**63), -(2**63) - 1, 10**40],
    *[1.5, Decimal("1.50"), 0.1, Decimal("0.1"), -2.5, 5e-324, 1e300, math.inf, -math.inf],
    *[(), ((),), ("",), ("a", 1), ("a", 1.0), Point("a", 1), ("a\0", None), (256, (b"\0", 0.5))],
    *[date(1, 1, 1), date(2024, 2, 29), datetime(2024, 2, 29), datetime(2024, 2, 29, tzinfo=UTC)],
]

# Sums within each family are exact, so that their order does not show.
NUMBERS = [
    [0, 1, -1, True, False, 2**62, 2**63 - 1, -(2**63), 10**30, Size.LARGE, None],
    [0, 3, True, 1.0, 0.5, -0.25, 2.0**40, None],
    [2, Decimal("1.50"), Decimal("-0.125"), Decimal("1E+2"), Decimal(2**62), None],
    [1, Fraction(1, 3), Fraction(-5, 7)],
    [None],
]

OTHERS = [
    *[math.nan, "\ud800", bytearray(b"a"), {1}, Counter("aab"), timedelta(1), 1j, range(3)],
    *[datetime(2024, 11, 3, 1, 30, fold=1), Decimal("NaN"), Decimal("1E+3")],
]


def value(rng, depth=0):
    def items():
        return [value(rng, depth + 1) for _ in range(rng.randrange(4))]

    match rng.randrange(5 if depth < 3 else 2):
        case 0:
            return rng.choice(KEYS)
        case 1:
            return rng.choice(OTHERS)
        case 2:
            return items()
        case 3:
            return tuple(items())
    return {rng.choice(KEYS): item for item in items()}


def numbers(line):
    rng = random.Random(int(line))
    for key in rng.choices(KEYS, k=5):
        yield key, rng.choice(NUMBERS[(KEYS.index(key) + int(line) // 1000) % len(NUMBERS)])


def anything(line):
    rng = random.Random(int(line))
    for key in rng.choices(KEYS, k=2):
        yield key, value(rng)
