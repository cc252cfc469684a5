"""Builds the runtime: one component with CPython, its library, time zones and the SDK.

    python3 -B build.py WORK OUTPUT

It needs rustup's `wasm32-wasip2` target, and installs its Python tools into WORK.
"""

import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from component import file_section, with_fixed_addresses, with_own_module

HERE = Path(__file__).resolve().parent
SDK = HERE.parent
TOOLS = ["componentize-py==0.25.1", "tzdata==2026.6"]
TARGET = "wasm32-wasip2"
MODULE = "_mr_native"
STEPS = 4


def main() -> None:
    work, output = (Path(argument).resolve() for argument in sys.argv[1:])
    work.mkdir(parents=True, exist_ok=True)
    say(1, "installing componentize-py")
    install_tools(work)
    with ThreadPoolExecutor() as pool:
        say(2, "compiling the standard library, and the loop over records")
        library = pool.submit(compile_library, work)
        native = compile_native(work)
        say(3, "taking a snapshot of the interpreter")
        libraries = ["libc.so", "libpython3.14.so", native.name]
        component = with_fixed_addresses(componentize(work, "script", native), libraries)
        component = with_own_module(component)
        files = [*files_under(library.result(), "python"), *time_zones(work)]
    say(4, "adding the standard library and time zones")
    output.write_bytes(b"".join([component, *(file_section(*file) for file in files)]))


def say(step: int, doing: str) -> None:
    print(f"[{step}/{STEPS}] {doing}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    """The output of `command`. Its messages are shown only if it fails."""
    try:
        done = subprocess.run(command, env=env, capture_output=True, text=True, cwd=HERE)
    except FileNotFoundError:
        sys.exit(f"`{command[0]}` is not on PATH")
    if done.returncode:
        sys.exit(f"{done.stderr}`{Path(command[0]).name}` failed")
    return done.stdout.strip()


def install_tools(work: Path) -> None:
    installed = work / "venv/installed"
    if not installed.exists() or installed.read_text() != str(TOOLS):
        venv.create(work / "venv", clear=True, with_pip=True)
        run(work / "venv/bin/python", "-m", "pip", "install", "--no-compile", *TOOLS)
        installed.write_text(str(TOOLS))


def compile_native(work: Path) -> Path:
    """A Python extension module is a shared library, which cargo cannot link for this target."""
    # A build of `mr` itself passes on settings that are meant for the machine's own target.
    inherited = ("CARGO_ENCODED", "CARGO_CFG", "CARGO_BUILD", "CARGO_PROFILE", "RUSTFLAGS", "PYO3")
    env = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}
    env["PYO3_CONFIG_FILE"] = str(HERE / "pyo3.cfg")
    # A jump through a table costs more in the sandbox than a few comparisons do.
    env["RUSTFLAGS"] = "-C relocation-model=pic -C target-feature=+simd128 -C jump-tables=no"
    target = work / "target"
    build = ["cargo", "build", "--release", "--locked", "--target", TARGET]
    run(*build, "--target-dir", target, env=env)
    linker = Path(run("rustc", "--print", "target-libdir")).parent / "bin/rust-lld"
    library = work / f"{MODULE}.cpython-314-wasm32-wasi.so"
    flags = ["-shared", "--experimental-pic", "--unresolved-symbols=import-dynamic", "-S"]
    archive = target / TARGET / "release/libmr_native.a"
    run(linker, "-flavor", "wasm", *flags, f"--export=PyInit_{MODULE}", archive, "-o", library)
    return library


def compile_library(work: Path) -> Path:
    """Only the Python that will load the bytecode can write it, so this runs in a component too."""
    compiled = work / "stdlib/compiled"
    if not (work / "stdlib.wasm").exists():
        componentize(work, "stdlib")
    return compiled


def componentize(work: Path, entry: str, *extensions: Path) -> bytes:
    """Imports `mr_component.ENTRY` in a fresh interpreter, and gives the component of that."""
    sdk, output = work / entry, work / f"{entry}.wasm"
    shutil.rmtree(sdk, ignore_errors=True)
    shutil.copytree(SDK / "python", sdk, ignore=shutil.ignore_patterns("__pycache__"))
    for extension in extensions:
        shutil.copy(extension, sdk)
    # The interpreter must see no package of the user's.
    env = {"PATH": os.devnull, "HOME": str(work)}
    tool = (work / "venv/bin/componentize-py", "--wit-path", SDK / "wit", "--world", "runtime")
    run(*tool, "componentize", f"mr_component.{entry}", "-p", sdk, "-o", output, env=env)
    return output.read_bytes()


def time_zones(work: Path) -> Iterator[tuple[str, bytes]]:
    [folder] = work.glob("venv/lib/python*/site-packages/tzdata/zoneinfo")
    files = files_under(folder, "usr/share/zoneinfo")
    return (file for file in files if not file[0].endswith(".py"))


def files_under(folder: Path, mount: str) -> Iterator[tuple[str, bytes]]:
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        yield f"{mount}/{path.relative_to(folder).as_posix()}", path.read_bytes()


if __name__ == "__main__":
    main()
