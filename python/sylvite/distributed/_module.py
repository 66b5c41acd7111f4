"""The layer: which rows a rank holds, and how they are saved and loaded."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Shard

import sylvite
from sylvite._bags import BagOptions, Mode
from sylvite.distributed._batch import share_batch
from sylvite.distributed._lookup import ShardedLookup


class ShardedEmbeddingBag(nn.Module):
    """`torch.nn.EmbeddingBag`, with its rows split over a process group.

    Each rank passes its own batch and gets its own result. All ranks must call `forward` together,
    and `backward` too. `weight` holds the rows from `first_row` on, and its gradient is summed over
    all the ranks' batches.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        *,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: Mode = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        process_group: dist.ProcessGroup | None = None,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.mode, self.sparse = scale_grad_by_freq, mode, sparse
        self.include_last_offset, self.padding_idx = include_last_offset, padding_idx
        self.process_group = process_group
        whole = sylvite.Shape((num_embeddings, embedding_dim), str(dtype or torch.float32))
        sylvite.embedding_bag_shape(whole, sylvite.Shape((0, 0), "int64"), **self._options())

        # As `torch.chunk` splits, which is what a DTensor expects.
        most = -(-num_embeddings // dist.get_world_size(process_group))
        self.first_row = min(most * dist.get_rank(process_group), num_embeddings)
        rows = min(most, num_embeddings - self.first_row)
        self.weight = nn.Parameter(torch.empty(rows, embedding_dim, device=device, dtype=dtype))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        if self.weight.is_meta:
            return
        # Ranks are usually seeded alike, and must not all draw the same rows.
        seed = int(torch.randint(2**62, (), device="cpu")) + self.first_row
        self.weight.normal_(generator=torch.Generator(self.weight.device).manual_seed(seed))
        if self.padding_idx is not None:
            row = self.padding_idx % self.num_embeddings - self.first_row
            if 0 <= row < len(self.weight):
                self.weight[row] = 0

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        learns = torch.is_grad_enabled()
        weights_learn = learns and getattr(per_sample_weights, "requires_grad", False)
        window: BagOptions = {"total_rows": self.num_embeddings, "first_row": self.first_row}
        own: BagOptions = {
            **self._options(),
            "include_last_offset": self.include_last_offset,
            "per_sample_weights": per_sample_weights,
        }
        with torch.no_grad():
            batch = share_batch(
                self.process_group,
                self.weight,
                self.num_embeddings,
                input,
                offsets,
                own,
                weights_learn,
            )
            if self.max_norm is not None:
                sylvite.embedding_renorm(
                    self.weight,
                    batch.indices,
                    self.max_norm,
                    norm_type=self.norm_type,
                    total_rows=self.num_embeddings,
                    first_row=self.first_row,
                )
        if batch.weights_need_gradient and learns and not weights_learn:
            # Another rank's weights need this one's backward pass, even if the table is frozen.
            per_sample_weights = self.weight.new_zeros(input.shape, requires_grad=True)
        training = learns and self.weight.requires_grad
        return ShardedLookup.apply(
            self.weight, per_sample_weights, batch, self._options() | window, self.sparse, training
        )

    def as_dtensor(self, rows: Tensor) -> DTensor:
        """Shares the memory of a tensor shaped like `weight`, such as an optimiser's state, as this
        rank's part of a whole that `torch.distributed.checkpoint` can save and load."""
        group = self.process_group or dist.group.WORLD
        mesh = DeviceMesh.from_group(group, self.weight.device.type)
        shape = torch.Size([self.num_embeddings, self.embedding_dim])
        return DTensor.from_local(
            rows.detach(), mesh, [Shard(0)], shape=shape, stride=(shape[1], 1)
        )

    def extra_repr(self) -> str:
        rows = f"rows {self.first_row} to {self.first_row + len(self.weight)}"
        return f"{self.num_embeddings}, {self.embedding_dim}, mode={self.mode!r}, {rows}"

    def _options(self) -> BagOptions:
        return {
            "mode": self.mode,
            "padding_idx": self.padding_idx,
            "scale_grad_by_freq": self.scale_grad_by_freq,
        }

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination[prefix + "weight"] = self.as_dtensor(self.weight)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Takes a sharded table, or a whole one such as `torch.nn.EmbeddingBag` saves."""
        key = prefix + "weight"
        if (saved := state_dict.get(key)) is not None:
            if saved.shape != (self.num_embeddings, self.embedding_dim):
                whole = f"({self.num_embeddings}, {self.embedding_dim})"
                raise ValueError(f"{key} is {tuple(saved.shape)}, but the whole table is {whole}")
            is_sharded = isinstance(saved, DTensor)
            rows = slice(self.first_row, self.first_row + len(self.weight))
            state_dict[key] = saved.to_local() if is_sharded else saved[rows]
        super()._load_from_state_dict(state_dict, prefix, *rest)
