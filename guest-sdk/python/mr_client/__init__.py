"""Run other people's queries and scripts on private data, from your own program.

`import mr` has these too.
"""

from ._error import JobError, Usage
from ._result import Result
from ._run import describe, query, query_async, run, run_async
from ._table import Table

__all__ = [
    "JobError",
    "Result",
    "Table",
    "Usage",
    "describe",
    "query",
    "query_async",
    "run",
    "run_async",
]
