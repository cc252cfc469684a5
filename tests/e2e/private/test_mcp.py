"""`mr mcp`, with the official client. The current folder holds the lake of `mod.rs`."""

import asyncio
import glob
import json
import os
import re
import unittest
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import ClientSession, StdioServerParameters, stdio_client
from waiting import wait_for

ORDERS = """\
id,customer,city,status,day,amount
1,7,Oslo,paid,2026-01-05,10
2,7,Oslo,paid,2026-02-04,30
3,8,Rome,open,2026-01-09,5
4,8,Rome,paid,2026-01-10,75
"""
SHOP = """
orders = { path = "orders.csv", notes = { amount = "In euros" } }
customers.path = "customers.csv"
"""
# What each example of the guide gives for those orders, in any order of rows.
ANSWERS = [
    [{"city": "Rome", "orders": 1, "total": 75}, {"city": "Oslo", "orders": 2, "total": 40}],
    [{"orders": 4, "largest": 75}],
    [
        {"name": "Bo", "month": "2026-01", "total": 80},
        {"name": "Al", "month": "2026-02", "total": 30},
    ],
    [{"customer": 7, "days": 30}, {"customer": 8, "days": 1}],
    [{"id": 4, "amount": 75}],
    [{"size": "large", "n": 2}, {"size": "small", "n": 1}],
]


class Server(unittest.IsolatedAsyncioTestCase):
    @asynccontextmanager
    async def session(self, *args):
        server = StdioServerParameters(command="mr", args=["mcp", *args], env=dict(os.environ))
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            self.greeting = await session.initialize()
            self.client = session
            yield session
        self.assertEqual(os.listdir("tmp"), [])

    async def call(self, tool, fails=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        texts = [block.text for block in result.content]
        self.assertEqual(result.is_error, fails, texts)
        self.assertNotRegex("".join(texts), rf"SECRET|--[a-z]|{re.escape(os.getcwd())}")
        return texts

    async def test_a_model_describes_errs_and_then_gets_the_answer(self):
        async with self.session("--catalog", "catalog.toml") as session:
            self.assertIn("csv: One row for each order", self.greeting.instructions)
            tools = {tool.name: tool for tool in (await session.list_tools()).tools}
            self.assertEqual(list(tools), ["describe", "query", "run", "guide"])
            self.assertLess(max(len(tool.description) for tool in tools.values()), 2000)
            self.assertEqual(set(tools["run"].input_schema["properties"]), {"script", "first"})
            [described] = await self.call("describe")
            self.assertRegex(described, r"parquet: 2 rows\n  id +integer +2 +4\n")

            script = "import mr\njob = mr.table('parquet').sum(lambda row: row[%r])"
            [error] = await self.call("run", fails=True, script=script % "email")
            self.assertIn("KeyError: 'email'", error)
            self.assertIn("script.py:2 in <lambda>: job = mr.table", error)
            self.assertEqual(await self.call("run", script=script % "amount"), ["42"])
            trial, note = await self.call("run", script=script % "amount", first=1)
            self.assertEqual((trial, "trial" in note), ("10", True))

            [error] = await self.call("query", fails=True, sql="select email from csv")
            self.assertIn("line 1, column 8", error)
            total = await self.call("query", sql="select sum(amount) as total from csv")
            self.assertEqual(total, ['{"total":42}'])

            await self.call("describe", fails=True, name="lake")
            await self.call("run", fails=True, script="", path="lake")
            await self.call("run", fails=True, script="import mr\njob = mr.table('lake')")

    async def test_limits_hold_and_the_server_goes_on(self):
        limits = ["--job-timeout=3s", "--result-rows=3", "--result-size=1000", "--runs=1"]
        async with self.session("--catalog", "catalog.toml", *limits):
            many = "import mr\njob = mr.table('csv').map(lambda _: [(1, 'x' * %d)] * 50)"
            for length, shown in [(1, 3), (400, 2)]:
                rows, note = await self.call("run", script=many % length)
                self.assertEqual(len([json.loads(row) for row in rows.splitlines()]), shown)
                self.assertIn(f"cut: it has 100 rows, and the first {shown} are shown", note)
            for script, said in [
                ("while True: pass", "3s"),
                ("x = bytearray(1 << 29)", "256.0 MiB"),
                ("#" * 2_000_000, "longer than"),
            ]:
                self.assertIn(said, (await self.call("run", fails=True, script=script))[0])
            script = "import mr\nprint('hi')\njob = mr.table('csv').count()"
            for value, note in await asyncio.gather(
                *(self.call("run", script=script) for _ in "ab")
            ):
                self.assertEqual((value, "printed:\nhi" in note), ("2", True))

    async def test_a_cancelled_call_ends_its_job(self):
        async with self.session("--catalog", "catalog.toml", "--job-timeout=10m"):
            script = "import mr, time\ndef f(row):\n    while True: yield 1, 1\n"
            call = asyncio.create_task(
                self.call("run", script=script + "job = mr.table('csv').map(f)")
            )
            await asyncio.to_thread(wait_for, lambda: glob.glob("tmp/mr-mcp-*/script.py"))
            call.cancel()
            await asyncio.to_thread(wait_for, lambda: not os.listdir("tmp"))

    async def test_the_examples_of_the_guide_give_their_answers(self):
        Path("orders.csv").write_text(ORDERS)
        Path("customers.csv").write_text("id,name\n7,Al\n8,Bo\n")
        Path("shop.toml").write_text(SHOP)
        async with self.session("--catalog", "shop.toml") as session:
            self.assertRegex((await self.call("describe"))[0], r"amount +integer .*# In euros\n")
            [guide] = await self.call("guide")
            guide += (await session.list_tools()).tools[2].description
            examples = re.findall(r"```python\n(.*?)```", guide, re.S)
            for script, answer in zip(examples, [*ANSWERS, ANSWERS[0]], strict=True):
                [rows] = await self.call("run", script=script)
                self.assertCountEqual(map(json.loads, rows.splitlines()), answer)
