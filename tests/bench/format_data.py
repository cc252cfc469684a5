"""format_data.py FOLDER VISITS...: the visits as DuckDB writes them, and 12 days."""

import sys

import duckdb

if __name__ == "__main__":
    folder, *visits = sys.argv[1:]
    db = duckdb.connect()
    db.execute(f"COPY (FROM read_csv({visits})) TO '{folder}/unordered.parquet'")
    db.execute(f"CREATE TABLE visits AS FROM read_csv({visits}) ORDER BY date")
    db.execute(f"COPY visits TO '{folder}/visits.parquet'")
    db.execute(f"COPY visits TO '{folder}/visits.jsonl' (FORMAT json)")
    days = (
        "SELECT DISTINCT date AS day, dayname(date) AS name FROM visits ORDER BY hash(day) LIMIT 12"
    )
    db.execute(f"COPY ({days}) TO '{folder}/days.csv'")
