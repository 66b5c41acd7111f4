"""logcumsumexp and its gradient as PyTorch operators, each differentiable to any order."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

import sylvite
from sylvite._errors import DimensionError
from sylvite.torch import _stock
from sylvite.torch._eager import eager_logcumsumexp, eager_scan_gradient
from sylvite.torch._fallback import fall_back
from sylvite.torch._operator import (
    Arguments,
    Gradients,
    Operator,
    batch_first,
    is_plain_backward,
    shape_of,
)
from sylvite.torch._recurrence import recurrence_op


class Scan(NamedTuple):
    dim: int
    reverse: bool
    exclusive: bool

    def check_dim(self, input: Tensor) -> None:
        dims = max(input.dim(), 1)
        if isinstance(self.dim, int) and not -dims <= self.dim < dims:
            raise DimensionError(
                f"logcumsumexp: dim is {self.dim}, but input has rank {input.dim()}, "
                f"so it must be from {-dims} to {dims - 1}"
            )

    def by(self, plain: Callable[..., Tensor], empty_sum: float, *operands: Tensor) -> Tensor:
        """This scan, from a `plain` one that runs forwards along the last dimension."""
        rows = [torch.atleast_1d(each).transpose(self.dim, -1) for each in operands]
        result = plain(*(each.flip(-1) if self.reverse else each for each in rows))
        if self.exclusive:
            result = pad(result, (1, 0), value=empty_sum)[..., :-1]
        result = result.flip(-1) if self.reverse else result
        return result.transpose(self.dim, -1).reshape_as(operands[0])

    def in_pytorch(self, input: Tensor) -> Tensor:
        if not (self.reverse or self.exclusive):
            return _stock.logcumsumexp(input, self.dim)
        return self.by(lambda rows: _stock.logcumsumexp(rows, -1), -inf, input)

    def derivative(self, input: Tensor, direction: Tensor) -> Tensor:
        wide = torch.promote_types(input.dtype, torch.float32)
        return self.by(_running_mean, 0, input.to(wide), direction.to(wide)).to(input.dtype)

    def batched(
        self, op: Any, info: Any, dims: Arguments, operands: Sequence[Tensor]
    ) -> tuple[Tensor, int]:
        batches = [
            batch_first(*each, info.batch_size) for each in zip(operands, dims, strict=False)
        ]
        shape = batches[0].shape
        sylvite.logcumsumexp_shape(sylvite.Shape((None,) * (len(shape) - 1), "float32"), self.dim)
        rows = [each.unsqueeze(1) if each.dim() == 1 else each for each in batches]
        return op(*rows, *self._replace(dim=self.dim + (self.dim >= 0))).view(shape), 0


def _running_mean(logits: Tensor, values: Tensor) -> Tensor:
    """Of `values`, weighted by exp(logits)."""
    # Both sums are in units of exp(shift). That is whole, so most steps rescale by exactly 1.
    shift = logcumsumexp_op(logits.detach(), -1, False, False)
    shift = shift.floor().clamp(min=torch.finfo(logits.dtype).min)
    weights = (logits - shift).exp()
    rescaling = (torch.cat([shift[..., :1], shift[..., :-1]], -1) - shift).exp()
    total = recurrence_op(rescaling, weights, None, -1, False)
    weighted = recurrence_op(rescaling, weights * values, None, -1, False)
    return weighted / total.clamp(min=torch.finfo(total.dtype).tiny)


class Logcumsumexp(Operator):
    name = "logcumsumexp"
    schema = "(Tensor input, int dim, bool reverse, bool exclusive) -> Tensor"

    def compute(self, *args: Any) -> Any:
        input, dim, reverse, exclusive = args
        if (result := eager_logcumsumexp(input, dim, reverse, exclusive, None)) is not None:
            return result
        return sylvite.logcumsumexp(input, dim, reverse=reverse, exclusive=exclusive)

    def fake(self, *args: Any) -> Any:
        input, dim, *_ = args
        sylvite.logcumsumexp_shape(shape_of(input), dim)
        return input.new_empty(input.shape)

    def in_pytorch(self, *args: Any) -> Any:
        return Scan(*args[1:]).in_pytorch(args[0])

    def inputs(self, args: Arguments) -> Sequence[Tensor]:
        return args[:1]

    def differentiated(self, args: Arguments, tangents: Gradients | None) -> Any:
        if not args[0].is_complex():
            return super().differentiated(args, tangents)
        fall_back(self.name, "the derivative of a complex scan")
        return self.in_pytorch(*args).contiguous()

    def save(self, ctx: Any, args: Arguments, output: Any) -> None:
        ctx.save_for_backward(args[0])
        ctx.scan = Scan(*args[1:])

    def gradients(self, ctx: Any, grad: Tensor) -> Gradients:
        args = grad, *ctx.saved_tensors, *ctx.scan
        found = eager_scan_gradient(*args) if is_plain_backward() else None
        return [logcumsumexp_backward_op(*args) if found is None else found]

    def tangent(self, args: Arguments, tangents: Gradients) -> Tensor:
        return Scan(*args[1:]).derivative(args[0], *tangents)

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        return Scan(*args[1:]).batched(self.op, info, dims, args[:1])


class LogcumsumexpGradient(Operator):
    name = "logcumsumexp_backward"
    schema = "(Tensor grad_out, Tensor input, int dim, bool reverse, bool exclusive) -> Tensor"

    def compute(self, *args: Any) -> Any:
        *operands, reverse, exclusive = args
        return sylvite.logcumsumexp_backward(*operands, reverse=reverse, exclusive=exclusive)

    def fake(self, *args: Any) -> Any:
        grad_out, input, dim, *_ = args
        sylvite.logcumsumexp_backward_shape(shape_of(grad_out), shape_of(input), dim)
        return input.new_empty(input.shape)

    def _curvature(self, args: Arguments, direction: Tensor) -> Tensor:
        """The Hessian, which is symmetric, times a direction."""
        grad_out, input, *scan = args
        along = grad_out * Scan(*scan).derivative(input, direction)
        return direction * self.op(*args) - self.op(along, input, *scan)

    def save(self, ctx: Any, args: Arguments, output: Any) -> None:
        ctx.save_for_backward(*args[:2])
        ctx.scan = Scan(*args[2:])

    def gradients(self, ctx: Any, grad: Tensor) -> Gradients:
        grad_out, input = ctx.saved_tensors
        return [
            ctx.scan.derivative(input, grad) if ctx.wanted[0] else None,
            self._curvature((grad_out, input, *ctx.scan), grad) if ctx.wanted[1] else None,
        ]

    def tangent(self, args: Arguments, tangents: Gradients) -> Tensor:
        of_grad_out, of_input = tangents
        linear = 0 if of_grad_out is None else self.op(of_grad_out, *args[1:])
        return linear + (0 if of_input is None else self._curvature(args, of_input))

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        return Scan(*args[2:]).batched(self.op, info, dims, args[:2])


logcumsumexp_op = Logcumsumexp()
logcumsumexp_backward_op = LogcumsumexpGradient()
