"""A small array library on the CUDA driver alone, which queues its work on a stream of its own."""

import ctypes
import sys
from functools import cache

import numpy as np
import pytest

CUDA, MANAGED = 2, 13
DEVICE_FIELD = 2  # In a DLTensor, as int32s: the address, then the device's type.
NON_BLOCKING, LEGACY_STREAM = 1, 1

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


def call(function, *arguments):
    assert driver()[function](*map(ctypes.c_size_t, arguments)) == 0, function


def made_by(function, *arguments):
    handle = ctypes.c_size_t()
    call(function, ctypes.addressof(handle), *arguments)
    return handle.value


@cache
def own_stream():
    return made_by("cuStreamCreate", NON_BLOCKING)


def lent_from(device_type, array):
    capsule = array.__dlpack__()
    fields = (ctypes.c_int32 * 4).from_address(capsule_pointer(capsule, b"dltensor"))
    fields[DEVICE_FIELD] = device_type
    return capsule


def at_address(address, shape, dtype):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = (ctypes.c_byte * size).from_address(address)
    return np.frombuffer(memory, dtype).reshape(shape)


class DeviceArray:
    """Dense. NumPy describes its memory, and must never read it."""

    def __init__(self, layout):
        self._layout, self.shape = layout, layout.shape

    def __array_namespace__(self):
        return sys.modules[__name__]

    def __dlpack__(self, *, stream=None, **_options):
        event = made_by("cuEventCreate", 0)
        call("cuEventRecord", event, own_stream())
        call("cuStreamWaitEvent", stream or LEGACY_STREAM, event, 0)
        return lent_from(CUDA, self._layout)

    def __getitem__(self, rows):
        return type(self)(self._layout[rows, ...])

    def __int__(self):
        return int(self.numpy())

    def numpy(self):
        values = np.empty(self.shape, self._layout.dtype)
        call("cuMemcpyDtoH_v2", values.ctypes.data, self._layout.ctypes.data, values.nbytes)
        return values


def empty_like(like, *, shape, dtype):
    size = max(int(np.prod(shape)) * np.dtype(dtype).itemsize, 1)
    return type(like)(at_address(made_by("cuMemAlloc_v2", size), shape, dtype))


def on_device(values):
    """It returns before the copy has run, so a call that ignores its stream reads other values."""
    array = empty_like(DeviceArray(values), shape=values.shape, dtype=values.dtype)
    pinned = made_by("cuMemHostAlloc", values.nbytes, 0)
    at_address(pinned, values.shape, values.dtype)[...] = values
    call("cuMemcpyHtoDAsync_v2", array._layout.ctypes.data, pinned, values.nbytes, own_stream())
    return array


float32, int64, uint8 = np.float32, np.int64, np.uint8
