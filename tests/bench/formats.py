"""The sections `formats` and `cores`: tables as people keep them, and work for many cores."""

import json
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

import yardstick
from harness import MANY_RUNS, MR, RUNS, generated, mr, race, script, table

HERE = Path(__file__).parent
PEERS = ["duckdb", "polars", "spark"]


def other_formats(folder: Path) -> None:
    visits = yardstick.data("visits", 1000)
    subprocess.run([yardstick.PYTHON, "-B", HERE / "format_data.py", folder, *visits], check=True)


def visits_as(name: str) -> Path:
    return generated("visits-tables", other_formats) / name


def one_gzip_file(folder: Path) -> None:
    files = shlex.join(map(str, yardstick.data("visits", 500)))
    script = f"awk 'NR == 1 || FNR > 1' {files} | gzip > visits.csv.gz"
    subprocess.run(script, shell=True, cwd=folder, check=True)


def jobs() -> Iterator[tuple[str, str, str, list[Path]]]:
    """Each with its title, our command, its name in `format_peers.py`, and its inputs."""
    by_ip, by_date = (mr("groupby", f"--param key={it} --param sum=cents") for it in ("ip", "date"))
    yield "Parquet: sum by `ip`", by_ip, "ip", [visits_as("visits.parquet")]
    yield "Parquet: sum by `date`", by_date, "date", [visits_as("visits.parquet")]
    yield "Parquet in no order: sum by `date`", by_date, "date", [visits_as("unordered.parquet")]
    yield "JSON Lines: sum by `ip`", by_ip, "ip", [visits_as("visits.jsonl")]
    packed = generated("visits-gzip", one_gzip_file) / "visits.csv.gz"
    yield "One gzip file of 500 MB of CSV: sum by `ip`", by_ip, "ip", [packed]

    days, visits = visits_as("days.csv"), yardstick.data("visits", 1000)
    sides = f"--input left={visits[0].parent} --input right={days}"
    keys = "--param left-key=date --param right-key=day --output-format text"
    join = mr("join", f"{sides} {keys}").replace("{inputs}", "")
    yield "Join the CSV with a table of 12 days", join, "join", [days, *visits]


def formats() -> None:
    """The 1000 MB of `visits` in other formats, and joined with a small table."""

    def rows() -> Iterator[list[str]]:
        program = shlex.join([str(yardstick.PYTHON), "-B", str(HERE / "format_peers.py")])
        for title, ours, job, inputs in jobs():
            theirs = {peer: f"{program} {peer} {job} {{out}} {{inputs}}" for peer in PEERS}
            seconds = race({"mr": ours} | theirs, inputs, "groupby", MANY_RUNS)
            own = seconds.pop("mr")
            yield [
                title,
                f"{own:.2f} s",
                *(f"{it:.2f} s ({it / own:.2f}x)" for it in seconds.values()),
            ]

    table(["Job", "mr", *PEERS], rows())


def useful_cores(command: str, inputs: list[Path]) -> tuple[float, int]:
    """All attempts' time over the sum of each phase's longest, and the number of attempts."""
    with yardstick.turn() as scratch:
        yardstick.measure(f"{command} --report {scratch / 'report'}", inputs, scratch)
        attempts = json.loads((scratch / "report").read_text())["attempts"]
    phases: dict[str, list[float]] = {}
    for it in attempts:
        phases.setdefault(it["task"].rpartition("-")[0], []).append(it["end"] - it["start"])
    cores = sum(map(sum, phases.values())) / sum(map(max, phases.values()))
    return cores, len(attempts)


def cores() -> None:
    """How many cores a job of 1000 MB has work for, with default flags."""
    subprocess.run([MR, "setup", "python"], check=True)
    text = yardstick.data("text", 1000)
    jobs = {
        "grep": (mr("grep", f"--param {shlex.quote(f'pattern={yardstick.REGEX}')}"), text),
        "sort": (mr("sort"), yardstick.data("records", 1000)),
        "Count words in Python": (script("count"), text),
        "wc": (mr("wc"), text),
    }

    def rows() -> Iterator[list[str]]:
        for name, job in jobs.items():
            runs = sorted(useful_cores(*job) for _ in range(RUNS + 2))
            (median, tasks), lowest, highest = runs[len(runs) // 2], runs[0][0], runs[-1][0]
            yield [name, str(tasks), f"{median:.0f}", f"{lowest:.0f} to {highest:.0f}"]

    table(["1000 MB", "Tasks", "Cores", "Range"], rows())
