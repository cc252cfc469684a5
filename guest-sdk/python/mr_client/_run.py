"""`mr run` and `mr describe`, as functions."""

import asyncio
import contextlib
import json
import math
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ._process import Ended, check_cancelled, execute, private_folder
from ._result import JobError, Result, error_text
from ._table import PathLike, Tables, catalog

# The binary keeps the time limit. It is killed if it then takes this long to end.
_GRACE_SECONDS = 10
# Long enough to build a runtime from source on a slow machine.
_SETUP_SECONDS = 3600


class Options(TypedDict, total=False):
    """The keywords of `run`. Sizes are in bytes, and times in seconds."""

    #: The wall time of the whole job. By default, 60.
    timeout: float
    #: The CPU time that the script may spend on one record. By default, 10.
    app_timeout: float
    #: The script's memory in one task. By default, 512 MiB.
    app_memory: int
    #: The job's memory, scripts included. By default, 2 GiB.
    memory: int
    #: What the job may emit in all its steps, which bounds its disk. By default, 4 GiB.
    job_output: int
    #: The result, as JSON Lines. A larger one fails the run. By default, 64 MiB.
    max_result: int
    #: Tasks that run at once. By default, one for each core.
    threads: int | None
    #: For a trial: read only this many rows of each table.
    first: int | None
    #: Skip up to this many records that are malformed, or that the script fails on.
    max_bad_records: int
    #: The script's parameters.
    params: Mapping[str, object] | None
    #: A folder of pure-Python packages, as `pip install --target` leaves them.
    packages: PathLike | None
    #: Where the script's clock starts. By default, with the job.
    now: datetime | None
    #: Set it, from any thread, to end the run with a `JobError` of the kind `interrupted`.
    cancel: threading.Event | None


@dataclass(frozen=True, kw_only=True)
class _Settings:
    """`Options`, with the defaults filled in."""

    timeout: float = 60
    app_timeout: float = 10
    app_memory: int = 512 << 20
    memory: int = 2 << 30
    job_output: int = 4 << 30
    max_result: int = 64 << 20
    threads: int | None = None
    first: int | None = None
    max_bad_records: int = 0
    params: Mapping[str, object] | None = None
    packages: PathLike | None = None
    now: datetime | None = None
    cancel: threading.Event | None = None

    @classmethod
    def of(cls, options: Options) -> "_Settings":
        known = [each.name for each in fields(cls)]
        if unknown := options.keys() - known:
            raise TypeError(f"there is no option {min(unknown)!r}; there are {', '.join(known)}")
        return cls(**options)

    def flags(self) -> Iterator[str]:
        values = {
            "job-timeout": _time("timeout", self.timeout),
            "app-timeout": _time("app_timeout", self.app_timeout),
            "app-memory": self.app_memory,
            "memory": self.memory,
            "job-output": self.job_output,
            "threads": self.threads,
            "first": self.first,
            "max-bad-records": self.max_bad_records,
            "packages": self.packages and os.fspath(self.packages),
            "now": self.now and self.now.astimezone().isoformat(),
        }
        yield from (f"--{flag}={value}" for flag, value in values.items() if value is not None)
        for name, value in (self.params or {}).items():
            if "=" in name:
                raise ValueError(f"a parameter's name cannot hold `=`: {name!r}")
            yield f"--param={name}={value}"


def _time(name: str, seconds: float) -> str:
    if not 0 < seconds < math.inf:
        raise ValueError(f"{name} is a number of seconds above zero, not {seconds!r}")
    return f"{math.ceil(seconds * 1000)}ms"


def run(
    source: str | os.PathLike[str], tables: Tables | PathLike, **options: Unpack[Options]
) -> Result:
    """Runs a script in the sandbox, on its share of `tables`. Raises `JobError` if it fails.

    `source` is the script's text, or the `Path` of a script, its folder, a `.sql` file or a
    component. A `str` is never taken for a path. `tables` names each data set, or is the path of a
    catalog.

    Any number of threads may call this at once. Each run is a process of its own, with a private
    temporary folder, and both are gone when this returns or raises, or if this process is killed.
    """
    settings = _Settings.of(options)
    return _run(source, tables, settings, (settings.cancel or threading.Event()).is_set)


