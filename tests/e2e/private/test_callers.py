"""A caller that is killed takes its job with it. The current folder holds the lake of `mod.rs`."""

import contextlib
import glob
import json
import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from waiting import wait_for

import mr

SPIN = "import mr\ndef spin(row):\n    while True: pass\njob = mr.table('t').map(spin).count()"
CALL = "mr.run(sys.argv[1], {'t': 'SECRET.parquet'}, timeout=600, app_timeout=600)"
# The fork has all the caller's open files, and outlives it.
FORKING = f"""
threading.Thread(target=lambda: {CALL}).start()
input()
if os.fork():
    print(flush=True)
sys.stdin.read()
os._exit(0)
"""


def jobs():
    """The live processes whose arguments name the temporary folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(Path("tmp").absolute()) in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def wait_until_running():
    """`Path.glob` would raise if a folder went while it looked."""
    wait_for(lambda: glob.glob("tmp/mr-*/mr-job-*/parts"))


class Killed(unittest.TestCase):
    def start(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        caller = self.enterContext(subprocess.Popen(command, text=True, bufsize=1, **pipes))
        self.addCleanup(caller.kill)
        return caller

    def python(self, code):
        return self.start(sys.executable, "-c", f"import mr, os, sys, threading\n{code}", SPIN)

    def leaves_nothing(self, caller, how):
        self.assertTrue(jobs())
        caller.send_signal(how)
        wait_for(lambda: not jobs() and not os.listdir("tmp"))

    def test_a_caller_of_run(self):
        for how in (signal.SIGKILL, signal.SIGTERM):
            caller = self.python(CALL)
            wait_until_running()
            self.leaves_nothing(caller, how)

    def test_a_caller_that_has_forked(self):
        caller = self.python(FORKING)
        wait_until_running()
        print(file=caller.stdin)
        caller.stdout.readline()
        self.leaves_nothing(caller, signal.SIGKILL)

    def test_a_later_run_clears_only_what_died_with_its_job(self):
        caller = self.python(CALL)
        wait_until_running()
        mr.describe("catalog.toml")
        self.assertTrue(glob.glob("tmp/*/script.py"))
        caller.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, caller.pid, os.WSTOPPED | os.WNOWAIT)
        for job in jobs():
            os.kill(job, signal.SIGKILL)
        wait_for(lambda: not jobs())
        caller.kill()
        caller.wait()
        self.assertTrue(os.listdir("tmp"))
        mr.describe("catalog.toml")
        self.assertEqual(os.listdir("tmp"), [])

    def test_the_mcp_server(self):
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        # It keeps yielding, so only the caller's death ends it.
        script = "import mr\ndef f(row):\n    while True: yield 1, sum(range(10**5))\n"
        call = {"name": "run", "arguments": {"script": script + "job = mr.table('csv').map(f)"}}
        for how in (signal.SIGKILL, signal.SIGHUP, signal.SIGTERM):
            server = self.start("mr", "mcp", "--catalog=catalog.toml", "--job-timeout=10m")
            for message in [
                {"id": 1, "method": "initialize", "params": hello},
                {"method": "notifications/initialized"},
                {"id": 2, "method": "tools/call", "params": call},
            ]:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin)
            wait_until_running()
            self.leaves_nothing(server, how)
