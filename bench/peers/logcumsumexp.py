"""logcumsumexp beside PyTorch's and NumPy's `logaddexp.accumulate`."""

from functools import partial

import numpy as np
import torch

from peers.contest import OURS, Binding, Contest, Contestant, empty, in_numpy, random, writing_to
from peers.workloads import Workload


def contest(workload: Workload, sylvite: Binding) -> Contest:
    shape, dim = workload.shape("shape"), int(workload.settings["dim"])
    reverse = "reverse" in workload.settings
    x, out = random(workload, shape), empty(workload, shape)
    if "ramp" in workload.settings:
        x.movedim(dim, -1).add_(torch.arange(shape[dim]) * float(workload.settings["ramp"]))

    def pytorch(x: torch.Tensor, out: torch.Tensor | None) -> torch.Tensor:
        if reverse:  # PyTorch has neither the option nor negative strides.
            return torch.logcumsumexp(x.flip(dim), dim, out=out).flip(dim)
        return torch.logcumsumexp(x, dim, out=out)

    ours = sylvite.logcumsumexp(x, dim, out, reverse)
    theirs = partial(pytorch, x, out)
    contestants = {OURS: writing_to(out, ours), "PyTorch": Contestant(theirs, theirs)}
    if in_numpy(x):
        source, sink = (np.flip(t.numpy(), dim if reverse else ()) for t in (x, out))
        accumulate = partial(np.logaddexp.accumulate, source, axis=dim, out=sink)
        contestants["NumPy"] = writing_to(out, accumulate)
    expected = pytorch(x.double(), None)
    return Contest(contestants, expected, amount=x.numel(), unit="elem", traffic=2 * x.nbytes)
