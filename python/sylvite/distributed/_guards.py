"""Stops PyTorch's own wrappers on every rank, before they have changed a sharded table's rows."""

from functools import cache
from typing import Any

from torch import nn
from torch.nn.modules.module import register_module_module_registration_hook
from torch.nn.parallel import DistributedDataParallel

from sylvite.distributed._agreement import REMEDY
from sylvite.distributed._exchange import ranks_of


def refuse_wrapper(wrapper: str, its_group: Any, table: nn.Module) -> None:
    """A wrapper over ranks that all hold the same rows is right as it is."""
    if len(ranks_of(its_group) & ranks_of(table.process_group)) > 1:
        raise RuntimeError(f"{wrapper} would mix up the rows of a ShardedEmbeddingBag. {REMEDY}")


@cache
def watch_for_data_parallel(table_type: type[nn.Module]) -> None:
    """The wrapper tells its module nothing, but makes it a child before it broadcasts anything."""

    def check(parent: nn.Module, attribute: str, child: nn.Module | None) -> None:
        # The name comes first, since the compiler cannot look at a parent that is half built.
        if (
            attribute != "module"
            or not isinstance(parent, DistributedDataParallel)
            or child is None
        ):
            return
        for name, table in child.named_modules():
            is_ignored = f"{name}.weight".lstrip(".") in getattr(parent, "parameters_to_ignore", ())
            if isinstance(table, table_type) and table.weight is not None and not is_ignored:
                group = getattr(parent, "process_group", None)
                refuse_wrapper("DistributedDataParallel", group, table)

    register_module_module_registration_hook(check)
