"""Timing SQL queries on several engines, checking each answer against DuckDB's, and the tables."""

import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yardstick
from harness import LONG_SECONDS, MR, RUNS, table

TITLES = {
    "duckdb": "DuckDB",
    "mr": "mr",
    "datafusion": "DataFusion",
    "polars": "Polars",
    "spark": "Spark",
}
PEERS = ("datafusion", "polars", "spark")
LIMIT_SECONDS = 300

# Each engine's median seconds on one query. An engine with no right answer is absent.
Times = dict[str, float]

# The queries that `mr` did not answer rightly. They fail the benchmark once its tables are printed.
failures: list[str] = []


@dataclass(frozen=True)
class Query:
    file: Path
    is_ordered: bool


@dataclass(frozen=True)
class Suite:
    title: str
    queries: list[Query]
    # A file for each table.
    tables: list[Path]
    mr_flags: tuple[str, ...] = ()
    writes_parquet: bool = False
    # `mr` runs the script beside each query, and the peers the query.
    runs_scripts: bool = False


class NoAnswer(Exception):
    """An engine failed, ran out of time or gave another answer than DuckDB."""


def listed(variable: str) -> list[str] | None:
    value = os.environ.get(variable)
    return None if value is None else value.replace(",", " ").split()


def chosen_engines(usual_peers: tuple[str, ...]) -> list[str]:
    """DuckDB is first, because the others' answers are compared with its own."""
    peers = listed("MR_BENCH_PEERS")
    if unknown := set(peers or []) - {"duckdb", *PEERS}:
        sys.exit(f"MR_BENCH_PEERS: no peer {unknown.pop()}; there are duckdb, {', '.join(PEERS)}")
    return list(dict.fromkeys(["duckdb", "mr", *(usual_peers if peers is None else peers)]))


def chosen_queries(suite: Suite) -> list[Query]:
    names = listed("MR_BENCH_QUERIES")
    suffix = suite.tables[0].suffix
    return [
        query
        for query in suite.queries
        if not names or query.file.stem in names or query.file.stem + suffix in names
    ]


def tables_of(suite: Suite, query: Query) -> list[Path]:
    """A peer opens each table that it is given, so it gets only those that the query names."""
    words = set(re.findall(r"\w+", re.sub("--.*", "", query.file.read_text()).lower()))
    return [file for file in suite.tables if file.stem in words]


def command(engine: str, suite: Suite, query: Query, scratch: Path) -> str:
    """A shell command that writes `scratch/out` and `scratch/errors`."""
    out = scratch / "out"
    words: list[str | Path]
    if engine == "mr":
        catalog = scratch / "catalog.toml"
        entries = (f"[{file.stem}]\npath = {json.dumps(str(file))}\n" for file in suite.tables)
        catalog.write_text("".join(entries))
        app = query.file.with_suffix(".py") if suite.runs_scripts else query.file
        words = [MR, "run", "--app", app, "--catalog", catalog, *suite.mr_flags]
        words += (
            ["-o", out, "--output-format", "parquet"] if suite.writes_parquet else ["--exact-csv"]
        )
    else:
        words = [yardstick.PYTHON, yardstick.KIT / "sql_peers.py", engine, query.file]
        words += [out if suite.writes_parquet else "-", *tables_of(suite, query)]
    line = shlex.join(
        ["timeout", "--verbose", "--kill-after=5", str(LIMIT_SECONDS), *map(str, words)]
    )
    if not suite.writes_parquet:
        line += f" > {shlex.quote(str(out))}"
    return f"{line} 2> {shlex.quote(str(scratch / 'errors'))}"


def check(query: Query, right: Path, given: Path) -> None:
    order = "ordered" if query.is_ordered else "unordered"
    checked = subprocess.run(
        [yardstick.PYTHON, yardstick.KIT / "sql_answers.py", order, right, given],
        capture_output=True,
        text=True,
    )
    if checked.returncode:
        raise NoAnswer(f"gave another answer: {checked.stderr}")


