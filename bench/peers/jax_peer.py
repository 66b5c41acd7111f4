"""JAX as a contestant: compiled beforehand, and waited for."""

from collections.abc import Callable
from typing import Any

import torch

from peers.contest import Peer


def from_torch(tensor: torch.Tensor) -> Any:
    """JAX has no strides, so it gets a row-major tensor, outside the call that is timed."""
    import jax  # noqa: PLC0415 (a run on a GPU does without it)

    return jax.numpy.from_dlpack(tensor.contiguous())


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` takes the jax module, and then arrays."""
    import jax  # noqa: PLC0415

    run = jax.jit(lambda *arrays: function(jax, *arrays))
    return lambda *arrays: run(*arrays).block_until_ready()


def peer(function: Callable[..., Any], *tensors: torch.Tensor) -> Peer:
    run, arrays = compiled(function), list(map(from_torch, tensors))
    return Peer(lambda _: run(*arrays), torch.from_dlpack)
