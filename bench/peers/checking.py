"""Sets up a workload's contest, and checks every contestant before any is timed."""

import sys
from dataclasses import dataclass

import torch

from peers import (
    embedding_bag,
    embedding_bag_backward,
    embedding_renorm,
    logcumsumexp,
    matmul,
    pack_table,
)
from peers.binding import Binding, Call
from peers.contest import OURS, Contest, Contestant
from peers.workloads import Workload

CONTESTS = {
    "embedding_bag": embedding_bag.contest,
    "embedding_bag_tables": embedding_bag.tables_contest,
    "embedding_bag_backward": embedding_bag_backward.contest,
    "embedding_renorm": embedding_renorm.contest,
    "pack_table": pack_table.contest,
    "unpack_table": pack_table.unpack_contest,
    "logcumsumexp": logcumsumexp.contest,
    "logcumsumexp_backward": logcumsumexp.backward_contest,
    "matmul": matmul.contest,
    "matmul_backward": matmul.backward_contest,
}
TOLERANCES = {"f16": 1e-3, "bf16": 8e-3, "f32": 1e-4, "f64": 1e-12, "c64": 1e-4, "i8": 0}
# A peer need only be computing the same thing: some accumulate in 16 bits.
PEER_TOLERANCE = 0.1


class WrongResultError(Exception):
    """Sylvite's result is outside its tolerance."""


@dataclass(frozen=True)
class Checked:
    contest: Contest
    kernel: str
    calls: dict[str, Call]  # Of the contestants that passed.
    wrong_peers: list[str]


def error(contestant: Contestant, expected: torch.Tensor) -> float:
    """The largest error, relative to the largest value in its row."""
    scale = expected.abs().amax(-1, keepdim=True).clamp(min=1)
    return float(((contestant.result() - expected).abs() / scale).nan_to_num(torch.inf).max())


def error_if_it_runs(workload: Workload, contest: Contest, name: str) -> float | None:
    """None for a peer that refuses the workload, as PyTorch on CUDA does for some sizes."""
    try:
        return error(contest.contestants[name], contest.expected)
    except RuntimeError as refusal:
        if name == OURS:
            raise
        reason = str(refusal).partition("\n")[0]
        print(f"{workload.name}: {name} did not run: {reason}", file=sys.stderr)
        return None


def check(workload: Workload, sylvite: Binding) -> Checked:
    torch.manual_seed(0)
    with torch.device(sylvite.device):  # Slows each of PyTorch's calls, so it ends before timing.
        contest = CONTESTS[workload.operator](workload, sylvite)
    outcomes = {name: error_if_it_runs(workload, contest, name) for name in contest.contestants}
    errors = {name: outcome for name, outcome in outcomes.items() if outcome is not None}
    kernel = sylvite.last_kernel()
    if errors[OURS] > max(TOLERANCES[workload.type_name], contest.rounding):
        raise WrongResultError(f"{kernel} has a relative error of {errors[OURS]:.2g}")
    wrong = [name for name in errors if errors[name] > PEER_TOLERANCE and name != OURS]
    calls = {name: contest.contestants[name].call for name in errors if name not in wrong}
    return Checked(contest, kernel, calls, wrong)
