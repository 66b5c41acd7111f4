"""How time and scratch grow when a workload is ten times as large."""

from itertools import count

from bundle.sizing import batch_keys, multiplied
from peers.figures import column_heads, figure, line
from peers.timing import median_seconds, taking
from peers.trial import Library, Trial
from peers.workloads import Workload

FACTOR = 10
WIDTHS = {"workload": 34, "time, times ten": 15, "scratch": 10, "scratch, times ten": 18}


def row(workload: Workload, library: Library, rounds: int) -> str:
    sizes = {"small": workload, "large": multiplied(workload, batch_keys(workload), FACTOR)}
    trials = {name: Trial(library, each) for name, each in sizes.items()}
    calls = {name: taking(count(1), trial.call) for name, trial in trials.items()}
    small, large = median_seconds(calls, rounds).values()
    scratch = [f"{figure(int(each.fact('scratch')) / 1e6)} MB" for each in trials.values()]
    return line(WIDTHS, [workload.name, f"{figure(large / small)}x", *scratch])


def print_growth(workloads: list[Workload], library: Library, rounds: int) -> None:
    print(column_heads(WIDTHS))
    for workload in workloads:
        print(row(workload, library, rounds), flush=True)
