#!/usr/bin/env python3
"""Time a MapReduce engine against what people would use instead. See README.md."""

import argparse
import contextlib
import fcntl
import hashlib
import io
import json
import os
import re
import select
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

KIT = Path(__file__).resolve().parent
WORK = Path(os.environ.get("MR_BENCH_DIR") or Path(tempfile.gettempdir(), "mr-bench")).resolve()
BIN = WORK / "rust/target/release"
PYTHON = WORK / "venv/bin/python"
THREADS = 2
REGEX = "[A-Z][a-z]+ [a-z]+(ing|ed|er|ly|tion)[,.;]"
DATA_SETS = {"wc": "text", "grep": "text", "sort": "records", "groupby": "visits"}
GNU_SORT = f"LC_ALL=C sort --parallel={THREADS} -S 4G"
RG = f"rg --no-config -j{THREADS} -IN"
UNIX = {
    "wc": rf"""{RG} -o '\p{{L}}+' {{inputs}} | {GNU_SORT} | LC_ALL=C uniq -c """
    r"""| awk '{print $2 "\t" $1}' > {out}""",
    "grep": f"{RG} {shlex.quote(REGEX)} {{inputs}} > {{out}}",
    "sort": f"{GNU_SORT} -o {{out}} {{inputs}}",
}
DEFAULT_PEERS = "native,duckdb,polars,spark,unix"


@dataclass
class Row:
    name: str
    command: str
    seconds: list[float] = field(default_factory=list)
    peak_mb: float = 0
    error: str | None = None
    median_s: float | None = None
    mb_per_s: float | None = None
    ratio: float | None = None


def peers(workload: str, regex: str = REGEX) -> dict[str, str]:
    """The command of every peer that applies to the workload."""
    names = ["duckdb", "polars", "spark"]
    if workload == "wc":
        names += ["duckdb-plain", "polars-plain", "spark-plain", "spark-rdd"]
    programs = {"native": [BIN / "native"]} | {n: [PYTHON, KIT / "peers.py", n] for n in names}
    commands = {
        name: shlex.join(map(str, [*program, workload, regex])) + " {out} {inputs}"
        for name, program in programs.items()
    }
    return commands | ({"unix": UNIX[workload]} if workload in UNIX else {})


def say(message: str) -> None:
    print(message, file=sys.stderr)


@contextlib.contextmanager
def turn() -> Iterator[Path]:
    """One heavy step: a scratch directory, and the lock named by MR_BENCH_LOCK if there is one."""
    WORK.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        if lock := os.environ.get("MR_BENCH_LOCK"):
            fcntl.flock(stack.enter_context(open(lock, "a")), fcntl.LOCK_EX)
        yield Path(stack.enter_context(tempfile.TemporaryDirectory(dir=WORK, prefix="scratch-")))


