"""Checks, times and prints each workload in turn, on the CPU."""

from collections.abc import Callable

from peers import table
from peers.checking import check
from peers.contest import BY_HAND, OURS, PEERS
from peers.machine import Machine
from peers.result import Result
from peers.timing import Call, median_seconds, take_turn
from peers.trial import Library, TrialError
from peers.workloads import Workload


def plain_sums(workload: Workload, library: Library) -> dict[str, Call]:
    """Every contestant's plain sum of the same bags, for a row whose target is set by those."""
    if "plain_sum_target" not in workload.settings:
        return {}
    settings = workload.settings | {"mode": "sum", "without_jax": ""}
    settings.pop("padding_idx", None)
    calls = check(Workload(workload.name, settings), library).calls
    return {f"{name}'s sum": call for name, call in calls.items()}


def measure(
    workload: Workload,
    machine: Machine,
    library: Library,
    rounds: int,
    turn: Callable[[Call], float] = take_turn,
) -> Result:
    try:
        checked, sums = check(workload, library), plain_sums(workload, library)
    except TrialError as error:
        raise SystemExit(f"{workload.name}: {error}") from None
    trial = checked.trial
    seconds = median_seconds(checked.calls | sums, rounds, turn)
    return Result(
        workload=workload,
        machine=machine,
        kernel=trial.kernel,
        seconds=seconds[OURS],
        peer_seconds={name: seconds[name] for name in checked.calls if name in PEERS},
        by_hand_seconds=seconds.get(BY_HAND),
        wrong_peers=checked.wrong_peers,
        plain_sum_seconds=min((seconds[name] for name in sums), default=None),
        rate=trial.amount / seconds[OURS],
        unit=trial.unit,
        traffic=trial.traffic,
    )


def compare(
    workloads: list[Workload], machine: Machine, library: Library, rounds: int
) -> list[Result]:
    print(table.heading(machine), flush=True)
    results = []
    for workload in workloads:
        results.append(measure(workload, machine, library, rounds))
        print(table.row(results[-1]), flush=True)
    return results
