"""The command line: the flags of `mr run` that make sense on Spark."""

import argparse
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .failure import USAGE, refusal

# Flags that `mr pipe` checks and acts on.
VALUE_FLAGS = (
    "--param",
    "--now",
    "--format",
    "--delimiter",
    "--quote",
    "--escape",
    "--comment",
    "--null",
    "--prefer",
    "--type",
    "--where",
    "--skip-rows",
    "--skip-footer",
    "--decimal",
    "--date-order",
    "--sheet",
    "--record-start",
    "--encoding",
    "--output-format",
    "--separator",
    "--app-memory",
    "--app-timeout",
    "--app-output",
)
SWITCHES = ("--header", "--no-header", "--union-by-name", "--exact-csv", "--raw-text", "--redact")

# As for `mr run`.
MOST_REDUCERS = 100_000


@dataclass(frozen=True)
class Options:
    """A checked command line."""

    mr: Path
    # A component, a query, a script or a script's folder.
    app: Path
    packages: Path | None
    # The paths and patterns of each input. The positional one is named "".
    inputs: dict[str, list[str]]
    output: str
    # Flag, name and path of the local files that every task needs.
    shipped: list[tuple[str, str, Path]]
    flags: list[str]
    reducers: int | None
    split_size: int
    # Whether a share of a file reads the same without the lines before it.
    can_split: bool


def parse(argv: Sequence[str]) -> Options:
    """Refuses, by name, any flag that it does not know."""
    args, unknown = _parser().parse_known_intermixed_args(argv)
    if "parquet" in map(str.lower, args.output_format):
        unknown = ["--output-format parquet"]
    if unknown:
        raise refusal(USAGE, f"cannot run {unknown[0]} on Spark", "leave it out, or use `mr run`")
    mr = shutil.which(args.mr)
    if mr is None:
        raise refusal(USAGE, f"cannot find the program {args.mr}", "name the mr binary with --mr")
    inputs: dict[str, list[str]] = {"": args.inputs} if args.inputs else {}
    for name, path in args.input:
        inputs.setdefault(name, []).append(path)
    if args.where and len(inputs) > 1:
        what = "cannot run --where on Spark for an app with several inputs"
        raise refusal(USAGE, what, "filter in the app, or use `mr run`")
    shipped = [("--file", name, _local(path)) for name, path in args.file]
    shipped += [("--columns", name, _local(path)) for name, path in args.columns]
    given = {flag: getattr(args, flag[2:].replace("-", "_")) for flag in VALUE_FLAGS + SWITCHES}
    flags = [f"{flag}={value}" for flag in VALUE_FLAGS for value in given[flag]]
    return Options(
        mr=Path(mr),
        app=Path(args.app) if Path(args.app).is_dir() else _local(args.app),
        packages=args.packages,
        inputs=inputs,
        output=args.output,
        shipped=shipped,
        flags=flags + [flag for flag in SWITCHES if given[flag]],
        reducers=args.reducers,
        split_size=args.split_size,
        can_split=not (args.encoding or args.skip_rows or args.format or args.record_start),
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Runs an mr app on Spark.", allow_abbrev=False)
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="files, folders or patterns that Spark can read")
    add("--app", required=True, help="a .py or .sql file, a folder with app.py, or a component")
    add("--packages", type=Path, metavar="DIR", help="a script's packages, on this machine")
    add("-o", "--output", required=True, metavar="DIR", help="a folder that does not exist yet")
    add("--mr", default="mr", metavar="PATH", help="the binary to ship (default: mr on PATH)")
    for flag, about in (("--input", "a named input"), ("--file", "a side file on this machine")):
        add(flag, type=_pair, action="append", default=[], metavar="NAME=PATH", help=about)
    about = "a file on this machine with the columns of an input"
    add("--columns", type=_sample, action="append", default=[], metavar="[NAME=]PATH", help=about)
    add("--reducers", type=_reducers, metavar="N", help="default: one for each split")
    add("--split-size", type=_size, default="128MiB", metavar="SIZE", help="default: 128MiB")
    for flag in VALUE_FLAGS:
        add(flag, action="append", default=[], help="as for mr run")
    for flag in SWITCHES:
        add(flag, action="store_true", help="as for mr run")
    return parser


def _local(path: str) -> Path:
    if not Path(path).is_file():
        raise refusal(USAGE, f"{path}: no such file", "it must be on the driver's machine")
    return Path(path)


def _pair(text: str) -> tuple[str, str]:
    name, equals, path = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("expected NAME=PATH")
    return name, path


def _sample(text: str) -> tuple[str, str]:
    return _pair(text) if "=" in text else ("", text)


def _reducers(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MOST_REDUCERS:
        raise argparse.ArgumentTypeError(f"expected a number from 1 to {MOST_REDUCERS}")
    return int(text)


def _size(text: str) -> int:
    size = re.fullmatch(r"([1-9]\d*) *(?:([kmg])(i?))?b?", text.lower())
    if size is None:
        raise argparse.ArgumentTypeError("expected a size such as 64MiB")
    power = " kmg".index(size[2] or " ")
    return int(int(size[1]) * (1024 if size[3] else 1000) ** power)