def build() -> None:
    shutil.copytree(KIT / "rust", WORK / "rust", dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder, _, _ in os.walk(WORK / "rust"):
        os.chmod(folder, 0o755)  # the kit may be read-only
    home = WORK / "cargo"  # a private download cache, with the user's own settings
    home.mkdir(exist_ok=True)
    for config in Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").glob("config*"):
        shutil.copyfile(config, home / config.name)
    with turn() as scratch:
        env = {"CARGO_HOME": str(home), "TMPDIR": str(scratch), "RUSTFLAGS": "-C target-cpu=native"}
        subprocess.run(
            ["cargo", "build", "--release", "--quiet", "--target-dir", "target"],
            cwd=WORK / "rust",
            env=os.environ | env,
            check=True,
        )


def pip_install(*arguments: str | Path) -> None:
    quietly = ["--quiet", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run(
        [PYTHON, "-m", "pip", "install", *quietly, *arguments],
        env=os.environ | {"TMPDIR": str(WORK)},
        check=True,
    )


def install_peers() -> None:
    """Makes the peers' environment, or updates it if the pins have changed."""
    wanted, installed = KIT / "requirements.txt", WORK / "venv/requirements.txt"
    if installed.exists() and installed.read_text() == wanted.read_text():
        return
    if not PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", WORK / "venv"], check=True)
    pip_install("-r", wanted)
    shutil.copyfile(wanted, installed)


def setup(native_only: bool) -> None:
    build()
    if not native_only:
        install_peers()


def data(name: str, mb: int) -> list[Path]:
    folder = WORK / "data" / f"{name}-{mb}"
    if not folder.exists():
        if not (BIN / "generate").exists():
            sys.exit("run `yardstick.py setup` first")
        folder.parent.mkdir(exist_ok=True)
        with turn() as scratch:
            (scratch / name).mkdir()
            subprocess.run([BIN / "generate", name, str(mb), scratch / name], check=True)
            if not folder.exists():
                (scratch / name).rename(folder)
    return sorted(folder.iterdir())


def parts(path: Path) -> list[Path]:
    """The output files at a path, in natural order (part-2 before part-10)."""
    if path.name.startswith(("_", ".")):
        return []
    if not path.is_dir():
        return [path]
    children = sorted(
        path.iterdir(), key=lambda p: re.sub(r"\d+", lambda m: m[0].zfill(20), p.name)
    )
    return [part for child in children for part in parts(child)]


def digest(workload: str, paths: list[Path]) -> str:
    files = [part for path in paths for part in parts(path.resolve(strict=True))]
    tool = ["cat"] if workload == "sort" else ["sort", "-S", "1G", "-T", str(WORK)]
    with subprocess.Popen(
        [*tool, *files],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=os.environ | {"LC_ALL": "C"},
    ) as process:
        assert isinstance(process.stdout, io.BufferedReader)
        result = hashlib.file_digest(process.stdout, "sha256").hexdigest()
    if process.returncode:
        raise OSError(f"{tool[0]} could not read the output")
    return result


def measure(command: str, inputs: list[Path], scratch: Path) -> tuple[float, float]:
    """Wall seconds and peak MB of one command, which writes its result to scratch/out."""
    command = command.replace("{inputs}", shlex.join(map(str, inputs)))
    command = command.replace("{out}", shlex.quote(str(scratch / "out")))
    subprocess.run(
        ["cat", *inputs], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True
    )  # warm the page cache
    (scratch / "tmp").mkdir(exist_ok=True)
    peak = 0
    with open(scratch / "log", "wb") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {"TMPDIR": str(scratch / "tmp")},
        )
    exited = os.pidfd_open(process.pid)
    try:
        while not select.select(
            [exited], [], [], min(0.05, 0.003 + (time.perf_counter() - start) / 30)
        )[0]:
            peak = max(peak, sum(map(memory, tree(process.pid))))
        seconds = time.perf_counter() - start
    finally:
        for pid in tree(process.pid):  # stragglers must not slow the next run
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()
        os.close(exited)
        while any(map(memory, tree(process.pid))):
            time.sleep(0.01)
    if process.returncode:
        say((scratch / "log").read_text(errors="replace")[-2000:])
        raise OSError(f"exit status {process.returncode}")
    return seconds, peak / 1e6


def tree(leader: int) -> Iterator[int]:
    """The process and all that it started."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == leader:
                yield pid


def memory(pid: int) -> int:
    """Resident bytes, leaving out mapped files: those are page cache, as they are for read()."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return 0
    return 1024 * sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status)))


def expect(workload: str, mb: int) -> str:
    cache = WORK / "data" / f"{workload}-{mb}.sha256"
    if not cache.exists():
        inputs = data(DATA_SETS[workload], mb)
        with turn() as scratch:
            measure(peers(workload)["native"], inputs, scratch)
            cache.write_text(digest(workload, [scratch / "out"]))
    return cache.read_text()