def run_once(engine: str, suite: Suite, query: Query, right: Path, is_first: bool) -> float:
    """DuckDB's first run saves its answer as `right`. Each other engine's first must match it."""
    sets_answer = is_first and engine == "duckdb"
    with yardstick.turn() as scratch:
        to_warm = tables_of(suite, query) if sets_answer else []
        try:
            seconds, _ = yardstick.measure(command(engine, suite, query, scratch), to_warm, scratch)
        except OSError as error:
            errors = (scratch / "errors").read_text(errors="replace")
            # Of Python's traceback, only the exception at its end.
            reason = re.sub(r"(?s)^.*Traceback.*?\n(?=\S)", "", errors)
            raise NoAnswer(f"failed with {error}: {reason}") from error
        if sets_answer:
            (scratch / "out").rename(right)
        elif is_first:
            check(query, right, scratch / "out")
    return seconds


def time_query(suite: Suite, query: Query, engines: list[str]) -> Times:
    name = f"{suite.title}, {query.file.stem}"
    runs: dict[str, list[float]] = {engine: [] for engine in engines}
    with tempfile.TemporaryDirectory(dir=yardstick.WORK, prefix="answer-") as folder:
        for engine in engines * RUNS:
            if engine not in runs:
                continue
            so_far = runs[engine]
            # Spark takes seconds to start, which dwarf the machine's noise.
            if so_far and (engine == "spark" or so_far[0] > LONG_SECONDS):
                continue
            try:
                so_far.append(run_once(engine, suite, query, Path(folder, "right"), not so_far))
            except NoAnswer as reason:
                message = f"{name}: {TITLES[engine]} {' '.join(str(reason).split())[:400]}"
                if engine == "duckdb":
                    sys.exit(message)
                yardstick.say(message)
                del runs[engine]
    if "mr" not in runs:
        failures.append(name)
    times = {engine: statistics.median(seconds) for engine, seconds in runs.items()}
    yardstick.say(f"{name}: " + ", ".join(f"{TITLES[it]} {times[it]:.2f} s" for it in times))
    return times


def ratios(engine: str, results: dict[str, Times]) -> dict[str, float]:
    """The engine's time over DuckDB's, for each query that it answered."""
    return {name: it[engine] / it["duckdb"] for name, it in results.items() if engine in it}


def mean_cell(engine: str, results: dict[str, Times]) -> str:
    if not (answered := ratios(engine, results)):
        return "-"
    mean = statistics.geometric_mean(answered.values())
    return f"{mean:.2f} ({len(answered)} of {len(results)})"


def summary_row(title: str, results: dict[str, Times], peers: list[str]) -> list[str]:
    duckdb = statistics.geometric_mean(times["duckdb"] for times in results.values())
    ours = ratios("mr", results)
    worst = max(ours, key=ours.__getitem__, default=None)
    return [
        title,
        f"{duckdb:.2f} s",
        mean_cell("mr", results),
        f"{ours[worst]:.2f} ({worst})" if worst else "-",
        *(mean_cell(peer, results) for peer in peers),
    ]


def query_row(name: str, times: Times, others: list[str]) -> list[str]:
    duckdb = times["duckdb"]
    cells = (
        f"{times[it]:.2f} s ({times[it] / duckdb:.2f})" if it in times else "-" for it in others
    )
    return [name, f"{duckdb:.2f} s", *cells]


def race_suites(suites: list[Suite], usual_peers: tuple[str, ...] = PEERS) -> None:
    """Prints a table with a row for each suite, and on request a table of each suite's queries."""
    engines = chosen_engines(usual_peers)
    _, *others = engines
    _, *peers = others
    # The first query after an installation prepares the runtime, which is not to be timed.
    subprocess.run([MR, "setup"], check=True, stderr=subprocess.DEVNULL)
    summary = []
    for suite in suites:
        results = {it.file.stem: time_query(suite, it, engines) for it in chosen_queries(suite)}
        if not results:
            yardstick.say(f"{suite.title}: MR_BENCH_QUERIES names none of its queries")
            continue
        summary.append(summary_row(suite.title, results, peers))
        if os.environ.get("MR_BENCH_DETAIL"):
            rows = (query_row(name, times, others) for name, times in results.items())
            table([suite.title, *(TITLES[engine] for engine in engines)], rows)
    if summary:
        header = ["Time over DuckDB's", "DuckDB's time", "mr", "mr's worst query"]
        table([*header, *(TITLES[peer] for peer in peers)], summary)
