"""Whether a value is one that a table's field could have given, so that it can keep that type.

`observed.rs` must tell apart any two values that are told apart here.
"""

import re
import struct
from datetime import datetime
from decimal import Decimal
from typing import Any

from ._column_types import OF_CLASS, ColumnType
from ._times import nanoseconds_of

#: The range of each type of ints.
INTS = {f"int{bits}": range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (8, 16, 32)}
INTS |= {f"uint{bits}": range(2**bits) for bits in (8, 16, 32)}
INTS["integer"] = range(-(2**63), 2**63)

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CLOCK = re.compile(r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.([0-9]+))?")
# The whole years that 64 bits of nanoseconds reach.
_NANOSECOND_YEARS = range(1678, 2262)


def fits(of: ColumnType, value: Any) -> bool:
    match of.word, value:
        case (_, None) | ("json", _):
            return True
        case word, int() if word in INTS or word == "unsigned":
            return type(value) is int and value in INTS.get(word, range(2**64))
        case "decimal", Decimal() if value.is_finite():
            digits, scale = map(int, of.arguments)
            return value.as_tuple().exponent == -scale and value.adjusted() < digits - scale
        case "timestamp", datetime() if bool(value.tzinfo) == ("utc" in of.arguments):
            if (digits := int(of.arguments[0])) == 9:
                return value.year in _NANOSECOND_YEARS
            return not (value.microsecond % 10 ** (6 - digits) or nanoseconds_of(value))
        case "float32", float():
            return _is_float32(value)
        case "uuid", str():
            return bool(_UUID.fullmatch(value))
        case "time", str() if clock := _CLOCK.fullmatch(value):
            return len(clock[1] or "") <= int(of.arguments[0])
        case "list", list():
            return all(fits(of.parts[0], it) for it in value)
        case "map", dict():
            return all(
                fits(of.parts[0], key) and fits(of.parts[1], it) for key, it in value.items()
            )
        case "struct", dict():
            types = dict(zip(of.names, of.parts, strict=True))
            return all(name in types and fits(types[name], it) for name, it in value.items())
    return OF_CLASS.get(type(value)) == of


def _is_float32(value: float) -> bool:
    """A script gets a 32-bit float as the float with the same, shortest digits."""
    try:
        stored = struct.pack("<f", value)
        [exact] = struct.unpack("<f", stored)
        texts = (float(f"{exact:.{digits}g}") for digits in range(6, 10))
        return value != value or value == next(
            it for it in texts if struct.pack("<f", it) == stored
        )
    except OverflowError:
        return False
