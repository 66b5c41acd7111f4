"""Checks, times and prints each workload in turn, on the CPU."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from peers import table
from peers.checking import check
from peers.contest import BY_HAND, OURS, PEERS
from peers.figures import duration
from peers.machine import Machine, measure_machine, measure_peaks
from peers.result import Result
from peers.timing import Call, median_seconds, take_turn, taking
from peers.trial import Library, Trial, TrialError
from peers.workloads import Workload


def yardsticks(workload: Workload, library: Library) -> dict[str, Call]:
    """For a row whose target is set by other calls, those. The fastest of them counts."""
    if "beside" in workload.settings:
        key, _, value = workload.settings["beside"].partition(":")
        trial = Trial(library, Workload(workload.name, workload.settings | {key: value}))
        return {"beside": taking(count(1), trial.call)}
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
        checked, others = check(workload, library), yardsticks(workload, library)
    except TrialError as error:
        raise SystemExit(f"{workload.name}: {error}") from None
    trial = checked.trial
    seconds = median_seconds(checked.calls | others, rounds, turn)
    return Result(
        workload=workload,
        machine=machine,
        kernel=trial.kernel,
        seconds=seconds[OURS],
        peer_seconds={name: seconds[name] for name in checked.calls if name in PEERS},
        by_hand_seconds=seconds.get(BY_HAND),
        wrong_peers=checked.wrong_peers,
        yardstick_seconds=min((seconds[name] for name in others), default=None),
        rate=trial.amount / seconds[OURS],
        unit=trial.unit,
        traffic=trial.traffic,
    )


def best_peaks(machine: Machine, result: Result, library: Library) -> Machine:
    """The processor's speed drifts, and no contestant's product can have beaten its true peak."""
    if result.unit != "FLOP":
        return machine
    fastest = min([result.seconds, *result.peer_seconds.values()])
    seen = {result.workload.type_name: result.rate * result.seconds / fastest}
    return machine.with_peaks(measure_peaks(library)).with_peaks(seen)


def compare(
    workloads: list[Workload], machine: Machine, library: Library, rounds: int
) -> list[Result]:
    """The table waits for the last row, since a ceiling is the best that the whole run has seen."""
    results = []
    for workload in workloads:
        results.append(measure(workload, machine, library, rounds))
        machine = best_peaks(machine, results[-1], library)
        print(f"{workload.name}: {duration(results[-1].seconds)}", flush=True)
    machine = machine.with_best_of(measure_machine(library))
    results = [replace(result, machine=machine) for result in results]
    print("", table.heading(machine), *map(table.row, results), sep="\n")
    return results
