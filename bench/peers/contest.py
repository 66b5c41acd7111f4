"""What a family's module gives for a trial: each peer's own call, on the trial's arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

OURS = "Sylvite"
PEERS = ("PyTorch", "NumPy", "JAX", "oneDNN")
BY_HAND = "by hand"  # What people write in place of the operator. It is shown, but is no peer.


@dataclass(frozen=True)
class Peer:
    # Takes the turn, which chooses among inputs that rotate. Only this is timed.
    call: Callable[[int], Any]
    # Turns what the call returned into a tensor, or a tuple with one for each of our outputs.
    result: Callable[[Any], Any] = lambda returned: returned


Peers = dict[str, Peer]


def in_numpy(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_cpu and tensor.dtype != torch.bfloat16)


def quantised(bits: str, operator: str) -> Any:
    """PyTorch's operator for tables with codes of this size."""
    size = {"8": "byte", "4": "4bit"}[bits]
    return getattr(torch.ops.quantized, f"embedding_bag_{size}_{operator}").default
