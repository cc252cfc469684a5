"""Arrow tables, to and from a job. This is the only module that needs pyarrow."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

from mr._column_types import ColumnType

from ._values import holds

_ALIASES = {
    "text": "string",
    "uuid": "string",
    "bytes": "binary",
    "boolean": "bool",
    "integer": "int64",
    "unsigned": "uint64",
    "float": "float64",
    "date": "date32",
}
_UNITS = {"3": "ms", "6": "us", "9": "ns"}
_DECIMAL128_DIGITS = 38


def write(frame: Any, path: Path) -> Path:
    """Writes a pandas frame, or anything that gives Arrow, as Parquet."""
    if hasattr(frame, "to_parquet") and hasattr(frame, "index"):
        # An index without a name only numbers the rows.
        named = [name for name in frame.index.names if name not in (None, *frame.columns)]
        frame = frame.reset_index(named) if named else frame
        frame = pyarrow.Table.from_pandas(frame, preserve_index=False)
    parquet.write_table(pyarrow.table(frame), path)
    return path


def read_parts(folder: Path) -> Any:
    parts = sorted(folder.glob("part-*"), key=lambda part: (len(part.name), part.name))
    if not parts:
        raise FileNotFoundError(f"{folder} has no parts; a named output has a folder of its own")
    return pyarrow.concat_tables(parquet.ParquetFile(part).read() for part in parts)


def table(rows: Sequence[Mapping[str, Any]], kinds: Mapping[str, str], json_lines: bytes) -> Any:
    columns = {}
    for name, kind in kinds.items():
        of = ColumnType.parse(kind)
        if of.word == "timestamp" and of.arguments[0] == "9":
            # A `datetime` has no nanoseconds.
            texts = [json.loads(line)[name] for line in json_lines.splitlines()]
            columns[name] = pyarrow.array(texts, pyarrow.string()).cast(_type(of))
        else:
            columns[name] = _array([row[name] for row in rows], of)
    return pyarrow.table(columns)


def _array(values: list[Any], of: ColumnType) -> Any:
    """A column with JSON in it gets the type that its values share, or else holds their JSON."""
    try:
        return pyarrow.array(values, None if holds(of, ["json"]) else _type(of))
    except (pyarrow.ArrowException, OverflowError):
        return pyarrow.array([None if it is None else json.dumps(it, default=str) for it in values])


def _type(of: ColumnType) -> Any:
    parts = [_type(part) for part in of.parts]
    match of.word:
        case "list":
            return pyarrow.list_(*parts)
        case "map":
            return pyarrow.map_(*parts)
        case "struct":
            return pyarrow.struct(zip(of.names, parts, strict=True))
        case "decimal":
            precision, scale = map(int, of.arguments)
            fitting = pyarrow.decimal128 if precision <= _DECIMAL128_DIGITS else pyarrow.decimal256
            return fitting(precision, scale)
        case "timestamp":
            return pyarrow.timestamp(
                _UNITS[of.arguments[0]], "UTC" if "utc" in of.arguments else None
            )
        case "time":
            unit = _UNITS[of.arguments[0]]
            return (pyarrow.time32 if unit == "ms" else pyarrow.time64)(unit)
    return pyarrow.type_for_alias(_ALIASES.get(of.word, of.word))
