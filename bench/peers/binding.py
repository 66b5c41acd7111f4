"""A way to reach Sylvite, and the arguments that it takes besides tensors and numbers.

Names and their order are those of sylvite.h.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Protocol

import torch

Call = Callable[[], object]
Pick = Callable[[], int]  # Which set of indices the next call takes.


class BagMode(Enum):
    sum = 0
    mean = 1
    max = 2


class TableFormat(Enum):
    rowwise_8bit = 1
    rowwise_4bit = 2


class BagLookup(NamedTuple):
    weight: torch.Tensor
    indices: torch.Tensor
    offsets: torch.Tensor


class BagGradients(NamedTuple):
    weight: torch.Tensor | None = None
    sparse_rows: torch.Tensor | None = None
    sparse_values: torch.Tensor | None = None
    sparse_count: torch.Tensor | None = None
    per_sample_weights: torch.Tensor | None = None


@dataclass(frozen=True)
class ChangingIndices:
    sets: torch.Tensor  # One to a row.
    pick: Pick


@dataclass(frozen=True)
class ChangingFloat:
    next: Callable[[], float]


class Binding(Protocol):
    device: str

    def last_kernel(self) -> str: ...

    def bind(self, operator: str, *arguments: object, **options: object) -> Call:
        """Converts the arguments once, outside the call that is timed."""
