"""Sends PyTorch's large f32 products to its own oneDNN. MKL, its default, can be slow on AMD."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event
from typing import Any

import torch
from torch import Tensor

from training.race import Program

FEWEST_MULTIPLICATIONS = 2**22  # Below this, coming through Python would count against it.


def _product(sent: Event, own: Callable[..., Any], keys: Any, *args: Any, **named: Any) -> Any:
    """mm, or addmm with a bias."""
    *addends, a, b = args
    bias: Tensor | None = addends[0] if addends else None
    if (
        named
        or a.dtype != torch.float32
        or a.numel() * b.shape[1] < FEWEST_MULTIPLICATIONS
        or (bias is not None and bias.shape != b.shape[1:])
    ):
        return own(keys, *args, **named)
    sent.set()
    return torch.ops.mkldnn._linear_pointwise.default(a, b.T, bias, "none", [], "")


@contextmanager
def products() -> Iterator[Event]:
    """The event that it gives is set once a product has been sent."""
    library, sent = torch.library.Library("aten", "IMPL"), Event()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name in ("mm", "addmm"):
            own = torch.library.get_kernel(f"aten::{name}", "CPU").call_boxed
            library.impl(name, partial(_product, sent, own), "CPU", with_keyset=True)
    try:
        yield sent
    finally:
        del library  # That gives PyTorch its own kernels back.


def has_large_products(program: Program) -> bool:
    step = program(False)
    with products() as sent:
        step(0)
    return sent.is_set()
