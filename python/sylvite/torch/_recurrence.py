"""linear_recurrence in PyTorch. Its derivatives are recurrences too, so any order works."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

import sylvite
from sylvite import _core
from sylvite._context import torch_runner
from sylvite._errors import DimensionError
from sylvite.torch import _private
from sylvite.torch._autocast import HALVES, alike_under_autocast, widened
from sylvite.torch._fallback import fall_back, obstacle, refuse_freed
from sylvite.torch._operator import (
    Arguments,
    Gradients,
    Operator,
    batch_first,
    shape_of,
    with_rank,
)
from sylvite.torch._results import by_name, new_gradients, new_like


class Steps(NamedTuple):
    """Its methods take tensors of the result's shape, or with one step of it."""

    dim: int
    reverse: bool

    def join(self, *in_order: Tensor) -> Tensor:
        return torch.cat(in_order[::-1] if self.reverse else in_order, self.dim)

    def some(self, steps: Tensor, first: int, count: int) -> Tensor:
        start = steps.shape[self.dim] - first - count if self.reverse else first
        return steps.narrow(self.dim, start, count)

    def one(self, initial: Tensor | None, like: Tensor) -> Tensor:
        """The state before the first step."""
        shape = list(like.shape)
        shape[self.dim] = 1
        if initial is None:
            return like.new_zeros(shape)
        if initial.dim() < like.dim():
            initial = initial[(None,) * (like.dim() - 1 - initial.dim())].unsqueeze(self.dim)
        return initial.expand(shape)

    def before_each(self, h: Tensor, initial: Tensor | None) -> Tensor:
        return self.some(self.join(self.one(initial, h), h), 0, h.shape[self.dim])

    def in_pytorch(self, a: Tensor, b: Tensor, initial: Tensor | None) -> Tensor:
        """Each pass doubles how far back the steps that have been combined reach."""
        dtype = torch.promote_types(a.dtype, b.dtype) if a.is_complex() else b.dtype
        wide, length = torch.promote_types(dtype, torch.float32), b.shape[self.dim]
        h = self.join(self.one(initial, b).to(wide), b.to(wide))
        left = self.join(self.one(None, h), a.expand_as(b).to(wide))
        reach = 1
        while reach <= length:
            count = length + 1 - reach
            earlier_h, earlier_left = (self.some(each, 0, count) for each in (h, left))
            own_h, own_left = (self.some(each, reach, count) for each in (h, left))
            is_cut = (own_left == 0) & ~earlier_h.isfinite()
            h = self.join(
                self.some(h, 0, reach), own_left * earlier_h.masked_fill(is_cut, 0) + own_h
            )
            left = self.join(self.some(left, 0, reach), own_left * earlier_left)
            reach *= 2
        return self.some(h, 1, length).to(dtype if dtype.is_floating_point else wide)


