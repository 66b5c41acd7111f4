"""The two recurrences alone, forward and backward, beside the ways that PyTorch users have now."""

from collections.abc import Callable
from functools import partial

import torch
from mambapy.mamba import MambaBlock
from mambapy.pscan import pscan
from minGRU_pytorch.minGRU import heinsen_associative_scan_log
from torch import Tensor
from torch.nn import functional

import sylvite.torch
from peers.contest import OURS
from peers.figures import column_heads, duration, figure, line
from peers.recurrence import by_associative_scan, selective_by_associative_scan
from peers.timing import median_seconds

WIDTHS = {"forward and backward": 22, "way": 34, "time": 8, "over Sylvite's": 14}
TOLERANCE = 1e-2  # A scan in logarithms is off by a tenth of this.

Ways = dict[str, Callable[..., Tensor]]


def recurrence() -> tuple[list[Tensor], Ways]:
    return [torch.rand(4, 512, 768).add(0.01).div(1.01) for _ in "ab"], {
        OURS: lambda a, b: sylvite.torch.linear_recurrence(a, b, 1),
        "logcumsumexp": lambda a, b: heinsen_associative_scan_log(a.log(), b.log()),
        "mambapy": lambda a, b: pscan(a[..., None], b[..., None])[..., 0],
        "associative_scan": partial(by_associative_scan, dim=1),
    }


def by_mambapy(*inputs: Tensor) -> Tensor:
    u, delta, a, b, c, skip, z, bias = inputs
    size = functional.softplus(delta.mT + bias)
    out: Tensor = MambaBlock.selective_scan(None, u.mT, size, a, b.mT, c.mT, skip)
    return (out * functional.silu(z.mT)).mT


def selective() -> tuple[list[Tensor], Ways]:
    """Laid out as in mambapy, with the steps outside the channels."""
    u, delta, z = (torch.randn(4, 256, 256).mT for _ in range(3))
    b, c = (torch.randn(4, 256, 16).mT for _ in range(2))
    return [u, delta, -torch.rand(256, 16), b, c, torch.randn(256), z, torch.randn(256) - 3], {
        OURS: partial(sylvite.torch.selective_scan, delta_softplus=True),
        "mambapy": by_mambapy,
        "associative_scan": selective_by_associative_scan,
    }


ROWS = {"scan/linear_recurrence": recurrence, "scan/selective_scan": selective}


def both_passes(way: Callable[..., Tensor], inputs: list[Tensor], grad: Tensor) -> list[Tensor]:
    out = way(*inputs)
    return [out.detach(), *torch.autograd.grad(out, inputs, grad)]


def print_row(name: str, rounds: int) -> None:
    inputs, ways = ROWS[name]()
    ways |= {f"{way}, compiled": torch.compile(each) for way, each in ways.items() if way != OURS}
    grad = torch.randn_like(inputs[0])
    inputs = [each.requires_grad_() for each in inputs]
    calls = {way: partial(both_passes, each, inputs, grad) for way, each in ways.items()}
    expected = calls[OURS]()
    for way, call in calls.items():
        for ours, theirs in zip(expected, call(), strict=True):
            if not (error := float((ours - theirs).abs().max() / ours.abs().max())) <= TOLERANCE:
                raise SystemExit(f"{name}: {way} differs by {error:.1e}")
    seconds = median_seconds(calls, rounds)
    for way, took in seconds.items():
        print(
            line(WIDTHS, [name, way, duration(took), f"{figure(took / seconds[OURS])}x"]),
            flush=True,
        )


def print_rows(wanted: Callable[[str], object], rounds: int) -> bool:
    """False if no row is wanted."""
    names = list(filter(wanted, ROWS))
    if names:
        print(f"\n{column_heads(WIDTHS)}")
    for name in names:
        print_row(name, rounds)
    return bool(names)
