"""Arrow tables and Polars frames. The current folder holds the lake of `mod.rs`."""

import unittest
from datetime import date, time
from decimal import Decimal

import polars
import pyarrow
from test_run import TYPED_ROW, TYPED_SCRIPT, run

import mr


class Arrow(unittest.TestCase):
    def test_types_reach_arrow(self):
        table = run(TYPED_SCRIPT).to_arrow()
        self.assertEqual(table.to_pylist(), [TYPED_ROW, TYPED_ROW])
        self.assertEqual(table.schema.field("n").type, pyarrow.int64())

    def test_a_table_comes_back_as_it_went_in(self):
        item = pyarrow.struct({"day": pyarrow.date32(), "price": pyarrow.decimal128(9, 2)})
        columns = {
            "zip": (pyarrow.string(), "02134"),
            "large": (pyarrow.int64(), 2**60 + 1),
            "raw": (pyarrow.binary(), b"a\xff"),
            "at": (pyarrow.timestamp("ns", "UTC"), 1_700_000_000_000_000_001),
            "hour": (pyarrow.time64("us"), time(9, 30)),
            "items": (pyarrow.list_(item), [{"day": date(2026, 1, 31), "price": Decimal("1.50")}]),
            "stock": (pyarrow.map_(pyarrow.int64(), pyarrow.float64()), {7: 0.5}),
        }
        table = pyarrow.table({k: pyarrow.array([v, None], of) for k, (of, v) in columns.items()})
        result = mr.query("select * from t", {"t": table})
        self.assertEqual(result.to_arrow(), table)
        self.assertEqual(mr.query("select * from t", {"t": result}, output="all").to_arrow(), table)

    def test_a_policy_holds_on_a_polars_frame(self):
        frame = polars.DataFrame({"tenant": ["a", "b"], "zip": ["02134", "SECRET"]})
        tables = {"t": mr.Table(frame, where={"tenant": "a"}, hide="tenant")}
        self.assertEqual(mr.query("select * from t", tables).rows, [{"zip": "02134"}])
