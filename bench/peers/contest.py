"""What each operator's module builds: one workload's calls, all on the same memory."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from peers.binding import Call
from peers.workloads import Workload

OURS = "Sylvite"
PEERS = ("PyTorch", "NumPy", "JAX", "oneDNN")
BY_HAND = "by hand"  # What people write in place of the operator. It is shown, but is no peer.
DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "c64": torch.complex64,
    "i8": torch.int8,
}


@dataclass(frozen=True)
class Contestant:
    call: Call
    result: Callable[[], torch.Tensor]  # Runs on the inputs that `expected` came from.

    def seen_as(self, form: Callable[[torch.Tensor], torch.Tensor]) -> "Contestant":
        """With its result in a form that can be compared. That step is not timed."""
        return Contestant(self.call, lambda: form(self.result()))


@dataclass(frozen=True)
class Contest:
    contestants: dict[str, Contestant]
    expected: torch.Tensor  # In f64.
    amount: int  # What one call gets through.
    unit: str
    traffic: int  # The bytes that one call reads and writes, each counted once.
    rounding: float = 0  # A relative error that very long sums excuse.
    plain_sums: dict[str, Call] = field(default_factory=dict)


def spoil(*outputs: torch.Tensor) -> None:
    """Keeps an earlier result from passing for the next one."""
    for out in outputs:
        out.fill_(torch.nan if out.is_floating_point() or out.is_complex() else 1)


def writing_to(out: torch.Tensor, call: Call) -> Contestant:
    def result() -> torch.Tensor:
        spoil(out)
        call()
        return out

    return Contestant(call, result)


def returning(call: Callable[[], torch.Tensor]) -> Contestant:
    return Contestant(call, call)


def empty(workload: Workload, shape: tuple[int, ...]) -> torch.Tensor:
    return torch.empty(shape, dtype=DTYPES[workload.type_name])


def filled(tensor: torch.Tensor) -> torch.Tensor:
    """Drawing gigabytes is slow, so values repeat after a prime number of them."""
    first, *others = tensor.view(-1).split(4_194_319)
    if tensor.element_size() == 1:
        first.view(torch.uint8).random_()
    else:
        first.normal_()
    for other in others:
        other.copy_(first[: len(other)])
    return tensor


def random(workload: Workload, shape: tuple[int, ...], name: str = "") -> torch.Tensor:
    """The settings `transposed` and `sliced` list the operands that are laid out so."""
    if name in workload.settings.get("transposed", "-").split(",") and len(shape) > 1:
        return random(workload, (*shape[:-2], shape[-1], shape[-2])).mT
    if name in workload.settings.get("sliced", "-").split(","):
        return random(workload, (*shape[:-1], shape[-1] + 3))[..., 1:-2]
    return filled(empty(workload, shape))


def in_numpy(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_cpu and tensor.dtype != torch.bfloat16)
