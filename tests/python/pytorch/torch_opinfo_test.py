"""PyTorch's own samples for the three operators. docs/pytorch.md lists the differences."""

import pytest
import torch
from torch.testing import assert_close
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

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


def outcome(function, sample, dtype, **changed):
    """The result without and with autograd, the arguments afterwards, and their gradients."""

    def fresh(tensor):
        inexact = tensor.is_floating_point() or tensor.is_complex()
        copy = tensor.detach().to(dtype if inexact else tensor.dtype, copy=True)
        return copy.requires_grad_(inexact)

    given = (sample.input, *sample.args), sample.kwargs | changed
    args, options = tree_map_only(torch.Tensor, fresh, given)
    learned = [each for each in tree_leaves((args, options)) if getattr(each, "requires_grad", 0)]
    with torch.no_grad():
        plain = function(*tree_map_only(torch.Tensor, torch.clone, args), **options)
    result = function(*args, **options)
    gradients = torch.autograd.grad(result, learned, torch.ones_like(result)) if learned else ()
    return {
        "results": [plain, result],
        "arguments": learned,
        "gradients": [each.to_dense() for each in gradients],
    }


def expected_outcome(name, sample, dtype):
    """PyTorch's, except for the two gradients that it gets wrong."""
    if sample.kwargs.get("scale_grad_by_freq"):
        found = outcome(INFOS[name].op, sample, dtype, scale_grad_by_freq=False)
        uses = sample.args[0].flatten().bincount(minlength=len(sample.input))
        found["gradients"][0] /= uses.clamp(min=1)[:, None]
        return found
    found = outcome(INFOS[name].op, sample, dtype)
    if name == "logcumsumexp" and dtype.is_floating_point and sample.input.dim() > 0:
        # It loses digits for a large input, and a softmax does not.
        x = sample.input.to(dtype).movedim(sample.args[0], -1)
        hidden = x.new_full((x.shape[-1],) * 2, -torch.inf).triu(1)
        shares = (x[..., None, :] + hidden).softmax(-1)
        found["gradients"] = [shares.sum(-2).movedim(-1, sample.args[0])]
    return found


def tolerance(dtype, expected):
    """A few roundings of the largest value: one in 16 bits, where sums are taken in f32."""
    if not (dtype.is_floating_point or dtype.is_complex) or expected.numel() == 0:
        return 0
    largest = max(float(expected.detach().abs().max()), 1)
    return (1 if dtype.itemsize == 2 else 16) * torch.finfo(dtype).eps * largest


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
        ours, theirs = outcome(OURS[name], sample, dtype), expected_outcome(name, sample, wide)
        assert ours["results"][0].dtype == dtype
        for key in ours:
            for found, expected in zip(ours[key], theirs[key], strict=True):
                error = found.to(wide) - expected
                if name == "logcumsumexp" and dtype.is_complex and key == "results":
                    error = error.exp() - 1  # The phase is modulo 2 pi.
                assert_close(
                    error,
                    0 * error,
                    rtol=0,
                    atol=tolerance(dtype, expected),
                    msg=lambda text, of=(key, sample): f"{of}: {text}",
                )


@pytest.mark.parametrize("name", [name for name, info in INFOS.items() if info.error_inputs_func])
def test_what_pytorch_refuses_is_refused(name, device):
    errors = list(INFOS[name].error_inputs(device))
    assert errors
    for error in errors:
        sample = error.sample_input
        with pytest.raises((error.error_type, ValueError)):
            OURS[name](sample.input, *sample.args, **sample.kwargs)
