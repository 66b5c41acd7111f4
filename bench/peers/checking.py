"""Sets up a workload's contest, and checks every contestant before any is timed."""

from dataclasses import dataclass

import torch

from peers import embedding_bag, logcumsumexp, matmul
from peers.contest import OURS, Binding, Call, Contest, Contestant
from peers.workloads import Workload

CONTESTS = {
    "embedding_bag": embedding_bag.contest,
    "logcumsumexp": logcumsumexp.contest,
    "matmul": matmul.contest,
}
TOLERANCES = {"f16": 1e-3, "bf16": 8e-3, "f32": 1e-4, "f64": 1e-12}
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


def check(workload: Workload, sylvite: Binding) -> Checked:
    torch.manual_seed(0)
    with torch.device(sylvite.device):  # Slows each of PyTorch's calls, so it ends before timing.
        contest = CONTESTS[workload.operator](workload, sylvite)
    errors = {name: error(each, contest.expected) for name, each in contest.contestants.items()}
    kernel = sylvite.last_kernel()
    if errors[OURS] > max(TOLERANCES[workload.type_name], contest.rounding):
        raise WrongResultError(f"{kernel} has a relative error of {errors[OURS]:.2g}")
    wrong = [name for name in errors if errors[name] > PEER_TOLERANCE and name != OURS]
    calls = {name: each.call for name, each in contest.contestants.items() if name not in wrong}
    return Checked(contest, kernel, calls, wrong)
