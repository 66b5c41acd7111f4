"""The peers of the scans."""

import numpy as np
import torch

from peers import jax_peer
from peers.contest import BY_HAND, Peer, Peers, in_numpy
from peers.trial import Trial


def direction(trial: Trial) -> tuple[int, bool]:
    return int(trial.workload.settings["dim"]), "reverse" in trial.workload.settings


def in_pytorch(
    x: torch.Tensor, dim: int, reverse: bool, out: torch.Tensor | None = None
) -> torch.Tensor:
    if reverse:  # PyTorch has neither the option nor negative strides.
        return torch.logcumsumexp(x.flip(dim), dim, out=out).flip(dim)
    return torch.logcumsumexp(x, dim, out=out)


def logcumsumexp(trial: Trial) -> Peers:
    x, out = trial["x"], trial["out"]
    dim, reverse = direction(trial)

    def by_hand(_: int) -> torch.Tensor:
        """In place, and with no shift against overflow: the fastest that this way can be."""
        terms = x.flip(dim).exp_() if reverse else torch.exp(x, out=out)
        logs = terms.cumsum_(dim).log_()
        return logs.flip(dim) if reverse else logs

    peers = {"PyTorch": Peer(lambda _: in_pytorch(x, dim, reverse, out))}
    if not x.is_cpu or x.is_complex():
        return peers
    if in_numpy(x):
        source, sink = (np.flip(t.numpy(), dim if reverse else ()) for t in (x, out))
        accumulate = np.logaddexp.accumulate
        peers["NumPy"] = Peer(lambda _: accumulate(source, axis=dim, out=sink), lambda _: out)
    peers[BY_HAND] = Peer(by_hand)
    if "without_jax" not in trial.workload.settings:
        peers["JAX"] = jax_peer.peer(lambda jax, x: jax.lax.cumlogsumexp(x, dim, reverse), x)
    return peers


def logcumsumexp_backward(trial: Trial) -> Peers:
    """PyTorch's is a formula in its autograd, which reads the result of an untimed forward pass."""
    x, grad_out = trial["x"].requires_grad_(), trial["grad_out"]
    y = in_pytorch(x, *direction(trial))
    return {"PyTorch": Peer(lambda _: torch.autograd.grad(y, x, grad_out, retain_graph=True))}