def choose(workload: str, names: str | None, contenders: list[str]) -> list[Row]:
    rows = []
    for contender in contenders:
        name, _, command = contender.partition("=")
        if "{out}" not in command:
            sys.exit("a contender is 'NAME=COMMAND with {inputs} and {out}'")
        rows.append(Row(name, command))
    known = peers(workload)
    for name in filter(None, (DEFAULT_PEERS if names is None else names).split(",")):
        if name == "unix" and workload in ("wc", "grep") and not shutil.which("rg"):
            say("skipping unix: ripgrep (rg) is not on PATH")
        elif name in known:
            rows.append(Row(name, known[name]))
        elif names:
            sys.exit(f"no peer {name} for {workload}; there are {', '.join(known)}")
    return rows


def run(args: argparse.Namespace) -> None:
    rows = choose(args.workload, args.peers, args.contender)
    inputs, expected = data(DATA_SETS[args.workload], args.mb), expect(args.workload, args.mb)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    for _ in range(args.runs):
        for row in (row for row in rows if not row.error):
            try:
                with turn() as scratch:
                    seconds, peak = measure(row.command, inputs, scratch)
                    if digest(args.workload, [scratch / "out"]) != expected:
                        raise ValueError("wrong digest")
                row.seconds.append(round(seconds, 4))
                row.peak_mb = round(max(row.peak_mb, peak), 1)
            except (OSError, ValueError) as error:
                row.error = str(error)
            say(f"{row.name}: {row.error or row.seconds[-1]}")
    for row in (row for row in rows if not row.error):
        row.median_s = statistics.median(row.seconds)
        row.mb_per_s = round(args.mb / row.median_s, 1)
        if args.contender and rows[0].median_s:
            row.ratio = round(row.median_s / rows[0].median_s, 2)
    if args.json:
        print(
            json.dumps(
                {
                    "workload": args.workload,
                    "mb": args.mb,
                    "digest": expected,
                    "results": [asdict(row) for row in rows],
                },
                indent=2,
            )
        )
    else:
        print(f"{args.workload}, {args.mb} MB, median of {args.runs}")
        print(f"{'':14}{'seconds':>9}{'min-max':>16}{'MB/s':>9}{'peak MB':>9}{'ratio':>8}")
        for row in rows:
            if row.error:
                print(f"{row.name:14}FAILED: {row.error}")
                continue
            spread = f"{min(row.seconds):.2f}-{max(row.seconds):.2f}"
            ratio = "-" if row.ratio is None else f"{row.ratio:.2f}x"
            print(
                f"{row.name:14}{row.median_s:9.3f}{spread:>16}{row.mb_per_s:9.1f}{row.peak_mb:9.0f}{ratio:>8}"
            )
    sys.exit(any(row.error for row in rows))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    sub = {
        name: subparsers.add_parser(name, help=text)
        for name, text in {
            "setup": "build the Rust programs and install the pinned peers",
            "data": "generate the data sets and print their directories",
            "expect": "print the digest of the correct result",
            "digest": "print the digest of output files or directories",
            "run": "time the peers and a contender, checking every output",
        }.items()
    }
    sub["setup"].add_argument("--native-only", action="store_true", help="skip the Python peers")
    for name in ("expect", "digest", "run"):
        sub[name].add_argument("workload", choices=DATA_SETS)
    for name in ("data", "expect", "run"):
        sub[name].add_argument("--mb", type=positive, required=True, help="input size, 10^6 bytes")
    sub["digest"].add_argument("paths", type=Path, nargs="+")
    sub["run"].add_argument("--peers", help=f"default: {DEFAULT_PEERS}; '' for none")
    sub["run"].add_argument("--runs", type=positive, default=3)
    sub["run"].add_argument(
        "--contender",
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="shell command with {inputs} and {out}; ratios are to the first",
    )
    sub["run"].add_argument("--json", action="store_true", help="print JSON in place of the table")
    args = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    match args.command:
        case "setup":
            setup(args.native_only)
        case "data":
            for name in dict.fromkeys(DATA_SETS.values()):
                print(data(name, args.mb)[0].parent)
        case "expect":
            print(expect(args.workload, args.mb))
        case "digest":
            print(digest(args.workload, args.paths))
        case "run":
            run(args)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"yardstick: {failure}")
