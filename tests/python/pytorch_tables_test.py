"""Quantised tables pass between Sylvite and PyTorch unchanged."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import sylvite

ROWS, WIDTH = 5000, 38
THEIR_NAMES = {"rowwise_8bit": "byte", "rowwise_4bit": "4bit"}
pytestmark = pytest.mark.parametrize("table_format", THEIR_NAMES)

random = np.random.default_rng(0)
TABLE = random.uniform(-1, 1, (ROWS, WIDTH)).astype(np.float32)
CENTRES = random.choice([0, 0.3, -7, 1000], (ROWS, 1))
SPREADS = np.exp2(random.uniform(-30, 14, (ROWS, 1)))
INDICES, OFFSETS = random.integers(ROWS, size=400), np.arange(0, 400, 4)


def pytorch(table_format, operation, *arrays):
    name = f"embedding_bag_{THEIR_NAMES[table_format]}_{operation}"
    return getattr(torch.ops.quantized, name)(*map(torch.from_numpy, arrays)).numpy()


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_both_pack_rows_of_any_magnitude_to_the_same_bytes(table_format, dtype):
    table = (CENTRES + SPREADS * TABLE).astype(dtype)
    # Of a least value that is both 0 and -0, PyTorch's vector lanes pick the sign.
    table[table == 0] = 0
    ours = sylvite.pack_table(table, table_format)
    assert_array_equal(ours, pytorch(table_format, "prepack", table))


def test_each_unpacks_the_others_table(table_format):
    ours = sylvite.unpack_table(pytorch(table_format, "prepack", TABLE), table_format)
    theirs = pytorch(table_format, "unpack", sylvite.pack_table(TABLE, table_format))
    assert_allclose(ours, theirs, rtol=0, atol=2**-22)


def test_each_pools_the_others_table(table_format):
    packed = pytorch(table_format, "prepack", TABLE)
    ours = sylvite.embedding_bag(packed, INDICES, OFFSETS, table_format=table_format)
    packed = sylvite.pack_table(TABLE, table_format)
    theirs = pytorch(table_format, "rowwise_offsets", packed, INDICES, OFFSETS)
    assert_allclose(ours, theirs, rtol=0, atol=1e-5)
