"""The section `python`: everyday functions on several engines, and the time to start a script."""

import os
import runpy
import shlex
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import yardstick
from harness import MR, ROOT, generated, race, table

HERE = Path(__file__).resolve().parent
FUNCTIONS = Path(os.environ.get("MR_BENCH_FUNCTIONS") or ROOT / "../shared/questions").resolve()
CPYTHON = yardstick.WORK / "cpython/bin/python"
SLOW_PEERS = {"duckdb": "DuckDB", "daft": "Daft", "spark": "Spark"}
# They run once, on this many of the files, and are stopped after this long.
SLOW_FILES = 2
SLOW_SECONDS = 25


def install_cpython() -> None:
    """conda-forge builds it with profile-guided optimisation. Every peer here runs on it."""
    if not CPYTHON.exists():
        create = ["micromamba", "create", "-yq", "-c", "conda-forge", "python=3.14", "pip"]
        subprocess.run([*create, "-p", str(CPYTHON.parents[1])], check=True)
    install = ["-m", "pip", "install", "-q", "--no-cache-dir", "-c", str(HERE / "requirements.txt")]
    subprocess.run([CPYTHON, *install, "daft", "duckdb", "numpy", "pyarrow", "pyspark"], check=True)


def commands(name: str, package: Path) -> dict[str, str]:
    """`package` is a folder that holds only `functions.py`."""
    app = ["--app", str(HERE / "function_job.py"), "--packages", str(package)]
    ours = shlex.join([MR, "run", *app, "--param", f"name={name}"])
    peer = ["env", f"PYTHONPATH={package}", str(CPYTHON), "-B", str(HERE / "script_peers.py")]
    return {"mr": f"{ours} {{inputs}} -o {{out}}"} | {
        engine: f"{shlex.join([*peer, engine, name])} {{out}} {{inputs}}"
        for engine in ["cpython", *SLOW_PEERS]
    }


def against_cpython(jobs: dict[str, list[Path]], package: Path) -> Iterator[list[str]]:
    ratios = []
    for name, inputs in jobs.items():
        every = commands(name, package)
        ours, theirs = race({it: every[it] for it in ("mr", "cpython")}, inputs, "wc").values()
        ratios.append(theirs / ours)
        yield [f"`{name}`", f"{ours:.2f} s", f"{theirs:.2f} s ({ratios[-1]:.1f}x)"]
    yield ["Geometric mean", "", f"{statistics.geometric_mean(ratios):.1f}x"]


def against_slow_peers(jobs: dict[str, list[Path]], package: Path) -> Iterator[list[str]]:
    for name, inputs in jobs.items():
        every, inputs = commands(name, package), inputs[:SLOW_FILES]
        ours = race({"mr": every["mr"]}, inputs)["mr"]
        cells = []
        for peer in SLOW_PEERS:
            both = {"mr": every["mr"], peer: f"timeout {SLOW_SECONDS} {every[peer]}"}
            try:
                theirs = race(both, inputs, "wc", runs=1)[peer]
                cells.append(f"{theirs:.1f} s ({theirs / ours:.0f}x)")
            except OSError as error:
                was_stopped = str(error) == "exit status 124"
                cells.append(f"over {SLOW_SECONDS} s" if was_stopped else "failed")
        yield [f"`{name}`", f"{ours:.2f} s", *cells]


def everyday_functions() -> None:
    def make(folder: Path) -> None:
        subprocess.run([CPYTHON, "-B", FUNCTIONS / "make.py", folder], check=True)

    install_cpython()
    data, package = generated("functions", make), yardstick.WORK / "functions"
    package.mkdir(exist_ok=True)
    shutil.copyfile(FUNCTIONS / "functions.py", package / "functions.py")
    tables = runpy.run_path(str(package / "functions.py"))["JOBS"]
    jobs = {name: sorted((data / it).iterdir()) for name, it in tables.items()}
    table(["Function", "mr", "CPython"], against_cpython(jobs, package))
    header = [f"On {SLOW_FILES} files", "mr", *SLOW_PEERS.values()]
    table(header, against_slow_peers(jobs, package))


def start_up() -> list[str]:
    """Each run has a script that `mr` has not seen."""

    def tiny(folder: Path) -> None:
        (folder / "tiny.csv").write_text("city,amount\nOslo,5\nLima,7\nOslo,1\n")

    source = "import mr\\njob = mr.table().group_by('city').sum('amount')  # $RANDOM$RANDOM\\n"
    edit = f'printf "{source}" > {{out}}.py'
    query = "import duckdb, sys; duckdb.read_csv(sys.argv[1]).sum('amount', 'city').fetchall()"
    commands = {
        "mr": f"{edit}; {shlex.quote(MR)} run --app {{out}}.py {{inputs}}",
        "duckdb": f"{shlex.join([str(yardstick.PYTHON), '-c', query])} {{inputs}}",
    }
    seconds = race(commands, [generated("tiny-csv", tiny) / "tiny.csv"], runs=15)
    return ["Sum by key, three rows", *(f"{time:.3f} s" for time in seconds.values())]


def python() -> None:
    """Python scripts."""
    subprocess.run([MR, "setup", "python"], check=True)
    table(["From start to end", "mr, a script just edited", "DuckDB"], [start_up()])
    if (FUNCTIONS / "functions.py").exists():
        everyday_functions()
    else:
        yardstick.say("MR_BENCH_FUNCTIONS names no folder with functions.py, so those are left out")
