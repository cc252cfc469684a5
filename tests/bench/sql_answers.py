"""sql_answers.py ordered|unordered RIGHT GIVEN: fails, and says why, if two results differ.

Both are CSV files with a header, or both are folders of Parquet. Columns match by position.
"""

import csv
import math
import re
import sys
from pathlib import Path

from peers import duckdb_connection
from yardstick import parts

Row = list[str]
INTEGER = re.compile(r"-?\d+")
# Some engines keep only six places of a decimal average or quotient.
ABSOLUTE_ERROR = 1e-6
# A sum of floats depends on the order of its terms.
RELATIVE_ERROR = 1e-9


def same_cell(right: str, given: str) -> bool:
    if right == given:
        return True
    if INTEGER.fullmatch(right) and INTEGER.fullmatch(given):
        return False
    try:
        return math.isclose(
            float(right), float(given), rel_tol=RELATIVE_ERROR, abs_tol=ABSOLUTE_ERROR
        )
    except ValueError:
        return False


def same_row(right: Row, given: Row) -> bool:
    return len(right) == len(given) and all(map(same_cell, right, given))


def read_csv(file: Path) -> list[Row]:
    with file.open(newline="", encoding="utf-8") as lines:
        # An empty line is a row of one null.
        return [row or [""] for row in csv.reader(lines)][1:]


def csv_difference(right_file: Path, given_file: Path, is_ordered: bool) -> str | None:
    right, given = read_csv(right_file), read_csv(given_file)
    if len(right) != len(given):
        return f"{len(given)} rows, not {len(right)}"
    if not is_ordered:
        # Only to shorten the search: two spellings of one number may sort apart.
        right.sort()
        given.sort()
    for row in right:
        candidates = given[:1] if is_ordered else given
        match = next((other for other in candidates if same_row(row, other)), None)
        if match is None:
            return f"{given[0]} in place of {row}" if is_ordered else f"no row {row}"
        given.remove(match)
    return None


def cast(column: int, stored: str, wanted: str) -> str:
    if (stored, wanted) == ("BIGINT", "TIMESTAMP"):
        # Parquet has no timestamps in seconds, so DataFusion stores those as plain integers.
        return f"epoch_ms(#{column} * 1000)"
    return f"#{column}::{wanted}"


def cells_differ(column: int, kind: str) -> str:
    """The opposite of `same_cell`, in SQL."""
    right, given = f"r{column}", f"g{column}"
    condition = f"{right} IS DISTINCT FROM {given}"
    if kind == "DOUBLE":
        tolerance = f"greatest({ABSOLUTE_ERROR}, {RELATIVE_ERROR} * abs({right}))"
        condition += f" AND (abs({right} - {given}) <= {tolerance}) IS NOT TRUE"
    return f"({condition})"


def parquet_difference(right_folder: Path, given_folder: Path, is_ordered: bool) -> str | None:
    """Rows in any order are sorted first, so their key must come before any inexact column."""
    db = duckdb_connection(keeps_order=True)
    db.execute("SET enable_progress_bar = false")
    right, given = (
        db.read_parquet([str(part) for part in parts(folder)])
        for folder in (right_folder, given_folder)
    )
    if right.shape != given.shape:
        return f"{given.shape} rows and columns, not {right.shape}"
    types = [str(kind) for kind in right.types]
    for side, rows in {"r": right, "g": given}.items():
        casts = enumerate(zip(map(str, rows.types), types, strict=True), 1)
        rows = rows.select(", ".join(f"{cast(n, *kinds)} AS {side}{n}" for n, kinds in casts))
        (rows if is_ordered else rows.order("ALL")).to_table(side)
    differs = " OR ".join(cells_differ(n, kind) for n, kind in enumerate(types, 1))
    row = db.execute(f"FROM r POSITIONAL JOIN g WHERE {differs} LIMIT 1").fetchone()
    return f"{row[len(types) :]} in place of {row[: len(types)]}" if row else None


if __name__ == "__main__":
    order, right_path, given_path = sys.argv[1:]
    difference = parquet_difference if Path(right_path).is_dir() else csv_difference
    sys.exit(difference(Path(right_path), Path(given_path), order == "ordered"))
