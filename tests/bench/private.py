"""What `mr.run` adds to a script's own work, and one tenant's query against DuckDB's."""

import csv
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import MR, ROOT, generated, table
from yardstick import PYTHON

SCRIPT = "import mr\njob = mr.table('orders').group_by('city').sum('cents')"
RUNS = 9

# Of a million orders, tenant 0 has 200,000, and each of 199 others about 4,000.
SHOP = """
copy (
    select range as id,
        'tenant-' || if(range % 5 = 0, 0, 1 + hash(range) % 199) as tenant,
        'city-' || hash(range, 1) % 50 as city,
        'user-' || range || '@example.com' as email
    from range(1000000)
) to '{0}/orders.parquet';
copy (
    select range // 2 as order_id,
        'product-' || hash(range) % 1000 as product,
        (hash(range, 1) % 9999)::bigint as cents
    from range(2000000)
) to '{0}/lines.parquet'
"""
TOTALS = """
select city, count(*) as lines, sum(cents) as cents
from orders join lines on lines.order_id = orders.id
group by city order by city
"""
# As a service would keep a tenant to its share with DuckDB: by views, in a process of its own.
DUCKDB = """
import duckdb, json, sys
folder, tenant, query = sys.argv[1:]
print(json.dumps(duckdb.sql(f'''
    create view orders as select id, city from '{folder}/orders.parquet' where tenant = '{tenant}';
    create view lines as from '{folder}/lines.parquet' where order_id in (select id from orders);
    {query}''').fetchall()))
"""


def orders(folder: Path) -> None:
    """10 MB of two tenants' orders."""
    choices = random.Random(1)
    with (folder / "orders.csv").open("w") as file:
        file.write("id,tenant,email,city,cents\n")
        for number in range(230_000):
            tenant, city, cents = (
                choices.choice(["acme", "globex"]),
                choices.randrange(50),
                choices.randrange(9999),
            )
            file.write(f"{number},{tenant},u{number}@example.com,c{city},{cents}\n")


def median_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(RUNS))


def use_client() -> None:
    """Has `import mr` find this repository's package, and that the binary under test."""
    os.environ["PATH"] = f"{Path(MR).parent}{os.pathsep}{os.environ['PATH']}"
    sys.path.insert(0, str(ROOT / "guest-sdk/python"))


def service() -> None:
    """One tenant's totals from a 10 MB table, by `mr.run` and by plain Python with no sandbox."""
    use_client()
    import mr

    path = generated("orders-10", orders) / "orders.csv"
    tables = {"orders": mr.Table(path, where={"tenant": "acme"}, hide=["email"])}

    def plain() -> dict[str, int]:
        totals: dict[str, int] = {}
        with path.open() as file:
            for row in csv.DictReader(file):
                if row["tenant"] == "acme":
                    totals[row["city"]] = totals.get(row["city"], 0) + int(row["cents"])
        return totals

    def sandboxed(first: int | None = None) -> dict[str, int]:
        return {row["city"]: row["cents"] for row in mr.run(SCRIPT, tables, first=first).rows}

    def rows() -> Iterator[list[str]]:
        yield ["`mr.run`", f"{median_seconds(sandboxed):.2f} s"]
        yield [
            "`mr.run` on one row: all but the script's work",
            f"{median_seconds(lambda: sandboxed(1)):.2f} s",
        ]
        yield ["Plain Python, with `csv.DictReader`", f"{median_seconds(plain):.2f} s"]

    if sandboxed() != plain():
        raise ValueError("the results differ")
    table([f"Totals by city, from {path.stat().st_size / 1e6:.0f} MB", "Time"], rows())


def cost(work: Callable[[], object]) -> tuple[float, float]:
    """The wall time, and the CPU time of this process and its children."""

    def clocks() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime

    wall, cpu = clocks()
    work()
    after = clocks()
    return after[0] - wall, after[1] - cpu


def tenants() -> None:
    """One tenant's join and group, by `mr.query` with `within` and by a fresh DuckDB process."""
    use_client()
    import mr

    def shop(folder: Path) -> None:
        program = "import duckdb, sys; duckdb.execute(sys.argv[1])"
        subprocess.run([PYTHON, "-c", program, SHOP.format(folder)], check=True)

    folder = generated("shop", shop)

    def ours(tenant: str) -> object:
        tables = {
            "orders": mr.Table(folder / "orders.parquet", where={"tenant": tenant}, hide="email"),
            "lines": mr.Table(folder / "lines.parquet", within={"order_id": "orders.id"}),
        }
        return [list(row.values()) for row in mr.query(TOTALS, tables).rows]

    def theirs(tenant: str) -> object:
        command = [str(PYTHON), "-c", DUCKDB, str(folder), tenant, TOTALS]
        return json.loads(subprocess.check_output(command))

    def row(title: str, tenant: str) -> list[str]:
        if ours(tenant) != theirs(tenant):
            raise ValueError("the results differ")
        runs = [(*cost(lambda: ours(tenant)), *cost(lambda: theirs(tenant))) for _ in range(RUNS)]
        wall, cpu, their_wall, their_cpu = map(statistics.median, zip(*runs, strict=True))
        times = [f"{it:.3f} s" for it in (wall, their_wall, cpu, their_cpu)]
        return [title, *times, f"{wall / their_wall:.2f}"]

    header = ["Tenant", "`mr.query`", "DuckDB", "Our CPU", "Its CPU", "Our time over DuckDB's"]
    table(header, [row("4,000 orders", "tenant-7"), row("200,000 orders", "tenant-0")])
