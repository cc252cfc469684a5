"""Keys and values as bytes, between a map and a reduce and between steps.

Keys are equal and compare bytewise as they do in Python. A `str` is its UTF-8; any other key starts
with a tag that no UTF-8 starts with. Equal keys such as `1`, `1.0` and `True` have the same bytes,
so a key that is not "plain", the one that those bytes decode to, also travels beside its value.
The native loop writes the same bytes for keys, and has a format of its own for values.
"""

import marshal
import math
import pickle
import struct
from datetime import UTC, date, datetime
from decimal import Decimal
from operator import eq
from typing import Any

from ._doubts import check_ordered
from ._times import parse_time, with_all_digits

_NONE, _NUMBER, _BYTES, _DATE, _DATETIME, _TUPLE = (
    bytes([tag]) for tag in (247, 249, 252, 253, 254, 255)
)

# Ends each item of a tuple. Zeros within an item are escaped, so a prefix sorts first.
_END, _ZERO = b"\0\0", b"\0\xff"
# A whole number starts with its sign and length: in one byte, or from this length on in three.
_LONG = 127
# The most bytes and digits that a number in a key may have.
_NUMBER_BYTES, _NUMBER_DIGITS = 4096, 9000
_LEAST, _GREATEST, _NAN = b"\0", b"\xff\xff", b"\xff\xff\xff"
# Where a fraction lies beside the nearest float.
_BELOW, _EXACT, _ABOVE = b"\0", b"\1", b"\2"
_SIGN, _ALL = 1 << 63, (1 << 64) - 1
_INVERT = bytes(reversed(range(256)))

# The last version that writes no back-references, so that equal values have the same bytes.
_MARSHAL_VERSION = 2
_MARSHALLED_BYTES = b"s"
_MARSHALLED_AS_THEY_ARE = frozenset({str, bytes, int, float, complex, bool, type(None)})
_NEVER_CHANGE = _MARSHALLED_AS_THEY_ARE | {Decimal, date, datetime}
_PICKLED = b"\xffpickle"


def encode_key(key: Any) -> bytes:
    if isinstance(key, str):
        return key.encode()
    if isinstance(key, tuple):
        return _TUPLE + b"".join([encode_key(item).replace(b"\0", _ZERO) + _END for item in key])
    if isinstance(key, int):
        return _NUMBER + _encode_int(key)
    if isinstance(key, float | Decimal):
        return _NUMBER + _encode_real(key)
    if isinstance(key, bytes):
        return _BYTES + key
    if isinstance(key, datetime):
        return _DATETIME + with_all_digits(_in_utc(key)).encode()
    if isinstance(key, date):
        return _DATE + key.isoformat().encode()
    if key is None:
        return _NONE
    raise TypeError(
        f"cannot sort or group by a {type(key).__name__}: "
        "use str, int, float, Decimal, bool, bytes, date, datetime, None or a tuple of these"
    )


def descending(key: Any) -> bytes:
    """A key that sorts in the opposite order."""
    check_ordered(key)
    return encode_key((key,)).translate(_INVERT)


def is_plain(key: Any) -> bool:
    kind = type(key)
    if kind is tuple:
        return all(map(is_plain, key))
    if kind is float:
        return not key.is_integer()
    if kind is datetime:
        return key.tzinfo is UTC or key.tzinfo is None
    return key is None or kind in (str, int, bytes, date)


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time


def order_key(value: Any) -> tuple[Any, ...]:
    """Compares as a shuffle's keys do, but takes any type that `<` does.

    `<` itself fails for `None`, and misleads for NaN and in an hour that a zone repeats.
    """
    if isinstance(value, str):
        return 0, value
    if value is None:
        return (1,)
    if isinstance(value, datetime):
        return 2, _in_utc(value)
    if isinstance(value, tuple):
        return 4, tuple(map(order_key, value))
    return (2, value) if value == value else (3,)


def order_keys(values: list[Any]) -> list[Any]:
    """Keys that compare with each other as those of `order_key` do. Most values are their own."""
    kinds = set(map(type, values))
    if kinds == {datetime}:
        are_plain = all(it.tzinfo is UTC or it.tzinfo is None for it in values)
    elif kinds <= {int, bool, float, Decimal}:
        are_plain = all(map(eq, values, values))
    else:
        are_plain = kinds in ({str}, {date})
    return values if are_plain else list(map(order_key, values))


def encode_spelling(key: Any) -> bytes | None:
    """What must travel beside the value for the reducer to get `key` as it is, if anything."""
    if is_plain(key):
        return None
    try:
        return encode_value(key)
    except (pickle.PicklingError, AttributeError):
        # Its class is local to a function. The plain key is at least equal to it.
        return None


