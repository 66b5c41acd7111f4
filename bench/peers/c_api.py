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
INT, UINT, FLOAT, BFLOAT, COMPLEX = 0, 1, 2, 4, 5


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
        ("per_sample_weights", POINTER(Tensor)),
        ("offset2bag", POINTER(Tensor)),
        ("bag_size", POINTER(Tensor)),
        ("max_indices", POINTER(Tensor)),
        ("total_rows", c_int64),
        ("first_row", c_int64),
        ("table_format", c_int32),
        ("scale_grad_by_freq", c_int32),
    )


class BagGradients(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("weight", POINTER(Tensor)),
        ("sparse_rows", POINTER(Tensor)),
        ("sparse_values", POINTER(Tensor)),
        ("sparse_count", POINTER(Tensor)),
        ("per_sample_weights", POINTER(Tensor)),
    )


class BagLookup(Structure):
    _fields_ = (
        ("weight", POINTER(Tensor)),
        ("indices", POINTER(Tensor)),
        ("offsets", POINTER(Tensor)),
        ("options", POINTER(EmbeddingBagOptions)),
    )


class LogcumsumexpOptions(Structure):
    _fields_ = (("struct_size", c_size_t), ("reverse", c_int32), ("exclusive", c_int32))


class MatmulOptions(Structure):
    _fields_ = (("struct_size", c_size_t), ("transpose_a", c_int32), ("transpose_b", c_int32))


OPTIONS: dict[str, type[Structure]] = {
    "embedding_bag": EmbeddingBagOptions,
    "logcumsumexp": LogcumsumexpOptions,
    "logcumsumexp_backward": LogcumsumexpOptions,
    "matmul": MatmulOptions,
    "matmul_backward": MatmulOptions,
}
