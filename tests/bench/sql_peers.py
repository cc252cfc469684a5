"""sql_peers.py PEER QUERY.sql OUT TABLE...: one query on DuckDB, DataFusion, Polars or Spark.

A table is named after its file, and the engine finds its types. If OUT is `-`, the result is
printed as CSV. Otherwise it is written as Parquet into the new folder OUT.
"""

import csv
import os
import resource
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from peers import THREADS, duckdb_connection, spark_session


def print_csv(names: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(names)
    writer.writerows(rows)


def only_part(out: Path) -> str:
    out.mkdir()
    return str(out / "part-0.parquet")


def run_duckdb(query: str, out: Path | None, tables: list[Path]) -> None:
    db = duckdb_connection(keeps_order=True)
    db.execute("SET enable_progress_bar = false")
    # PostgreSQL's meanings, which `mr` has too.
    db.execute("SET integer_division = true; SET default_null_order = 'postgres'")
    for table in tables:
        db.execute(f"CREATE VIEW {table.stem} AS SELECT * FROM '{table}'")
    if out:
        db.execute(f"COPY ({query}) TO '{only_part(out)}'")
    else:
        db.execute(query)
        print_csv([column[0] for column in db.description], db.fetchall())


def run_datafusion(query: str, out: Path | None, tables: list[Path]) -> None:
    from datafusion import SessionConfig, SessionContext

    context = SessionContext(SessionConfig().with_target_partitions(THREADS))
    for table in tables:
        register = getattr(context, f"register_{format_of(table)}")
        register(table.stem, str(table), file_extension=table.suffix)
    frame = context.sql(query)
    if out:
        frame.write_parquet(only_part(out), compression="snappy")
    else:
        result = frame.to_arrow_table()
        columns = [column.to_pylist() for column in result.columns]
        print_csv(result.column_names, zip(*columns, strict=True))


def run_polars(query: str, out: Path | None, tables: list[Path]) -> None:
    os.environ["POLARS_MAX_THREADS"] = str(THREADS)
    # A join that is planned as a cross product must fail before it takes the machine down.
    half_of_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    resource.setrlimit(resource.RLIMIT_DATA, (half_of_memory, half_of_memory))
    import polars as pl

    def scan(table: Path) -> pl.LazyFrame:
        if table.suffix == ".csv":
            return pl.scan_csv(table, try_parse_dates=True)
        return pl.scan_ndjson(table) if table.suffix == ".jsonl" else pl.scan_parquet(table)

    frame = pl.SQLContext({table.stem: scan(table) for table in tables}).execute(query)
    if out:
        frame.sink_parquet(only_part(out), compression="snappy", engine="streaming")
    else:
        result = frame.collect(engine="streaming")
        print_csv(result.columns, result.iter_rows())


def run_spark(query: str, out: Path | None, tables: list[Path]) -> None:
    spark = spark_session()
    spark.conf.set("spark.sql.ansi.doubleQuotedIdentifiers", "true")
    spark.conf.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
    for table in tables:
        rows = spark.read.load(str(table), format_of(table), header=True, inferSchema=True)
        rows.createOrReplaceTempView(table.stem)
    frame = spark.sql(query)
    if out:
        frame.write.parquet(str(out))
    else:
        print_csv(frame.columns, frame.collect())


def format_of(table: Path) -> str:
    return {".parquet": "parquet", ".csv": "csv", ".jsonl": "json"}[table.suffix]


if __name__ == "__main__":
    peer, source, destination, *files = sys.argv[1:]
    engines = {
        "duckdb": run_duckdb,
        "datafusion": run_datafusion,
        "polars": run_polars,
        "spark": run_spark,
    }
    engines[peer](
        Path(source).read_text().strip().removesuffix(";"),
        None if destination == "-" else Path(destination),
        [Path(file) for file in files],
    )