def _encode_int(number: int) -> bytes:
    size = (number.bit_length() + 7) // 8
    if size > _NUMBER_BYTES:
        raise OverflowError(f"a number in a key is at most {8 * _NUMBER_BYTES} bits")
    if number >= 0:
        head = bytes([128 + size]) if size < _LONG else b"\xff" + size.to_bytes(2)
        return head + number.to_bytes(size)
    head = bytes([128 - size]) if size < _LONG else b"\1" + (0xFFFF - size).to_bytes(2)
    return head + (number + (1 << 8 * size)).to_bytes(size)


def _encode_real(number: float | Decimal) -> bytes:
    """The whole number at or below it; then, for a fraction, the nearest float and the rest."""
    exact = Decimal(number)
    if not exact.is_finite():
        return _NAN if exact.is_nan() else _GREATEST if number > 0 else _LEAST
    if exact and exact.adjusted() > _NUMBER_DIGITS:
        raise OverflowError(f"a number in a key has at most {_NUMBER_DIGITS} digits")
    whole = math.floor(number)
    if whole == number:
        return _encode_int(whole)
    nearest = float(number)
    bits = int.from_bytes(struct.pack(">d", nearest))
    start = _encode_int(whole) + (bits ^ (_ALL if bits & _SIGN else _SIGN)).to_bytes(8)
    if exact == nearest:
        return start + _EXACT
    return start + (_BELOW if exact < nearest else _ABOVE) + _encode_digits(exact)


def _encode_digits(number: Decimal) -> bytes:
    """Magnitude, then digits. Trailing zeros go, because 1.50 and 1.5 are one key."""
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    size = (number.adjusted() + _SIGN).to_bytes(8) + digits.encode() + b"."
    return size if number > 0 else size.translate(_INVERT)


def _decode_number(data: bytes) -> int | float | Decimal:
    if data in (_LEAST, _GREATEST, _NAN):
        return {_LEAST: -math.inf, _GREATEST: math.inf, _NAN: math.nan}[data]
    negative, size, start = data[0] < 128, abs(data[0] - 128), 1
    if size == _LONG:
        size, start = int.from_bytes(data[1:3].translate(_INVERT if negative else None)), 3
    fraction = data[start + size :]
    if not fraction:
        return int.from_bytes(data[start:]) - (negative << 8 * size)
    if fraction[8:] == _EXACT:
        bits = int.from_bytes(fraction[:8])
        return float(struct.unpack(">d", (bits ^ (_SIGN if bits & _SIGN else _ALL)).to_bytes(8))[0])
    digits = fraction[9:].translate(_INVERT if negative else None)
    exponent = int.from_bytes(digits[:8]) - _SIGN + 1
    return Decimal(f"{'-' * negative}0.{digits[8:-1].decode()}e{exponent}")


def decode_key(data: bytes) -> Any:
    if data < _NONE:
        return data.decode()
    tag, body = data[:1], data[1:]
    if tag == _TUPLE:
        return tuple([decode_key(item.replace(_ZERO, b"\0")) for item in body.split(_END)[:-1]])
    if tag == _NUMBER:
        return _decode_number(body)
    if tag in (_DATE, _DATETIME):
        return (date.fromisoformat if tag == _DATE else parse_time)(body.decode())
    return body if tag == _BYTES else None


def encode_value(value: Any) -> bytes:
    try:
        data = marshal.dumps(value, _MARSHAL_VERSION)
        if _MARSHALLED_BYTES not in data or not _holds_buffer(value):
            return data
    except ValueError:
        pass
    return _PICKLED + pickle.dumps(value)


def snapshot(value: Any) -> Any:
    """`value` as it is now, whatever is done to it later: what a shuffle would make of it."""
    if type(value) in _NEVER_CHANGE:
        return value
    return decode_value(encode_value(value))


def _holds_buffer(value: Any) -> bool:
    """Whether `marshal` has turned a `bytearray` or the like within `value` into `bytes`."""
    kind = type(value)
    if kind in (tuple, list, dict, set, frozenset):
        return any(map(_holds_buffer, value.items() if kind is dict else value))
    return kind not in _MARSHALLED_AS_THEY_ARE


def decode_value(data: bytes) -> Any:
    """The bytes were written by this same app, so they are trusted as far as it is."""
    if data.startswith(_PICKLED):
        return pickle.loads(data.removeprefix(_PICKLED))
    return marshal.loads(data)
