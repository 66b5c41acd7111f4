"""Checks, times and prints each workload in turn."""

import torch

from peers import embedding_bag, logcumsumexp, matmul, table
from peers.contest import OURS, Contestant
from peers.machine import Machine, measure_machine
from peers.result import Result
from peers.timing import median_seconds
from peers.workloads import Workload
from sylvite import _core

CONTESTS = {
    "embedding_bag": embedding_bag.contest,
    "logcumsumexp": logcumsumexp.contest,
    "matmul": matmul.contest,
}
TOLERANCES = {"f16": 1e-3, "bf16": 8e-3, "f32": 1e-4, "f64": 1e-12}
# A peer need only be computing the same thing: some accumulate in 16 bits.
PEER_TOLERANCE = 0.1


def error(contestant: Contestant, expected: torch.Tensor) -> float:
    """The largest error, relative to the largest value in its row."""
    scale = expected.abs().amax(-1, keepdim=True).clamp(min=1)
    return float(((contestant.result() - expected).abs() / scale).nan_to_num(torch.inf).max())


def measure(workload: Workload, machine: Machine, context: _core.Context, rounds: int) -> Result:
    torch.manual_seed(0)
    contest = CONTESTS[workload.operator](workload, context)
    errors = {name: error(each, contest.expected) for name, each in contest.contestants.items()}
    kernel = context.last_kernel
    if errors[OURS] > TOLERANCES[workload.type_name]:
        raise SystemExit(f"{workload.name}: {kernel} has a relative error of {errors[OURS]:.2g}")
    wrong = [name for name in errors if errors[name] > PEER_TOLERANCE]

    calls = {name: each.call for name, each in contest.contestants.items() if name not in wrong}
    seconds = median_seconds(calls | contest.plain_sums, rounds)
    return Result(
        workload=workload,
        machine=machine,
        kernel=kernel,
        seconds=seconds[OURS],
        peer_seconds={name: seconds[name] for name in calls if name != OURS},
        wrong_peers=wrong,
        plain_sum_seconds=min((seconds[name] for name in contest.plain_sums), default=None),
        rate=contest.amount / seconds[OURS],
        unit=contest.unit,
    )


def compare(workloads: list[Workload], threads: int, rounds: int) -> None:
    torch.set_num_threads(threads)
    context = _core.Context(threads=threads)
    machine = measure_machine(threads)
    print(table.heading(machine), flush=True)
    for workload in workloads:
        print(table.row(measure(workload, machine, context, rounds)), flush=True)
