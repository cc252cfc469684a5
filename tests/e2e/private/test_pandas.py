"""pandas frames, as tables and as results."""

import unittest

import pandas

import mr


class Frames(unittest.TestCase):
    def test_a_frame_keeps_its_types_and_a_named_index(self):
        times = pandas.to_datetime(["2026-01-31 09:00:00.000000001"] * 3)
        large = pandas.array([2**60 + 1, None, 3], "Int64")
        frame = pandas.DataFrame({"zip": ["02134", "1", "2"], "at": times, "n": large})
        for table in [frame[frame.zip != "2"], frame.set_index("zip")[:2]]:
            found = mr.query("select * from t", {"t": table}).to_pandas()
            self.assertEqual(list(found), ["zip", "at", "n"])
            self.assertEqual(list(found.zip), ["02134", "1"])
            self.assertEqual((found["at"][0], list(found.n)), (times[0], [2**60 + 1, None]))
