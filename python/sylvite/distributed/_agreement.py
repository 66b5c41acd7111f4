"""What the ranks check of each other before every lookup. Each has every rank's report, so all of
them come to the same verdict, and none is left waiting for one that has raised."""

from collections.abc import Sequence
from typing import NamedTuple

from sylvite._errors import InvalidArgumentError

REMEDY = (
    "Each rank holds different rows. Wrap the model with sylvite.distributed.data_parallel or "
    "sylvite.distributed.fully_shard, and save and load it with torch.distributed.checkpoint and "
    "sylvite.distributed.TrainingState, or load the whole table on every rank"
)


class Settings(NamedTuple):
    """What must be the same on every rank."""

    name: str  # In the model, if a wrapper has found it there.
    num_embeddings: int
    embedding_dim: int
    dtype: str
    mode: str
    padding_idx: int | None
    max_norm: float | None
    norm_type: float | None
    scale_grad_by_freq: bool
    grad_mode: bool
    requires_grad: bool


def check_settings(of_ranks: Sequence[Settings], weights_need_gradient: bool) -> None:
    if not (weights_need_gradient or any(s.grad_mode and s.requires_grad for s in of_ranks)):
        # No rank will wait for another's backward pass.
        of_ranks = [each._replace(grad_mode=False, requires_grad=False) for each in of_ranks]
    for rank, settings in enumerate(of_ranks):
        for name, first, value in zip(Settings._fields, of_ranks[0], settings, strict=True):
            if value != first:
                raise InvalidArgumentError(
                    f"ShardedEmbeddingBag: {name} is {first} on rank 0 and {value} on rank {rank}, "
                    "but all ranks must build and call the table alike"
                )
