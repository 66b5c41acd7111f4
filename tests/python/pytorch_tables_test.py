"""Quantised tables pass between Sylvite and PyTorch unchanged. Skipped without PyTorch."""

import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from sylvite import _core

try:
    import torch
except ImportError:
    torch = None

ROWS, WIDTH = 5000, 38
FORMATS = {"byte": _core.TableFormat.rowwise_8bit, "4bit": _core.TableFormat.rowwise_4bit}
ROW_BYTES = {"byte": WIDTH + 8, "4bit": WIDTH // 2 + 4}


def pytorch(name, operation, *arrays):
    function = getattr(torch.ops.quantized, f"embedding_bag_{name}_{operation}")
    return function(*map(torch.from_numpy, arrays)).numpy()


def pack(name, table):
    packed = np.empty((ROWS, ROW_BYTES[name]), np.uint8)
    _core.pack_table(table, FORMATS[name], packed)
    return packed


@unittest.skipUnless(torch, "PyTorch is not installed")
class PyTorchTablesTest(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(0)
        self.table = self.random.uniform(-1, 1, (ROWS, WIDTH)).astype(np.float32)

    def test_both_pack_rows_of_any_magnitude_to_the_same_bytes(self):
        centres = self.random.choice([0, 0.3, -7, 1000], (ROWS, 1))
        spreads = np.exp2(self.random.uniform(-30, 14, (ROWS, 1)))
        for name in FORMATS:
            for dtype in (np.float16, np.float32):
                with self.subTest(name=name, dtype=dtype):
                    table = (centres + spreads * self.table).astype(dtype)
                    # Of a least value that is both 0 and -0, PyTorch's vector lanes pick the sign.
                    table[table == 0] = 0
                    assert_array_equal(pack(name, table), pytorch(name, "prepack", table))

    def test_each_unpacks_the_others_table(self):
        for name, table_format in FORMATS.items():
            with self.subTest(name):
                ours = np.empty_like(self.table)
                _core.unpack_table(pytorch(name, "prepack", self.table), table_format, ours)
                theirs = pytorch(name, "unpack", pack(name, self.table))
                assert_allclose(ours, theirs, rtol=0, atol=2**-22)

    def test_each_pools_the_others_table(self):
        indices, offsets = self.random.integers(ROWS, size=400), np.arange(0, 400, 4)
        for name, table_format in FORMATS.items():
            with self.subTest(name):
                ours = np.empty((len(offsets), WIDTH), np.float32)
                packed = pytorch(name, "prepack", self.table)
                _core.embedding_bag(packed, indices, offsets, ours, table_format=table_format)
                theirs = pytorch(name, "rowwise_offsets", pack(name, self.table), indices, offsets)
                assert_allclose(ours, theirs, rtol=0, atol=1e-5)


if __name__ == "__main__":
    unittest.main()
