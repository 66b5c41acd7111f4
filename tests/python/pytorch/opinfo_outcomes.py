"""Runs one of PyTorch's OpInfo samples, with its gradients, and compares two such runs."""

import torch
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map_only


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


def expected_outcome(info, sample, dtype):
    """PyTorch's, except for the two gradients that it gets wrong."""
    if sample.kwargs.get("scale_grad_by_freq"):
        found = outcome(info.op, sample, dtype, scale_grad_by_freq=False)
        uses = sample.args[0].flatten().bincount(minlength=len(sample.input))
        found["gradients"][0] /= uses.clamp(min=1)[:, None]
        return found
    found = outcome(info.op, sample, dtype)
    if info.name == "logcumsumexp" and dtype.is_floating_point and sample.input.dim() > 0:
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


def assert_same_outcome(info, sample, ours, theirs, roundings=1):
    dtype = ours["results"][0].dtype
    for key in ours:
        for found, expected in zip(ours[key], theirs[key], strict=True):
            error = found.to(expected.dtype) - expected
            if info.name == "logcumsumexp" and dtype.is_complex and key == "results":
                error = error.exp() - 1  # The phase is modulo 2 pi.
            assert_close(
                error,
                0 * error,
                rtol=0,
                atol=roundings * tolerance(dtype, expected),
                msg=lambda text, of=(key, sample): f"{of}: {text}",
            )
