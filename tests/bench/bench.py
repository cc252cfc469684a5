"""bench.py [SECTION...]: the figures of docs/performance.md, as Markdown tables."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import chart
import yardstick
from features import features
from formats import cores, formats, visits_as
from harness import MANY_RUNS, ROOT, footprint, generated, mr, race, table
from private import service, tenants
from reruns import cache, loops
from scripts import python
from sql_race import failures
from sql_suites import jobs, queries, tpcds, tpch, tpch_large
from tables import tables

PEERS = ["native", "duckdb", "polars", "spark"]
BOOKS = Path(os.environ.get("MR_TEST_DATA") or ROOT / "../shared/data") / "books"
Rows = Iterator[list[str]]


def against_peers(workload: str, inputs: list[Path], regex: str) -> dict[str, float]:
    flags = {
        "grep": f"--param {shlex.quote(f'pattern={regex}')}",
        "groupby": "--param key=ip --param sum=cents",
    }
    commands = yardstick.peers(workload, regex)
    ours = {"mr": mr(workload, flags.get(workload, ""))}
    return race(ours | {name: commands[name] for name in PEERS}, inputs, workload, MANY_RUNS)


def versus(name: str, seconds: dict[str, float]) -> list[str]:
    ours = seconds["mr"]
    theirs = [f"{seconds[peer]:.2f} s ({seconds[peer] / ours:.2f}x)" for peer in PEERS]
    return [name, f"{ours:.2f} s", *theirs]


def peers() -> None:
    """The four workloads at 1000 MB. Also draws the chart."""
    seconds = {
        workload: against_peers(workload, yardstick.data(data, 1000), yardstick.REGEX)
        for workload, data in yardstick.DATA_SETS.items()
    }
    table(["Workload", "mr", *PEERS], (versus(*row) for row in seconds.items()))
    (ROOT / "docs/performance.svg").write_text(chart.svg(seconds))


def variations() -> None:
    """Real prose, and other patterns."""

    def repeat_books(folder: Path) -> None:
        text = b"".join(book.read_bytes() for book in sorted(BOOKS.glob("pg-*.txt")))
        # The peers read lines as one column of a tab-separated file, with one kind of line end.
        text = text.replace(b"\r", b"").replace(b"\t", b" ")
        for index in range(8):
            (folder / f"{index}.txt").write_bytes(text * round(125e6 / len(text)))

    def rows() -> Rows:
        if BOOKS.exists():
            prose = sorted(generated("prose-1000", repeat_books).iterdir())
            yield versus("wc, books", against_peers("wc", prose, yardstick.REGEX))
        for regex in ["station", "(?i)station|tower|harbor"]:
            name = "grep `" + regex.replace("|", "\\|") + "`"
            yield versus(name, against_peers("grep", yardstick.data("text", 1000), regex))

    table(["Workload", "mr", *PEERS], rows())


def pair(name: str, seconds: dict[str, float]) -> list[str]:
    (first, ours), (second, theirs) = seconds.items()
    return [name, f"{first}: {ours:.3f} s", f"{second}: {theirs:.3f} s", f"{theirs / ours:.2f}"]


def scaling() -> None:
    """Threads, worker processes, and the cost of starting."""

    def tiny_files(folder: Path) -> None:
        with yardstick.data("text", 1000)[0].open("rb") as text:
            for index in range(100_000):
                (folder / f"{index:06}.txt").write_bytes(text.read(965) + text.readline())

    def rows() -> Rows:
        text, default = yardstick.data("text", 1000), mr("wc")
        threads = {"2 threads": default, "1 thread": mr("wc", "--threads 1")}
        yield pair("wc, 1000 MB", race(threads, text, "wc", runs=7))
        workers = {"embedded": default, "2 processes": mr("wc", "--threads 0 --workers 2")}
        yield pair("wc, 1000 MB", race(workers, text, "wc"))
        small = {"mr": default, "duckdb": yardstick.peers("wc")["duckdb"]}
        yield pair("wc, 3 MB", race(small, yardstick.data("text", 3), "wc", runs=15))
        folder = shlex.quote(str(generated("tiny-files", tiny_files)))
        cat = f"find {folder} -type f -exec cat {{}} + > {{out}}"
        yield pair("100,000 files of 1 kB", race({"cat": cat, "wc": mr("wc", folder)}, [], runs=5))

    table(["Job", "A", "B", "B / A"], rows())


def memory() -> None:
    """Jobs far larger than their memory."""

    def distinct_keys(folder: Path) -> None:
        subprocess.run("seq 50000000 | tr 0-9 a-j > keys", shell=True, cwd=folder, check=True)

    def holds(script: str) -> Callable[[Path], bool]:
        return lambda out: subprocess.run(["bash", "-c", script], cwd=out).returncode == 0

    def sorts(size: int) -> Callable[[Path], bool]:
        ordered = "cat part-* | LC_ALL=C sort --check"
        return holds(f"{ordered} && test $(cat part-* | wc -c) = {size}000000")

    def has_rows_of(query: str, source: Path) -> Callable[[Path], bool]:
        """DuckDB finds the same rows in the output as `query` gives for `source`."""

        def check(out: Path) -> bool:
            digest = "SELECT (count(*), sum(hash(*COLUMNS(*)))) FROM"
            ours, theirs = f"'{out}/*.parquet'", f"(FROM '{source}' {query})"
            program = "import duckdb, sys; sys.exit(not duckdb.sql(sys.argv[1]).fetchall()[0][0])"
            same = f"SELECT ({digest} {ours}) = ({digest} {theirs})"
            return subprocess.run([yardstick.PYTHON, "-c", program, same]).returncode == 0

        return check

    def rows() -> Rows:
        parquet = visits_as("visits.parquet")
        small, large = "--quiet --memory 256MiB", yardstick.data("records", 4000)
        counted = holds("test $(cat part-* | grep -c $'\\t1$') = 50000000")
        many = f"ulimit -n 256; {mr('sort', f'{small} --reducers 1000 --split-size 40KB')}"
        jobs = {
            "sort, 400 MB": (mr("sort", small), yardstick.data("records", 400), sorts(400)),
            "sort, 4 GB": (mr("sort", small), large, sorts(4000)),
            "wc, 50 million distinct words": (
                mr("wc", small),
                [generated("distinct-keys", distinct_keys) / "keys"],
                counted,
            ),
            "2 GB of values under one key": (
                mr("probe", f"{small} --param mode=one-key"),
                large[:4],
                holds("cat part-* | grep -qx $'bytes\\t2000000000'"),
            ),
            "Copy 280 MB of Parquet to Parquet": (
                mr("select", f"{small} --output-format parquet"),
                [parquet],
                has_rows_of("", parquet),
            ),
            "Sum the same by `ip`, to Parquet": (
                mr("groupby", f"{small} --param key=ip --param sum=cents --output-format parquet"),
                [parquet],
                has_rows_of("SELECT ip, sum(cents)::DECIMAL(38) GROUP BY ip", parquet),
            ),
            "sort, 400 MB, 10,000 splits, 1,000 reducers, `ulimit -n 256`": (
                many,
                yardstick.data("records", 400),
                sorts(400),
            ),
        }
        for name, job in jobs.items():
            seconds, peak = footprint(*job)
            yield [name, f"{seconds:.2f} s", f"{peak} MiB"]

    table(["With `--memory 256MiB`", "Time", "Peak resident memory"], rows())


def growth() -> None:
    """Ten times the input, beside the same sort with no disk and a copy that writes as much."""
    sort = mr("sort", "--memory 256MiB")
    in_memory = sort.replace("{out}", '"$top/out"')
    commands = {
        "sort with `--memory 256MiB`": sort,
        "the same, into tmpfs": f'top=$(mktemp -dp /dev/shm); {in_memory} && rm -r "$top"',
        "`cat`, twice at once": "cat {inputs} | cat > {out} & cat {inputs} | cat > {out}2; wait",
    }
    small, large = (race(commands, yardstick.data("records", mb)) for mb in (400, 4000))
    rows = (pair(name, {"400 MB": small[name], "4 GB": large[name]}) for name in commands)
    table(["Job", "A", "B", "B / A"], rows)


def faults() -> None:
    """What it costs to find bad records."""

    def plant(folder: Path) -> None:
        lines = b"".join(file.read_bytes() for file in yardstick.data("text", 100)).splitlines(True)
        deep = len(lines) * 9 // 10
        (folder / "one").write_bytes(b"".join([*lines[:deep], b"BOOM\n", *lines[deep:]]))
        (folder / "none").write_bytes(b"".join(lines[:1_000_000]))
        lines[5_000:1_000_000:10_000] = [b"BOOM\n"] * 100
        (folder / "hundred").write_bytes(b"".join(lines[:1_000_000]))

    def faulty(file: str, flags: str) -> str:
        return mr("faulty", f"{shlex.quote(str(generated('faults', plant) / file))} {flags}")

    def rows() -> Rows:
        clean = faulty("one", "--param fault=panic --param on=NOWHERE")
        for fault in ["panic", "loop"]:
            fails = faulty("one", f"--param fault={fault} --param on=BOOM --app-timeout 1s")
            commands = {"clean": clean, "failing": f"{fails}; test $? = 3"}
            yield pair(f"a {fault} in 100 MB", race(commands, []))
        flags = "--param fault=panic --param on=BOOM --split-size 1GiB --max-bad-records 100"
        commands = {"clean": faulty("none", flags), "skipping": faulty("hundred", flags)}
        yield pair("100 panics in a million records", race(commands, []))

    table(["Fault", "A", "B", "B / A"], rows())


def main() -> None:
    every = [
        peers,
        formats,
        variations,
        cores,
        scaling,
        memory,
        growth,
        faults,
        tables,
        python,
        service,
        tenants,
        features,
        cache,
        loops,
    ]
    sql = [tpch, tpch_large, tpcds, queries, jobs]
    sections = {it.__name__.replace("_", "-"): it for it in [*every, *sql]}
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"no section {unknown.pop()}; there are {', '.join(sections)}")
    chosen = [sections[name] for name in sys.argv[1:] or sections]
    yardstick.install_peers()
    if any(section not in sql for section in chosen) and not (yardstick.BIN / "native").exists():
        yardstick.build()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: yardstick.THREADS])
    for section in chosen:
        os.sync()
        section()
    if failures:
        sys.exit(f"mr did not give DuckDB's answer to {'; '.join(failures)}")


if __name__ == "__main__":
    main()
