"""Random functions for the compiler, as source.

In a template, `$k` is an expression of the kind `k`, and `@k` is a variable of that kind.
`twins/values.py` has the kinds that can be arguments, and `twins/helpers.txt` the globals.
"""

import ast
import re
import textwrap
import warnings


def listed(text):
    return [it.strip() for line in text.strip().splitlines() for it in line.split(" ; ")]


def each(template, words):
    return [template.replace("~", word) for word in words.split()]


VARIABLES = "infbscaxjulwtdekmyzgv"
LITERALS = {
    "i": listed("0 ; 1 ; 2 ; -1 ; 7 ; 10 ; 255 ; 2**32 ; 2**47-1 ; -2**47 ; 2**63 ; -2**127"),
    "n": listed("0 ; 1 ; 2 ; 3 ; -1 ; -2 ; 8"),
    "f": listed("0.0 ; -0.0 ; 0.5 ; 2.0 ; -1.5 ; 1e308 ; math.inf ; math.pi"),
    "s": listed("'' ; 'ab' ; 'a b' ; 'Éa'"),
    "c": listed("'a' ; ',' ; ' ' ; 'ab' ; 'é' ; ''"),
    "v": listed("None ; True ; 1 ; 1.0 ; 'a' ; ()"),
    "m": listed("Decimal('0.01') ; Decimal(3)"),
}
EXPRESSIONS = {
    # An integer, and one that is small enough to be a count.
    "i": each("$i ~ $i", "+ - * // % & | ^ + - *")
    + each("~($f)", "int round math.floor math.ceil math.trunc")
    + each("len($~)", "s l d e t k w o")
    + each("$s.~($c)", "find rfind index rindex count")
    + each("$s.~($c, $n)", "find rfind index count")
    + each("$s.~($c, $n, $i)", "find rfind rindex")
    + each("$y.~", "year month day weekday() isoweekday() toordinal()")
    + each("$z.~", "year day hour minute second microsecond weekday() toordinal()")
    + each("$g.~", "days seconds microseconds")
    + each("~($q)", "sum min max next")
    + listed("""
        -$i ; +$i ; ~$i ; abs($i) ; $i << $n ; $i << 47 ; $i >> $n ; $i >> 64 ; $i ** ($n % 4) ; $n
        $b + $b ; $b & $i ; -$b ; pow($i, 2) ; pow($i, 3, $i) ; round($i, $n) ; $i if $b else $i
        $i or $i ; $i and $i ; int($a) ; int($a, 16) ; int($a, $n) ; int($c) ; int($m) ; int($b)
        round($m) ; ord($c) ; $i.bit_length() ; $i.bit_count() ; math.gcd($i, $i) ; math.isqrt($i)
        math.floor($i) ; min($i, $i) ; max($i, $i, $i) ; max($q, default=$i) ; sum($q, $i)
        min($q, key=$K) ; max($q, key=$K, default=0) ; sum($e) ; min($e) ; next(iter($q), $i)
        $l[$n] ; $l[$i] ; $t[$n] ; $d[$c] ; $k[$c] ; $d.get($c, $i) ; @d.pop($c, $i) ; @d.pop($c)
        @d.setdefault($c, $i) ; @l.pop() ; @l.pop($n) ; @e.pop() ; $l.index($i) ; $l.count($v)
        $t.index($i) ; $t.count($i) ; $g // $g ; $o.x ; $o.y ; getattr($o, 'x') ; Box($i).double
        Box($i).grow(by=$i) ; RATES[$c] ; RATES.get($c, $i) ; PRIMES[$n] ; TOTAL ; bump($n)
        mix($i) ; mix($i, $i, d=$i) ; mix($i, c=$i) ; mix(*$t) ; mix($i, **$d) ; mix($i, b=$i)
        partial(mix, $i)($i) ; checked($i) ; depth($n) ; adder($i)($i) ; $K($i) ; back($K, $i)
        out($i) ; poke(@l, $i) ; step($q) ; (@i := $i) ; reduce(lambda i0, i1: $i, $q, $i)
        (lambda i0, i1=$i: $i)($i) ; range($n, 9, 2)[$n] ; len(range($n, $n, $n))
        hash(tuple(i0 for i0 in $t if i0 == i0))
        bisect.bisect_left($l, $r) ; bisect.bisect(PRIMES, $i) ; Level($n).value ; Crate($i).grow()
        $h.start() ; $h.end($n) ; $s.encode()[$n] ; unicodedata.combining($c) ; $i + litter()
        int('0' * 4300 + $a) % 7 ; hash($y.isocalendar())
        $k.total() ; $y.isocalendar().week ; $z.isocalendar().year ; reduce(lambda i0, i1: $i, $q)
        ORIGIN.x ; FIXED.y ; BY_LEVEL[Level($n)] ; {Level.LOW: $i}.get(Level($n), 2)
    """),
    "n": listed("$i % 7 ; $i % 9 - 4 ; len($s) % 5 ; $i & 3"),
    "f": each("$f ~ $r", "+ - * / // %")
    + each("$r ~ $f", "+ - * / // % **")
    + each("math.~($r)", "acos asin atan cos erf exp expm1 log log10 log1p log2 sin tan tanh")
    + each("math.~($r)", "sqrt fabs radians degrees")
    + each("math.~($r, $r)", "log atan2 pow copysign hypot fmod")
    + listed("""
        $i / $i ; $f ** $n ; $f ** 2 ; $r ** 0.5 ; $i ** -1 ; -$f ; abs($f) ; float($i) ; float($a)
        float($m) ; round($f, $n) ; round($f, ndigits=2) ; min($f, $r) ; max($r, $f) ; $g / $g
        sum([$r, $r, $f, $r]) ; sum($f for i0 in $q) ; sum($q, $f) ; $g.total_seconds()
        $z.replace(tzinfo=UTC).timestamp() ; $z.timestamp() ; $f if $b else $f
        math.hypot($i / 7, $i / 3) ; difflib.SequenceMatcher(None, $s, $s).ratio()
        difflib.SequenceMatcher(None, $s[:9] * 3, $s[:9] * 30 + $s[:9]).ratio()
        difflib.SequenceMatcher(a=$l, b=$t).ratio()
        difflib.SequenceMatcher(str.isspace, $s).ratio()
    """),
    "r": listed("$i ; $f ; $n"),
    "b": [
        f"${a} {operator} ${b}"
        for a, b in ["ii", "rr", "ss", "vv", "ll", "tt", "mm", "mr", "yy", "zz", "gg", "ee", "oo"]
        for operator in ["==", "<", ">="]
    ]
    + each("$s.is~()", "alpha decimal digit numeric alnum space lower upper ascii title")
    + each("$c.is~()", "alpha digit alnum space lower upper")
    + each("$s.~", "startswith($c) endswith($c) startswith(($c,$c),$n) endswith($c,$n,$n)")
    + each("math.is~($r)", "nan inf finite")
    + each("$e.~($q)", "issubset issuperset isdisjoint")
    + each("$v in $~", "l t d e s q")
    + each("isinstance($v, ~)", "int str (float,list) dict date tuple Pair int|None object")
    + listed("""
        $i <= $i < $i ; $r != $r ; $r > $r ; $v != $v ; $v <= $v ; $d == $d ; $k == $d ; not $v
        $b and $b ; $b or $b ; $b ^ $b ; bool($v) ; $v is None ; $v is not True ; $c in $s
        $c not in STOP ; $v in RATES ; $v in PRIMES ; $c in ('a', 'b') ; $v in {1, 2, 'a'}
        $i in $e ; $c in $d.keys() ; $i in $d.values() ; $r in range($n, 9, 2) ; $f.is_integer()
        any($b for i0 in $q) ; all($b for c0 in $s) ; any($q) ; all($w) ; type($v) is int
        hasattr($o, 'tags') ; bool($h) ; $c < $c ; 'a' <= $c <= 'z' ; $v in LUCKY ; $i in LUCKY
        $y in LUCKY ; $t in LUCKY ; $e <= LUCKY ; $v in Box($i) ; $v not in $o
        math.isclose($r, $r) ; math.isclose($r, $r, abs_tol=$r) ; math.isclose($r, $r, rel_tol=$r)
        address($i, $i).is_private ; address($i, $i) in NETWORK
    """),
    # Text, and text of a character or two.
    "s": each("$s.~()", "lower upper casefold capitalize title swapcase strip lstrip rstrip")
    + each("$s.~($c)", "strip lstrip rstrip removeprefix removesuffix")
    + each("$s.~", "zfill($n) ljust($n) rjust($n,$c) center($n,$c) center(11) translate(TABLE)")
    + each("~($V)", "str repr ascii format")
    + each("~($i)", "str bin hex oct chr")
    + each('f"{$~:$F}"', "i i f f f s m V b")
    + each("'<$P>' % ($~,)", "i f s V m")
    + each("$~.strftime('$T')", "y z")
    + each("$z.isoformat(timespec='~')", "auto hours minutes seconds milliseconds microseconds")
    + each("str($~)", "f m y z g o")
    + each("~($u)", "unquote unquote_plus")
    + each("urlparse($u).~", "netloc path hostname geturl()")
    + listed(r"""
        $s + $s ; $c + $s ; $s * $n ; $n * $c ; $s[$S] ; $s[$S] ; $w[$n] ; $c ; $a ; $s or $s
        $s.replace($c, $s) ; $s.replace($c, $c, $n) ; $c.join($w) ; $c.join($s) ; ''.join($q)
        $c.join($s for c0 in $s) ; ''.join(reversed($s)) ; ''.join(sorted($s)) ; min($s, $s)
        max($w, key=len) ; $s.translate({97: $v, 44: None}) ; f"{$V}-{$s!r}{$i}" ; f"{$V!s:>{$n}}"
        f"{$f:.{$n}f}" ; f"{$z:$T}" ; format($r, '$F') ; '{} {:$F}'.format($V, $r) ; '$P' % $V
        '{1}{0:$F}{{'.format($r, $s) ; '{0}{}'.format($V) ; $s.format($V) ; $s % $t ; out($s)
        '%s%%$P' % ($V, $r) ; '%(a)s' % $d ; $y.isoformat() ; $z.isoformat() ; str.lower($v)
        json.dumps($d, sort_keys=$b) ; json.dumps([$s, $f], ensure_ascii=$v) ; type($v).__name__
        json.dumps({$v: $v}, separators=(',', $c)) ; json.dumps(json.loads($j)) ; $h.group()
        json.dumps($v) ; json.dumps([$m, $y, $z, $V], default=str) ; json.dumps($v, default=len)
        '{a}{}{b:$F}'.format($s, a=$V, b=$r) ; '{a}-{0}{ab}'.format($i, **$d) ; repr($s)
        '{a}{b}'.format_map($d) ; '{a}{}'.format_map($k) ; $z.isoformat($c) ; quote($s)
        quote($u, safe=$c) ; $s.encode('ascii', errors='ignore').decode('ascii')
        $s.encode(encoding='utf-8').decode('ascii', errors='replace')
        $s.encode().decode() ; unicodedata.normalize('NFKD', $s) ; re.sub($p, $c, $s) ; $h[0]
        re.sub($p, r'<\1>', $s, count=$n) ; re.compile($p).sub(lambda h0: h0[0] * 2 or $v, $s)
    """),
    "c": listed("$s[$n] ; $s[:1] ; $s[-2:] ; chr(97 + $n) ; $c.upper()"),
    # A list of integers, a list of texts, a tuple, and any iterable of integers.
    "l": listed("""
        [] ; [$i] ; [$i, $i, $i] ; [1, 2, 3] ; [*$q, $i] ; list($q) ; $l + $l ; $l * $n ; $l[$S]
        $l.copy() ; sorted($q) ; sorted($q, reverse=$b) ; sorted($q, key=$K, reverse=$b) ; out($l)
        [$i for i0 in $q] ; [$i for i1 in $q if $b] ; [$i for i0 in $q for i1 in $t] ; [0] * $n
        [$i for i0, i1 in zip($q, $q)] ; [$i for n0, c0 in enumerate($s)] ; list($e) ; $l or $l
    """),
    "w": each("$s.~", "split() split($c) split($c,$n) split(None,$n) split(maxsplit=$n) rsplit()")
    + each("$s.~", "rsplit($c,$n) rsplit(sep=$c) splitlines() splitlines($b)")
    + listed("""
        [$s, $c] ; list($s) ; list($d) ; sorted($w) ; sorted($w, key=str.lower) ; $w[$S] ; $w + $w
        sorted($d, key=@d.get) ; [$s for s0 in $w if $b] ; list(map(str, $q)) ; list(set($w))
        list(filter(None, $w)) ; list(mr.words($s)) ; re.findall($p, $s) ; re.split($p, $s)
        difflib.get_close_matches($s, [$s, $s, *$w], $n, $f) ; difflib.get_close_matches($s, $d)
        difflib.get_close_matches($s, $w + [@s[1:], @s[::-1]], n=2, cutoff=0.3)
    """),
    "t": listed("""
        ($i, $i) ; ($i,) ; tuple($q) ; (*$q, $i) ; $t + $t ; $t * $n ; $t[$S] ; divmod($i, $i)
        Pair($i, $i) ; Pair(y=$i, x=$i)._replace(x=$i) ; $h.span() ; min($t, $t) ; out($t)
    """),
    "q": listed("""
        $l ; $l ; $t ; $e ; iter($l) ; iter($t) ; iter($e) ; range($n) ; range($n, $n, $n) ; out($q)
        range(@i, @i + 3)[:9] ; reversed($l) ; reversed(range($n, 9, 2)) ; reversed($t)
        $d.values()
        ($i for i0 in $q) ; (i1 for i1 in $q if $b) ; map($K, $q) ; filter($K, $q) ; map(ord, $s)
        evens($q) ; both($q, $q) ; chain($q, $q) ; islice($q, 3) ; map(mix, $q, $q) ; deque($q)
        islice($q, $n) ; chain($q, $v, $q) ; chain.from_iterable($q for i0 in $q) ; chain()
        chain.from_iterable([$q, (), $q])
    """),
    # A dict from text to integers, a set of integers, and a Counter.
    "d": listed("""
        {} ; {$c: $i} ; {'a': $i, 'b': $i} ; {**$d, $c: $i} ; $d | $d ; dict($d) ; $d.copy()
        out($d) ; dict(a=$i, é=$i, ab=$i) ; dict($d, a=$i) ; dict(**$d, c=$i) ; dict($v, b=$i)
        dict(zip($w, $q)) ; dict(a=$i) ; dict.fromkeys($w, $i) ; {c0: $i for c0 in $s} ; dict($k)
        {c0: $i for c0, i0 in $d.items() if $b} ; defaultdict(int) ; defaultdict(lambda: $i)
    """),
    "e": each("$e ~ $e", "| & - ^")
    + each("$e.~($q)", "union intersection difference symmetric_difference")
    + listed("set() ; set($q) ; {$i, $i, $i} ; {1, 8, 16} ; {$i for i0 in $q} ; {*$q} ; $e.copy()")
    + listed("frozenset($q) ; out($e) ; set.union(frozenset($q), $e)"),
    "k": listed(
        "Counter() ; Counter($s) ; Counter($w) ; Counter($d) ; $k + $k ; $k - $k ; $k | $k"
    ),
    # A Decimal, a date, a datetime and a timedelta.
    "m": each("$m ~ $m", "+ - * / + - * / // %")
    + each("$m.quantize($m, rounding='ROUND_~')", "UP DOWN CEILING FLOOR HALF_UP HALF_DOWN 05UP")
    + listed("""
        $m + $i ; $i - $m ; $m * $i ; $m / $i ; $i / $m ; -$m ; +$m ; abs($m) ; round($m, $n)
        Decimal($a) ; Decimal($i) ; Decimal(str($f)) ; $m.quantize(Decimal('0.01')) ; max($m, $m)
        sum([$m, $m]) ; $m ** 2
    """),
    "y": listed("""
        date(2024, $n, $n) ; date($i, 2, day=29) ; $y + $g ; $y - $g ; $g + $y ; $z.date()
        $y.replace(day=28 + $n) ; date.fromordinal($i % 3652059 + 1) ; $y.replace(day=$n)
        $y.replace(year=$i) ; date.fromisoformat($x) ; max($y, $y)
    """),
    "z": each("datetime.strptime($x, '~')", "%Y-%m-%d %Y-%m-%dT%H:%M:%S%z %d/%b/%Y %H:%M %y")
    + listed("""
        datetime(2024, $n, 29, $n, $i) ; datetime(1970, 1, $n, tzinfo=UTC) ; $z + $g ; $z - $g
        $z.replace(hour=$n, microsecond=0) ; $z.replace(tzinfo=None) ; $z.replace(month=$v)
        datetime.fromisoformat($x) ; datetime.fromisoformat(str($z)) ; min($z, $z)
        datetime.fromtimestamp($r, UTC) ; datetime.fromtimestamp($i / 2e6, tz=UTC)
        (lambda s0: datetime.strptime($z.strftime(s0), s0))('%Y$T')
    """),
    "g": listed("""
        timedelta($i) ; timedelta(hours=$r, seconds=$i) ; timedelta(weeks=$n, milliseconds=$i)
        $y - $y ; $z - $z ; $g + $g ; $g - $g ; $g * $i ; $n * $g ; -$g ; abs($g) ; $g / $n
    """),
    # An instance, a match, and a function of one integer.
    "o": listed("""
        Point($i) ; Point($i, y=$i) ; Frozen($i, $i) ; Pair($i) ; Box($i) ; Box.of($i) + $i
        out($o) ; FIXED ; Box($i).of($i)
    """),
    "h": each("re.~($p, $s)", "match search fullmatch") + listed("re.search($p, $s, flags=re.I)"),
    "K": listed("(lambda i0: $i) ; (lambda i1: $i) ; abs ; checked ; adder($i) ; Box($i).grow"),
    "v": each("$~", "i f b s l w t d e k m y z g o q h")
    + each("$v ~ $v", "+ - / & | and or")
    + each("~($u)", "urlsplit urlparse parse_qs parse_qsl")
    + each("$d.~()", "keys values items")
    + each("~($v)", "len int float abs list tuple set dict sorted sum min iter reversed Counter")
    + listed("""
        [$v, $v] ; ($v, $v) ; {$v: $v, $v: $v} ; $v[$v] ; $v[$S] ; -$v ; json.loads($j) ; $d.get($v)
        $s.partition($c) ; $s.rpartition($c) ; $k.most_common() ; $k.most_common($n)
        divmod($r, $r)
        sorted([$r, $r, $r]) ; sorted([$v, $v]) ; sorted($d.items(), key=lambda t0: (-t0[1], t0[0]))
        sorted(zip($q, $w), reverse=$b) ; max($d.items(), key=itemgetter(1)) ; enumerate($q, $i)
        pairwise($q) ; statistics.median([$r, *$l]) ; Level($v).name ; Level($n) is Level.LOW
        zip($q, $s) ; zip($q, $q, strict=True) ; list(enumerate($w, start=$n)) ; reversed($s)
        rest($v, *$q, **$d) ; rest($v, $v, k=$v) ; set($s) ; set($w) & STOP ; $d.keys() & $w
        {1, 1.0, True, $i, $c} ; {($i, $c), $y, Decimal($n) / 4} ; Counter($q)
        [[0] * 2] * $n ; $v.x ; $v($v)
        [lambda: i0 for i0 in $q][0]() ; ipaddress.ip_address($a) ; address($i, $n)
        $h.groups() ; $h.group($n, 0) ; range($i, $i, $i).stop
    """),
}
# What is asked of a regular expression. A call has one pattern, which its function's calls share.
SEARCHES = each("re.~($p, @s)", "match search fullmatch findall split finditer") + listed(r"""
    [(h0.span(), h0.groups(), h0.lastgroup) for h0 in re.finditer($p, @s + @s)]
    (h0 := re.search($p, @s)) and (h0.groupdict(), h0.span(1), h0[1], h0.lastgroup, h0.lastindex)
    re.sub($p, '-', @s) ; re.sub($p, r'[\1]', @s) ; re.sub($p, lambda h0: str(h0.groups()), @s)
""")
SIMPLE = (
    [f"@{kind} = ${kind}" for kind in "iiifsslllwtdekmvv"]
    + each("@i ~= $i", "+ - // % ^ |")
    + each("@l.~", "append($i) append($i) extend($l) insert($i,$i) remove($i) reverse() clear()")
    + each("@l.~", "extend(evens($t)) sort() sort(key=$K,reverse=$b)")
    + each("@e.~", "add($i) add($i) discard($i) remove($i) update($q) clear()")
    + each("@e ~= $e", "| & - ^")
    + each("@d.~", "update($d) update(a=$i) update($k,b=$i) update() popitem() clear()")
    + listed("""
        @s += $c ; @f += $r ; @f *= $f ; @m += $m ; @l += $t ; @l *= $n % 3 ; @t += $t ; @d |= $d
        @l[$n] = $i ; @l[$n] += $i ; @l[$S] = $q ; del @l[$n] ; del @l[$S] ; @w.append($s) ; del ob
        @d[$c] = $i ; @d[$c] += $i ; del @d[$c] ; @k[$c] += 1 ; @k.update($s) ; @i, @i = $i, $i
        @i, @i = $q ; @i, *@l = $q ; *@l, @i, @i = $q ; (@i, @c), @v = ($i, $c), $v ; @c, @c = $s
        @l[0], @l[-1] = @l[-1], @l[0] ; l0 = l1 ; d0 = d1 = $d ; @v = [@l, @l, @d] ; out(@l, @d, @e)
        it = iter($q) ; it = iter(@l) ; @i = next(it) ; @i = step(it) ; @l = list(it) ; out(it)
        it = iter(@d.values()) ; it = iter(@e) ; ob = $o ; ob.x = $i ; ob.x += $i ; ob.z = @l
        ob.tags.append($i) ; @i = ob.x ; out(ob) ; del ob.x ; print($v, $s) ; assert $b, $v
        litter()
        mr.count(SIDE, len($s)) ; LOG[:] = [@l] ; @v = LOG[:] ; RATES[$c] = $n ; PRIMES[$n] = $n
        STOP.add($c) ; STOP.discard($c) ; TOTAL = $n ; @v = repr(plain(sys.exception())) ; $v
        ORIGIN.x = $n ; LUCKY.add($n) ; LUCKY.discard($n)
    """)
)
LEAVING = listed("""
    return $v ; raise Fault($v) ; raise KeyError ; raise Fault from None ; raise
    raise Fault($i) from KeyError($c) ; raise StopIteration
""")
# `BLOCK` is some statements, and `LOOP` is some that may break, after a test that ends every loop.
COMPOUND = listed("""
    if $b:|BLOCK ; if $v:|BLOCK|else:|BLOCK ; if $b:|BLOCK|elif $b:|BLOCK|else:|BLOCK
    for @i in $q:|LOOP ; for @i in @l:|LOOP|else:|BLOCK ; for @c in $s:|LOOP ; for @i in it:|LOOP
    for @c, @i in @d.items():|LOOP ; for @c in @d:|LOOP ; for @i in @e:|LOOP ; while True:|LOOP
    for @n, @i in enumerate($q):|LOOP ; for @i, @c in zip($q, $s):|LOOP ; while $b:|LOOP|else:|BLOCK
    try:|BLOCK|except Exception as error:|    @v = error|BLOCK ; try:|BLOCK|finally:|BLOCK
    try:|BLOCK|except (TypeError, LookupError):|BLOCK|except ValueError:|BLOCK|else:|BLOCK
    try:|BLOCK|except Exception:|BLOCK|finally:|BLOCK ; try:|BLOCK|except Exception:|    pass
    with Crate($n) as @i:|BLOCK ; with suppress(LookupError, ValueError):|BLOCK
    match $v:|  case $M:|BLOCK|  case $M if $b:|BLOCK|  case _:|BLOCK ; match $o:|  case $M:|BLOCK
    def inner(i0, l1=$l):|    nonlocal i1|    i1 = $i|    return $v|@v = inner($i), back(inner, $i)
    def made(l0):|  for i0 in l0:|    if $b:|      yield $i|  yield from $q|it = made($l)
    try:|    l0 = [3, 1, 2, 0]|    l0.sort(key=lambda i0: i0 or None)|except TypeError:|BLOCK
    def safe():| for i0 in $l:|  try:|   yield $i|  except Exception:|   yield 0|it = safe()
""")
CASES = listed("""
    0 | 1 ; 'a' ; None ; True ; 1.0 ; int(i0) ; str() | float() ; [] ; [i0, i1] ; (i0, *l0)
    [*_, 1]
    {'a': i0} ; {'a': 1, **d0} ; Point(i0, y=1) ; Pair(i0, i1) ; Box(x=i0) ; Frozen(x=0) ; math.pi
""")
ATOMS = r"a a b b c A , \x20 . . \d \w \W \s \S [ab] [^a] [a-c0-9] [^\W\d] é ß Σ k \n - (?i:a)"
ATOMS += r" (?a:\W) (?a:\S) 中 éa"
ASSERTIONS = r"^ $ \b \B \A \Z (?<=a) (?<!\w) (?<=é.)"
REPEATS = "* + ? *? +? ?? {2} {1,2} {0,2}? {2,} {0} *+"
FLAGS = ["(?i)", "(?m)", "(?s)", "(?a)", "(?ia)"]
HOLE = re.compile(r"([$@])([a-zA-Z])")


