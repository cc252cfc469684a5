"""What a run gave."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ._error import JobError, Usage
from ._values import kind_of, parse_rows

# How a script that ends in one value, or in `write_json`, writes each record: as a key alone.
_BARE = {"key": "json", "value": "text"}
# Its types tell a job how to read the parts beside it: see `host/src/job/written.rs`.
_MARKER = ".mr-output-v1"


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a query or a script gave. It can be a table of a later run."""

    counters: dict[str, int]
    warnings: list[str]
    #: How many records `max_bad_records` let it skip.
    skipped_records: int
    #: What it printed.
    log: str
    #: The folder of Parquet files that holds the rows, if the run was given one.
    output: Path | None = field(repr=False)
    #: For the operator: what it cost, and the warnings that the author must not see.
    usage: Usage = field(repr=False, compare=False)
    detail: str = field(repr=False, compare=False)
    # The kind of each column, and the rows, as the job wrote them.
    _written: dict[str, str] = field(repr=False)
    _lines: "bytes | Callable[[], bytes]" = field(repr=False)

    @cached_property
    def json_lines(self) -> bytes:
        """The rows as JSON Lines, with every digit."""
        return self._lines if isinstance(self._lines, bytes) else self._lines()

    @cached_property
    def columns(self) -> dict[str, str]:
        """The kind of each key of the `rows`, such as `integer` or `decimal(12,2)`."""
        if self._bare is None:
            return self._written
        return {name: kind_of(row[name] for row in self.rows) for name in self.rows[0]}

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A dict for each row. A pair has a `key` and a `value`, and a lone value a `value`."""
        if self._bare is None:
            return self._parsed
        rows = [each if isinstance(each, dict) else {"value": each} for each in self._bare]
        nulls = dict.fromkeys(name for row in rows for name in row)
        return [nulls | row for row in rows]

    @property
    def value(self) -> Any:
        """The only row, or its only cell. Raises `JobError` unless there is exactly one row."""
        if len(self._parsed) != 1:
            raise JobError(f"the result has {len(self._parsed)} rows, not one value", "usage")
        if self._bare is not None:
            return self._bare[0]
        [row] = self._parsed
        return next(iter(row.values())) if len(row) == 1 else row

    def to_arrow(self) -> Any:
        """The rows as a `pyarrow.Table`. Needs pyarrow."""
        from . import _arrow

        if self.output and self._written != _BARE:
            return _arrow.read_parts(self.output)
        return _arrow.table(self.rows, self.columns, self.json_lines)

    def to_pandas(self) -> Any:
        """The rows as a `pandas.DataFrame`. Needs pandas and pyarrow."""
        # As floats, large integers beside a null would lose digits.
        return self.to_arrow().to_pandas(integer_object_nulls=True)

    def _store(self, folder: Path) -> Path:
        """Where a job can read the rows, with their types. That may be in the empty `folder`."""
        if self.output and self._written != _BARE:
            return self.output
        lines = self.json_lines
        if self._bare is not None:
            lines = "".join(json.dumps(row) + "\n" for row in self.rows).encode()
        elif b"\\\\x" in lines and any("bytes" in kind for kind in self.columns.values()):
            # JSON has lost the bytes that are not UTF-8.
            from . import _arrow

            return _arrow.write(self.to_arrow(), folder / "rows.parquet")
        columns = [
            {"name": name} if kind in ("json", "null") else {"name": name, "type": kind}
            for name, kind in self.columns.items()
        ]
        (folder / "part-00000.jsonl").write_bytes(lines)
        (folder / _MARKER).write_text(json.dumps({"columns": columns}))
        (folder / "_SUCCESS").touch()
        return folder

    @cached_property
    def _bare(self) -> list[Any] | None:
        is_bare = self._written == _BARE and all(not row["value"] for row in self._parsed)
        return [row["key"] for row in self._parsed] if is_bare and self._parsed else None

    @cached_property
    def _parsed(self) -> list[dict[str, Any]]:
        try:
            return parse_rows(self.json_lines, self._written)
        # A nested cell is the app's own JSON, which need not be of its column's type.
        except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            raise JobError(f"Python cannot hold a value of the result: {error}", "usage") from None
