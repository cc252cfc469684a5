"""The exceptions that a script raises to say what has gone wrong."""


class Error(Exception):
    """Fails the job with this message and no traceback. In `job`, it is a usage error."""


class Reject(Exception):
    """Marks the current record as bad input, which `--max-bad-records` can skip."""
