"""A table of awkward values and functions of its rows, to compare translations with CPython.

`generate(seed)` gives both. Each source defines `f(r)`, and runs after `PRELUDE`. Many raise on
some rows, and some cannot be translated.
"""

import math
import random
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

PRELUDE = """\
import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

LIMIT = 7
CODES = {"a", "é", "", "a b"}
RATES = {"a": 1.5, "ab": -0.0, "": 2.0}
NAMES = {0: "none", 1: "one", 2: None, -1: "less"}
BANDS = {"a": (1, "x"), "ab": (5, "y"), "é": (-2, "")}
DAYS = ("mo", "tu", "we", "th", "fr")


def net(row, off=1):
    return row["m"] * (off - row["n"])


def clamp(value, low, high):
    if value < low:
        return low
    return high if value > high else value

"""


class Column(NamedTuple):
    name: str
    #: As the host spells it.
    type: str
    values: list[Any]


def _decimals(texts: str) -> list[Decimal]:
    return [Decimal(text) for text in texts.split()]


_INTS = [0, 1, -1, 2, 3, 7, -7, 10, 100, 1994]
_LARGE_INTS = [2**63 - 1, -(2**63), 2**53 + 1, -(2**53) - 1, 2**31, 10**18 + 7]
_FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, -2.5, 0.1, 2.675, 7.0, 1e-7, 1994.0, 0.07]
_FLOATS += [math.nan, -math.nan, math.inf, -math.inf]
_LARGE_FLOATS = [1e308, -1e308, 5e-324, 2.0**53, 2.0**63, -(2.0**63), 1e22]
_TEXTS = ["", "a", "ab", "A", "a b", " a ", "a,b,,c", "é", "ß", "İ", "ΟΔΟΣ", "😀a", "\uffff"]
_TEXTS += [
    "\x1c a\x85",
    "\xa0",
    "\t\n",
    "a%",
    "a_b",
    "\\",
    "a\\b",
    "12",
    " -7 ",
    "+3",
    "1.5",
    "1e3",
]
_TEXTS += [
    "1_0",
    "1__0",
    "_1",
    "nan",
    "-inf",
    ".",
    "a long text, of over twelve bytes",
    "aaa",
    "\0",
]
_ODD_TEXTS = ["١٢", "²", "9" * 20, "\ua7ce"]
_DATES = [date(1994, 1, 1), date(1993, 12, 31), date(1994, 12, 31), date(1995, 1, 1)]
_DATES += [date(1970, 1, 1), date(1969, 12, 31), date(2024, 2, 29), date.min, date.max]
_TIMES = [datetime(1994, 1, 1), datetime(1993, 12, 31, 23, 59, 59, 999_000), datetime.min]
_TIMES += [datetime(1969, 12, 31, 12, 30), datetime(2024, 2, 29, 1, 2, 3, 4000)]
_FINE_TIMES = [*_TIMES, datetime.max, datetime(1994, 1, 1, 0, 0, 0, 1)]

# For each column: its type, its usual values, and those on which a translation may give up.
_COLUMNS: dict[str, tuple[str, list[Any], list[Any]]] = {
    "i": ("integer", _INTS, _LARGE_INTS),
    "j": ("integer", _INTS, _LARGE_INTS),
    "k": ("int8", [0, 1, -1, 2, 127, -128], []),
    "x": ("float", _FLOATS, _LARGE_FLOATS),
    "y": ("float", _FLOATS, _LARGE_FLOATS),
    "m": (
        "decimal(15,2)",
        _decimals("0.00 1.00 -1.50 2.50 0.07 0.05"),
        _decimals("9" * 13 + ".99"),
    ),
    "n": ("decimal(38,3)", _decimals("0.000 1.000 -0.005 7.125"), _decimals("9" * 30 + ".001")),
    "p": ("boolean", [True, False], []),
    "q": ("boolean", [True, False], []),
    "s": ("text", _TEXTS, _ODD_TEXTS),
    "t": ("text", _TEXTS[:8], _TEXTS),
    "d": ("date", _DATES, []),
    "e": ("date", _DATES, []),
    "u": ("timestamp(6)", _FINE_TIMES, []),
    "v": ("timestamp(3)", _TIMES, []),
    "w": ("timestamp(6,utc)", [time.replace(tzinfo=UTC) for time in _FINE_TIMES], []),
}

