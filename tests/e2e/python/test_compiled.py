"""Random functions, compiled, against the same ones interpreted. Needs `mr` on PATH.

MR_SEED=N tries one other seed, and MR_SEEDS=N that many. Run as a program, it tries new seeds for
as many seconds as its argument says.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import random_functions
from test_chains import seeds

TWINS = Path(__file__).with_name("twins")
# With the helpers, functions of this many nodes have fewer instructions than a step compiles.
NODES = 6_000
# A pattern runs in the runtime's own matcher from its eleventh use.
CALLS = 40
LIMITS = ["--threads=1", "--app-timeout=5s", "--app-memory=512MiB"]


def write_job(folder, seed):
    """Gives the sources of its functions."""
    chance = random.Random(seed)
    sources = random_functions.generate(chance, NODES)
    names = [f"f{place}" for place in range(len(sources))]
    every = ", ".join(f"[{', '.join(names[at : at + 64])}]" for at in range(0, len(names), 64))
    parts = [(TWINS / "helpers.txt").read_text(), *sources, f"EVERY = [{every}]\n"]
    shutil.copytree(TWINS, folder / "app")
    (folder / "app/functions.py").write_text("\n".join(parts))
    calls = [f"{at} {chance.getrandbits(32)}\n" for at in range(len(names)) for _ in range(CALLS)]
    (folder / "calls.txt").write_text("".join(calls))
    return sources


def run(folder, flag):
    command = ["mr", "run", "--app=app", "calls.txt", "--report=report.json", *LIMITS, flag]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def faults(seed):
    """What is wrong, or `None` if the seed's functions need too much even when interpreted."""
    with tempfile.TemporaryDirectory() as name:
        sources = write_job(folder := Path(name), seed)
        done = run(folder, "--compile")
        if done.returncode:
            is_too_much = run(folder, "--no-compile").returncode == done.returncode
            return None if is_too_much else [done.stderr]
        counters = json.loads((folder / "report.json").read_text())["counters"]
    found = [
        sources[int(line.split()[0])] + line.replace("\t", "\n")
        for line in done.stdout.splitlines()
    ]
    if (
        any(name.startswith("not compiled") for name in counters)
        or counters.get("compiled") != counters.get("interpreted")
        or counters["returned"] + counters["raised"] != CALLS * len(sources)
    ):
        found.append(f"the counters are {counters}")
    return found


class Compiled(unittest.TestCase):
    def test_a_compiled_function_does_what_it_does_interpreted(self):
        for seed in seeds(4):
            found = faults(seed)
            self.assertIsNotNone(found, f"seed {seed} fails even with --no-compile")
            self.assertFalse(found, "\n\n".join([f"MR_SEED={seed}", *found]))


def fuzz(seconds):
    end, results = time.monotonic() + seconds, []
    while time.monotonic() < end:
        results.append(found := faults(seed := random.randrange(1, 2**32)))
        for fault in ["skipped: it fails even with --no-compile"] if found is None else found:
            print(f"MR_SEED={seed}\n{fault}\n", flush=True)
    failed, skipped = sum(map(bool, results)), results.count(None)
    print(f"{len(results)} seeds: {failed} failed, and {skipped} were too much for the interpreter")
    return failed > 0 or skipped > len(results) // 2


if __name__ == "__main__":
    sys.exit(fuzz(float(sys.argv[1])))
