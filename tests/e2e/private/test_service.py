"""The example service, under 200 scripts of which a fifth are hostile."""

import glob
import json
import os
import re
import subprocess
import sys
import threading
import unittest
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from test_run import ROOT, children, wait_for

AMOUNTS = {"acme": range(100), "globex": range(1000, 1050)}
HOSTILE = [
    ("while True: pass", "timeout"),
    ("x = [bytearray(1 << 28) for _ in range(9)]", "memory"),
    ("job = mr.table('orders').map(lambda row: (1, 'x' * 100_000))", "quota"),
    ("job = mr.lines('orders')", "usage"),
    ("job = mr.table('orders', ['email'])", "input"),
    ("job = mr.table('orders').map(lambda row: (row['email'], 1))", "panic"),
    ("open('/etc/passwd')", "panic"),
    ("import os; os._exit(0)", "exit"),
    ("def f(): f()\nf()", "panic"),
    ("print('x' * 10_000_000); raise SystemError('\\x1b[2J')", "panic"),
]


def usage(pid):
    """Resident KiB, threads and open files."""
    status = Path(f"/proc/{pid}/status").read_text()
    resident, threads = (
        int(re.search(rf"{it}:\s+(\d+)", status)[1]) for it in ["VmRSS", "Threads"]
    )
    return resident, threads, len(os.listdir(f"/proc/{pid}/fd"))


class Service(unittest.TestCase):
    def setUp(self):
        orders = [(tenant, it) for tenant, amounts in AMOUNTS.items() for it in amounts]
        for name, header, row in [
            ("orders", "tenant,id,customer,amount", "{0},{1},{1},{1}"),
            ("lines", "order_id,units", "{1},2"),
            ("customers", "id,email,card,born", "{1},SECRET,SECRET{1:04},1990-03-04"),
        ]:
            lines = [header, *(row.format(*order) for order in orders)]
            Path(f"{name}.csv").write_text("\n".join(lines))
        Path("mask.key").write_text("SECRET")
        command = [sys.executable, "-B", ROOT / "examples/service.py", ".", "0"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.server = self.enterContext(server)
        self.addCleanup(server.kill)
        self.reading = threading.Lock()
        self.url = server.stdout.readline().decode().strip()

    def ask(self, tenant, script=None, sql=None):
        body = sql.encode() if sql else script and f"import mr\n{script}".encode()
        url = self.url + ("sql" if sql else "script")
        request = urllib.request.Request(url, body, {"Authorization": f"Bearer {tenant}-key"})
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            text = response.read().decode()
        self.assertNotIn("SECRET", text)
        if body:
            with self.reading:
                self.logged = json.loads(self.server.stdout.readline())
        return json.loads(text)

    def check(self, number):
        tenant = list(AMOUNTS)[number % 2]
        if number % 5 == 0:
            script, kind = HOSTILE[number // 5 % len(HOSTILE)]
            self.assertEqual(self.ask(tenant, script)["kind"], kind, script)
        else:
            script = f"job = mr.table('orders').sum(lambda row: row['amount'] % {number})"
            right = sum(amount % number for amount in AMOUNTS[tenant])
            self.assertEqual(self.ask(tenant, script), {"rows": [{"value": right}], "log": ""})

    def settled(self, numbers):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.check, numbers))
        wait_for(lambda: usage(self.server.pid)[1] == 1)
        return usage(self.server.pid)

    def test_a_follow_up_reads_the_last_result_and_the_cost_is_logged(self):
        sql = """select card, born, units from customers join orders on customer = customers.id
            join lines on order_id = orders.id"""
        self.assertEqual(len(self.ask("acme", sql=sql)["rows"]), 100)
        self.assertEqual(self.logged["fields"]["lines"], ["order_id", "units"])
        follow_up = "select max(card) as card, min(born) as born from previous"
        self.assertEqual(self.ask("globex", sql=follow_up)["kind"], "usage")
        self.assertEqual(self.ask("acme", sql=follow_up)["rows"], [{"card": "0099", "born": 1990}])

    def test_each_good_script_gets_its_answer_and_nothing_is_left(self):
        self.assertEqual([table["rows"] for table in self.ask("globex")], [50, 50, 50])
        files = sorted(Path().rglob("*"))
        before, after = self.settled(range(50)), self.settled(range(50, 200))
        print(f"resident KiB after 50 and 200 scripts: {before[0]}, {after[0]}", file=sys.stderr)
        # A leak of each flood's result alone would be past this.
        self.assertLess(after[0] - before[0], 8 << 10)
        self.assertEqual(after[1:], before[1:])
        self.assertEqual((children(self.server.pid), sorted(Path().rglob("*"))), ([], files))
        self.assertEqual(processes_with(os.path.abspath("tmp/mr-run-")), [])


def processes_with(temporary_folder):
    """Those of a run, even if they have lost their parent."""

    def is_of_a_run(path):
        try:
            return temporary_folder.encode() in path.read_bytes()
        except OSError:
            return False

    return list(filter(is_of_a_run, map(Path, glob.glob("/proc/[0-9]*/cmdline"))))