# A capital letter after `$` stands for an expression of that kind, and a small one for a column.
_LEAVES = {
    "I": "$i; $j; $k; $i; 0; 1; -1; 2; 7; LIMIT; 1994; 200; 9223372036854775807",
    "F": "$x; $y; $x; 0.0; -0.0; 1.5; 0.07; -2.5; 1e300; math.inf; math.nan",
    "M": "$m; $m; $m; Decimal('0.07'); Decimal('-1.50')",
    "B": "$p; $q; $i > 0; $s == 'a'; $x is None; $i is not None; True; False",
    "S": "$s; $t; $s; 'a'; ''; ' '; 'é'; ','; '%'; '_'; '\\\\'",
    "D": "$d; $e; $d; date(1994, 1, 1); date.max",
    "T": "$u; $v; datetime(1994, 1, 1); datetime(1993, 12, 31, 23, 59, 59, 999500)",
    "N": "$I; $F; $M; $n; $B; Decimal('0.055'); 2**53 + 1; 2**70; 0.5",
    "O": "==; !=; <; <=; >; >=",
    "A": "+; -; *; //; %",
}
_ANY_KIND = "$? if $B else $?; $? or $?; $? and $?; $? if $B else None; min($?, $?); max($?, $?)"
_FORMS = {
    "I": """$I $A $I; $I $A $B; -$I; abs($I); len($S); int($N); round($N); math.floor($N)
        math.ceil($N); int($S); $D.year; $D.month; $T.day; $T.hour; $w.minute; $D.weekday()
        ($D - $D).days; ($T - $T).days; len($S.split(',')); clamp($I, 0, 5); round($I, 1)
        BANDS[$S][0]; {'a': 1, 'b': 2}.get($S, 0); $T.isoweekday()""",
    "F": """$F $A $F; $F $A $I; $I $A $F; $F / $F; $I / $I; $B / $F; -$F; abs($F); float($N)
        float($S); round($F, 2); round($F, 0); math.sqrt($N); RATES[$S]; RATES.get($S)
        RATES.get($S, $F); ($T - $T).total_seconds()""",
    "M": "$M + $M; $M - $I; $I * $M; $M % $M; -$M; abs($M); round($n, 2); round($M * $M, 2)",
    "B": """$N $O $N; $I $O $I; $F $O $F; $M $O $N; $S $O $S; $D $O $D; $T $O $T; $B $O $B
        $I $O $I $O $I; not $N; not $S; not $B; bool($D); $N is None; $S is not None; $B is True
        $N in (1, 2.5, None); $N not in [0, 7, Decimal('0.07')]; $S in CODES; $S not in RATES
        $S in $S; $I in ($I, $I); ($I, $S) in {(1, 'a'), (0, '')}; $S.startswith($S); $B & $B
        $S.endswith($S); $S.startswith(('a', ' ')); $D.year $O 1994; $T.year in (1993, 1994)
        $T.date() $O $D; $w.year $O $I; $w $O datetime(1994, 1, 1, tzinfo=UTC); math.isnan($N)
        $D - $D $O timedelta(days=1, hours=1); $S.isdigit(); $B and $B; $B or $B; $S == None
        $F == 0.0 or $x == 1.0 or $x == 0.0; $D in {date(1994, 1, 1), date.min}; $B | $B
        $I in range(3); $B and $B and $B; ($B or $B) and not $B""",
    "S": """$S + $S; $S[:2]; $S[1:]; $S[-2:]; $S[$I:$I]; $S[0]; $S[-1]; $S.strip(); $S.lstrip()
        $S.rstrip('a '); $S.lower(); $S.upper(); $S.replace($S, $S); $S.partition(',')[0]
        $S.partition('a')[1]; $S.partition(' ')[2]; $S.split(',')[1]; $S.split('aa')[-1]
        $S.split()[0]; $S.split(',', 1)[-1]; str($I); str($D); str($B); str($S); $D.isoformat()
        f"{$I}-{$S}"; NAMES[$N]; NAMES.get($I, 'many'); DAYS[$I]; BANDS.get($S, (0, 'z'))[1]
        $D.strftime('%Y-%m'); $T.strftime('%d.%m.%Y %H:%M'); $w.strftime('at %H')""",
    "D": """$D + timedelta(days=30); $D - timedelta(hours=1); timedelta(-1) + $D; $T.date()
        $D.replace(day=1)""",
    "T": """$T + timedelta(hours=1); $T - timedelta(days=1, microseconds=1); $T.replace(second=0)
        $T.replace(day=1, hour=0, minute=0); $T.replace(minute=0, second=0, microsecond=0)""",
    "N": "$I; $F; $M; $B; net(r); $M * $M; $n $A $M; $M // $I; $n * $n",
}
_BODIES = [
    *["return $?"] * 8,
    "return $B",
    "return $B",
    "return $?, $N",
    "return {**r, 'i': $?, 'new': $S}",
    "return r | {'new': $?}",
    "if $B:\n        return $?\n    if $B:\n        return $?\n    return $?",
    "if $B:\n        if $B:\n            return $?\n    return $?",
    "a = $?\n    if $B:\n        a = $?\n    elif $B:\n        a = $?\n    return a",
    "a = $N\n    return $?",
    "assert $B, f'bad {r!r}'\n    return $?",
    "if $B:\n        raise ValueError($S)\n    return $?",
    "a = $?\n    if a is None or $B:\n        return False\n    return a $O $?",
    "a = 0\n    if $B:\n        a += 1\n    if $B:\n        a += $I\n    return a",
    "a, b = $S.split(' ')\n    return b + a",
    "a, b = ($?, $I) if $B else ($?, $I)\n    return {'a': a, 'b': b}",
    "if $s not in BANDS:\n        return False\n    a, b = BANDS[$s]\n    return a $O $I and b",
    "return -100 < $i < 100 and $i * $i $O $I",
    "return int($s) if len($s) < 10 and $s.isdigit() else $I",
    "match $I:\n        case 0 | 1:\n            return $?\n        case _:\n            return $?",
]


