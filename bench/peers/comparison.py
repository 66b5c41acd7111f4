"""Checks, times and prints each workload in turn, on the CPU."""

from collections.abc import Callable

from peers import table
from peers.binding import Binding, Call
from peers.checking import WrongResultError, check
from peers.contest import BY_HAND, OURS, PEERS
from peers.machine import Machine
from peers.result import Result
from peers.timing import median_seconds, take_turn
from peers.workloads import Workload


def measure(
    workload: Workload,
    machine: Machine,
    sylvite: Binding,
    rounds: int,
    turn: Callable[[Call], float] = take_turn,
) -> Result:
    try:
        checked = check(workload, sylvite)
    except WrongResultError as error:
        raise SystemExit(f"{workload.name}: {error}") from None
    contest = checked.contest
    seconds = median_seconds(checked.calls | contest.plain_sums, rounds, turn)
    return Result(
        workload=workload,
        machine=machine,
        kernel=checked.kernel,
        seconds=seconds[OURS],
        peer_seconds={name: seconds[name] for name in checked.calls if name in PEERS},
        by_hand_seconds=seconds.get(BY_HAND),
        wrong_peers=checked.wrong_peers,
        plain_sum_seconds=min((seconds[name] for name in contest.plain_sums), default=None),
        rate=contest.amount / seconds[OURS],
        unit=contest.unit,
        traffic=contest.traffic,
    )


def compare(
    workloads: list[Workload], machine: Machine, sylvite: Binding, rounds: int
) -> list[Result]:
    print(table.heading(machine), flush=True)
    results = []
    for workload in workloads:
        results.append(measure(workload, machine, sylvite, rounds))
        print(table.row(results[-1]), flush=True)
    return results
