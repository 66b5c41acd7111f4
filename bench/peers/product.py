"""The peers of the products."""

import numpy as np
import torch

from peers import jax_peer
from peers.contest import BY_HAND, Peer, Peers, in_numpy
from peers.trial import Trial


def others_on_the_cpu(a: torch.Tensor, b: torch.Tensor, transpose_b: bool) -> Peers:
    right = b.mT if transpose_b else b
    others = {"JAX": jax_peer.peer(lambda _, x, y: x @ (y.mT if transpose_b else y), a, b)}
    is_one_matrix = right.shape[:-2].numel() == 1 and right.dim() <= a.dim()
    if is_one_matrix and a.dtype == torch.float32:  # For bf16, PyTorch itself calls oneDNN.
        weight = right.reshape(right.shape[-2:]).T
        linear = torch.ops.mkldnn._linear_pointwise.default
        others["oneDNN"] = Peer(lambda _: linear(a, weight, None, "none", [], ""))
    if a.shape[:-2] != right.shape[:-2] and right.dim() > 2:
        # It permutes and reshapes the operands into one batched product, as people do by hand.
        others[BY_HAND] = Peer(lambda _: torch.einsum("...ik,...kj->...ij", a, right))
    return others


def matmul(trial: Trial) -> Peers:
    a, b, out = trial["a"], trial["b"], trial["out"]
    transpose_b, floats = "transpose_b" in trial.workload.settings, a.is_floating_point()
    right, multiply = b.mT if transpose_b else b, torch.matmul if floats else torch._int_mm
    peers = {"PyTorch": Peer(lambda _: multiply(a, right, out=out))}
    if in_numpy(a) and floats:
        x, y, sink = a.numpy(), right.numpy(), out.numpy()
        peers["NumPy"] = Peer(lambda _: np.matmul(x, y, out=sink), torch.from_numpy)
    if a.is_cpu and floats:
        peers |= others_on_the_cpu(a, b, transpose_b)
    return peers


def matmul_backward(trial: Trial) -> Peers:
    """Both gradients, from PyTorch's autograd. Its forward pass is not timed."""
    a, b, grad_out = trial["a"].requires_grad_(), trial["b"].requires_grad_(), trial["grad_out"]
    out = a @ (b.mT if "transpose_b" in trial.workload.settings else b)
    gradients = Peer(lambda _: torch.autograd.grad(out, (a, b), grad_out, retain_graph=True))
    return {"PyTorch": gradients}
