"""logcumsumexp beside PyTorch's and NumPy's `logaddexp.accumulate`, and its gradient."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from peers import jax_peer
from peers.binding import Binding
from peers.contest import BY_HAND, OURS, Contest, empty, in_numpy, random, returning, writing_to
from peers.workloads import Workload


class Scan:
    def __init__(self, workload: Workload) -> None:
        shape, self.dim = workload.shape("shape"), int(workload.settings["dim"])
        self.reverse = "reverse" in workload.settings
        self.x, self.out = random(workload, shape, "x"), empty(workload, shape)
        if "ramp" in workload.settings:
            ramp = torch.arange(shape[self.dim]) * float(workload.settings["ramp"])
            self.x.movedim(self.dim, -1).add_(ramp)

    def pytorch(self, x: torch.Tensor, out: torch.Tensor | None = None) -> torch.Tensor:
        if self.reverse:  # PyTorch has neither the option nor negative strides.
            return torch.logcumsumexp(x.flip(self.dim), self.dim, out=out).flip(self.dim)
        return torch.logcumsumexp(x, self.dim, out=out)

    def by_hand(self) -> torch.Tensor:
        """In place, and with no shift against overflow: the fastest that this way can be."""
        terms = self.x.flip(self.dim).exp_() if self.reverse else torch.exp(self.x, out=self.out)
        logs = terms.cumsum_(self.dim).log_()
        return logs.flip(self.dim) if self.reverse else logs


def without_whole_turns(y: torch.Tensor) -> torch.Tensor:
    """A complex result's imaginary part is defined only modulo 2 pi."""
    return torch.stack([y.real, y.imag.cos(), y.imag.sin()], -1) if y.is_complex() else y


def contest(workload: Workload, sylvite: Binding) -> Contest:
    scan = Scan(workload)
    x, dim, out = scan.x, scan.dim, scan.out
    ours = sylvite.bind("logcumsumexp", x, dim, out, reverse=scan.reverse)
    contestants = {OURS: writing_to(out, ours), "PyTorch": returning(partial(scan.pytorch, x, out))}
    if in_numpy(x) and not x.is_complex():
        source, sink = (np.flip(t.numpy(), dim if scan.reverse else ()) for t in (x, out))
        accumulate = partial(np.logaddexp.accumulate, source, axis=dim, out=sink)
        contestants["NumPy"] = writing_to(out, accumulate)
    if x.is_cpu and not x.is_complex():
        contestants[BY_HAND] = returning(scan.by_hand)
    if x.is_cpu and not x.is_complex() and "without_jax" not in workload.settings:
        contestants["JAX"] = jax_peer.contestant(
            lambda jax, x: jax.lax.cumlogsumexp(x, dim, scan.reverse), x
        )
    return Contest(
        {name: each.seen_as(without_whole_turns) for name, each in contestants.items()},
        expected=without_whole_turns(scan.pytorch(x.cdouble() if x.is_complex() else x.double())),
        amount=x.numel(),
        unit="elem",
        traffic=2 * x.nbytes,
    )


def backward_contest(workload: Workload, sylvite: Binding) -> Contest:
    """PyTorch's is a formula in its autograd, which reads the result of an untimed forward pass."""
    scan = Scan(workload)
    x, grad_out = scan.x, random(workload, scan.x.shape)

    def autograd(x: torch.Tensor, grad_out: torch.Tensor) -> Callable[[], torch.Tensor]:
        leaf = x.detach().requires_grad_()
        y = scan.pytorch(leaf)
        return lambda: torch.autograd.grad(y, leaf, grad_out, retain_graph=True)[0]

    operands = grad_out, x, scan.dim, scan.out
    ours = sylvite.bind("logcumsumexp_backward", *operands, reverse=scan.reverse)
    contestants = {OURS: writing_to(scan.out, ours), "PyTorch": returning(autograd(x, grad_out))}
    expected = autograd(x.double(), grad_out.double())()
    return Contest(contestants, expected, amount=x.numel(), unit="elem", traffic=3 * x.nbytes)
