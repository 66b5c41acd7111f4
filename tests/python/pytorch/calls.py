"""Calls that tests make both ways: `ops` is `sylvite.torch`, or `STOCK`."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import torch


def stock_scan(x, dim, reverse=False, exclusive=False):
    """By the definition, which PyTorch can differentiate to any order."""
    steps = torch.arange(x.shape[dim], device=x.device)
    distance = (steps[:, None] - steps) * (-1 if reverse else 1)
    terms = x.movedim(dim, -1).exp() @ (distance >= int(exclusive)).to(x.dtype).T
    empty = terms == 0
    return terms.masked_fill(empty, 1).log().masked_fill(empty, -torch.inf).movedim(-1, dim)


STOCK = SimpleNamespace(
    matmul=torch.matmul, logcumsumexp=stock_scan, embedding_bag=torch.nn.functional.embedding_bag
)


class Call(NamedTuple):
    run: Callable
    shapes: Callable  # Of the float arguments, for a size n.
    entries: Callable = lambda n: ()

    def arguments(self, device, n=5, dtype=torch.float64, requires_grad=False):
        options = {"device": device, "dtype": dtype, "requires_grad": requires_grad}
        floats = [torch.randn(shape, **options) for shape in self.shapes(n)]
        return floats, [each.to(device) for each in self.entries(n)]

    def flat_arguments(self, device):
        floats, entries = self.arguments(device)
        return (*floats, *entries)


def product(shapes):
    return Call(lambda ops, a, b: ops.matmul(a, b), shapes)


def scan(dim, **options):
    return Call(lambda ops, x: ops.logcumsumexp(x, dim, **options).exp(), lambda n: [(3, n, 4)])


def ragged(n):
    return torch.randint(11, (3 * n,)), torch.arange(n) ** 2 // n


def bags(**options):
    return Call(
        lambda ops, w, i, o: ops.embedding_bag(i, w, o, **options), lambda n: [(11, 4)], ragged
    )


SMOOTH = {
    "matrices": product(lambda n: [(n, 3), (3, 4)]),
    "broadcast": product(lambda n: [(n, 1, 2, 3), (4, 3, n + 9)]),
    "vector-left": product(lambda n: [(n,), (2, n, 3)]),
    "vector-right": product(lambda n: [(2, 3, n), (n,)]),
    "dot": product(lambda n: [(n,), (n,)]),
    "linear": Call(lambda ops, x, w: ops.matmul(x, w.T), lambda n: [(2, n, 3), (4, 3)]),
    "scan": scan(1),
    "scan-reverse": scan(-2, reverse=True),
    "scan-exclusive": scan(1, exclusive=True),
    "scan-both": scan(-1, reverse=True, exclusive=True),
}
BAGS = {
    "sum": bags(mode="sum"),
    "mean-padded": bags(padding_idx=-2),
    "max": bags(mode="max"),
    "last-offset": Call(
        lambda ops, w, i, o: ops.embedding_bag(i, w, o, include_last_offset=True),
        lambda n: [(11, 4)],
        lambda n: (torch.randint(11, (2 * n,)), 2 * torch.arange(n + 1)),
    ),
    "weighted": Call(
        lambda ops, w, s, i: ops.embedding_bag(i, w, mode="sum", per_sample_weights=s),
        lambda n: [(11, 4), (n, 3)],
        lambda n: [torch.randint(11, (n, 3), dtype=torch.int32)],
    ),
}
ALL = SMOOTH | BAGS


def values_and_gradients(function, floats, entries):
    result = function(*floats, *entries)
    weights = torch.linspace(-1, 2, result.numel()).view(result.shape).to(result)
    return result, torch.autograd.grad(result, floats, weights)
