"""matmul beside PyTorch's and NumPy's, and its gradients beside PyTorch's autograd."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from peers import jax_peer
from peers.binding import Binding, Call
from peers.contest import (
    BY_HAND,
    OURS,
    Contest,
    Contestant,
    in_numpy,
    random,
    returning,
    spoil,
    writing_to,
)
from peers.workloads import Workload

Product = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

# Unlike matmul, einsum does not expand a broadcast operand, which can take tens of gigabytes.
reference = partial(torch.einsum, "...ik,...kj->...ij")


def operands(workload: Workload) -> tuple[torch.Tensor, torch.Tensor, bool]:
    a, b = (random(workload, workload.shape(name), name) for name in "ab")
    return a, b, "transpose_b" in workload.settings


def others_on_the_cpu(a: torch.Tensor, b: torch.Tensor, transpose_b: bool) -> dict[str, Contestant]:
    right = b.mT if transpose_b else b
    others = {"JAX": jax_peer.contestant(lambda _, x, y: x @ (y.mT if transpose_b else y), a, b)}
    is_one_matrix = right.shape[:-2].numel() == 1 and right.dim() <= a.dim()
    if is_one_matrix and a.dtype == torch.float32:  # For bf16, PyTorch itself calls oneDNN.
        weight = right.reshape(right.shape[-2:]).T
        linear = torch.ops.mkldnn._linear_pointwise.default
        others["oneDNN"] = returning(partial(linear, a, weight, None, "none", [], ""))
    if a.shape[:-2] != right.shape[:-2] and right.dim() > 2:
        # It permutes and reshapes the operands into one batched product, as people do by hand.
        others[BY_HAND] = returning(partial(reference, a, right))
    return others


def contest(workload: Workload, sylvite: Binding) -> Contest:
    a, b, transpose_b = operands(workload)
    right, floats = b.mT if transpose_b else b, a.is_floating_point()
    expected = reference(a.double(), right.double())
    out = torch.empty(expected.shape, dtype=a.dtype if floats else torch.int32)

    calls: dict[str, Call] = {
        OURS: sylvite.bind("matmul", a, b, out, transpose_b=transpose_b),
        "PyTorch": partial(torch.matmul if floats else torch._int_mm, a, right, out=out),
    }
    if in_numpy(a) and floats:
        calls["NumPy"] = partial(np.matmul, a.numpy(), right.numpy(), out=out.numpy())
    contestants = {name: writing_to(out, call) for name, call in calls.items()}
    if a.is_cpu and floats:
        contestants |= others_on_the_cpu(a, b, transpose_b)
    amount, traffic = 2 * out.numel() * a.shape[-1], a.nbytes + b.nbytes + out.nbytes
    return Contest(contestants, expected, amount, unit="FLOP" if floats else "OP", traffic=traffic)


def joined(gradients: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.cat([gradient.flatten() for gradient in gradients])


def backward_contest(workload: Workload, sylvite: Binding) -> Contest:
    """Both gradients. PyTorch's forward pass is not timed."""
    a, b, transpose_b = operands(workload)
    grad_a, grad_b = torch.empty_like(a), torch.empty_like(b)

    def recorded(product: Product, dtype: torch.dtype) -> tuple[torch.Tensor, list[torch.Tensor]]:
        left, right = leaves = [each.detach().to(dtype).requires_grad_() for each in (a, b)]
        return product(left, right.mT if transpose_b else right), leaves

    out, leaves = recorded(torch.matmul, a.dtype)
    grad_out = random(workload, out.shape)
    theirs = partial(torch.autograd.grad, out, leaves, grad_out, retain_graph=True)
    ours = sylvite.bind("matmul_backward", grad_out, a, b, grad_a, grad_b, transpose_b=transpose_b)

    def our_result() -> torch.Tensor:
        spoil(grad_a, grad_b)
        ours()
        return joined([grad_a, grad_b])

    return Contest(
        contestants={
            OURS: Contestant(ours, our_result),
            "PyTorch": Contestant(theirs, lambda: joined(theirs())),
        },
        expected=joined(
            torch.autograd.grad(*recorded(reference, torch.float64), grad_out.double())
        ),
        amount=4 * out.numel() * a.shape[-1],
        unit="FLOP",
        traffic=2 * (a.nbytes + b.nbytes) + grad_out.nbytes,
    )
