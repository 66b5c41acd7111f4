"""Sylvite on the CPU, through its Python module."""

from functools import partial

import torch

from peers.contest import Bags, Call, Pick, in_numpy
from sylvite import _core


def exported(tensor: torch.Tensor) -> object:
    """The same memory, for Sylvite. PyTorch's `__dlpack__` takes microseconds; NumPy's does not."""
    return tensor.numpy() if in_numpy(tensor) else tensor


class ModuleBinding:
    device = "cpu"

    def __init__(self, threads: int) -> None:
        self.context = _core.Context(threads=threads)

    def last_kernel(self) -> str:
        return str(self.context.last_kernel)

    def embedding_bag(self, bags: Bags, mode: str, padding: int | None, pick: Pick) -> Call:
        table, offsets, out = exported(bags.table), exported(bags.offsets), exported(bags.out)
        sets, bag_mode, context = list(bags.index_sets.numpy()), _core.BagMode[mode], self.context
        return lambda: _core.embedding_bag(
            table, sets[pick()], offsets, out, mode=bag_mode, padding_idx=padding, context=context
        )

    def logcumsumexp(self, x: torch.Tensor, dim: int, out: torch.Tensor, reverse: bool) -> Call:
        operands = exported(x), dim, exported(out)
        return partial(_core.logcumsumexp, *operands, reverse=reverse, context=self.context)

    def matmul(
        self, a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, transpose_b: bool
    ) -> Call:
        operands = exported(a), exported(b), exported(out)
        return partial(_core.matmul, *operands, transpose_b=transpose_b, context=self.context)
