"""Write sandboxed MapReduce jobs, and run them.

A script defines `job`: a stream of records, or a function that takes the job's parameters and
returns one. `mr.testing` runs it under plain Python, and `mr.run` in the sandbox.
"""

import sys as _sys
from typing import TYPE_CHECKING

from ._aggregate import quantile
from ._errors import Error, Reject
from ._exprs import Constant as constant
from ._grouped import Grouped
from ._job import Broadcast, Job
from ._outputs import Output, output
from ._single import Value
from ._sources import byte_lines, files, lines, rows, table
from ._sql import sql
from ._stream import Stream
from ._task import columns, count, open_bytes, open_text, round_number, source_name
from ._text import words

if TYPE_CHECKING:
    from mr_client import *  # noqa: F403
elif _sys.platform != "wasi":

    def __getattr__(name: str) -> object:
        """A script's tests need none of the client, so it is imported on first use."""
        classes = ("JobError", "Result", "Table", "Usage")
        if name not in (*classes, "describe", "query", "query_async", "run", "run_async"):
            raise AttributeError(f"module 'mr' has no attribute {name!r}")
        import mr_client

        return getattr(mr_client, name)


__all__ = [
    "Broadcast",
    "Error",
    "Grouped",
    "Job",
    "Output",
    "Reject",
    "Stream",
    "Value",
    "byte_lines",
    "columns",
    "constant",
    "count",
    "files",
    "lines",
    "open_bytes",
    "open_text",
    "output",
    "quantile",
    "round_number",
    "rows",
    "source_name",
    "sql",
    "table",
    "words",
]
