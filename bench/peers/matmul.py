"""matmul beside PyTorch's and NumPy's."""

from functools import partial

import numpy as np
import torch

from peers.contest import OURS, Binding, Call, Contest, empty, in_numpy, random, writing_to
from peers.workloads import Workload


def contest(workload: Workload, sylvite: Binding) -> Contest:
    a, b = random(workload, workload.shape("a")), random(workload, workload.shape("b"))
    transpose_b = "transpose_b" in workload.settings
    right = b.mT if transpose_b else b
    # Unlike matmul, einsum does not expand a broadcast operand, which can take tens of gigabytes.
    expected = torch.einsum("...ik,...kj->...ij", a.double(), right.double())
    out = empty(workload, expected.shape)

    calls: dict[str, Call] = {
        OURS: sylvite.matmul(a, b, out, transpose_b),
        "PyTorch": partial(torch.matmul, a, right, out=out),
    }
    if in_numpy(a):
        calls["NumPy"] = partial(np.matmul, a.numpy(), right.numpy(), out=out.numpy())
    contestants = {name: writing_to(out, call) for name, call in calls.items()}
    flops, traffic = 2 * out.numel() * a.shape[-1], a.nbytes + b.nbytes + out.nbytes
    return Contest(contestants, expected, amount=flops, unit="FLOP", traffic=traffic)
