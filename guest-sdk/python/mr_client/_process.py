"""Running the `mr` binary within bounds, and leaving nothing of it."""

import contextlib
import fcntl
import os
import re
import selectors
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ._error import JobError, Usage

# How soon a run notices that it has been cancelled.
_POLL_SECONDS = 0.05
# Far more than the 1 MiB that a job may print, even once that is escaped.
_STDERR_BYTES = 16 << 20
# How a line starts that the script's author may not see, but the caller must.
_FOR_OPERATOR = "warning: for the operator: "
# A line of the log that `MR_LOG` turns on. What a script prints starts with a bracket.
_LOGGED = re.compile(r"\d{4}-\S+ +([A-Z]+) [\w:]+: (.*)")


@dataclass(frozen=True)
class Ended:
    code: int
    stdout: bytes
    #: Less the lines that are for the operator, which are in `detail`.
    stderr: str
    detail: str
    cpu_seconds: float


@cache
def binary() -> str:
    """The `mr` that was installed with this package, or else the one on PATH."""
    package = Path(__file__).parent
    # `pip install --target` leaves it in `bin` beside the packages, and any other install in the
    # scripts folder of its scheme.
    folders = [str(package.parent / "bin")]
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        if package.is_relative_to(sysconfig.get_path("platlib", scheme)):
            folders.append(sysconfig.get_path("scripts", scheme))
    found = shutil.which("mr", path=os.pathsep.join(folders)) or shutil.which("mr")
    if not found:
        raise FileNotFoundError("there is no `mr` binary beside this package or on PATH")
    return os.path.abspath(found)


@contextlib.contextmanager
def private_folder() -> Iterator[str]:
    """A folder for `execute`. If this process dies, `mr` removes the folder and ends its job.

    It learns of that from the lock on a marker: see `host/src/storage/caller.rs`.
    """
    made = tempfile.TemporaryDirectory(prefix="mr-run-")
    draft = Path(made.name, "draft")
    # The lock outlasts the folder, and the marker is never seen without it.
    with draft.open("wb") as marker, made as folder:
        fcntl.lockf(marker, fcntl.LOCK_EX)
        draft.rename(draft.with_name(".mr-caller"))
        yield folder


def execute(
    args: Sequence[str],
    folder: str,
    seconds: float,
    max_stdout: int,
    is_cancelled: Callable[[], bool],
) -> Ended:
    """Runs `mr ARGS` with its temporary files in `folder`. However this ends, the process has."""
    stdout, stderr = bytearray(), bytearray()
    with subprocess.Popen(
        [binary(), *args],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={"MR_LOG": "warn", **os.environ, "TMPDIR": folder},
        process_group=0,
    ) as process:
        try:
            _read(process, stdout, stderr, time.monotonic() + seconds, max_stdout, is_cancelled)
        except BaseException as error:
            # The group holds its compiler too. macOS refuses a signal to a group that has ended.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            cpu_seconds = _wait(process)
            if isinstance(error, JobError):
                error.usage = Usage(cpu_seconds)
            raise
        cpu_seconds = _wait(process)
    text, detail = _sort_lines(stderr.decode(errors="replace"))
    return Ended(process.returncode, bytes(stdout), text, detail, cpu_seconds)


def _wait(process: "subprocess.Popen[bytes]") -> float:
    """Gives the CPU time that it and its children took."""
    try:
        _, status, used = os.wait4(process.pid, 0)
    except ChildProcessError:
        # The caller ignores SIGCHLD, so the system has kept nothing of it.
        process.wait()
        return 0.0
    process.returncode = os.waitstatus_to_exitcode(status)
    return used.ru_utime + used.ru_stime


def _sort_lines(stderr: str) -> tuple[str, str]:
    """The lines that are not for the operator alone, and those that are, each once."""
    others = []
    detail: dict[str, None] = {}
    for line in stderr.split("\n"):
        if line and ("MR_LOG" in os.environ or line.startswith(_FOR_OPERATOR)):
            print(line, file=sys.stderr)
        if line.startswith(_FOR_OPERATOR):
            detail[line.removeprefix(_FOR_OPERATOR)] = None
        elif not (logged := _LOGGED.fullmatch(line)):
            others.append(line)
        elif logged[1] in ("WARN", "ERROR"):
            detail[logged[2]] = None
    return "\n".join(others), "\n".join(detail)


def _read(
    process: "subprocess.Popen[bytes]",
    stdout: bytearray,
    stderr: bytearray,
    deadline: float,
    max_stdout: int,
    is_cancelled: Callable[[], bool],
) -> None:
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while selector.get_map():
            check_cancelled(is_cancelled)
            if time.monotonic() > deadline:
                raise JobError("the job ran past its time limit", "timeout")
            for key, _ in selector.select(_POLL_SECONDS):
                if chunk := os.read(key.fd, 1 << 20):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            del stderr[_STDERR_BYTES:]
            if len(stdout) > max_stdout:
                advice = "help: aggregate, filter, or select fewer fields"
                raise JobError(f"the result is over {max_stdout:,} bytes long\n{advice}", "quota")


def check_cancelled(is_cancelled: Callable[[], bool]) -> None:
    if is_cancelled():
        raise JobError("the job was cancelled", "interrupted")