class Recurrence(Operator):
    """`b` has the result's shape."""

    name = "linear_recurrence"
    schema = "(Tensor a, Tensor b, Tensor? initial, int dim, bool reverse) -> Tensor"

    def compute(self, *args: Any) -> Any:
        *inputs, dim, reverse = args
        h = new_like(inputs[1])
        _core.linear_recurrence(inputs, dim, h, reverse, torch_runner())
        return h

    def fake(self, *args: Any) -> Any:
        a, b, initial = map(shape_of, args[:3])
        sylvite.linear_recurrence_shape(a, b, args[3], initial=initial)
        return torch.empty_like(args[1])

    def in_pytorch(self, *args: Any) -> Any:
        return Steps(*args[3:]).in_pytorch(*args[:3])

    def save(self, ctx: Any, args: Arguments, output: Any) -> None:
        a, b, initial, *steps = args
        ctx.steps = Steps(*steps)
        # The gradients need h. It is worked out again if the output is rounded, or lacks a tangent.
        ctx.keeps_b = b.dtype in HALVES or _private.may_have_tangents()
        ctx.save_for_backward(a, b if ctx.keeps_b else output, initial)

    def gradients(self, ctx: Any, grad: Tensor) -> Gradients:
        saved = ctx.saved_tensors
        if torch.is_grad_enabled() or _private.may_have_tangents():
            found = self._differentiable_gradients(ctx, *widened(grad, *saved))
        else:
            wanted = [*ctx.wanted, False][:3]
            found = recurrence_backward_op(grad, *saved, *ctx.steps, ctx.keeps_b, wanted)
        return [each if wanted else None for each, wanted in zip(found, ctx.wanted, strict=False)]

    def _differentiable_gradients(
        self, ctx: Any, grad: Tensor, a: Tensor, saved: Tensor, initial: Tensor | None
    ) -> list[Tensor]:
        steps: Steps = ctx.steps
        h = self.op(a, saved, initial, *steps) if ctx.keeps_b else saved
        # The recurrence from the other end, with one more step for the initial state.
        zero = steps.one(None, h)
        totals = self.op(
            steps.join(a.expand_as(h), zero),
            steps.join(zero, grad),
            None,
            steps.dim,
            not steps.reverse,
        )
        of_initial, of_b = steps.some(totals, 0, 1), steps.some(totals, 1, h.shape[steps.dim])
        found = [(of_b * steps.before_each(h, initial)).sum_to_size(a.shape), of_b]
        if initial is None:
            return found
        keeps_dim = initial.dim() == h.dim()
        return [
            *found,
            (of_initial if keeps_dim else of_initial.squeeze(steps.dim)).sum_to_size(initial.shape),
        ]

    def tangent(self, args: Arguments, tangents: Gradients) -> Tensor:
        steps = Steps(*args[3:])
        a, b, initial, of_a, of_b, of_initial = widened(*args[:3], *tangents, None)[:6]
        added = torch.zeros_like(b) if of_b is None else of_b
        if of_a is not None:
            added = added + of_a * steps.before_each(self.op(a, b, initial, *steps), initial)
        return self.op(a, added, of_initial, *steps).to(args[1].dtype)

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        a, b, initial, dim, reverse = args
        b = batch_first(b, dims[1], info.batch_size)
        if initial is not None:
            initial = batch_first(initial, dims[2], 1)
            initial = with_rank(initial, b.dim() - 1)
        a = with_rank(batch_first(a, dims[0], 1), b.dim())
        return self.op(a, b, initial, dim + (dim >= 0), reverse), 0


class RecurrenceGradient(Operator):
    """`saved` is h, or b if `is_b`."""

    name = "linear_recurrence_backward"
    schema = (
        "(Tensor grad_out, Tensor a, Tensor saved, Tensor? initial, int dim, bool reverse, "
        "bool is_b, bool[3] wanted) -> (Tensor, Tensor, Tensor)"
    )

    def compute(self, *args: Any) -> Any:
        grad_out, a, h, initial, dim, reverse, is_b, wanted = args
        found = new_gradients(args[1:4], wanted, new_like)
        if is_b and wanted[0]:
            b, h = h, torch.empty_like(h, dtype=torch.promote_types(h.dtype, torch.float32))
            _core.linear_recurrence((a, b, initial), dim, h, reverse, torch_runner())
        outputs = by_name(("a", "b", "initial"), found, wanted)
        _core.linear_recurrence_backward(
            grad_out, (a, h, initial), dim, reverse, outputs, torch_runner()
        )
        return found

    def fake(self, *args: Any) -> Any:
        return new_gradients(args[1:4], args[-1], torch.empty_like)


recurrence_op = Recurrence()
recurrence_backward_op = RecurrenceGradient()


def linear_recurrence(
    a: Tensor, b: Tensor, dim: int, *, initial: Tensor | None = None, reverse: bool = False
) -> Tensor:
    """h[t] = a[t] * h[t - 1] + b[t] along `dim`, from h[-1] = `initial`, or 0.

    `a` and `b` broadcast. Where a is 0, h is b whatever came before, and no gradient flows past.
    """
    refuse_freed("linear_recurrence", a=a, b=b, initial=initial)
    b = torch.broadcast_tensors(a, b)[1]
    dims = max(b.dim(), 1)
    if not -dims <= dim < dims:
        raise DimensionError(
            f"linear_recurrence: dim is {dim}, but the result has rank {b.dim()}, "
            f"so it must be from {-dims} to {dims - 1}"
        )
    if b.dim() == 0:
        return linear_recurrence(a, b[None], dim, initial=initial)[0]
    if found := obstacle([a, b], [initial]):
        fall_back("linear_recurrence", found)
        return Steps(dim, reverse).in_pytorch(a, b, initial)
    a, b, initial = alike_under_autocast(a, b, initial)
    result: Tensor = recurrence_op(a, b, initial, dim, bool(reverse))
    return result
