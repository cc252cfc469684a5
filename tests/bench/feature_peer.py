"""Polars' side of the section `features`.

feature_peer.py make FOLDER ROWS SHEET_ROWS    writes the table of parcels in each format
feature_peer.py copy PATH FOLDER               writes that Parquet file as a Delta table
feature_peer.py JOB PATH                       prints that job's result as CSV
"""

import sys
from collections.abc import Callable
from pathlib import Path

import polars as pl

Read = Callable[[Path], pl.LazyFrame]
READERS: dict[str, Read] = {
    ".parquet": pl.scan_parquet,
    ".csv": pl.scan_csv,
    ".arrow": pl.scan_ipc,
    ".delta": pl.scan_delta,
    ".xlsx": lambda path: pl.read_excel(path).lazy(),
    ".log": lambda path: pl.scan_csv(
        path, has_header=False, new_columns=["line"], separator="\0", quote_char=None
    ),
}


def parcels(rows: int) -> pl.DataFrame:
    def drawn(seed: int, values: int) -> pl.Expr:
        return (pl.col("id").hash(seed) % values).cast(pl.Int64)

    return pl.select(id=pl.int_range(rows)).with_columns(
        carrier=pl.format("carrier-{}", drawn(1, 12)),
        depot=drawn(2, 300),
        sent=pl.date(2026, 1, 1) + pl.duration(days=pl.col("id") * 365 // rows),
        grams=drawn(3, 30_000),
        size=pl.format("{}x{}x{} cm", drawn(4, 90) + 1, drawn(5, 60) + 1, drawn(6, 40) + 1),
    )


def make(folder: Path, rows: int, sheet_rows: int) -> None:
    table = parcels(rows)
    table.write_parquet(folder / "parcels.parquet")
    table.write_csv(folder / "parcels.csv")
    table.write_ipc(folder / "parcels.arrow")
    for part in table.iter_slices(rows // 20):
        part.write_delta(folder / "parcels.delta", mode="append")
    parcels(sheet_rows).write_excel(folder / "parcels.xlsx")
    trace = "\n\tat Scale.weigh(Scale.java:41)\n\tat Belt.run(Belt.java:7)"
    end = pl.when(pl.col("grams") > 27_000).then(pl.lit(trace)).otherwise(pl.lit(""))
    log = table.select(pl.format("{} {} weighed parcel {}{}", "sent", "carrier", "id", end))
    log.write_csv(folder / "parcels.log", include_header=False, quote_style="never")
    depots = pl.select(id=pl.int_range(300)).with_columns(region=pl.col("id") % 3)
    depots.write_parquet(folder / "depots.parquet")


def totals(rows: pl.LazyFrame, value: pl.Expr | None = None) -> pl.LazyFrame:
    total = (pl.col("grams") if value is None else value).sum()
    return rows.group_by("carrier").agg(total=total).sort("carrier")


def volume(size: str) -> int:
    length, width, height = size.removesuffix(" cm").split("x")
    return int(length) * int(width) * int(height)


def traces(lines: pl.LazyFrame) -> pl.LazyFrame:
    carrier = pl.col("line").str.extract(r"^\d{4}-\S+ (\S+)").forward_fill()
    return totals(lines.with_columns(carrier=carrier), pl.col("line").str.contains("Belt"))


def main(job: str, path: Path) -> None:
    rows = READERS[path.suffix](path)
    if job == "function":
        rows = totals(rows, pl.col("size").map_elements(volume, return_dtype=pl.Int64))
    elif job == "december":
        rows = totals(rows.filter(pl.col("sent") >= pl.date(2026, 12, 1)))
    elif job == "region":
        depots = pl.scan_parquet(path.with_name("depots.parquet")).filter(region=1)
        rows = totals(rows.join(depots, left_on="depot", right_on="id", how="semi"))
    else:
        rows = traces(rows) if job == "traces" else totals(rows)
    print(rows.collect().write_csv(), end="")


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    elif sys.argv[1] == "copy":
        pl.read_parquet(sys.argv[2]).write_delta(sys.argv[3])
    else:
        main(sys.argv[1], Path(sys.argv[2]))
