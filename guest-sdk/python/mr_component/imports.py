"""Says why an import cannot work, and what to do about it."""

import os
import sys
import traceback
from itertools import chain
from pathlib import Path

# What people reach for first, and cannot have: each is compiled code.
_TABLE_LIBRARIES = frozenset(
    {"duckdb", "matplotlib", "numpy", "pandas", "polars", "pyarrow", "pyspark", "scipy", "sklearn"}
)
_NATIVE_SUFFIXES = (".so", ".pyd")


def import_advice(error: BaseException) -> str | None:
    """What to say instead, if `error` comes of an import that cannot work here."""
    if advice := _native_advice(error):
        return advice
    if not isinstance(error, ModuleNotFoundError) or error.name is None:
        return None
    if error.name == "mr_guest":
        return "ModuleNotFoundError: `mr_guest` is the SDK for Rust; in Python, write `import mr`"
    if error.name.partition(".")[0] in sys.stdlib_module_names:
        return f"ModuleNotFoundError: Python has no `{error.name}` module inside WebAssembly"
    return (
        f"ModuleNotFoundError: no module named `{error.name}`. For a pure-Python package, run "
        "`pip install --target DIR PACKAGE` and pass --packages DIR. For a module of your own, "
        "pass --app the folder that holds it and app.py"
    )


def _native_advice(error: BaseException) -> str | None:
    """Blames a package that holds compiled code, if `error` ended its import."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    names = [f.f_globals.get("__name__", "") for f in frames if f.f_code.co_name == "<module>"]
    if isinstance(error, ModuleNotFoundError) and error.name:
        names.append(error.name)
    for package in dict.fromkeys(name.partition(".")[0] for name in names):
        if package in _TABLE_LIBRARIES:
            return (
                f"ImportError: `{package}` holds native code, which cannot run in the sandbox. "
                "Read rows with mr.table(), and use its filter, join and group_by, with the "
                "standard library's statistics, collections and datetime"
            )
        if _is_native(package):
            return (
                f"ImportError: `{package}` holds native code, which cannot run in the sandbox; "
                "use the standard library or a pure-Python package, or write the app in Rust"
            )
    return None


def _is_native(package: str) -> bool:
    for root in map(Path, filter(os.path.isdir, sys.path)) if package.isidentifier() else []:
        files = chain(root.glob(f"{package}.*"), (root / package).rglob("*"))
        if any(file.suffix in _NATIVE_SUFFIXES for file in files):
            return True
    return False
