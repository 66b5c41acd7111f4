"""PyTorch's own samples for each operator that `accelerate` takes over, all forced to Sylvite."""

import pytest
import torch
from opinfo_outcomes import assert_same_outcome, expected_outcome, outcome
from torch.testing._internal.common_methods_invocations import op_db

from sylvite.torch import accelerate
from sylvite.torch._fallback import FLOATS

PRODUCTS = "mm", "bmm", "addmm", "mv", "dot", "matmul", "__rmatmul__", "nn.functional.linear"
NAMES = *PRODUCTS, "einsum", "logcumsumexp", "nn.functional.embedding_bag"
INFOS = {info.full_name: info for info in op_db if info.name in NAMES}


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", INFOS)
def test_samples(name, dtype, device):
    info, took = INFOS[name], 0
    for sample in info.sample_inputs(device, dtype):
        if sample.kwargs.get("sparse") and sample.kwargs.get("scale_grad_by_freq"):
            refusal = pytest.raises(RuntimeError, match="scale_grad_by_freq not supported")
            with accelerate(cuda=device == "cuda", force=True), refusal:
                outcome(info.op, sample, dtype)
            continue
        theirs = expected_outcome(info, sample, torch.float64)
        with accelerate(cuda=device == "cuda", force=True) as acceleration:
            ours = outcome(info.op, sample, dtype)
        # Several 16-bit operators in a row each round their result.
        assert_same_outcome(info, sample, ours, theirs, roundings=1 if name in PRODUCTS[:5] else 3)
        # Those that stay with PyTorch's matmul and logcumsumexp go on to the kernels below them.
        assert set(acceleration.returned) <= {"matmul", "logcumsumexp"}, sample
        took += acceleration.taken.total()
    assert took > 0


@pytest.mark.parametrize("name", [name for name, info in INFOS.items() if info.error_inputs_func])
def test_what_pytorch_refuses_is_refused(name, device):
    for error in INFOS[name].error_inputs(device):
        sample = error.sample_input
        with accelerate(cuda=device == "cuda", force=True), pytest.raises(error.error_type):
            INFOS[name].op(sample.input, *sample.args, **sample.kwargs)
