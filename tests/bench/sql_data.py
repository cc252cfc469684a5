"""Makes the queries and data of the SQL sections, with DuckDB.

sql_data.py events ROWS FOLDER            the tables of `queries/`, in a folder for each format
sql_data.py texts tpch|tpcds FOLDER       q1.sql, q2.sql, ...
sql_data.py tpcds SCALE FOLDER            TPC-DS's tables, as Parquet

The last two need the package `duckdb-extension-NAME`, and the DuckDB that it was built for.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import duckdb

FORMATS = {"parquet": "parquet", "csv": "csv", "jsonl": "json"}

# No two events have the same time, nor have two prices, so every query has one right answer.
# A tenth of the users have no events, and a tenth of the events have no user.
TABLES = """
CREATE MACRO draw(i, stream, n) AS (hash(i * 16 + stream) % n::UBIGINT)::BIGINT;
CREATE MACRO moment(seconds) AS TIMESTAMP '2026-01-01' + to_seconds(seconds);

CREATE TABLE events AS SELECT
    i AS id,
    moment(i * 6 + draw(i, 0, 6)) AS ts,
    draw(i, 1, {users}) AS user_id,
    draw(i, 2, {products}) AS product_id,
    'account-' || if(draw(i, 3, 5) > 0, 0, draw(i, 4, {products})) AS account,
    ['US', 'US', 'US', 'IN', 'IN', 'BR', 'DE', 'JP', 'NG', 'MX'][1 + draw(i, 5, 10)] AS country,
    ['view', 'view', 'view', 'click', 'click', 'purchase', 'refund'][1 + draw(i, 6, 7)] AS kind,
    if(draw(i, 7, 50) = 0, NULL, 1 + draw(i, 8, 50000)) AS cents,
    round(-ln((1 + draw(i, 9, 1000000)) / 1000001), 4) AS seconds,
    ['/shop/', '/search/', '/help/'][1 + draw(i, 10, 3)] || draw(i, 11, {users}) AS page
FROM range({rows}) AS t(i);

CREATE TABLE prices AS SELECT
    draw(i, 12, {products}) AS product_id,
    moment(i * 60 + draw(i, 13, 60)) AS ts,
    (100 + draw(i, 14, 20000)) / 100 AS price
FROM range({rows} // 10) AS t(i);

CREATE TABLE users AS SELECT
    i + {users} // 10 AS user_id,
    'user-' || lower(hex(draw(i, 15, 4294967296))) AS name
FROM range({users}) AS t(i);
"""


def events(rows_text: str, folder: Path) -> None:
    rows = int(rows_text)
    duckdb.execute(TABLES.format(rows=rows, users=rows // 5, products=max(rows // 500, 1)))
    for suffix, name in FORMATS.items():
        (folder / suffix).mkdir()
        for table in ["events", "prices", "users"]:
            duckdb.execute(f"COPY {table} TO '{folder}/{suffix}/{table}.{suffix}' (FORMAT {name})")


def load(extension: str) -> None:
    package = find_spec(f"duckdb_extension_{extension}")
    if package is None or not package.submodule_search_locations:
        sys.exit(f"the package duckdb-extension-{extension} is not installed")
    [folder] = package.submodule_search_locations
    [file] = Path(folder).rglob("*.duckdb_extension")
    duckdb.load_extension(str(file))


def texts(suite: str, folder: Path) -> None:
    load(suite)
    for number, query in duckdb.execute(f"SELECT * FROM {suite}_queries()").fetchall():
        (folder / f"q{number}.sql").write_text(query)


def tpcds(scale: str, folder: Path) -> None:
    load("tpcds")
    duckdb.execute(f"CALL dsdgen(sf = {scale})")
    for (table,) in duckdb.execute("SHOW TABLES").fetchall():
        duckdb.execute(f"COPY {table} TO '{folder}/{table}.parquet'")


if __name__ == "__main__":
    job, argument, destination = sys.argv[1:]
    duckdb.execute("SET enable_progress_bar = false")
    {"events": events, "texts": texts, "tpcds": tpcds}[job](argument, Path(destination))
