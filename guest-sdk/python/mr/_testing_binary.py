"""`mr.testing` for a job with `mr.sql`: only the `mr` binary can run a query."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from ._errors import Error
from ._json import as_stored
from ._memory_host import MemoryHost
from ._task import task
from ._times import parse_time

# The types that JSON would lose, or that text might be taken for.
_STATED = ("text", "float", "decimal", "date", "timestamp")
_PARSERS: dict[str, Any] = {"float": float, "date": date.fromisoformat, "timestamp": parse_time}


def run(job: object, host: MemoryHost, params: Mapping[str, str]) -> tuple[Any, ...]:
    """The fields of a `testing.Result`."""
    from mr_client._process import binary

    with tempfile.TemporaryDirectory(prefix="mr-test-") as name:
        folder = Path(name)
        flags = [f"--param={name}={value}" for name, value in params.items()]
        flags += [*_inputs(host, folder), f"--app={_script(job)}", f"--max-bad-records={2**32}"]
        flags += ["-qo", "out", "--output-format=jsonl", "--report=report", "--rejects=rejects"]
        subprocess.run([binary(), "run", *flags], cwd=folder, check=False)
        report = json.loads((folder / "report").read_bytes())
        if report["error"]:
            raise Error("\n".join([report["error"]["message"], *report["error"]["backtrace"]]))
        rejects = list(map(json.loads, _lines(folder / "rejects").splitlines()))
        if raised := [it["message"] for it in rejects if it["kind"] != "input"]:
            raise Error(raised[0])
        outputs = {}
        for name, it in task.outputs.items():
            types = {column: str(of) for column, of in it._columns.columns}
            outputs[name] = _rows(types, folder / "out" / name)
        main = next(
            it
            for it in [folder / "out", *folder.glob("out/*/")][bool(outputs) :]
            if it.name not in outputs
        )
        output = _rows({it["name"]: it["kind"] for it in report["columns"]}, main)
    reasons = [it["message"].partition("\n")[2] for it in rejects]
    return output, report["counters"], reasons, {name: it for name, it in outputs.items() if it}


def _script(job: object) -> Path:
    """The file in which `job` was first given that name."""
    modules = [it for it in sys.modules.values() if getattr(it, "__dict__", {}).get("job") is job]
    modules.sort(key=lambda it: "testing" in vars(it))
    if not modules or "testing" in vars(modules[0]):
        raise Error(
            "a job with mr.sql is tested by running its script: put it in a file of its own, as "
            "`job`, and import that"
        )
    path = Path(modules[0].__file__ or "").resolve()
    return path.parent if path.name == "app.py" else path


def _inputs(host: MemoryHost, folder: Path) -> Iterator[str]:
    """Writes the inputs and side files, and gives their flags."""
    for number, (name, data) in enumerate(host.files.items()):
        (folder / f"file{number}").write_bytes(data)
        yield f"--file={name}=file{number}"
    types: dict[str, set[str]] = {}
    for number, (name, files) in enumerate(host.inputs.items()):
        for file, data in files.items():
            if not data and not name and len(host.inputs) > 1:
                continue
            lines = [data] if isinstance(data, str | bytes) else data
            is_table = any(isinstance(line, Mapping) for line in lines)
            path = Path(f"input{number}", Path(file).name + ".jsonl" * is_table)
            (folder / path.parent).mkdir(exist_ok=True)
            texts = map(as_stored if is_table else _encoded, lines)
            (folder / path).write_bytes(b"\n".join(texts))
            yield f"--input={name}={path}" if name else str(path)
            for column in host.table_schema(name, []) if is_table else ():
                types.setdefault(column.name, set()).add(str(column.type))
    for name, [own, *others] in types.items():
        if own.startswith(_STATED) and not others:
            yield f"--type={name}={own}"


def _encoded(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _lines(path: Path) -> bytes:
    parts = sorted(path.glob("part-*")) if path.is_dir() else [path] * path.exists()
    return b"".join(part.read_bytes() for part in parts)


def _rows(types: dict[str, str], folder: Path) -> list[Any]:
    """As `testing.Result` has them: rows, pairs or bare values."""
    rows = []
    for line in _lines(folder).splitlines():
        row, exact = json.loads(line), json.loads(line, parse_float=Decimal)
        for name, of in types.items():
            if row[name] is not None and of.startswith("decimal"):
                row[name] = Decimal(exact[name])
            elif row[name] is not None and (parse := _PARSERS.get(of.partition("(")[0])):
                row[name] = parse(row[name])
        rows.append(row)
    if list(types) != ["key", "value"]:
        return rows
    return [it["key"] if types["key"] == "json" else tuple(it.values()) for it in rows]
