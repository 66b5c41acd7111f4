"""matmul beside PyTorch's and NumPy's."""

from functools import partial

import numpy as np
import torch

from peers.contest import OURS, Contest, empty, exported, in_numpy, random, writing_to
from peers.workloads import Workload
from sylvite import _core


def contest(workload: Workload, context: _core.Context) -> Contest:
    a, b = random(workload, workload.shape("a")), random(workload, workload.shape("b"))
    transpose_b = "transpose_b" in workload.settings
    right = b.mT if transpose_b else b
    expected = a.double() @ right.double()
    out = empty(workload, expected.shape)

    operands = exported(a), exported(b), exported(out)
    calls = {
        OURS: partial(_core.matmul, *operands, transpose_b=transpose_b, context=context),
        "PyTorch": partial(torch.matmul, a, right, out=out),
    }
    if in_numpy(a):
        calls["NumPy"] = partial(np.matmul, a.numpy(), right.numpy(), out=out.numpy())
    contestants = {name: writing_to(out, call) for name, call in calls.items()}
    return Contest(contestants, expected, amount=2 * out.numel() * a.shape[-1], unit="FLOP")
