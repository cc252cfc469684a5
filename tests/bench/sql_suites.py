"""The sections `tpch`, `tpch-large`, `tpcds`, `queries` and `jobs`."""

import os
import subprocess
from pathlib import Path

import yardstick
from harness import generated
from sql_race import Query, Suite, race_suites

# Multiplies the size of every data set.
SCALE = float(os.environ.get("MR_BENCH_SCALE", "1"))
EVENTS = 5_000_000
JOB_ROWS = 1_000_000
FORMATS = {"parquet": "Parquet", "csv": "CSV", "jsonl": "JSON Lines"}
# The TPC extensions are on PyPI only for a DuckDB that is older than the peer.
TPC_PACKAGES = ["duckdb", "duckdb-extension-tpch", "duckdb-extension-tpcds"]
TPC_VERSION = "1.5.5"
FOLDER = "questions"


def from_duckdb(name: str, job: str, argument: str, packages: Path | None = None) -> Path:
    """A folder that `sql_data.py` fills the first time."""

    def fill(folder: Path) -> None:
        env = os.environ | ({"PYTHONPATH": str(packages)} if packages else {})
        program = yardstick.KIT / "sql_data.py"
        subprocess.run([yardstick.PYTHON, program, job, argument, folder], env=env, check=True)

    return generated(name, fill, FOLDER)


def tpc_packages() -> Path:
    def install(folder: Path) -> None:
        pins = [f"{package}=={TPC_VERSION}" for package in TPC_PACKAGES]
        yardstick.pip_install("--no-deps", "--target", folder, *pins)

    return generated(f"duckdb-{TPC_VERSION}", install, FOLDER)


def tpc_queries(suite: str, is_ordered: bool) -> list[Query]:
    folder = from_duckdb(f"{suite}-sql", "texts", suite, tpc_packages())
    files = sorted(folder.glob("q*.sql"), key=lambda file: int(file.stem[1:]))
    return [Query(file, is_ordered) for file in files]


def tpch_suite(full_scale: int, *mr_flags: str) -> Suite:
    scale = f"{full_scale * SCALE:g}"

    def fill(folder: Path) -> None:
        generator = yardstick.PYTHON.with_name("tpchgen-cli")
        command = [str(generator), "parquet", "-s", scale, "-o", str(folder)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    tables = sorted(generated(f"tpch-{scale}", fill, FOLDER).glob("*.parquet"))
    title = f"TPC-H, scale {scale}" + (f", `{' '.join(mr_flags)}`" if mr_flags else "")
    return Suite(title, tpc_queries("tpch", is_ordered=True), tables, mr_flags)


def tpch() -> None:
    """The 22 queries of TPC-H."""
    race_suites([tpch_suite(1)])


def tpch_large() -> None:
    """The same on data that is larger than `--memory`."""
    race_suites([tpch_suite(10, "--memory", "2GiB")], usual_peers=("spark",))


def tpcds() -> None:
    """The 99 queries of TPC-DS on little data: breadth, and the cost of a small job."""
    scale = f"{0.1 * SCALE:g}"
    tables = sorted(from_duckdb(f"tpcds-{scale}", "tpcds", scale, tpc_packages()).glob("*.parquet"))
    # Many of them sort by keys that leave ties.
    race_suites([Suite(f"TPC-DS, scale {scale}", tpc_queries("tpcds", is_ordered=False), tables)])


def queries() -> None:
    """Ten everyday queries, on each format."""
    rows = round(EVENTS * SCALE)
    data = from_duckdb(f"events-{rows}", "events", str(rows))
    files = sorted((yardstick.KIT / "queries").glob("*.sql"))
    everyday = [Query(file, is_ordered=file.stem == "sort") for file in files]
    suites = [
        Suite(
            f"Everyday queries, {name}",
            everyday,
            sorted((data / suffix).iterdir()),
            writes_parquet=True,
        )
        for suffix, name in FORMATS.items()
    ]
    race_suites(suites)


def jobs() -> None:
    """Everyday jobs on a million rows, as scripts."""
    rows = round(JOB_ROWS * SCALE)
    tables = sorted(from_duckdb(f"jobs-{rows}", "jobs", str(rows)).iterdir())
    each = [Query(file, False) for file in sorted((yardstick.KIT / "jobs").glob("*.sql"))]
    suite = Suite("Everyday scripts", each, tables, writes_parquet=True, runs_scripts=True)
    race_suites([suite], usual_peers=())
