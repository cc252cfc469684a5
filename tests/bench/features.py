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


def peer(job: str, path: Path | str) -> str:
    return subprocess.check_output([*PEER, job, path], text=True)


def ways(feature: Feature, data: Path, scratch: Path) -> list[Callable[[], str]]:
    """The command line, Python and Polars. Each gives the result as CSV, or a copy's path."""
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

    def new_output(extension: str) -> str | None:
        return f"{tempfile.mkdtemp(dir=scratch)}/out.{extension}" if feature.job == "copy" else None

    def command_line() -> str:
        inputs = ["--catalog", str(catalog)] if feature.job == "region" else flags
        output = ["-o", out, "--output-format", "delta"] if (out := new_output("delta")) else []
        command = [str(MR), "run", "-q", "--app", str(code), *inputs, *output]
        return subprocess.check_output(command, text=True) or str(out)

    def python() -> str:
        given = catalog if feature.job == "region" else tables
        result = mr.run(code, given, output=new_output("parts"))
        if result.output:
            return f"{result.output}/*.parquet"
        return "carrier,total\n" + "".join(f"{it['carrier']},{it['total']}\n" for it in result.rows)

    def polars() -> str:
        if out := new_output("delta"):
            subprocess.run([*PEER, "copy", path, out], check=True)
        return out or peer(feature.job, path)

    return [command_line, python, polars]


def timed(feature: Feature, data: Path) -> list[str]:
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        every = ways(feature, data, Path(scratch))
        answers = {way() for way in every}
        if feature.job == "copy":
            answers = {peer("totals", it) for it in (*answers, f"{data}/parcels.parquet")}
        if len(answers) > 1:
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