def _choices(text: str) -> list[str]:
    return [it.strip() for it in re.split("[;\n]", text)]


def _filled(form: str, own: str, depth: int, chance: random.Random) -> str:
    def part(found: re.Match[str]) -> str:
        kind = own if found[1] == "?" else found[1]
        if kind.islower():
            return f"r['{kind}']" if chance.random() < 0.9 else f"r.get('{kind}')"
        if kind in "OA":
            return chance.choice(_choices(_LEAVES[kind]))
        is_leaf = depth <= 0 or chance.random() < 0.3
        forms = _LEAVES[kind] if is_leaf else _ANY_KIND if chance.random() < 0.2 else _FORMS[kind]
        return f"({_filled(chance.choice(_choices(forms)), kind, depth - 1, chance)})"

    return re.sub(r"\$(.)", part, form)


def generate(
    seed: int, rows: int = 60, functions: int = 100, extremes: bool = False
) -> tuple[list[Column], list[str]]:
    """With `extremes`, some values overflow, and a job on them may start again in Python."""
    chance = random.Random(seed)
    table = []
    for name, (type, usual, extreme) in _COLUMNS.items():
        pool = usual + extreme * extremes
        values = [None if chance.random() < 0.12 else chance.choice(pool) for _ in range(rows)]
        table.append(Column(name, type, values))
    bodies = [
        _filled(chance.choice(_BODIES), chance.choice("IFMBBSSDT"), chance.randint(1, 3), chance)
        for _ in range(functions)
    ]
    return table, [f"def f(r):\n    {body}\n" for body in bodies]
