"""`mr run`, `mr sql` and `mr describe`, as functions."""

import asyncio
import contextlib
import json
import math
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ._error import JobError, Usage, error_text
from ._process import Ended, check_cancelled, execute, private_folder
from ._result import Result
from ._table import PathLike, Tables, catalog

# The binary keeps the time limit. It is killed if it then takes this long to end.
_GRACE_SECONDS = 10
# Long enough to build a runtime from source on a slow machine.
_SETUP_SECONDS = 3600


class Options(TypedDict, total=False):
    """The keywords of `run` and `query`. Sizes are in bytes, and times in seconds."""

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
    #: The script's parameters, or the value of each `$name` in the query.
    params: Mapping[str, object] | None
    #: Side files that the script may open by name: the path of each, or its bytes.
    files: Mapping[str, PathLike | bytes] | None
    #: A new folder to write the result to, as Parquet. `max_result` then limits only `rows`.
    output: PathLike | None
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
    files: Mapping[str, PathLike | bytes] | None = None
    output: PathLike | None = None
    packages: PathLike | None = None
    now: datetime | None = None
    cancel: threading.Event | None = None

    @classmethod
    def of(cls, options: Options) -> "_Settings":
        known = [each.name for each in fields(cls)]
        if unknown := options.keys() - known:
            raise TypeError(f"there is no option {min(unknown)!r}; there are {', '.join(known)}")
        if str(options.get("output")).startswith(("s3://", "s3a://")):
            raise ValueError("output is a folder on a disk; to write to S3, use `mr run -o`")
        return cls(**options)

    def flags(self, folder: str) -> Iterator[str]:
        """Side files that are given as bytes are written to `folder`."""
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
            "output": self.output and os.fspath(self.output),
            "output-format": "parquet" if self.output else "jsonl",
        }
        yield from (f"--{flag}={value}" for flag, value in values.items() if value is not None)
        for name, value in (self.params or {}).items():
            yield _assignment("param", name, value)
        for number, (name, file) in enumerate((self.files or {}).items()):
            path = Path(folder, f"file-{number}") if isinstance(file, bytes) else os.fspath(file)
            if isinstance(file, bytes):
                Path(path).write_bytes(file)
            yield _assignment("file", name, path)


def _assignment(flag: str, name: str, value: object) -> str:
    if "=" in name:
        raise ValueError(f"the name of a parameter or a file cannot hold `=`: {name!r}")
    return f"--{flag}={name}={value}"


@dataclass(frozen=True)
class _Text:
    """Code that has no file yet."""

    file_name: str
    text: str


def _app(source: str | os.PathLike[str]) -> _Text | Path:
    return _Text("script.py", source) if isinstance(source, str) else Path(source)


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
    return _run_blocking(_app(source), tables, _Settings.of(options))


def query(sql: str, tables: Tables | PathLike, **options: Unpack[Options]) -> Result:
    """As `run`, for one query in SQL. `$name` in it is the value `params["name"]`."""
    return _run_blocking(_Text("query.sql", sql), tables, _Settings.of(options))


async def run_async(
    source: str | os.PathLike[str], tables: Tables | PathLike, **options: Unpack[Options]
) -> Result:
    """As `run`, without blocking the event loop. Cancelling the task ends the job."""
    return await _run_on_thread(_app(source), tables, _Settings.of(options))


async def query_async(sql: str, tables: Tables | PathLike, **options: Unpack[Options]) -> Result:
    """As `query`, without blocking the event loop. Cancelling the task ends the job."""
    return await _run_on_thread(_Text("query.sql", sql), tables, _Settings.of(options))


def _run_blocking(app: _Text | Path, tables: Tables | PathLike, settings: _Settings) -> Result:
    return _run(app, tables, settings, (settings.cancel or threading.Event()).is_set)


async def _run_on_thread(
    app: _Text | Path, tables: Tables | PathLike, settings: _Settings
) -> Result:
    stop = threading.Event()
    cancel = settings.cancel or stop
    # A thread of its own: a few long jobs would fill the loop's pool, which also resolves names.
    pool = ThreadPoolExecutor(1)
    job = pool.submit(_run, app, tables, settings, lambda: stop.is_set() or cancel.is_set())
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
        error = JobError(said, {2: "usage", 4: "input"}.get(ended.code, "engine"))
        raise _for_operator(error, ended, Usage(ended.cpu_seconds))
    return list(json.loads(ended.stdout))


def _run(
    app: _Text | Path,
    tables: Tables | PathLike,
    settings: _Settings,
    is_cancelled: Callable[[], bool],
) -> Result:
    # First, so that the script is never on disk for long without a process that would remove it.
    if runtime := _runtime_of(app):
        runtime.set_up(is_cancelled)
    with private_folder() as folder:
        report = Path(folder, "report.json")
        if isinstance(app, _Text):
            text, app = app.text, Path(folder, app.file_name)
            app.write_text(text, "utf-8", errors="backslashreplace")
        args = ["run", f"--app={app}", f"--catalog={_catalog(tables, folder)}", "--for-author"]
        args += ["--quiet", f"--report={report}", *settings.flags(folder)]
        seconds = settings.timeout + _GRACE_SECONDS
        ended = execute(args, folder, seconds, settings.max_result, is_cancelled)
        if not report.exists():
            error = JobError(f"the job ended without a report, with status {ended.code}")
            ended = replace(ended, detail=f"{ended.detail}\n{ended.stderr}".strip())
            raise _for_operator(error, ended, Usage(ended.cpu_seconds))
        return _result(ended, json.loads(report.read_bytes()), settings)


def _catalog(tables: Tables | PathLike, folder: str) -> Path:
    if not isinstance(tables, Mapping):
        return Path(tables)
    path = Path(folder, "tables")
    path.write_text(catalog(tables, Path(folder)), "utf-8")
    return path


def _for_operator(error: JobError, ended: Ended, usage: Usage) -> JobError:
    error.usage, error.detail = usage, ended.detail or error.detail
    return error


def _result(ended: Ended, report: Mapping[str, Any], settings: _Settings) -> Result:
    # Each line that the script printed starts with its task, in brackets.
    printed = (line for line in ended.stderr.split("\n") if line.startswith("["))
    log = "".join(line.partition("] ")[2] + "\n" for line in printed)
    usage = Usage(ended.cpu_seconds, report["bytes_read"], report["fields_read"])
    if error := report["error"]:
        raise _for_operator(JobError(error_text(error), error["kind"], log), ended, usage)
    output = Path(settings.output).absolute() if settings.output else None
    limits: Options = {"timeout": settings.timeout, "max_result": settings.max_result}

    def read_back() -> bytes:
        return query("select * from output", {"output": str(output)}, **limits).json_lines

    return Result(
        counters=report["counters"],
        warnings=report["warnings"],
        skipped_records=report["skipped_records"],
        log=log,
        output=output,
        usage=usage,
        detail=ended.detail,
        _written={column["name"]: column["kind"] for column in report["columns"]},
        _lines=read_back if output else ended.stdout,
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


def _runtime_of(app: _Text | Path) -> _Runtime | None:
    if isinstance(app, _Text):
        return _RUNTIMES[Path(app.file_name).suffix]
    return _RUNTIMES[".py"] if app.is_dir() else _RUNTIMES.get(app.suffix.lower())
