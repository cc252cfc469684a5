"""The bytecode of a script and its packages, which the plan hands on to the job's tasks."""

import marshal
import sys
import zlib
from importlib import machinery
from importlib.util import source_hash
from types import CodeType
from typing import Any

from mr._memo import Memo

# For one step. The host takes up to 4 MiB in a program.
_STEP_BYTES = 3 << 20
# Each step has a copy, and may have the plan revised, which makes another copy of each.
_JOB_BYTES = 24 << 20
# Each step has what the plan read of all the functions, so a longer job does without.
_STEPS_WITH_ANSWERS = 8

#: Compressed code, by the file's path and the hash of its text. A saved record keeps its plan, and
#: may be given to a script that has changed since.
_known: dict[tuple[str, bytes], bytes] = {}


class Loader(machinery.SourceFileLoader):
    def source_to_code(self, data: Any, path: Any, **options: Any) -> CodeType:  # type: ignore[override]
        key = path, source_hash(data)
        code: CodeType
        if key in _known:
            code = marshal.loads(zlib.decompress(_known[key]))
        else:
            code = super().source_to_code(data, path, **options)
            if Memo.current and not Memo.current.is_recording:
                # The plan may have read other code.
                Memo.current.answers.clear()
            if sum(map(len, _known.values())) < _STEP_BYTES:
                _known[key] = zlib.compress(marshal.dumps(code), 1)
        return code


def install() -> None:
    """Has `import` load source files with `Loader`."""
    hook = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    sys.path_hooks.insert(0, hook)


def packed(steps: int) -> bytes:
    """What has been compiled so far, as far as it fits in a plan of that many steps."""
    room, kept = min(_STEP_BYTES, _JOB_BYTES // steps**2), {}
    for (path, digest), code in _known.items():
        size = len(path.encode(errors="replace")) + len(digest) + len(code)
        if size <= room:
            kept[path, digest], room = code, room - size
    answers = Memo.current.kept() if Memo.current and steps <= _STEPS_WITH_ANSWERS else {}
    return marshal.dumps((kept, answers))


def unpack(bytecode: bytes) -> None:
    """In a task, before the script is imported."""
    if bytecode:
        code, answers = marshal.loads(bytecode)
        _known.update(code)
        Memo.current = Memo(answers, is_recording=False)
