"""matmul as a PyTorch operator, and the summed product that all its derivatives are."""

from functools import partial
from math import prod
from typing import Any

import numpy
import torch
from torch import Tensor
from torch.utils.flop_counter import register_flop_formula

import sylvite
from sylvite._errors import InvalidArgumentError
from sylvite.torch import _private, _stock
from sylvite.torch._autocast import to_lower_precision
from sylvite.torch._eager import allows_tf32, eager_matmul
from sylvite.torch._operator import (
    LIBRARY,
    Arguments,
    Gradients,
    Operator,
    batch_first,
    shape_of,
    with_rank,
)


def _as_matrices(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return a.unsqueeze(0) if a.dim() == 1 else a, b.unsqueeze(1) if b.dim() == 1 else b


def _is_transposed(operand: Tensor) -> bool:
    stride = operand.stride(-2)
    return isinstance(stride, int) and stride == 1


class Product(Operator):
    """The derivatives of an operator that is linear in each of its first two arguments."""

    def save(self, ctx: Any, args: Arguments, output: Any) -> None:
        a, b = args[:2]
        ctx.shapes = a.shape, b.shape
        ctx.layouts = [(each.shape, _is_transposed(each)) for each in _as_matrices(a, b)]
        # An operand is kept only for the other's gradient, so a frozen layer keeps no activations.
        ctx.save_for_backward(a if ctx.wanted[1] else None, b if ctx.wanted[0] else None)

    def gradients(self, ctx: Any, grad: Tensor) -> Gradients:
        (a, b), (a_shape, b_shape) = ctx.saved_tensors, ctx.shapes
        grad = grad.unsqueeze(-1) if len(b_shape) == 1 else grad
        grad = grad.unsqueeze(-2) if len(a_shape) == 1 else grad

        def gradient(i: int, left: Tensor, right: Tensor) -> Tensor:
            shape, transposed = ctx.layouts[i]
            if transposed:  # In its operand's layout, or autograd would copy it into that.
                result = summed_op(right.mT, left.mT, [*shape[:-2], shape[-1], shape[-2]]).mT
            else:
                result = summed_op(left, right, shape)
            return result.reshape(ctx.shapes[i]) if len(ctx.shapes[i]) == 1 else result

        return [
            None if b is None else gradient(0, grad, _as_matrices(grad, b)[1].mT),
            None if a is None else gradient(1, _as_matrices(a, grad)[0].mT, grad),
        ]

    def tangent(self, args: Arguments, tangents: Gradients) -> Tensor:
        (a, b, *rest), (of_a, of_b) = args, tangents
        from_a = 0 if of_a is None else self.op(of_a, b, *rest)
        return from_a + (0 if of_b is None else self.op(a, of_b, *rest))


class Matmul(Product):
    name = "matmul"
    schema = "(Tensor input, Tensor other) -> Tensor"

    def __init__(self) -> None:
        super().__init__()
        for device in ("cpu", "cuda"):
            kernel = partial(self._autocast, device, _private.without_autocast(device))
            LIBRARY.impl(self.name, kernel, f"Autocast{device.upper()}")

    def _autocast(self, device: str, without_autocast: Any, *operands: Tensor) -> Any:
        narrow = [to_lower_precision(device, operand) for operand in operands]
        with without_autocast():
            return self.op(*narrow)

    def in_pytorch(self, *args: Any) -> Any:
        return _stock.matmul(*args)

    def compute(self, *args: Any) -> Any:
        a, b = args
        if (product := eager_matmul(a, b, None)) is not None:
            return product
        return sylvite.matmul(a, b, allow_tf32=a.is_cuda and allows_tf32())

    def fake(self, *args: Any) -> Any:
        a, b = args
        dtype = sylvite.matmul_shape(shape_of(a), shape_of(b)).dtype
        _private.check(
            a.shape[-1] == b.shape[-min(b.dim(), 2)], lambda: "matmul: a and b differ in K"
        )
        batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        columns = b.shape[-1:] if b.dim() > 1 else ()
        return a.new_empty([*batch, *a.shape[-2:-1], *columns], dtype=getattr(torch, dtype))

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        a, b = (batch_first(*each, 1) for each in zip(args, dims, strict=True))
        if min(a.dim(), b.dim()) == 1:
            raise InvalidArgumentError(
                "matmul: an operand is 0-d, but it must have at least one dimension"
            )
        vector_dims = [dim for dim, operand in ((-2, a), (-1, b)) if operand.dim() == 2]
        b = b.unsqueeze(-1) if b.dim() == 2 else b
        rank = max(a.dim(), b.dim())
        return self.op(with_rank(a, rank), with_rank(b, rank)).squeeze(vector_dims), 0


class SummedMatmul(Product):
    """a @ b, summed over the batch dimensions that `shape` lacks, without forming it first."""

    name = "summed_matmul"
    schema = "(Tensor a, Tensor b, SymInt[] shape) -> Tensor"

    def compute(self, *args: Any) -> Any:
        a, b, shape = args
        sums_nothing = a.shape[:-2] == tuple(shape[:-2]) and b.shape[:-2] in ((), a.shape[:-2])
        if sums_nothing and (product := eager_matmul(a, b, None)) is not None:
            return product
        batch = numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2], shape[:-2])
        # That is the gradient of x in x @ b.mT, given `a` as the result's.
        x, grad_out = a.new_empty(()).expand(shape), a.expand(*batch, -1, -1)
        b = b.expand(*batch, -1, -1)
        tf32 = a.is_cuda and allows_tf32()
        return sylvite.matmul_backward(grad_out, x, b.mT, of_b=False, allow_tf32=tf32)[0]

    def fake(self, *args: Any) -> Any:
        return args[0].new_empty(args[2])

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        a, b = (batch_first(*each, 1) for each in zip(args[:2], dims, strict=False))
        shape = args[2]
        rank = max(a.dim(), b.dim(), len(shape) + 1)
        padded = [info.batch_size, *[1] * (rank - len(shape) - 1), *shape]
        result = self.op(with_rank(a, rank), with_rank(b, rank), padded)
        return result.view(info.batch_size, *shape), 0


matmul_op = Matmul()
summed_op = SummedMatmul()


@register_flop_formula([torch.ops.sylvite.matmul, torch.ops.sylvite.summed_matmul])
def _flops(a: torch.Size, b: torch.Size, *_shape: Any, **_result: Any) -> int:
    columns = b[-1] if len(b) > 1 else 1
    return 2 * prod([*torch.broadcast_shapes(a[:-2], b[:-2]), *a[-2:], columns])
