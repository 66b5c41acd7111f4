"""What the ranks check of each other before every lookup. Each has every rank's report, so all of
them come to the same verdict, and none is left waiting for one that has raised."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from sylvite._errors import InvalidArgumentError

SAMPLED_ROWS = SAMPLED_COLUMNS = 4
REMEDY = (
    "Each rank holds different rows. Wrap the model with sylvite.distributed.data_parallel or "
    "sylvite.distributed.fully_shard, and save and load it with torch.distributed.checkpoint and "
    "sylvite.distributed.TrainingState, or load the whole table on every rank"
)


class Settings(NamedTuple):
    """What must be the same on every rank."""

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


class Rows(NamedTuple):
    """What a rank knows of whose rows it holds."""

    are_foreign: bool  # A load or a pickle has said so.
    now: int | None  # Fingerprints.
    last_seen: int | None


def fingerprint(rows: Tensor) -> int | None:
    """Of a few values. None if those are all alike, as they are on every rank after `zeros_`."""
    if rows.is_meta:
        return None
    sample = rows.detach()[:: max(len(rows) // SAMPLED_ROWS, 1), :SAMPLED_COLUMNS]
    values = tuple(sample.flatten().tolist())
    return hash(values) if len(set(values)) > 1 else None


def check_settings(of_ranks: Sequence[Settings]) -> None:
    for rank, settings in enumerate(of_ranks):
        for name, first, value in zip(Settings._fields, of_ranks[0], settings, strict=True):
            if value != first:
                raise InvalidArgumentError(
                    f"ShardedEmbeddingBag: {name} is {first} on rank 0 and {value} on rank {rank}, "
                    "but all ranks must build and call the table alike"
                )


def check_rows(of_ranks: Sequence[Rows], known_twins: int | None) -> int | None:
    """Returns a fingerprint that two ranks share without being at fault, to pass in next time."""
    holders: dict[int | None, int] = {}
    for rank, rows in enumerate(of_ranks):
        if rows.are_foreign:
            raise RuntimeError(
                f"ShardedEmbeddingBag: rank {rank} was given another rank's rows to load. {REMEDY}"
            )
        twin = holders.setdefault(rows.now, rank)
        if twin == rank or rows.now in (None, known_twins):
            continue
        changed = [each for each in (twin, rank) if of_ranks[each].last_seen != rows.now]
        if len(changed) == 1:
            raise RuntimeError(
                f"ShardedEmbeddingBag: rank {changed[0]}'s rows have been overwritten with another "
                f"rank's. {REMEDY}"
            )
        if changed:  # Nothing tells a broadcast from an initialiser that every rank seeded alike.
            warnings.warn(
                f"ShardedEmbeddingBag: ranks {twin} and {rank} hold the same rows. If you "
                f"initialised them, seed each rank differently. Otherwise: {REMEDY}",
                stacklevel=1,
            )
        known_twins = rows.now
    return known_twins
