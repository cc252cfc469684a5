"""Makes the queries and data of the SQL sections, with DuckDB.

sql_data.py events ROWS FOLDER            the tables of `queries/`, in a folder for each format
sql_data.py jobs ROWS FOLDER              the tables of `jobs/`, as Parquet
sql_data.py texts tpch|tpcds FOLDER       q1.sql, q2.sql, ...
sql_data.py tpcds SCALE FOLDER            TPC-DS's tables, as Parquet

The last two need the package `duckdb-extension-NAME`, and the DuckDB that it was built for.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import duckdb

FORMATS = {"parquet": "parquet", "csv": "csv", "jsonl": "json"}

MACROS = """
CREATE MACRO draw(i, stream, n) AS (hash(i * 16 + stream) % n::UBIGINT)::BIGINT;
CREATE MACRO moment(seconds) AS TIMESTAMP '2026-01-01' + to_seconds(seconds);
CREATE MACRO money(cents) AS (cents / 100)::DECIMAL(12, 2);
CREATE MACRO tier(n) AS ['basic', 'plus', 'gold'][1 + n];
"""

# No two events have the same time, nor have two prices, so every query has one right answer.
# A tenth of the users have no events, and a tenth of the events have no user.
TABLES = """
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

# No two rows of a table have the same time. A few entries are in only one ledger, or differ.
JOB_TABLES = """
CREATE TABLE accounts AS SELECT
    i AS id, 'holder-' || draw(i, 0, 1000000) AS name, tier(draw(i, 1, 3)) AS tier,
    money(draw(i, 2, 10000000)) AS balance
FROM range({rows}) AS t(i);

CREATE TABLE changes AS SELECT
    draw(i, 3, {rows} + {rows} // 20) AS id,
    moment(draw(i, 4, 80000)) + to_microseconds(i) AS ts,
    if(draw(i, 5, 10) = 0, 'delete', 'upsert') AS op, 'renamed-' || i AS name,
    tier(draw(i, 6, 3)) AS tier, money(draw(i, 7, 10000000)) AS balance
FROM range({rows} // 10) AS t(i);

CREATE TABLE sales AS SELECT
    i AS id, moment(i * 30 + draw(i, 8, 30)) AS ts, draw(i, 9, {rows} // 10)::INTEGER AS customer,
    tier(draw(i, 10, 3)) AS tier, 'shop-' || draw(i, 11, 2000) AS shop,
    ['EUR', 'GBP', 'JPY', 'NOK'][1 + draw(i, 12, 4)] AS currency,
    money(draw(i, 13, 50000)) AS amount
FROM range({rows}) AS t(i);

CREATE TABLE rates AS SELECT
    ['EUR', 'GBP', 'JPY', 'NOK'][1 + i % 4] AS currency, moment(i * 300) AS ts,
    (5000 + draw(i, 14, 10000)) / 10000 AS rate
FROM range({rows} // 10) AS t(i);

CREATE TABLE ours AS SELECT 'TX' || i AS ref, money(draw(i, 15, 50000)) AS amount
FROM range({rows}) AS t(i) WHERE draw(i, 0, 100) > 0;

CREATE TABLE bank AS SELECT
    'TX' || i AS reference, money(draw(i, 15, 50000) + if(draw(i, 1, 50) = 0, 7, 0)) AS paid
FROM range({rows}) AS t(i) WHERE draw(i, 2, 100) > 0 ORDER BY hash(i);
"""


def jobs(rows: str, folder: Path) -> None:
    duckdb.execute(MACROS + JOB_TABLES.format(rows=int(rows)))
    copy_as_parquet(folder)


def copy_as_parquet(folder: Path) -> None:
    for (table,) in duckdb.execute("SHOW TABLES").fetchall():
        duckdb.execute(f"COPY {table} TO '{folder}/{table}.parquet'")


def events(rows_text: str, folder: Path) -> None:
    rows = int(rows_text)
    duckdb.execute(MACROS + TABLES.format(rows=rows, users=rows // 5, products=max(rows // 500, 1)))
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
    copy_as_parquet(folder)


if __name__ == "__main__":
    job, argument, destination = sys.argv[1:]
    duckdb.execute("SET enable_progress_bar = false")
    makers = {"events": events, "jobs": jobs, "texts": texts, "tpcds": tpcds}
    makers[job](argument, Path(destination))
