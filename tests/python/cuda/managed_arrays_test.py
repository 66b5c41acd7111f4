"""A framework's arrays in managed CUDA memory, which DLPack calls device 13, through the driver."""

import ctypes
import sys

import numpy as np
import pytest
from device_array import MANAGED, driver, lent_from

import sylvite


class Managed:
    def __init__(self, values):
        address, size = ctypes.c_void_p(), ctypes.c_size_t(values.nbytes)
        assert driver().cuMemAllocManaged(ctypes.byref(address), size, 1) == 0
        memory = (ctypes.c_byte * values.nbytes).from_address(address.value)
        self.on_host = np.frombuffer(memory, values.dtype).reshape(values.shape)
        self.on_host[...] = values

    def __dlpack__(self, **_options):
        return lent_from(MANAGED, self.on_host)


class ManagedWithNamespace(Managed):
    def __array_namespace__(self):
        return sys.modules[__name__]


float32 = np.float32


def empty_like(like, *, shape, dtype):
    return type(like)(np.zeros(shape, dtype))


def test_a_result_is_on_the_device_real_or_simulated():
    square = ManagedWithNamespace(np.array([[0, 1], [2, 3]], np.float32))
    product = sylvite.matmul(square, square)
    assert (type(product), product.on_host.tolist()) == (type(square), [[2, 3], [6, 11]])
    with pytest.raises(IndexError, match="is 4294967295"):
        sylvite.embedding_bag(square, Managed(np.array([[-1]]).astype(np.uint32)))

    plain = Managed(square.on_host)
    with pytest.raises(TypeError, match="pass out"):
        sylvite.matmul(plain, plain)
    assert sylvite.matmul(square, square, out=plain).on_host.tolist() == [[2, 3], [6, 11]]


def test_scratch_is_released_on_the_device_real_or_simulated():
    def free_bytes():
        free = ctypes.c_size_t()
        assert driver().cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(ctypes.c_size_t())) == 0
        return free.value

    x = ManagedWithNamespace(np.zeros(1 << 19, np.float32))
    sylvite.logcumsumexp_backward(x, x, 0)
    before = free_bytes()
    sylvite.release_scratch()
    assert free_bytes() - before >= 2 * x.on_host.nbytes
