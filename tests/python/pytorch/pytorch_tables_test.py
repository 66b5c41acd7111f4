"""Quantised tables pass between Sylvite and PyTorch unchanged.

PyTorch is retiring its quantised operators, so the formats are written out here in NumPy. Where
those operators still exist, this description is held to them as well.
"""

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


def of_any_magnitude(dtype):
    table = (CENTRES + SPREADS * TABLE).astype(dtype)
    # Of a least value that is both 0 and -0, PyTorch's vector lanes pick the sign.
    table[table == 0] = 0
    return table


def pack(table, table_format):
    table = table.astype(np.float32)
    least, most = table.min(1, keepdims=True), table.max(1, keepdims=True)
    if table_format == "rowwise_8bit":
        codes = np.rint((table - least) * (255 / (most - least + np.float32(1e-8))))
        return np.hstack(
            [codes.astype(np.uint8), np.hstack([(most - least) / 255, least]).view("u1")]
        )
    bias = least.astype(np.float16)
    scale = ((most - bias) / 15).astype(np.float16)
    scale[scale == 0] = 1
    codes = np.rint((table - bias) * (1 / scale.astype(np.float32))).clip(0, 15).astype(np.uint8)
    return np.hstack([codes[:, ::2] | codes[:, 1::2] << 4, np.hstack([scale, bias]).view("u1")])


def unpack(packed, table_format):
    if table_format == "rowwise_8bit":
        codes, tails = packed[:, :-8], packed[:, -8:].view(np.float32)
    else:
        codes = np.dstack([packed[:, :-4] & 15, packed[:, :-4] >> 4]).reshape(len(packed), -1)
        tails = packed[:, -4:].view(np.float16)
    return codes * tails[:, :1].astype(np.float64) + tails[:, 1:]


def pool(packed, table_format):
    return np.add.reduceat(unpack(packed, table_format)[INDICES], OFFSETS)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_rows_of_any_magnitude_are_packed_to_the_formats_bytes(table_format, dtype):
    table = of_any_magnitude(dtype)
    assert_array_equal(sylvite.pack_table(table, table_format), pack(table, table_format))


def test_the_formats_bytes_are_unpacked_and_pooled(table_format):
    packed = pack(TABLE, table_format)
    ours = sylvite.unpack_table(packed, table_format)
    assert_allclose(ours, unpack(packed, table_format), rtol=0, atol=2**-22)
    ours = sylvite.embedding_bag(packed, INDICES, OFFSETS, table_format=table_format)
    assert_allclose(ours, pool(packed, table_format), rtol=0, atol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_the_format_is_pytorchs(table_format):
    def pytorch(operation, *arrays):
        name = f"embedding_bag_{THEIR_NAMES[table_format]}_{operation}"
        if not hasattr(torch.ops.quantized, name):
            pytest.skip(f"this PyTorch has no {name}")
        return getattr(torch.ops.quantized, name)(*map(torch.from_numpy, arrays)).numpy()

    for table in map(of_any_magnitude, (np.float16, np.float32)):
        assert_array_equal(pytorch("prepack", table), pack(table, table_format))
    packed = pack(TABLE, table_format)
    assert_allclose(pytorch("unpack", packed), unpack(packed, table_format), rtol=0, atol=2**-22)
    theirs = pytorch("rowwise_offsets", packed, INDICES, OFFSETS)
    assert_allclose(theirs, pool(packed, table_format), rtol=0, atol=1e-5)
