"""Data sets, and the catalog that tells the binary of them."""

import json
import math
import os
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol, TypeAlias
from uuid import UUID

from ._result import Result

PathLike: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = str | int | float | Decimal | date | UUID
Where: TypeAlias = Mapping[str, Value | Collection[Value]] | str


class Frame(Protocol):
    """A pandas or Polars frame, an Arrow table, or anything else that gives Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data: TypeAlias = PathLike | Sequence[PathLike] | Frame | Result


class Table:
    """A data set: some rows, how they are read, and which rows and fields the code may see.

    `path` is a file, folder, pattern or `s3://` prefix, or a list of them. It may also be a pandas
    or Polars frame, an Arrow table or an earlier `Result`, which each run copies to its own folder.

    `where` maps each field to the value that it must have, or to a list of values. They are data,
    and are never parsed. It may also be a condition in SQL, which must never hold a user's text,
    or a list of such mappings and conditions, all of which must hold.

    `within={"order_id": "orders.id"}` shows only the rows whose `order_id` is the `id` of a row
    that the table `orders` shows.

    `mask` shows of a field only its `"hash"`, its `"year"` or its `"last(4)"` characters. A hash is
    keyed by the file `mask_key`.

    `hide` names fields to withhold, and `fields` the only ones to show. These take paths such as
    `user.phone`. `about` and the `notes` on fields are for `describe`.

    Any other keyword is a reading flag, as in `delimiter=";"`, `null=["NA"]` or
    `type={"amount": "decimal(12,2)"}`.
    """

    def __init__(
        self,
        path: Data,
        *,
        where: Where | Sequence[Where] | None = None,
        within: Mapping[str, str] | None = None,
        mask: Mapping[str, str] | None = None,
        mask_key: PathLike | None = None,
        hide: Collection[str] = (),
        fields: Collection[str] | None = None,
        about: str = "",
        notes: Mapping[str, str] | None = None,
        **reading: str | int | Sequence[str] | Mapping[str, str],
    ) -> None:
        self._data: list[str] | Frame | Result
        if isinstance(path, str | os.PathLike):
            self._data = [_absolute(path)]
        elif isinstance(path, Sequence):
            self._data = [_absolute(each) for each in path]
        elif isinstance(path, Result) or hasattr(path, "__arrow_c_stream__"):
            self._data = path
        else:
            raise TypeError(f"a table is a path, a frame or a Result, not {type(path).__name__}")
        keys = {
            "where": where,
            "within": within,
            "mask": mask,
            "mask-key": mask_key and _absolute(mask_key),
            "hide": hide,
            "fields": fields,
            "about": about,
            "notes": notes,
            **reading,
        }
        # Written out at once, so that a list which changes later cannot change what is shown.
        given = ((key, value) for key, value in keys.items() if value is not None)
        self._toml = "".join(f"{_toml(key)} = {_toml(value)}\n" for key, value in given)

    def _section(self, name: str, folder: Path) -> str:
        """Its part of a catalog. Rows that are in memory are written to the new `folder`."""
        paths = self._data if isinstance(self._data, list) else [str(_store(self._data, folder))]
        return f"[{_toml(name)}]\npath = {_toml(paths)}\n{self._toml}"


Tables: TypeAlias = Mapping[str, Table | Data]


def catalog(tables: Tables, folder: Path) -> str:
    """The text of a catalog with these data sets. It may name new files in `folder`."""
    if not tables:
        raise ValueError('give at least one table, as in {"orders": mr.Table("lake/orders")}')
    return "".join(
        (table if isinstance(table, Table) else Table(table))._section(
            str(name), folder / f"rows-{n}"
        )
        for n, (name, table) in enumerate(tables.items())
    )


def _store(data: Frame | Result, folder: Path) -> Path:
    folder.mkdir()
    if isinstance(data, Result):
        return data._store(folder)
    path = folder / "rows.parquet"
    # Polars needs no pyarrow.
    if write_parquet := getattr(type(data), "write_parquet", None):
        write_parquet(data, str(path))
        return path
    from . import _arrow

    return _arrow.write(data, path)


def _absolute(path: PathLike) -> str:
    text = os.fspath(path)
    return text if not text or text.startswith("s3://") else os.path.join(os.getcwd(), text)


def _toml(value: object) -> str:
    if isinstance(value, str):
        # TOML has every escape that JSON writes, and needs one for DEL too.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return int.__repr__(value)
    if isinstance(value, float) and math.isfinite(value):
        return float.__repr__(value)
    if isinstance(value, Decimal) and value.is_finite():
        return f"{value:f}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return _toml(str(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(str(k))} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, Collection) and not isinstance(value, bytes | bytearray):
        return "[" + ", ".join(map(_toml, value)) + "]"
    # A tenant that is None is a bug in the caller, and must not pass for a filter.
    raise TypeError(f"a table's settings take text, numbers, booleans and dates, not {value!r}")
