"""Data parallelism for a model that holds sharded tables. PyTorch's wrappers take every parameter
for a copy of the same one on each rank, and would overwrite the ranks' rows with each other's."""

from typing import Any

import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from sylvite._errors import InvalidArgumentError
from sylvite.distributed._exchange import ranks_of
from sylvite.distributed._module import ShardedEmbeddingBag, sharded_tables

LONGEST_NAME = 64  # It must fit in a report.


def _tables_over(model: nn.Module, ranks: set[int]) -> dict[str, ShardedEmbeddingBag]:
    tables = sharded_tables(model)
    for name, table in tables.items():
        if (own := ranks_of(table.process_group)) != ranks:
            raise InvalidArgumentError(
                f"the table {name!r} is split over ranks {sorted(own)}, but it must be split over "
                f"just those that train the model, {sorted(ranks)}"
            )
        if "weight" not in dict(table.named_parameters()):
            raise InvalidArgumentError(f"the table {name!r} is pruned or parametrised")
    return tables


def _adopt(tables: dict[str, ShardedEmbeddingBag], ranks: set[int]) -> None:
    for name, table in tables.items():
        table._name = name.encode("ascii", "backslashreplace").decode()[-LONGEST_NAME:]
        table._gradient_divisor = len(ranks)


def data_parallel(model: nn.Module, **options: Any) -> DistributedDataParallel:
    """`DistributedDataParallel(model, **options)`, which leaves each rank its own rows of a sharded
    table. The table's gradient becomes the mean over the ranks, as the others are."""
    group, mesh = options.get("process_group"), options.get("device_mesh")
    ranks = ranks_of(mesh if group is None else group)
    tables = _tables_over(model, ranks)
    if tables and options.get("find_unused_parameters"):
        # A rank that skips a layer reduces its gradients earlier than the others, and on one group
        # that would be matched with their exchange for a table.
        options.pop("device_mesh", None)
        backend = dist.get_backend(next(iter(tables.values())).process_group)
        options["process_group"] = dist.new_group(
            sorted(ranks), backend=backend, use_local_synchronization=True
        )
    weights = {name: table.weight for name, table in tables.items()}
    try:
        for table in tables.values():
            table.weight = None  # The wrapper takes the parameters that it finds when it is made.
        wrapped = DistributedDataParallel(model, **options)
    finally:
        for name, table in tables.items():
            table.weight = weights[name]
    # It looks again when it is copied.
    wrapped.parameters_to_ignore.update(f"{name}.weight" for name in tables)
    _adopt(tables, ranks)
    return wrapped


def fully_shard(module: nn.Module | list[nn.Module], **options: Any) -> Any:
    """`torch.distributed.fsdp.fully_shard(module, **options)`, for all but the sharded tables,
    which are split already. Their gradients become the mean over the ranks, like the others."""
    from torch.distributed import fsdp  # noqa: PLC0415 (it is slow to import)

    ranks = ranks_of(options.get("mesh"))
    tables = _tables_over(nn.ModuleList(module) if isinstance(module, list) else module, ranks)
    ignored = {*(options.pop("ignored_params", None) or ()), *(t.weight for t in tables.values())}
    wrapped = fsdp.fully_shard(module, ignored_params=ignored, **options)
    if dtype := getattr(options.get("mp_policy"), "param_dtype", None):
        for table in tables.values():
            table._compute_dtype = dtype  # The layers around it take and give this type.
    _adopt(tables, ranks)
    return wrapped
