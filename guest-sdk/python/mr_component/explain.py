"""An exception, in the form that the host reports as a panic."""

import re
import traceback

from mr import Error, Reject
from mr._task import printable

from .imports import import_advice
from .mounts import MACHINERY

# The innermost frames tell enough of a runaway recursion.
_FRAMES = 30

_NO_FILES = (
    "an app has no network, cannot write files, and can read only those of its own folder: pass "
    "a file with --file NAME=PATH and read it with mr.open_text(NAME), or pass a value with --param"
)
_NO_ENVIRONMENT = "an app has no environment variables: pass a value with --param NAME=VALUE"


def explain(error: BaseException) -> str:
    """For a failure in a job. The host knows a traceback by its first line."""
    if isinstance(error, Error | Reject):
        return printable(str(error))
    frames = [f'  File "{file}", line {line}, in {name}' for file, line, name in _frames(error)]
    lines = ["Traceback (most recent call last):", *frames, _message(error)]
    if isinstance(error, OSError) and error.errno is not None:
        lines.append(_NO_FILES)
    if isinstance(error, KeyError) and _innermost_file(error) == "<frozen os>":
        lines.append(_NO_ENVIRONMENT)
    if not frames and isinstance(error, TypeError | ValueError):
        lines.append("in a call of one of the app's functions, or in what that yielded")
    return printable("\n".join(lines))


def explain_load(error: BaseException) -> str:
    """For an app that cannot be imported, laid out as the host lays out the other."""
    frames = [f"at {file}:{line} in {name}" for file, line, name in reversed(_frames(error))]
    return printable("\n".join([_message(error), *frames]))


def _frames(error: BaseException) -> list[tuple[str, int, str]]:
    """Outermost first, less those of the SDK and of `import`."""
    frames = [
        (shorten(frame.f_code.co_filename), line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(MACHINERY)
    ]
    return frames[-_FRAMES:]


def _innermost_file(error: BaseException) -> str:
    """An error that the native loop raises has no frame."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    return files[-1] if files else ""


def _message(error: BaseException) -> str:
    if isinstance(error, Error):
        return str(error)
    if advice := import_advice(error):
        return advice
    lines = [_summary(error), *getattr(error, "__notes__", [])]
    if isinstance(error, SyntaxError) and error.text:
        # The line itself, and marks under the fault.
        lines += "".join(traceback.format_exception_only(error)[1:-1]).splitlines()
    if cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        lines.append(f"after {_summary(cause)}")
    return "\n".join(lines)


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def shorten(path: str) -> str:
    """Drops the mount point, which means nothing to the user."""
    return re.sub(r"^/(\d+|python|app|packages)/", "", path)
