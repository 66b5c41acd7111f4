"""Sylvite through a plain shared library, which serves any Python and any PyTorch.

Calls go to the legacy default stream, as PyTorch's do.
"""

from ctypes import CDLL, Structure, byref, c_char_p, c_int64, c_void_p, sizeof
from pathlib import Path

import torch

from peers import c_api
from peers.contest import Bags, Call, Pick


class SylviteError(Exception):
    """A call returned a status other than SYLVITE_OK."""


def described(tensor: torch.Tensor) -> c_api.Tensor:
    code = c_api.FLOAT if tensor.is_floating_point() else c_api.INT
    if tensor.dtype == torch.bfloat16:
        code = c_api.BFLOAT
    description = c_api.Tensor(
        data=tensor.data_ptr(),
        device=(c_api.DEVICE_TYPES[tensor.device.type], tensor.device.index or 0),
        ndim=tensor.ndim,
        dtype=(code, 8 * tensor.element_size(), 1),
        shape=(c_int64 * tensor.ndim)(*tensor.shape),
        strides=(c_int64 * tensor.ndim)(*tensor.stride()),
    )
    description.owner = tensor  # Keeps the memory alive.
    return description


def options(kind: type[Structure], **fields: object) -> Structure:
    return kind(struct_size=sizeof(kind), **fields)


class CtypesBinding:
    def __init__(self, library: Path, device: str) -> None:
        self.device = device
        self.library = CDLL(str(library.resolve()))
        self.library.sylvite_last_error.restype = c_char_p
        self.library.sylvite_context_last_kernel.restype = c_char_p
        self.context = c_void_p()
        wanted = options(c_api.ContextOptions, device=(c_api.DEVICE_TYPES[device], 0))
        self.bind("sylvite_context_create", wanted, byref(self.context))()

    def bind(self, name: str, *arguments: object) -> Call:
        """Converts the arguments once, outside the timed call. Structs go by address."""
        function = self.library[name]
        converted = [byref(each) if isinstance(each, Structure) else each for each in arguments]

        def call() -> None:
            if function(*converted):
                raise SylviteError(self.library.sylvite_last_error().decode())

        return call

    def last_kernel(self) -> str:
        return str(self.library.sylvite_context_last_kernel(self.context).decode())

    def embedding_bag(self, bags: Bags, mode: str, padding: int | None, pick: Pick) -> Call:
        indices, set_bytes = described(bags.index_sets[0]), bags.index_sets[0].nbytes
        tensors = described(bags.table), indices, described(bags.offsets), described(bags.out)
        wanted = options(
            c_api.EmbeddingBagOptions,
            mode=c_api.BAG_MODES[mode],
            has_padding_idx=padding is not None,
            padding_idx=padding or 0,
        )
        pool = self.bind("sylvite_embedding_bag", self.context, *tensors, wanted)

        def call() -> None:
            indices.byte_offset = pick() * set_bytes
            pool()

        return call

    def logcumsumexp(self, x: torch.Tensor, dim: int, out: torch.Tensor, reverse: bool) -> Call:
        operands = described(x), c_int64(dim), described(out)
        wanted = options(c_api.LogcumsumexpOptions, reverse=reverse)
        return self.bind("sylvite_logcumsumexp", self.context, *operands, wanted)

    def matmul(
        self, a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, transpose_b: bool
    ) -> Call:
        operands = described(a), described(b), described(out)
        wanted = options(c_api.MatmulOptions, transpose_b=transpose_b)
        return self.bind("sylvite_matmul", self.context, *operands, wanted)