async def run_async(
    source: str | os.PathLike[str], tables: Tables | PathLike, **options: Unpack[Options]
) -> Result:
    """As `run`, without blocking the event loop. Cancelling the task ends the job."""
    settings, stop = _Settings.of(options), threading.Event()
    cancel = settings.cancel or stop
    # A thread of its own: a few long jobs would fill the loop's pool, which also resolves names.
    pool = ThreadPoolExecutor(1)
    job = pool.submit(_run, source, tables, settings, lambda: stop.is_set() or cancel.is_set())
    pool.shutdown(wait=False)
    ended = asyncio.wrap_future(job)
    try:
        return await asyncio.shield(ended)
    except asyncio.CancelledError:
        stop.set()
        with contextlib.suppress(JobError):
            await ended
        raise


def describe(tables: Tables | PathLike, *, rows: int = 3, timeout: float = 60) -> list[Any]:
    """Each table's fields and first rows as a script sees them, from `mr describe --json`."""
    with private_folder() as folder:
        args = ["describe", "--json", f"--rows={rows}", f"--catalog={_catalog(tables, folder)}"]
        ended = execute(args, folder, timeout, _Settings.max_result, lambda: False)
    if ended.code:
        said = ended.stderr.rpartition("error: ")[2].replace(folder + os.sep, "").strip()
        raise JobError(said, {2: "usage", 4: "input"}.get(ended.code, "engine"))
    return list(json.loads(ended.stdout))


def _run(
    source: str | os.PathLike[str],
    tables: Tables | PathLike,
    settings: _Settings,
    is_cancelled: Callable[[], bool],
) -> Result:
    # First, so that the script is never on disk for long without a process that would remove it.
    if runtime := _runtime_of(source):
        runtime.set_up(is_cancelled)
    with private_folder() as folder:
        report, app = Path(folder, "report.json"), Path(folder, "script.py")
        if isinstance(source, str):
            app.write_text(source, "utf-8", errors="backslashreplace")
        else:
            app = Path(source)
        args = ["run", f"--app={app}", f"--catalog={_catalog(tables, folder)}", *settings.flags()]
        args += ["--for-author", "--quiet", "--output-format=jsonl", f"--report={report}"]
        seconds = settings.timeout + _GRACE_SECONDS
        ended = execute(args, folder, seconds, settings.max_result, is_cancelled)
        if not report.exists():
            raise JobError(f"the job ended without a report, with status {ended.code}")
        return _result(ended, json.loads(report.read_bytes()))


def _catalog(tables: Tables | PathLike, folder: str) -> Path:
    if not isinstance(tables, Mapping):
        return Path(tables)
    path = Path(folder, "tables")
    path.write_text(catalog(tables), "utf-8")
    return path


def _result(ended: Ended, report: Mapping[str, Any]) -> Result:
    # Each line that the script printed starts with its task, in brackets.
    printed = (line for line in ended.stderr.split("\n") if line.startswith("["))
    log = "".join(line.partition("] ")[2] + "\n" for line in printed)
    if error := report["error"]:
        raise JobError(error_text(error), error["kind"], log)
    return Result(
        columns={column["name"]: column["kind"] for column in report["columns"]},
        counters=report["counters"],
        warnings=report["warnings"],
        skipped_records=report["skipped_records"],
        log=log,
        json_lines=ended.stdout,
    )


class _Runtime:
    """The runtime that `mr setup` knows by `name`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._is_ready = False

    def set_up(self, is_cancelled: Callable[[], bool]) -> None:
        """Compiles it, if it is new, so that no job's time goes on that."""
        while not self._is_ready:
            check_cancelled(is_cancelled)
            if self._lock.acquire(timeout=0.05):
                try:
                    if not self._is_ready:
                        self._compile(is_cancelled)
                        self._is_ready = True
                finally:
                    self._lock.release()

    def _compile(self, is_cancelled: Callable[[], bool]) -> None:
        with private_folder() as folder:
            ended = execute(["setup", self._name], folder, _SETUP_SECONDS, 0, is_cancelled)
        if ended.code:
            raise RuntimeError(f"`mr setup {self._name}` failed:\n{ended.stderr}")


_RUNTIMES = {".py": _Runtime("python"), ".sql": _Runtime("sql")}


def _runtime_of(source: str | os.PathLike[str]) -> _Runtime | None:
    if isinstance(source, str) or Path(source).is_dir():
        return _RUNTIMES[".py"]
    return _RUNTIMES.get(Path(source).suffix.lower())
