"""The section `features`: one small and one large job for each, through both interfaces."""

import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harness import MR, RUNS, generated, table
from private import cost, use_client
from yardstick import PYTHON, WORK

PEER = [str(PYTHON), str(Path(__file__).with_name("feature_peer.py"))]
# The rows of a table, and of a workbook.
SIZES = [(1_000, 1_000), (5_000_000, 200_000)]

TOTALS = "select carrier, sum(grams) as total from parcels {} group by 1 order by 1"
VERBS = "import mr\njob = {}.group_by('carrier').agg(total=({!r}, 'sum')).sorted('carrier')"
VOLUME = """
def volume(size: str) -> int:
    length, width, height = size.removesuffix(" cm").split("x")
    return int(length) * int(width) * int(height)
"""
COMPUTED = "mr.table('parcels').with_columns(volume=lambda row: volume(row['size']))"
CALLING = f"""
import mr
query = {TOTALS.format("").replace("grams", "volume(size)")!r}
job = mr.sql(query, parcels=mr.table("parcels"), volume=volume)
"""
TRACES = (
    "mr.lines(input='parcels').map(lambda it: dict(carrier=it.split()[1], n=int('Belt' in it)))"
)
RECORD_START = r"^\d{4}-"
WITHIN = """
[parcels]
path = '{0}/parcels.parquet'
within = {{ depot = "depots.id" }}
mask = {{ size = "last(4)" }}
[depots]
path = '{0}/depots.parquet'
where = {{ region = 1 }}
"""


class Feature(NamedTuple):
    title: str
    extension: str
    code: str = TOTALS.format("")
    #: As `feature_peer.py` names it.
    job: str = "totals"


FEATURES = [
    Feature("SQL on Parquet", "parquet"),
    Feature("SQL on CSV", "csv"),
    Feature("SQL on Arrow", "arrow"),
    Feature("SQL on a workbook", "xlsx"),
    Feature("A month of Delta", "delta", TOTALS.format("where sent >= '2026-12-01'"), "december"),
    Feature("`within` and `mask`", "parquet", job="region"),
    Feature("Verbs", "parquet", VERBS.format("mr.table('parcels')", "grams")),
    Feature(
        "A function in a verb", "parquet", VOLUME + VERBS.format(COMPUTED, "volume"), "function"
    ),
    Feature("A function in SQL", "parquet", VOLUME + CALLING, "function"),
    Feature("`--record-start`", "log", VERBS.format(TRACES, "n"), "traces"),
    Feature("Write Delta; from Python, Parquet", "parquet", "select * from parcels", "copy"),
]


def ways(feature: Feature, data: Path, scratch: Path) -> list[Callable[[], str]]:
    """The command line, Python and Polars. Each gives the result as CSV, or nothing for a copy."""
    import mr

    path = data / f"parcels.{feature.extension}"
    code = scratch / ("job.sql" if feature.code.startswith("select") else "job.py")
    code.write_text(feature.code)
    catalog = scratch / "catalog.toml"
    catalog.write_text(WITHIN.format(data))
    flags, tables = ["--input", f"parcels={path}"], {"parcels": mr.Table(path)}
    if feature.job == "traces":
        flags += ["--record-start", RECORD_START]
        tables = {"parcels": mr.Table(path, record_start=RECORD_START)}

    def new_output() -> str | None:
        return f"{tempfile.mkdtemp(dir=scratch)}/out" if feature.job == "copy" else None

    def command_line() -> str:
        inputs = ["--catalog", str(catalog)] if feature.job == "region" else flags
        output = ["-o", out, "--output-format", "delta"] if (out := new_output()) else []
        return subprocess.check_output(
            [MR, "run", "-q", "--app", code, *inputs, *output], text=True
        )

    def python() -> str:
        result = mr.run(code, catalog if feature.job == "region" else tables, output=new_output())
        if result.output:
            return ""
        return "carrier,total\n" + "".join(f"{it['carrier']},{it['total']}\n" for it in result.rows)

    def polars() -> str:
        return subprocess.check_output([*PEER, feature.job, path], text=True)

    return [command_line, python, polars]


def timed(feature: Feature, data: Path) -> list[str]:
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        every = ways(feature, data, Path(scratch))
        if len(answers := {way() for way in every}) > 1:
            raise ValueError(f"the results of {feature.title} differ: {answers}")
        runs = [[cost(way)[0] for way in every] for _ in range(RUNS)]
    return [f"{statistics.median(times):.2f}" for times in zip(*runs, strict=True)]


def parcels(rows: int, sheet_rows: int) -> Path:
    def make(folder: Path) -> None:
        subprocess.run([*PEER, "make", folder, str(rows), str(sheet_rows)], check=True)

    return generated(f"parcels-{rows}", make)


def features() -> None:
    """Seconds from the command line, from a running Python, and for Polars in a new process."""
    use_client()
    small, large = [parcels(*size) for size in SIZES]
    header = ["Seconds", "Small: `mr`", "Python", "Polars", "Large: `mr`", "Python", "Polars"]
    table(header, ([it.title, *timed(it, small), *timed(it, large)] for it in FEATURES))
