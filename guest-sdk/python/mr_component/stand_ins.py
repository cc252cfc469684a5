"""Stand-ins for library modules that WebAssembly lacks, so that a package which imports one loads.

Using one raises what its import would have raised. Until one has been imported, an import within
`try` still fails, since its author has another way ready.
"""

import dis
import struct
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType, ModuleType
from typing import Any, NoReturn

from .mounts import MACHINERY, STDLIB

_MISSING = frozenset({"bz2", "ctypes", "lzma", "ssl"})

# Packages ask for the sizes of C's types as they load. These are their codes for `struct`.
_C_TYPES = {
    "c_short": "h",
    "c_ushort": "H",
    "c_int": "i",
    "c_uint": "I",
    "c_long": "l",
    "c_ulong": "L",
    "c_longlong": "q",
    "c_ulonglong": "Q",
    "c_size_t": "N",
    "c_ssize_t": "n",
    "c_void_p": "P",
}


class StandIns:
    """A finder for `sys.meta_path`, and the loader of what it finds."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not _is_missing(name.partition(".")[0]) or _may_be_caught(sys._getframe()):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "ctypes":
            vars(module)["sizeof"] = _size_of


class _Module(ModuleType):
    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(self, name, _Name(name, (_Unusable,), {"__module__": self.__name__}))
        return getattr(self, name)  # type: ignore[no-any-return]


class _Name(type):
    def __call__(cls, *_: object, **__: object) -> NoReturn:
        _refuse(next(it for it in cls.__mro__ if _Unusable in it.__bases__).__module__)


class _Unusable(Exception):
    """Each name in a stand-in is such a class, which can be stored, subclassed or caught."""


def _size_of(kind: object) -> int:
    if not isinstance(kind, _Name) or kind.__name__ not in _C_TYPES:
        _refuse("ctypes")
    return struct.calcsize(_C_TYPES[kind.__name__])


def _refuse(module: str) -> NoReturn:
    raise ModuleNotFoundError(f"No module named {module!r}", name=module)


def _is_missing(name: str) -> bool:
    """A script's folder may have its own module of that name."""
    if name not in _MISSING:
        return False
    found = PathFinder.find_spec(name)
    return not found or (found.origin or "").startswith(STDLIB)


def _may_be_caught(frame: FrameType | None) -> bool:
    """Whether any caller, but for the SDK and `import` itself, has a handler for exceptions."""
    while frame:
        if not frame.f_code.co_filename.startswith(MACHINERY):
            handlers = vars(dis.Bytecode(frame.f_code))["exception_entries"]
            if any(it.start <= frame.f_lasti < it.end for it in handlers):
                return True
        frame = frame.f_back
    return False
