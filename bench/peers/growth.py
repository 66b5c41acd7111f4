"""How time and scratch grow when a workload is ten times as large."""

from collections.abc import Callable

from bundle.sizing import batch_keys, multiplied
from peers.checking import CONTESTS
from peers.contest import OURS
from peers.figures import column_heads, figure, line
from peers.module_binding import ModuleBinding
from peers.timing import median_seconds
from peers.workloads import Workload

FACTOR = 10
WIDTHS = {"workload": 34, "time, times ten": 15, "scratch": 10, "scratch, times ten": 18}


def print_growth(
    workloads: list[Workload], new_binding: Callable[[], ModuleBinding], rounds: int
) -> None:
    print(column_heads(WIDTHS))
    for workload in workloads:
        alone = Workload(workload.name, workload.settings | {"without_jax": ""})
        sizes = {"small": alone, "large": multiplied(alone, batch_keys(alone), FACTOR)}
        bindings = {name: new_binding() for name in sizes}
        calls = {
            name: CONTESTS[each.operator](each, bindings[name]).contestants[OURS].call
            for name, each in sizes.items()
        }
        small, large = median_seconds(calls, rounds).values()
        scratch = [f"{figure(each.scratch_bytes() / 1e6)} MB" for each in bindings.values()]
        print(line(WIDTHS, [workload.name, f"{figure(large / small)}x", *scratch]), flush=True)
