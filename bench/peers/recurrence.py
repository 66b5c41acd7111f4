"""The peers of the recurrences. PyTorch has none, but has a scan that takes any function."""

import torch
from torch import Tensor
from torch._higher_order_ops.associative_scan import associative_scan
from torch.nn import functional

from peers import jax_peer
from peers.contest import Peer, Peers
from peers.trial import Trial

Pair = tuple[Tensor, Tensor]
SELECTIVE_INPUTS = "u", "delta", "A", "B", "C", "D", "z", "delta_bias"


def joined(earlier: Pair, later: Pair) -> Pair:
    return earlier[0] * later[0], later[0] * earlier[1] + later[1]


def by_associative_scan(a: Tensor, b: Tensor, dim: int) -> Tensor:
    return associative_scan(joined, (a.expand_as(b), b), dim, combine_mode="generic")[1]


def selective_by_associative_scan(*inputs: Tensor) -> Tensor:
    u, delta, a, b, c, skip, z, bias = inputs
    size = functional.softplus(delta + bias[:, None])[..., None]
    h = by_associative_scan((size * a[:, None]).exp(), size * u[..., None] * b.mT[:, None], 2)
    return ((h * c.mT[:, None]).sum(3) + skip[:, None] * u) * functional.silu(z)


def linear_recurrence(trial: Trial) -> Peers:
    a, b, dim = trial["a"], trial["b"], int(trial.workload.settings["dim"])
    peers = {"PyTorch": Peer(lambda _: by_associative_scan(a, b, dim))}
    if b.is_cpu:
        peers["JAX"] = jax_peer.peer(
            lambda jax, a, b: jax.lax.associative_scan(
                joined, (jax.numpy.broadcast_to(a, b.shape), b), axis=dim
            )[1],
            a,
            b,
        )
    return peers


def selective_scan(trial: Trial) -> Peers:
    inputs = [trial[name] for name in SELECTIVE_INPUTS]
    return {"PyTorch": Peer(lambda _: selective_by_associative_scan(*inputs))}


def selective_scan_backward(trial: Trial) -> Peers:
    """PyTorch's reads the states that an untimed forward pass has kept."""
    inputs = [trial[name].requires_grad_() for name in SELECTIVE_INPUTS]
    out, grad_out = selective_by_associative_scan(*inputs), trial["grad_out"]
    return {
        "PyTorch": Peer(
            lambda _: torch.autograd.grad(out, inputs, grad_out, retain_graph=True),
            lambda gradients: gradients[0],
        )
    }
