"""How a run fails, and what any run cost."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Usage:
    """What a run cost, and what it touched. It is for the operator."""

    #: Of the whole process: planning, the keys of `within`, and every task.
    cpu_seconds: float = 0.0
    #: Of the tables' files, as they are stored. Other tenants' rows in those files count too.
    bytes_read: int = 0
    #: For each table that the code read, the fields that it asked for.
    fields: dict[str, list[str]] = field(default_factory=dict)


class JobError(Exception):
    """A run failed. Its text is fit to return to the code's author.

    `kind` is the `error.kind` of a report, such as `panic` for an exception, `usage`, `timeout`,
    `memory`, `quota` or `interrupted`. `log` holds what the script printed.

    `usage` and `detail` are for the operator alone. `detail` has the whole cause, with its file and
    line, and the warnings that were withheld. It may quote data that the author must not see.
    """

    def __init__(self, message: str, kind: str = "engine", log: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.log = log
        self.usage = Usage()
        self.detail = message


def error_text(error: Mapping[str, Any]) -> str:
    """A report's error, laid out as `mr` prints it."""
    lines = [error["message"].replace("\n", "\n  ")]
    lines += [f"  at {frame}" for frame in error["backtrace"]]
    if error["record"] is not None:
        lines.append(f"record: {json.dumps(error['record'], ensure_ascii=False)}")
    lines += [f"help: {advice}" for advice in error["help"]]
    # The script chose most of this text, and it may well be shown in a terminal.
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in "\n".join(lines))
