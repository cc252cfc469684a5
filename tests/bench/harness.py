"""Timing commands side by side, with the yardstick's method."""

import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import yardstick

ROOT = Path(__file__).resolve().parents[2]
MR = os.environ.get("MR_BENCH_BINARY") or str(ROOT / "target/release/mr")
RUNS = int(os.environ.get("MR_BENCH_RUNS", "3"))
# For jobs so short that the machine's noise counts.
MANY_RUNS = 3 * RUNS
# A command that takes longer is timed only once. One whose runs add up to more stops after `RUNS`.
LONG_SECONDS = 12


@cache
def app(name: str) -> str:
    """The component of an app of this repository, built once."""
    if folder := os.environ.get("MR_TEST_APPS"):
        return f"{folder}/{name}.wasm"
    source = next(path for top in ("apps", "tests/apps") if (path := ROOT / top / name).exists())
    wasm = str(yardstick.WORK / "apps" / f"{name}.wasm")
    subprocess.run([MR, "build", "-q", source, "-o", wasm], check=True, stdout=subprocess.DEVNULL)
    return wasm


def mr(name: str, flags: str = "") -> str:
    """The command for one job, with its code cache warm."""
    subprocess.run([MR, "inspect", app(name)], check=True, stdout=subprocess.DEVNULL)
    return f"{shlex.join([MR, 'run', '--app', app(name)])} {flags} {{inputs}} -o {{out}}"


def script(job: str) -> str:
    """The command for one job of `script.py`."""
    command = [MR, "run", "--app", str(ROOT / "tests/bench/script.py"), "--param", f"name={job}"]
    return f"{shlex.join(command)} {{inputs}} -o {{out}}"


def race(
    commands: dict[str, str], inputs: list[Path], workload: str | None = None, runs: int = RUNS
) -> dict[str, float]:
    """Median seconds of interleaved runs. Given a workload, all results must be the same."""
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    digests: dict[str, str] = {}
    for run in range(runs):
        for name, command in commands.items():
            counted = seconds[name] if run >= RUNS else seconds[name][:1]
            if sum(counted) > LONG_SECONDS:
                continue
            with yardstick.turn() as scratch:
                seconds[name].append(yardstick.measure(command, inputs, scratch)[0])
                if workload and run == 0:
                    digests[name] = yardstick.digest(workload, [scratch / "out"])
    if len(set(digests.values())) > 1:
        raise ValueError(f"the results differ: {digests}")
    return {name: statistics.median(times) for name, times in seconds.items()}


def footprint(command: str, inputs: list[Path], check: Callable[[Path], bool]) -> tuple[float, int]:
    """Seconds and peak resident MiB, mapped files included, of one process.

    The peak is never below this process's own size, which a child starts with.
    """
    subprocess.run(["cat", *inputs], stdout=subprocess.DEVNULL, check=True)
    with yardstick.turn() as scratch:
        command = command.replace("{inputs}", shlex.join(map(str, inputs)))
        command = command.replace("{out}", shlex.quote(str(scratch / "out")))
        start = time.perf_counter()
        _, status, usage = os.wait4(os.spawnlp(os.P_NOWAIT, "bash", "bash", "-c", command), 0)
        seconds = time.perf_counter() - start
        if status or not check(scratch / "out"):
            raise ValueError(f"failed, or gave a wrong result: {command}")
    return seconds, usage.ru_maxrss // 1024


def generated(name: str, fill: Callable[[Path], object], under: str = "data") -> Path:
    """A folder of data that `fill` makes the first time."""
    folder = yardstick.WORK / under / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with yardstick.turn() as scratch:
            (scratch / name).mkdir()
            fill(scratch / name)
            (scratch / name).rename(folder)
    return folder


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    """Prints a Markdown table, a row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