class Writer:
    def __init__(self, chance):
        self.chance, self.pick = chance, chance.choice

    def maybe(self, options, odds=0.4):
        return self.pick(options) if self.chance.random() < odds else ""

    def fill(self, template, depth, is_wrong=False):
        """With `is_wrong`, the operands may be of any kind."""

        def hole(found):
            mark, kind = found.groups()
            if mark == "@":
                return kind + self.pick("001")
            if is_wrong and kind in VARIABLES and self.chance.random() < 0.5:
                return "v" + self.pick("01")
            return self.expression(kind, depth)

        return HOLE.sub(hole, template)

    def expression(self, kind, depth):
        parts = {"F": self.spec, "P": self.percent, "T": self.time_format, "S": self.slice}
        parts |= {"p": self.pattern, "L": self.flat_pattern, "M": lambda: self.pick(CASES)}
        # Any value, to be made text.
        parts["V"] = lambda: f"plain({self.expression('v', depth)})"
        if kind in parts:
            return parts[kind]()
        if kind in VARIABLES and (kind not in EXPRESSIONS or self.chance.random() > 0.45 * depth):
            literal = self.maybe(LITERALS.get(kind, [""]), 0.25)
            return f"({literal})" if literal else kind + self.pick("001")
        return f"({self.fill(self.pick(EXPRESSIONS[kind]), depth - 1)})"

    def slice(self):
        bounds = [self.maybe(["@n", "@n", "@i", "1", "-1", "None"], 0.6) for _ in range(2)]
        return self.fill(":".join(bounds) + self.maybe([":-1", ":2", ":@n"], 0.3), 0)

    def spec(self):
        parts = [["<", ">", "^", "*^", "0>", "=", "é<"], "++- z#", "0", ["1", "7", "12"], ",,_"]
        precision = self.maybe([".0", ".1", ".2", ".15", ".17"])
        start = "".join(self.maybe(it, 0.25) for it in parts)
        return start + precision + self.maybe("ddfffxXbs%eg", 0.7)

    def percent(self):
        parts = ["--00+ #", ["1", "6"], [".0", ".2", "."]]
        return "%" + "".join(map(self.maybe, parts)) + self.pick("ddffssxXrg")

    def time_format(self):
        directives = self.chance.sample("YymdjHMSfaAbBzZIp%", self.chance.randint(1, 4))
        return "".join(f"%{it}{self.maybe('- /Té')}" for it in directives)

    def pattern(self):
        return f"r'{self.maybe(FLAGS, 0.3)}{self.branches(2)}'"

    def flat_pattern(self):
        """No group of it repeats, so it is quick on a long text too."""
        pieces = [self.pick(["~", "~", "(~)", "(~|ab)"]) for _ in range(self.chance.randint(1, 3))]
        body = "".join(
            it.replace("~", self.piece(0) + self.maybe(["ab", ", "], 0.2)) for it in pieces
        )
        return f"r'{self.maybe(FLAGS, 0.3)}{body}'"

    def branches(self, depth):
        counts = [
            self.chance.randint(0 if depth < 2 else 1, 3) for _ in range(self.pick([1, 1, 2]))
        ]
        return "|".join("".join(self.piece(depth) for _ in range(it)) for it in counts)

    def piece(self, depth):
        if assertion := self.maybe(ASSERTIONS.split(), 0.12):
            return assertion
        name = f"(?P<g{self.chance.randrange(10**6)}>"
        start = depth and self.maybe(["(", "(", "(", "(?:", "(?:", name, "(?=", "(?!"], 0.35)
        atom = f"{start}{self.branches(depth - 1)})" if start else self.pick(ATOMS.split())
        return atom + self.maybe(REPEATS.split(), 0.45)

    def block(self, depth, in_loop, most=2):
        count = self.chance.randint(1, most)
        return "\n".join(self.statement(depth, in_loop) for _ in range(count))

    def statement(self, depth, in_loop):
        if self.chance.random() < 0.1:
            leaving = self.pick(LEAVING + ["break", "continue"] * 5 * in_loop)
            return self.fill(f"if $b:\n    {leaving}", 1)
        if not depth or self.chance.random() < 0.55:
            return self.fill(self.pick(SIMPLE), 1)
        lines = []
        for line in self.pick(COMPOUND).split("|"):
            if line not in ("BLOCK", "LOOP"):
                lines.append(self.fill(line, 1))
                continue
            test = "if (fuel := fuel - 1) < 0:\n    break\n" * (line == "LOOP")
            block = self.block(depth - 1, in_loop or line == "LOOP")
            lines.append(textwrap.indent(test + block, "    "))
        return "\n".join(lines)

    def statements(self):
        body = self.block(2, False, most=5)
        starts = {"fuel": "9", "it": "iter($q)", "ob": "$o"}
        used = [name for name in starts if re.search(rf"\b{name}\b", body)]
        body = "".join(f"{name} = {self.fill(starts[name], 0)}\n" for name in used) + body
        for name in variables(body):
            if name[0] in "dek" and self.chance.random() < 0.5:
                body = f"{name} = {self.fill(self.pick(EXPRESSIONS[name[0]]), 0)}\n{body}"
        return f"global TOTAL\n{body}\nreturn [{', '.join(variables(body) + used)}]"

    def value(self):
        template = self.pick([it for some in EXPRESSIONS.values() for it in some])
        # An operand of another kind could make these take all the memory.
        is_wrong = self.chance.random() < 0.15 and not re.search(r"\*|<<|range|\$n", template)
        return "return " + self.fill(template, self.pick([0, 0, 1, 2]), is_wrong)

    def search(self):
        template, texts = self.pick(SEARCHES), "s0[:9], s1[:9]"
        # On a long text, other patterns would backtrack for hours.
        if self.chance.random() < 0.5:
            template = template.replace("$p", "$L")
            texts = "s0[:3] * 6 + 'ab, ' + s1[:9], s1[:2] + s0[:1] * 17 + 'ab' + s0[-9:]"
        return f"s0, s1 = {texts}\nreturn {self.fill(template, 0)}"

    def function(self, name):
        """Its source, and the nodes of its syntax tree."""
        while True:
            body = self.pick([self.value] * 7 + [self.search, self.statements, self.statements])()
            source = f"def {name}({', '.join(variables(body))}):\n{textwrap.indent(body, '    ')}\n"
            # Some templates do not go together, such as `:=` in a comprehension's iterable.
            try:
                with warnings.catch_warnings(action="ignore"):
                    compile(source, name, "exec")
            except SyntaxError:
                continue
            return source, sum(1 for _ in ast.walk(ast.parse(source)))


def variables(source):
    return sorted(set(re.findall(rf"(?<![\w%\\.-])[{VARIABLES}][01]\b|(?<=-)[inf][01]\b", source)))


def generate(chance, nodes):
    """The sources of `f0`, `f1` and so on, whose syntax trees have at most `nodes` in all."""
    writer, sources = Writer(chance), []
    while True:
        source, size = writer.function(f"f{len(sources)}")
        if size > 700:
            continue
        if (nodes := nodes - size) < 0:
            return sources
        sources.append(source)
