"""What each operator's module builds: one workload's calls, all on the same memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import torch

from peers.workloads import Workload

OURS = "Sylvite"
PEERS = ("PyTorch", "NumPy")
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}

Call = Callable[[], object]
Pick = Callable[[], int]  # Which set of indices the next call takes.


@dataclass(frozen=True)
class Bags:
    table: torch.Tensor
    index_sets: torch.Tensor  # One to a row.
    offsets: torch.Tensor
    out: torch.Tensor


class Binding(Protocol):
    """A way to reach Sylvite. Each operator returns a call with its arguments made ready."""

    device: str

    def last_kernel(self) -> str: ...

    def embedding_bag(self, bags: Bags, mode: str, padding: int | None, pick: Pick) -> Call: ...

    def logcumsumexp(self, x: torch.Tensor, dim: int, out: torch.Tensor, reverse: bool) -> Call: ...

    def matmul(
        self, a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, transpose_b: bool
    ) -> Call: ...


@dataclass(frozen=True)
class Contestant:
    call: Call
    result: Callable[[], torch.Tensor]  # Runs on the inputs that `expected` came from.


@dataclass(frozen=True)
class Contest:
    contestants: dict[str, Contestant]
    expected: torch.Tensor  # In f64.
    amount: int  # What one call gets through.
    unit: str
    traffic: int  # The bytes that one call reads and writes, each counted once.
    rounding: float = 0  # A relative error that very long sums excuse.
    plain_sums: dict[str, Call] = field(default_factory=dict)


def writing_to(out: torch.Tensor, call: Call) -> Contestant:
    def result() -> torch.Tensor:
        out.fill_(torch.nan)
        call()
        return out

    return Contestant(call, result)


def empty(workload: Workload, shape: tuple[int, ...]) -> torch.Tensor:
    return torch.empty(shape, dtype=DTYPES[workload.type_name])


def random(workload: Workload, shape: tuple[int, ...]) -> torch.Tensor:
    """Drawing gigabytes is slow, so values repeat after a prime number of them."""
    tensor = empty(workload, shape)
    first, *others = tensor.view(-1).split(4_194_319)
    first.normal_()
    for other in others:
        other.copy_(first[: len(other)])
    return tensor


def in_numpy(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_cpu and tensor.dtype != torch.bfloat16)
