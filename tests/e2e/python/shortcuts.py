"""A script: for each seed, checks the runtime's shortcuts against the functions behind them."""

import _strptime
import json
import random
import urllib.parse
import warnings
from datetime import datetime, timedelta, timezone

import mr

CASES = 500

DIRECTIVES = ["%Y", "%y", "%m", "%b", "%d", "%H", "%M", "%S", "%f", "%z", "%B", "%j", "%%", "%"]
BETWEEN = ["", "", "-", "/", ":", " ", "  ", "T", ".", "0", "\t", "'", "(", "é"]
FORMATS = ["%Y-%m-%d", "%d/%b/%Y:%H:%M:%S %z", "%Y%m%d%H%M%S%f", "%y-%m-%dT%H:%M:%S.%f%z", "%H:%M"]
NUMBERS = """0 -0 -0.0 1 01 1.0 1. .5 1e5 1E-400 1e400 0.1 5e-324 2.2250738585072011e-308 NaN
    -Infinity 9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809
    18446744073709551616 9007199254740993.0 0.30000000000000004441 true false null"""
TEXTS = r""" "" "a" "é" "\u00e9" "\ud83d\ude00" "\ud83d" "\u0000" "\n" "\/" "\x" """
URL_PARTS = ["HTTP:", "a+b.c:", "1a:", ":", "//", "/", "?", "#", "host", "u@h:80", "[::1]", "a=b"]


def damaged(r, text, marks):
    """Half of the time, with a character added, changed or dropped."""
    if r.random() < 0.5:
        return text
    at = r.randrange(len(text) + 1)
    return text[:at] + r.choice(["", *marks]) + text[at + r.randrange(2) :]


def a_time(r):
    parts = [r.choice(DIRECTIVES) + r.choice(BETWEEN) for _ in range(r.randrange(6))]
    format = r.choice(FORMATS) if r.random() < 0.5 else "".join(parts)
    zone = timezone(timedelta(minutes=r.choice([0, r.randrange(-1439, 1440)])))
    since = timedelta(r.randrange(-300_000, 300_000), r.randrange(86_400), r.randrange(10**6))
    time = datetime(2000, 1, 1, tzinfo=zone) + since
    text = format.replace("%z", r.choice([f"{time:%z}", f"{time:%:z}", "Z"]))
    for directive in DIRECTIVES[:-2]:
        text = text.replace(directive, time.strftime(directive))
    return datetime, damaged(r, text, "0012345699 :+-Zzt٣"), format


def json_value(r, depth):
    match r.randrange(5 if depth else 3):
        case 0 | 1 as kind:
            return r.choice([NUMBERS, TEXTS][kind].split())
        case 2:
            return repr(r.random() * 10.0 ** r.randrange(-320, 25))
        case 3:
            return f"[{', '.join(json_value(r, depth - 1) for _ in range(r.randrange(4)))}]"
    keys = r.choices(TEXTS.split()[:4], k=r.randrange(4))
    return "{" + ",".join(f"{key}: {json_value(r, depth - 1)}" for key in keys) + "}"


def a_document(r):
    return (damaged(r, json_value(r, 3), ' \t\n\r\f\0\x7f\xa0,"\\]}e-9\ud800'),)


def an_address(r):
    address = "".join(r.choices(URL_PARTS, k=r.randrange(7)))
    scheme, has_fragments = r.choice(["", "", None, "ftp"]), r.random() < 0.9
    return damaged(r, address, " \t\n\0\x7f[]:/?#é℀"), scheme, has_fragments


def outcome(function, arguments):
    try:
        return ascii(function(*arguments))
    except Exception as error:
        return f"raised {error!a}"


def check(seed):
    r = random.Random(seed)
    warnings.simplefilter("error")
    for shortcut, make in [
        (_strptime._strptime_datetime_datetime, a_time),
        (json._default_decoder.decode, a_document),
        (urllib.parse._urlsplit, an_address),
    ]:
        valid = 0
        for arguments in (make(r) for _ in range(CASES)):
            ours, theirs = outcome(shortcut, arguments), outcome(shortcut.__wrapped__, arguments)
            assert ours == theirs, f"{arguments!a} gave {ours}, not {theirs}"
            valid += not ours.startswith("raised")
        assert valid > CASES // 5, f"{make.__name__} made only {valid} valid cases"
    return "agreed", 1


job = mr.lines().map(check).sum_by_key()
