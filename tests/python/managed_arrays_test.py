"""A framework's arrays in managed CUDA memory, which DLPack calls device 13, through the driver."""

import ctypes
import sys
from functools import cache

import numpy as np
import pytest

import sylvite

MANAGED, DEVICE_FIELD = 13, 2  # In a DLTensor, as int32s: the address, then the device's type.

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def driver():
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        pytest.skip("there is no CUDA driver")
    context = ctypes.c_void_p()
    if cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0):
        pytest.skip("there is no CUDA device")
    assert cuda.cuCtxSetCurrent(context) == 0
    return cuda


class Managed:
    def __init__(self, values):
        address, size = ctypes.c_void_p(), ctypes.c_size_t(values.nbytes)
        assert driver().cuMemAllocManaged(ctypes.byref(address), size, 1) == 0
        memory = (ctypes.c_byte * values.nbytes).from_address(address.value)
        self.on_host = np.frombuffer(memory, values.dtype).reshape(values.shape)
        self.on_host[...] = values

    def __dlpack__(self, **_options):
        capsule = self.on_host.__dlpack__()
        (ctypes.c_int32 * 4).from_address(capsule_pointer(capsule, b"dltensor"))[DEVICE_FIELD] = (
            MANAGED
        )
        return capsule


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
