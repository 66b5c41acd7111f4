"""selective_scan in PyTorch. It has first derivatives, in reverse mode."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import sylvite
from sylvite import _core
from sylvite._context import torch_runner
from sylvite._selective_scan import NEEDED, OPTIONAL
from sylvite.torch._autocast import alike_under_autocast
from sylvite.torch._fallback import fall_back, obstacle, refuse_freed
from sylvite.torch._operator import Arguments, Gradients, Operator, shape_of
from sylvite.torch._recurrence import Steps
from sylvite.torch._results import by_name, new_gradients, new_like

NAMES = (*NEEDED, *OPTIONAL)
INPUTS = ", ".join(
    [*(f"Tensor {each}" for each in NEEDED), *(f"Tensor? {each}" for each in OPTIONAL)]
)


def _new_state(u: Tensor, A: Tensor) -> Tensor:
    shape = *u.shape[:2], *A.shape[1:]
    return u.new_empty(shape, dtype=torch.promote_types(u.dtype, torch.float32))


class SelectiveScan(Operator):
    """Gives the output and the last state."""

    name = "selective_scan"
    schema = f"({INPUTS}, bool delta_softplus) -> (Tensor, Tensor)"

    def compute(self, *args: Any) -> Any:
        *inputs, softplus = args
        out, state = new_like(args[0]), _new_state(args[0], args[2])
        _core.selective_scan(inputs, softplus, out, state, torch_runner())
        return out, state

    def fake(self, *args: Any) -> Any:
        *shapes, initial_state = map(shape_of, args[:-1])
        sylvite.selective_scan_shape(*shapes, initial_state=initial_state)
        return torch.empty_like(args[0]), _new_state(args[0], args[2])

    def in_pytorch(self, *args: Any) -> Any:
        """It holds every state at once."""
        wide = torch.promote_types(args[0].dtype, torch.float32)
        widened: list[Any] = [None if each is None else each.to(wide) for each in args[:-1]]
        u, size, A, B, C, D, z, bias, initial = widened

        def for_each_channel(given: Tensor) -> Tensor:
            return (
                given[:, None]
                if given.dim() == 3
                else given.repeat_interleave(len(A) // given.shape[1], 1)
            )

        size = size if bias is None else size + bias[:, None]
        size = functional.softplus(size) if args[-1] else size
        steps, added = Steps(-1, False), (size * u)[:, :, None] * for_each_channel(B)
        h = steps.in_pytorch((size[:, :, None] * A[..., None]).exp(), added, initial)
        out = (h * for_each_channel(C)).sum(2)
        out = out if D is None else out + D[:, None] * u
        out = out if z is None else out * functional.silu(z)
        return out.to(args[0].dtype), steps.join(steps.one(initial, h), h[..., -1:])[..., -1]

    def save(self, ctx: Any, args: Arguments, output: Any) -> None:
        ctx.save_for_backward(*args[:-1])
        ctx.softplus = args[-1]

    def gradients_from_all(self, ctx: Any, grads: Sequence[Tensor]) -> Gradients:
        inputs, of_given = ctx.saved_tensors, iter(ctx.wanted)
        wanted = [each is not None and next(of_given) for each in inputs]
        found = selective_backward_op(*grads, *inputs, ctx.softplus, wanted)
        return [
            found[i] if wanted[i] else None for i, each in enumerate(inputs) if each is not None
        ]


class SelectiveScanGradient(Operator):
    name = "selective_scan_backward"
    schema = (
        f"(Tensor grad_out, Tensor grad_last_state, {INPUTS}, bool delta_softplus, bool[] wanted) "
        f"-> ({', '.join(['Tensor'] * len(NAMES))})"
    )

    def compute(self, *args: Any) -> Any:
        grad_out, grad_last_state, *inputs, softplus, wanted = args
        found = new_gradients(inputs, wanted, new_like)
        outputs = by_name(NAMES, found, wanted)
        _core.selective_scan_backward(
            grad_out, grad_last_state, inputs, softplus, outputs, torch_runner()
        )
        return found

    def fake(self, *args: Any) -> Any:
        return new_gradients(args[2:-2], args[-1], torch.empty_like)


selective_op = SelectiveScan()
selective_backward_op = SelectiveScanGradient()


def selective_scan(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    delta_bias: Tensor | None = None,
    delta_softplus: bool = False,
    return_last_state: bool = False,
    *,
    initial_state: Tensor | None = None,
) -> Any:
    """`mamba_ssm`'s `selective_scan_fn`: the output or, if asked, that and the last state.

    See `sylvite.selective_scan`. Every tensor has a gradient, and so has the last state.
    """
    inputs = u, delta, A, B, C, D, z, delta_bias, initial_state
    refuse_freed("selective_scan", **dict(zip(NAMES, inputs, strict=True)))
    if found := obstacle(inputs[: len(NEEDED)], inputs[len(NEEDED) :]):
        fall_back("selective_scan", found)
        out, state = selective_op.in_pytorch(*inputs, delta_softplus)
    else:
        u, delta, B, C, z = alike_under_autocast(u, delta, B, C, z)
        out, state = selective_op(
            u, delta, A, B, C, D, z, delta_bias, initial_state, bool(delta_softplus)
        )
    return (out, state) if return_last_state else out
