"""The layer: which rows a rank holds, and how they are saved and loaded."""

import copy
import warnings
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Shard

import sylvite
from sylvite._bags import BagOptions, Mode
from sylvite._errors import InvalidArgumentError
from sylvite.distributed._agreement import REMEDY, Settings, check_settings
from sylvite.distributed._batch import Batch, BatchSummary, check_batch, share_batch
from sylvite.distributed._exchange import messages_from_each_rank
from sylvite.distributed._guards import refuse_wrapper, watch_for_data_parallel
from sylvite.distributed._lookup import ShardedLookup
from sylvite.distributed._overwrites import RowsReport, Sample, check_rows, report_rows, sample_of
from sylvite.distributed._placement import own_part_of, own_rows
from sylvite.torch._modules import prefer_huge_pages
from sylvite.torch._private import HasOwnStateDict, hide_from_dynamo


class ShardedEmbeddingBag(HasOwnStateDict):
    """`torch.nn.EmbeddingBag`, with its rows split over a process group.

    Each rank passes its own batch and gets its own result. All ranks must call `forward` together,
    and `backward` too. `weight` holds the rows from `first_row` on, and its gradient is summed over
    all the ranks' batches, or averaged under `data_parallel` and `fully_shard`.
    """

    # A module that was pickled without these takes them from here. A wrapper sets the first three.
    _name = ""
    _gradient_divisor = 1
    _compute_dtype: torch.dtype | None = None
    _was_given_foreign_rows = False
    _last_seen: Sample = ()
    _known_twins: int | None = None
    _owner: int | None = None  # The rank that has all the rows, if a `PlacedTable` is whole.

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

        own = self._own_rows()
        self.first_row, rows = own.start, len(own)
        self.weight = nn.Parameter(torch.empty(rows, embedding_dim, device=device, dtype=dtype))
        self.reset_parameters()
        watch_for_data_parallel(ShardedEmbeddingBag)

    @torch.no_grad()
    def reset_parameters(self) -> None:
        if self.weight.is_meta:
            return
        prefer_huge_pages(self.weight)
        # Ranks are usually seeded alike, and must not all draw the same rows.
        seed = int(torch.randint(2**62, (), device="cpu")) + self.first_row
        self.weight.normal_(generator=torch.Generator(self.weight.device).manual_seed(seed))
        if self.padding_idx is not None:
            row = self.padding_idx % self.num_embeddings - self.first_row
            if 0 <= row < len(self.weight):
                self.weight[row] = 0
        self._note_own_rows(self.weight)

    @hide_from_dynamo
    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        if self._compute_dtype is not None and isinstance(per_sample_weights, Tensor):
            per_sample_weights = per_sample_weights.to(self.weight.dtype)
        batch = self._share(input, offsets, per_sample_weights)
        window: BagOptions = {"total_rows": self.num_embeddings, "first_row": self.first_row}
        if self.max_norm is not None:
            sylvite.embedding_renorm(
                self.weight.detach(),
                batch.indices,
                self.max_norm,
                norm_type=self.norm_type,
                total_rows=self.num_embeddings,
                first_row=self.first_row,
            )
        if batch.weights_need_gradient and not getattr(per_sample_weights, "requires_grad", False):
            # Another rank's weights need this one's backward pass, even if the table is frozen.
            per_sample_weights = self.weight.new_zeros(input.shape, requires_grad=True)
        pooled = ShardedLookup.apply(
            self.weight,
            per_sample_weights,
            batch,
            self._options() | window,
            self.sparse,
            torch.is_grad_enabled() and self.weight.requires_grad,
            self._gradient_divisor,
        )
        return pooled if self._compute_dtype is None else pooled.to(self._compute_dtype)

    def as_dtensor(self, rows: Tensor) -> DTensor:
        """Shares the memory of a tensor with a row for each of `weight`'s, such as an optimiser's
        state, as this rank's part of a whole that `torch.distributed.checkpoint` can take."""
        if rows.shape[:1] != self.weight.shape[:1]:
            raise InvalidArgumentError(
                f"rows is {tuple(rows.shape)}, but this rank holds {len(self.weight)} rows"
            )
        group = self.process_group or dist.group.WORLD
        mesh = DeviceMesh.from_group(group, self.weight.device.type)
        whole = torch.empty(self.num_embeddings, *rows.shape[1:], device="meta")
        return DTensor.from_local(
            rows.detach(), mesh, [Shard(0)], shape=whole.shape, stride=whole.stride()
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

    def _own_rows(self) -> range:
        return own_rows(self.num_embeddings, self.process_group)

    def _is_elsewhere(self) -> bool:
        return self._owner not in (None, dist.get_rank(self.process_group))

    def _is_misplaced(self) -> bool:
        """As after unpickling a module that another rank has pickled."""
        own = self._own_rows()
        return (own.start, len(own)) != (self.first_row, len(self.weight))

    def _note_own_rows(self, rows: Tensor) -> None:
        self._was_given_foreign_rows = False
        self._last_seen = sample_of(rows)

    def _settings(self) -> Settings:
        limited, rows = self.max_norm is not None, int(self.num_embeddings)
        return Settings(
            self._name,
            rows,
            self.weight.shape[1],
            str(self.weight.dtype),
            self.mode,
            None if self.padding_idx is None else int(self.padding_idx) % rows,
            float(self.max_norm or 0) if limited else None,
            float(self.norm_type) if limited else None,
            bool(self.scale_grad_by_freq),
            torch.is_grad_enabled(),
            self.weight.requires_grad,
        )

    def _share(self, input: Tensor, offsets: Tensor | None, weights: Tensor | None) -> Batch:
        """If anything is wrong on any rank, all of them raise, and all can go on afterwards."""
        options: BagOptions = {
            **self._options(),
            "include_last_offset": self.include_last_offset,
            "per_sample_weights": weights,
        }
        own, error, seen = None, None, self._last_seen
        try:
            own = check_batch(self.weight, self.num_embeddings, input, offsets, options)
            seen = sample_of(self.weight)
        except Exception as caught:  # Whatever it is, the others wait for this rank's report.
            error = caught
        are_foreign = self._was_given_foreign_rows or self._is_misplaced()
        rows = report_rows(are_foreign, seen, self._last_seen)
        report = self._settings(), rows, own and own.summary
        reports = messages_from_each_rank(self.process_group, report, self.weight.device)
        all_settings, all_rows, summaries = zip(*reports, strict=True)

        batches = [BatchSummary(*each) for each in summaries if each is not None]
        weights_learn = any(each.weights_need_gradient for each in batches)
        check_settings([Settings(*each) for each in all_settings], weights_learn)
        if own is None or None in summaries:
            wrong = f"embedding_bag: the arguments on rank {summaries.index(None)} are wrong"
            raise error or RuntimeError(wrong)
        self._known_twins = check_rows(
            self.process_group, self.weight, [RowsReport(*r) for r in all_rows], self._known_twins
        )
        self._last_seen = seen
        return share_batch(self.process_group, self.weight, own, batches)

    def _after_save(self, state: dict[str, Any], prefix: str) -> None:
        if self._is_misplaced():
            raise RuntimeError(f"{prefix}weight holds another rank's rows. {REMEDY}")
        state[prefix + "weight"] = self.as_dtensor(self.weight)

    def _before_load(self, state: dict[str, Any], prefix: str) -> None:
        """Takes a sharded table, or a whole one such as `torch.nn.EmbeddingBag` saves."""
        key = prefix + "weight"
        if (saved := state.get(key)) is None:
            return
        if saved.shape != (self.num_embeddings, self.embedding_dim):
            whole = f"({self.num_embeddings}, {self.embedding_dim})"
            raise InvalidArgumentError(
                f"{key} is {tuple(saved.shape)}, but the whole table is {whole}"
            )
        if (rows := own_part_of(key, saved, self.process_group)) is not None:
            state[key] = rows
            self._note_own_rows(rows)
            return
        # The rank that saved it cannot tell, and would wait for ever if this one raised alone.
        warnings.warn(f"{key} holds another rank's rows, and is not loaded. {REMEDY}", stacklevel=1)
        state[key], self._was_given_foreign_rows = self.weight.detach(), True

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "weight" and isinstance(value, DTensor):
            refuse_wrapper("fully_shard", value.device_mesh, self)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        if self.process_group is dist.group.WORLD:  # No group can be pickled, but None means this.
            state["process_group"] = None
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        watch_for_data_parallel(ShardedEmbeddingBag)

    def __deepcopy__(self, memo: dict[int, Any]) -> "ShardedEmbeddingBag":
        """The copy works over the same process group."""
        twin = memo[id(self)] = type(self).__new__(type(self))
        memo[id(self.process_group)] = self.process_group
        twin.__setstate__(copy.deepcopy(super().__getstate__(), memo))
        return twin


def sharded_tables(model: nn.Module) -> dict[str, ShardedEmbeddingBag]:
    return {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, ShardedEmbeddingBag)
    }


def tables_by_weight(model: nn.Module) -> dict[Tensor, ShardedEmbeddingBag]:
    """Tables that are tied count once."""
    return {table.weight: table for table in sharded_tables(model).values()}
