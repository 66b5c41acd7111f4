"""Which rows of a table a rank holds, and where those are in a saved one."""

from typing import Any

import torch.distributed as dist
from torch import Tensor
from torch.distributed.tensor import DTensor, Shard

from sylvite._errors import InvalidArgumentError
from sylvite.distributed._agreement import REMEDY


def most_rows(total: int, group: Any) -> int:
    """That any rank holds. It is as `torch.chunk` splits, which is what a DTensor expects."""
    return -(-total // int(dist.get_world_size(group)))


def own_rows(total: int, group: Any) -> range:
    most, rank = most_rows(total, group), dist.get_rank(group)
    return range(min(most * rank, total), min(most * (rank + 1), total))


def own_part_of(name: str, saved: Tensor, group: Any) -> Tensor | None:
    """None if it is another rank's part, as when one rank has saved a file for all."""
    if isinstance(saved, DTensor) and all(each.is_replicate() for each in saved.placements):
        saved = saved.to_local()
    if not isinstance(saved, DTensor):
        rows = own_rows(len(saved), group)
        return saved[rows.start : rows.stop]
    mesh, ranks = saved.device_mesh, dist.get_world_size(group)
    if tuple(saved.placements) != (Shard(0),) or mesh.size() != ranks:
        raise InvalidArgumentError(
            f"{name} is {saved.placements} over {mesh.size()} ranks, but the table's rows are "
            f"split over {ranks}. {REMEDY}"
        )
    is_own = tuple(mesh.get_coordinate() or ()) == (dist.get_rank(group),)
    return saved.to_local() if is_own else None
