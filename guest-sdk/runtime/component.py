"""Changes to the bytes of the component that `componentize-py` makes."""

from collections.abc import Iterator

PREAMBLE = len(b"\0asm\1\0\0\0")
# The kinds of a component's sections, and of a core module's.
CUSTOM, CORE_MODULE, CORE_INSTANCE, CORE_TYPE, IMPORT = 0, 1, 2, 3, 10
IMPORTS, GLOBALS, EXPORTS, ELEMENTS = 2, 6, 7, 9
# The kinds of what a core module imports and exports.
FUNCTION, TABLE, MEMORY, GLOBAL = range(4)
I32, I32_CONST, I32_ADD, GLOBAL_GET, END = 0x7F, 0x41, 0x6A, 0x23, 0x0B
# The first module exports these without their underscores.
BASES = ("__memory_base", "__table_base")


class Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def take(self, count: int) -> bytes:
        self.at += count
        return self.data[self.at - count : self.at]

    def byte(self) -> int:
        return self.take(1)[0]

    def number(self, is_signed: bool = False) -> int:
        byte = self.byte()
        if byte >= 128:
            return self.number(is_signed) << 7 | byte & 127
        return byte - 128 if is_signed and byte >= 64 else byte

    def name(self) -> str:
        return self.take(self.number()).decode()

    def constant(self, known: list[int]) -> int:
        """An expression of 32 bits, which may add up the `known` globals."""
        total = 0
        while (opcode := self.byte()) != END:
            if opcode == GLOBAL_GET:
                total += known[self.number()]
            elif opcode == I32_CONST:
                total += self.number(is_signed=True)
            else:
                assert opcode == I32_ADD
        return total


def sections(whole: bytes) -> Iterator[tuple[int, bytes]]:
    """Of a component or a module."""
    reader = Reader(whole, PREAMBLE)
    while reader.at < len(whole):
        yield reader.byte(), reader.take(reader.number())


def with_fixed_addresses(component: bytes, libraries: list[str]) -> bytes:
    """Makes constants of the addresses that these shared libraries import.

    Each use of a static, such as `None`, would otherwise take two loads. The snapshot has fixed
    them all, and the first module exports each as `LIBRARY:NAME`.
    """
    parts = list(sections(component))
    addresses = exported_globals(next(body for kind, body in parts if kind == CORE_MODULE))
    for library in libraries:
        # Its name section begins with the name of the module.
        mark = named("name") + section(0, named(library))
        [place] = (at for at, it in enumerate(parts) if it[0] == CORE_MODULE and mark in it[1])
        own = {
            name.rpartition(":")[2]: address
            for name, address in addresses.items()
            if ":" not in name or name.rpartition(":")[0].endswith(library)
        }
        parts[place] = CORE_MODULE, with_own_globals(parts[place][1], own)
    return component[:PREAMBLE] + b"".join(section(*part) for part in parts)


def exported_globals(module: bytes) -> dict[str, int]:
    parts = dict(sections(module))
    values = [value for _, value in globals_in(parts[GLOBALS], [])]
    reader = Reader(parts[EXPORTS])
    exports = [(reader.name(), reader.byte(), reader.number()) for _ in range(reader.number())]
    return {name: values[index] for name, kind, index in exports if kind == GLOBAL}


def globals_in(body: bytes, imported: list[int]) -> list[tuple[int, int]]:
    """Whether each can change, and its first value."""
    reader, found = Reader(body), []
    for _ in range(reader.number()):
        assert reader.byte() == I32
        found.append((reader.byte(), reader.constant(imported)))
    return found


def with_own_globals(module: bytes, addresses: dict[str, int]) -> bytes:
    """Defines each global that it imports, but for the first, so that all keep their numbers."""
    parts = dict(sections(module))
    reader, kept = Reader(parts[IMPORTS]), []
    values: list[int] = []
    for _ in range(reader.number()):
        start, _, name, kind = reader.at, reader.name(), reader.name(), reader.byte()
        if kind in (TABLE, GLOBAL):
            reader.byte()
        if kind in (TABLE, MEMORY):
            assert reader.byte() == 0, "it has no greatest size"
        reader.number()
        if kind == GLOBAL:
            assert (name == "__stack_pointer") == (not values)
            values.append(addresses[name.removeprefix("__") if name in BASES else name])
        if kind != GLOBAL or len(values) == 1:
            kept.append(reader.data[start : reader.at])
    own = [(0, value) for value in values[1:]] + globals_in(parts[GLOBALS], values)
    reader = Reader(parts[ELEMENTS])
    assert reader.take(2) == b"\1\0", "it has one run of functions for the table"
    changed = {
        IMPORTS: leb128(len(kept)) + b"".join(kept),
        GLOBALS: leb128(len(own)) + b"".join(bytes([I32, it]) + constant(at) for it, at in own),
        ELEMENTS: b"\1\0" + constant(reader.constant(values)) + reader.data[reader.at :],
    }
    bodies = (section(kind, changed.get(kind, body)) for kind, body in sections(module))
    return module[:PREAMBLE] + b"".join(bodies)


def with_own_module(component: bytes) -> bytes:
    """Adds the import of the module that `wit/programs.wit` describes, and an instance of that.

    The instance gets the first memory and the first table, which are CPython's.
    """
    counts = dict.fromkeys((CORE_MODULE, CORE_INSTANCE, CORE_TYPE), 0)
    for kind, body in sections(component):
        if kind in counts:
            counts[kind] += 1 if kind == CORE_MODULE else Reader(body).number()
    module, instance, of_type = map(leb128, counts.values())
    env, memory, table = map(named, ("env", "memory", "table"))
    imports = b"\0" + env + memory + b"\2\0\0" + b"\0" + env + table + b"\1\x70\0\0"
    shared = b"\1\2" + memory + b"\2\0" + table + b"\1\0"
    return (
        component
        + section(CORE_TYPE, b"\1\x50\2" + imports)
        + section(IMPORT, b"\1\0" + named("own-module") + b"\0\x11" + of_type)
        + section(CORE_INSTANCE, b"\2" + shared + b"\0" + module + b"\1" + env + b"\x12" + instance)
    )


def file_section(path: str, contents: bytes) -> bytes:
    """A custom section, which the sandbox shows to the component as a read-only file."""
    return section(CUSTOM, named(f"mr:file:{path}") + contents)


def section(kind: int, body: bytes) -> bytes:
    return bytes([kind]) + leb128(len(body)) + body


def named(name: str) -> bytes:
    return leb128(len(name.encode())) + name.encode()


def constant(number: int) -> bytes:
    return bytes([I32_CONST]) + leb128(number, is_signed=True) + bytes([END])


def leb128(number: int, is_signed: bool = False) -> bytes:
    if -64 <= number < (64 if is_signed else 128):
        return bytes([number & 127])
    return bytes([number & 127 | 128]) + leb128(number >> 7, is_signed)
