"""What the two loops share: the meaning of all that is not a plain, common value.

The native loop handles the common cases itself, and calls these functions for the rest. So
Python's meaning and its errors are the same in both.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from ._cells import column_printer, parser
from ._column_types import ColumnType
from ._errors import Reject
from ._names import LooseRow
from ._plan import Input, InputField, Pairs, Rows
from ._task import Cells

NOT_UTF8 = "the line is not UTF-8; name its encoding with --encoding"


def outputs(result: Any) -> Iterable[Any]:
    """The records in what a function returned."""
    if result is None:
        return ()
    is_one = isinstance(result, tuple | Mapping | str | bytes | bytearray)
    return (result,) if is_one or not isinstance(result, Iterable) else result


def as_pair(record: Any) -> tuple[Any, Any]:
    """For a shuffle."""
    if isinstance(record, tuple | list) and len(record) == 2:
        return record[0], record[1]
    advice = "write `yield key, value`"
    if isinstance(record, Mapping):
        advice += ', or group rows with group_by("field")'
    raise TypeError(f"expected a (key, value) pair, got {record!r:.80}; {advice}")


def _plain(of: ColumnType) -> ColumnType:
    """For the native loop, which prints the usual values of the usual types itself."""
    return of if of.is_python_json else of.widened()


class PairLayout:
    """How records become the two columns of a job's output."""

    def __init__(self, output: Pairs) -> None:
        self.types = [_plain(output.key), _plain(output.value)]
        self.printers = [
            column_printer("the key", output.key, inferred=False),
            column_printer("the value", output.value, inferred=False),
        ]

    def cells(self, record: Any) -> Sequence[Any]:
        """A record that is not a pair stands alone on its line."""
        return record if isinstance(record, tuple | list) and len(record) == 2 else (record, None)

    def printed(self, record: Any) -> Cells:
        """`None` is written as nothing."""
        cells = zip(self.printers, self.cells(record), strict=True)
        return [b"" if cell is None else write(cell) for write, cell in cells]


class RowLayout:
    """How records become the named columns of a job's output."""

    def __init__(self, output: Rows) -> None:
        self.names = [name for name, _ in output.columns]
        self.types = [_plain(of) for _, of in output.columns]
        self.inferred = output.inferred
        self.printers = [
            column_printer(f"the column {name!r}", of, output.inferred)
            for name, of in output.columns
        ]

    def cells(self, record: Any) -> Sequence[Any]:
        names = self.names
        if isinstance(record, Mapping) and self.inferred:
            if others := [name for name in record if name not in names]:
                raise TypeError(
                    f"a row has the field {others[0]!r}, beside the columns {names} that were "
                    "inferred; list them all, as in write_rows([...])"
                )
            return [record.get(name) for name in names]
        if isinstance(record, Mapping) and all(map(record.__contains__, names)):
            return [record[name] for name in names]
        if isinstance(record, Mapping) and all(map((row := LooseRow(record)).__contains__, names)):
            return [row[name] for name in names]
        if isinstance(record, tuple | list) and len(record) == len(names):
            return record
        if len(names) == 1 and not isinstance(record, Mapping | tuple | list):
            return [record]
        raise TypeError(f"expected a tuple or dict of the columns {names}, got {record!r:.80}")

    def printed(self, record: Any) -> Cells:
        cells = zip(self.printers, self.cells(record), strict=True)
        return [None if cell is None else write(cell) for write, cell in cells]


class FieldReader:
    """How the text in one field becomes values, and what is wrong with a value that is not one."""

    def __init__(self, input: Input, field: InputField) -> None:
        self.field, self.name = field, field.name
        #: The only text that a typed field leaves to be parsed is JSON.
        self.kind = kind = field.parse or object
        self.parse = parser(kind)
        self.is_table = input.known is not None
        #: Takes the text of nearly every cell, and has no effects. For the rest, there is `read`.
        self.quick = _QUICK.get(kind)

    def read(self, cell: bytes) -> Any:
        try:
            return self.parse(cell)
        except UnicodeDecodeError:
            why = "is not UTF-8; name its encoding with --encoding"
        except (ValueError, ArithmeticError, KeyError):
            kind = getattr(self.kind, "__name__", self.kind)
            why = f"is {cell.decode()!r:.80}, which is not a valid {kind}"
            why += self._advice()
        raise Reject(f"the field {self.name!r} {why}")

    def out_of_range(self) -> Reject:
        why = "has a date outside the years 1 to 9999, which Python cannot hold"
        return Reject(f"the field {self.name!r} {why}{self._advice()}")

    def _advice(self) -> str:
        advice = f"; to read it as text, pass types={{{self.name!r}: str}} to mr.table"
        return advice if self.is_table else ""


def wide_decimal(digits: bytes, scale: int) -> Decimal:
    """From the 32 bytes that a batch has for it."""
    return Decimal(f"{int.from_bytes(digits, 'little', signed=True)}E-{scale}")


_QUICK: dict[object, Callable[[str], Any]] = {
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    Decimal: Decimal,
}


def field_readers(input: Input) -> list[FieldReader]:
    return [FieldReader(input, field) for field in input.fields]
