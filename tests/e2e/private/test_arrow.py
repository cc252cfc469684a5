"""`Result.to_arrow`. The current folder holds the lake of `mod.rs`."""

import unittest

import pyarrow
from test_run import TYPED_ROW, TYPED_SCRIPT, run


class Arrow(unittest.TestCase):
    def test_types_reach_arrow(self):
        table = run(TYPED_SCRIPT).to_arrow()
        self.assertEqual(table.to_pylist(), [TYPED_ROW, TYPED_ROW])
        self.assertEqual(table.schema.field("n").type, pyarrow.int64())
