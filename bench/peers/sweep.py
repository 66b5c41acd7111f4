"""Times many workloads briefly, to find the cliffs among them and each operator's range."""

from dataclasses import replace
from functools import partial
from statistics import geometric_mean, quantiles

from peers.comparison import measure
from peers.figures import column_heads, duration, figure, line
from peers.machine import Machine
from peers.result import Result
from peers.timing import take_turn
from peers.trial import Library
from peers.workloads import Workload

CLIFF = 0.75
SHORT_CALL, ALLOWED_LOSS = 20e-6, 3e-6  # In seconds.
REPEATS = 3
QUICK_TURN = partial(take_turn, seconds=0.004)
HEADS = "points", "geometric mean", "least", "5%", "median", "95%", "most", "cliffs"
WIDTHS = {"operator": 22} | {head: max(len(head), 6) for head in HEADS}


def is_cliff(result: Result) -> bool:
    if not result.ratio or result.ratio >= CLIFF:
        return False
    loss = result.seconds - min(result.peer_seconds.values())
    return result.seconds >= SHORT_CALL or loss > ALLOWED_LOSS


def skipping_peers(result: Result) -> list[str]:
    """JAX needs no indices for a table of one row, and gets dense copies of arrays with gaps."""
    workload = result.workload
    layouts = workload.settings.keys()
    if workload.operator == "embedding_bag":
        is_spared = workload.shape("table")[0] == 1 or bool(layouts & {"transposed", "stepped"})
    else:
        is_spared = "stepped" in layouts
    return [name for name in result.peer_seconds if name == "JAX" and is_spared]


def measure_point(workload: Workload, machine: Machine, library: Library, rounds: int) -> Result:
    result = measure(workload, machine, library, rounds, QUICK_TURN)
    skipping = skipping_peers(result)
    if skipping and rounds == 1:
        print(f"Set aside, since it skips the work: {', '.join(skipping)} on {workload}")
    working = {name: t for name, t in result.peer_seconds.items() if name not in skipping}
    return replace(result, peer_seconds=working)


def settle(workload: Workload, machine: Machine, library: Library) -> Result:
    """One short turn is noisy, so a loss gets a closer look, and a cliff has to repeat."""
    result = measure_point(workload, machine, library, 1)
    for repeat in range(REPEATS):
        if is_cliff(result) or (repeat == 0 and (result.ratio or 1) < 1):
            result = measure_point(workload, machine, library, 5)
    return result


def summary(operator: str, results: list[Result]) -> str:
    ratios = sorted(each.ratio for each in results if each.ratio)
    twentieths = quantiles(ratios * 2, n=20, method="inclusive")  # Doubled, as it needs two.
    spread = geometric_mean(ratios), ratios[0], *twentieths[::9], ratios[-1]
    cliffs = sum(map(is_cliff, results))
    return line(
        WIDTHS, [operator, str(len(ratios)), *(f"{figure(r)}x" for r in spread), str(cliffs)]
    )


def sweep(workloads: list[Workload], machine: Machine, library: Library) -> list[Result]:
    results = []
    for workload in workloads:
        result = settle(workload, machine, library)
        if is_cliff(result):
            peer = min(result.peer_seconds, key=result.peer_seconds.__getitem__)
            times = f"{figure(result.ratio or 1)}x {peer} in {duration(result.seconds)}"
            print(f"{times}: {workload} by {result.kernel}", flush=True)
        results.append(result)

    print(f"\n{column_heads(WIDTHS)}")
    for operator in dict.fromkeys(each.workload.operator for each in results if each.ratio):
        print(summary(operator, [each for each in results if each.workload.operator == operator]))
    return results
