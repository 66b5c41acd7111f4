"""What the comparison needs of sylvite.h, for ctypes. An options struct may end early."""

from ctypes import (
    POINTER,
    Structure,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint64,
    c_void_p,
)

DEVICE_TYPES = {"cpu": 1, "cuda": 2}
INT, FLOAT, BFLOAT = 0, 2, 4
BAG_MODES = {"sum": 0, "mean": 1, "max": 2}


class Device(Structure):
    _fields_ = (("type", c_int32), ("id", c_int32))


class DType(Structure):
    _fields_ = (("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16))


class Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", Device),
        ("ndim", c_int32),
        ("dtype", DType),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class ContextOptions(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("threads", c_int32),
        ("isa", c_int32),
        ("parallel_for", c_void_p),
        ("parallel_for_state", c_void_p),
        ("allocate", c_void_p),
        ("deallocate", c_void_p),
        ("allocator_state", c_void_p),
        ("device", Device),
    )


class EmbeddingBagOptions(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("mode", c_int32),
        ("include_last_offset", c_int32),
        ("has_padding_idx", c_int64),
        ("padding_idx", c_int64),
    )


class LogcumsumexpOptions(Structure):
    _fields_ = (("struct_size", c_size_t), ("reverse", c_int32), ("exclusive", c_int32))


class MatmulOptions(Structure):
    _fields_ = (("struct_size", c_size_t), ("transpose_a", c_int32), ("transpose_b", c_int32))
