"""Row-wise quantised tables, made and read on any device. PyTorch does both only on the CPU."""

from dataclasses import dataclass
from typing import Any

import torch

from peers.binding import TableFormat
from peers.contest import filled


@dataclass(frozen=True)
class Quantised:
    format: TableFormat
    bits: int
    scale_type: torch.dtype  # Of the bias too.
    pytorch_name: str

    def pytorch(self, operator: str) -> Any:
        return getattr(torch.ops.quantized, f"embedding_bag_{self.pytorch_name}_{operator}").default

    def random_table(self, rows: int, width: int) -> torch.Tensor:
        codes = filled(torch.empty((rows, width * self.bits // 8), dtype=torch.uint8))
        scale, bias = (1 + torch.rand(rows)) / 2**self.bits, -1.5 * torch.rand(rows)
        tails = torch.stack([scale, bias], 1).to(self.scale_type)
        return torch.cat([codes, tails.view(torch.uint8)], 1)

    def values(self, packed: torch.Tensor) -> torch.Tensor:
        """In f64."""
        tail_bytes = 2 * self.scale_type.itemsize
        codes, tails = packed[:, :-tail_bytes], packed[:, -tail_bytes:].contiguous()
        if self.bits == 4:
            codes = torch.stack([codes & 15, codes >> 4], -1).flatten(1)
        scale, bias = tails.view(self.scale_type).split(1, 1)
        return codes.double().mul_(scale).add_(bias)


BY_BITS = {
    "8": Quantised(TableFormat.rowwise_8bit, 8, torch.float32, "byte"),
    "4": Quantised(TableFormat.rowwise_4bit, 4, torch.float16, "4bit"),
}
