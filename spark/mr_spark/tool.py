"""Shipping mr and the app, and starting `mr pipe` on an executor."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from pyspark import AccumulatorParam, SparkContext, SparkFiles

from .failure import INPUT, JobError, refusal
from .options import Options

COUNTER = "reporter:counter:"

# The counters of each task that has any.
Counts = dict[str, dict[str, int]]


class _OncePerTask(AccumulatorParam[Counts]):
    """Spark may run a task again; its counters then replace the earlier ones."""

    def zero(self, value: Counts) -> Counts:
        return {}

    def addInPlace(self, value1: Counts, value2: Counts) -> Counts:
        value1.update(value2)
        return value1


class Tool:
    """`mr pipe` with one job's app and flags. Made on the driver, and sent along with each task."""

    def __init__(self, context: SparkContext, options: Options, staging: Path) -> None:
        def ship(path: Path) -> tuple[str, str]:
            # Spark knows a file by its last name alone, for as long as the session lasts.
            with path.open("rb") as file:
                name = hashlib.file_digest(file, "sha256").hexdigest()
            if not Path(SparkFiles.get(name)).exists():
                context.addFile(str(shutil.copy(path, staging / name)))
            return name, path.name

        self._mr = ship(options.mr)[0]
        with tempfile.TemporaryDirectory(dir=staging) as folder:
            self._files = [("--app=", *ship(_component(options, Path(folder))))]
        self._files += [(f"{flag}={name}=", *ship(path)) for flag, name, path in options.shipped]
        self._flags = options.flags
        self._counts = context.accumulator(Counts(), _OncePerTask())

    def fix_clock(self, now: str) -> None:
        """Starts the clock of every later task at `now`."""
        self._flags = [flag for flag in self._flags if not flag.startswith("--now=")]
        self._flags.append(f"--now={now}")

    def counters(self) -> dict[str, int]:
        """The totals so far, on the driver."""
        totals: dict[str, int] = {}
        for counts in self._counts.value.values():
            for name, count in counts.items():
                totals[name] = totals.get(name, 0) + count
        return totals

    def files(self, argument: str) -> list[str]:
        """The files that `mr run` would find for a path or pattern on the driver's machine."""
        path = f"./{argument}" if argument.startswith("-") else argument
        plan = json.loads(b"".join(self.run("the plan", ["plan", path])))
        if plan.get("needs_log"):
            what = f"{argument}: on Spark, this Delta table's files would be read without its log"
            raise refusal(INPUT, what, "use `mr run`, or export it to Parquet first")
        return list(plan["files"])

    def run(self, task: str, args: Sequence[str], stdin: Path | None = None) -> Iterator[bytes]:
        """The lines that `mr pipe ARGS` writes, with their line ends. Raises if it then fails."""
        with scratch() as folder, (folder / "log").open("w+", encoding="utf-8") as log:
            command = [SparkFiles.get(self._mr), "pipe", *args, *self._flags, *self._link(folder)]
            env = {**os.environ, "TMPDIR": str(folder)}
            held: list[bytes] = []
            with (
                open(stdin or os.devnull, "rb") as source,
                subprocess.Popen(
                    command, stdin=source, stdout=subprocess.PIPE, stderr=log, env=env
                ) as process,
            ):
                try:
                    # The last line of a task that fails only says so, or may be cut short.
                    for line in process.stdout or ():
                        yield from held
                        held = [line]
                    process.wait()
                finally:
                    process.kill()
            log.seek(0)
            self._finish(task, process.returncode, list(log))
            yield from held

    def _link(self, folder: Path) -> Iterator[str]:
        """Gives the shipped files their own names back, which messages and formats go by."""
        for place, (flag, shipped, name) in enumerate(self._files):
            link = folder / str(place) / name
            link.parent.mkdir()
            link.symlink_to(SparkFiles.get(shipped))
            yield f"{flag}{link}"

    def _finish(self, task: str, code: int, log: list[str]) -> None:
        said = "".join(line for line in log if not line.startswith(COUNTER))
        if code < 0:
            raise JobError(1, f"{said}error: mr was killed by signal {-code} in {task}")
        if code > 0:
            raise JobError(code, said.rstrip("\n"))
        sys.stderr.write(said)
        fields = (line.split(",") for line in log if line.startswith(COUNTER))
        if counts := {unquote(name): int(count) for _, name, count in fields}:
            self._counts.add({task: counts})


def _component(options: Options, folder: Path) -> Path:
    """The app as one file. A script or query is packed into `folder`, with its runtime."""
    app = options.app
    if not (app.is_dir() or app.suffix.lower() in (".py", ".sql") or options.packages):
        return app
    packed = folder / f"{app.resolve().name if app.is_dir() else app.stem}.wasm"
    flags = [f"--packages={options.packages}"] if options.packages else []
    command = [str(options.mr), "pack", str(app.absolute()), f"--output={packed}", *flags]
    done = subprocess.run(command, stderr=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        raise JobError(done.returncode, done.stderr.rstrip("\n"))
    return packed


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder on the disk that Spark uses for its own scratch files."""
    with tempfile.TemporaryDirectory(prefix="mr-", dir=SparkFiles.getRootDirectory()) as folder:
        yield Path(folder)


def save(path: Path, pieces: Iterable[bytes]) -> Path:
    """Writes `pieces`, end to end, to a new file."""
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.writelines(pieces)
    return path
