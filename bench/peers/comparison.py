"""Checks, times and prints each workload in turn, on the CPU."""

import torch

from peers import table
from peers.binding import Binding
from peers.checking import WrongResultError, check
from peers.contest import OURS
from peers.machine import Machine, measure_machine
from peers.module_binding import ModuleBinding
from peers.result import Result
from peers.timing import median_seconds
from peers.workloads import Workload


def measure(workload: Workload, machine: Machine, sylvite: Binding, rounds: int) -> Result:
    try:
        checked = check(workload, sylvite)
    except WrongResultError as error:
        raise SystemExit(f"{workload.name}: {error}") from None
    contest = checked.contest
    seconds = median_seconds(checked.calls | contest.plain_sums, rounds)
    return Result(
        workload=workload,
        machine=machine,
        kernel=checked.kernel,
        seconds=seconds[OURS],
        peer_seconds={name: seconds[name] for name in checked.calls if name != OURS},
        wrong_peers=checked.wrong_peers,
        plain_sum_seconds=min((seconds[name] for name in contest.plain_sums), default=None),
        rate=contest.amount / seconds[OURS],
        unit=contest.unit,
    )


def compare(workloads: list[Workload], threads: int, rounds: int) -> None:
    torch.set_num_threads(threads)
    sylvite = ModuleBinding(threads)
    machine = measure_machine(threads)
    print(table.heading(machine), flush=True)
    for workload in workloads:
        print(table.row(measure(workload, machine, sylvite, rounds)), flush=True)
