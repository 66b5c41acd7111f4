"""PyTorch's own samples for the three operators. docs/pytorch.md lists the differences."""

import pytest
import torch
from opinfo_outcomes import assert_same_outcome, expected_outcome, outcome
from torch.testing._internal.common_methods_invocations import op_db

import sylvite.torch as st

OURS = {
    "matmul": st.matmul,
    "logcumsumexp": st.logcumsumexp,
    "nn.functional.embedding_bag": lambda weight, indices, **options: st.embedding_bag(
        indices, weight, **options
    ),
}
INFOS = {info.name: info for info in op_db if info.name in OURS}
CASES = [
    pytest.param(name, dtype, id=f"{name}-{dtype}")
    for name, info in INFOS.items()
    for dtype in sorted(info.supported_dtypes("cpu"), key=str)
]


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_samples(name, dtype, device, request):
    if not INFOS[name].supports_dtype(dtype, device):
        pytest.skip(f"PyTorch has no {dtype} kernel on {device}")
    if dtype.is_floating_point:
        request.getfixturevalue("no_fallback")
    wide = torch.float64 if dtype.is_floating_point else dtype
    samples = list(INFOS[name].sample_inputs(device, dtype))
    assert samples
    for sample in samples:
        ours, theirs = (
            outcome(OURS[name], sample, dtype),
            expected_outcome(INFOS[name], sample, wide),
        )
        assert ours["results"][0].dtype == dtype
        assert_same_outcome(INFOS[name], sample, ours, theirs)


@pytest.mark.parametrize("name", [name for name, info in INFOS.items() if info.error_inputs_func])
def test_what_pytorch_refuses_is_refused(name, device):
    errors = list(INFOS[name].error_inputs(device))
    assert errors
    for error in errors:
        sample = error.sample_input
        with pytest.raises((error.error_type, ValueError)):
            OURS[name](sample.input, *sample.args, **sample.kwargs)
