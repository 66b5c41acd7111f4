"""Finds a trial's peers, and compares each one's whole result with ours before any is timed."""

import sys
from dataclasses import dataclass
from itertools import count

import torch

from peers import bag, product, recurrence, rows, scan
from peers.contest import OURS, Peer, Peers
from peers.timing import Call, taking
from peers.trial import Library, Trial
from peers.workloads import Workload

# An operator's peers come from the function of its name in one of these. It need not have any.
FAMILIES = bag, scan, recurrence, product, rows
# A peer need only be computing the same thing: some accumulate in 16 bits.
PEER_TOLERANCE = 0.1
DISPUTES_JUDGED = 8


@dataclass(frozen=True)
class Checked:
    trial: Trial
    calls: dict[str, Call]  # Of Sylvite, and of the peers that passed.
    wrong_peers: list[str]


def peers_of(trial: Trial) -> Peers:
    makers = (getattr(family, trial.workload.operator, None) for family in FAMILIES)
    return next((make(trial) for make in makers if make), {})


def real(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def differences(ours: torch.Tensor, theirs: torch.Tensor) -> torch.Tensor:
    """Each relative to the largest value in its row. Where neither has written, they agree."""
    ours, theirs = real(ours).double(), real(theirs).double()
    scale = ours.nan_to_num(0).abs_().amax(-1, keepdim=True).clamp(min=1)
    relative = (theirs - ours).abs_().div_(scale).nan_to_num_(torch.inf)
    return relative.masked_fill_(ours.isnan() & theirs.isnan(), 0).flatten()


def agrees(trial: Trial, our_outputs: list[torch.Tensor], peer: Peer) -> bool:
    """The reference is too slow for all of ours, so it judges where the peer differs most."""
    trial.reset()
    result = peer.result(peer.call(0))
    their_outputs = result if isinstance(result, tuple) else (result,)
    worst = 0.0
    for number, (ours, theirs) in enumerate(zip(our_outputs, their_outputs, strict=True)):
        largest, places = differences(ours, theirs).topk(min(DISPUTES_JUDGED, ours.numel()))
        for place in places.tolist():
            trial.judge(number, place, float(real(ours).flatten()[place]))
        worst = max(worst, float(largest[0]))
    return worst <= PEER_TOLERANCE


def agrees_if_it_runs(
    trial: Trial, our_outputs: list[torch.Tensor], name: str, peer: Peer
) -> bool | None:
    """None for a peer that refuses the workload, as PyTorch on CUDA does for some sizes."""
    try:
        return agrees(trial, our_outputs, peer)
    except RuntimeError as refusal:
        reason = str(refusal).partition("\n")[0]
        print(f"{trial.workload.name}: {name} did not run: {reason}", file=sys.stderr)
        return None


def check(workload: Workload, library: Library) -> Checked:
    """Raises TrialError if Sylvite's result is wrong."""
    trial = Trial(library, workload)
    our_outputs = [each.clone() for each in trial.outputs]
    # Contestants share one count of turns, so that none finds rows that another has just fetched.
    turns = count(1)
    calls, wrong = {OURS: taking(turns, trial.call)}, []
    for name, peer in peers_of(trial).items():
        verdict = agrees_if_it_runs(trial, our_outputs, name, peer)
        if verdict:
            calls[name] = taking(turns, peer.call)
        elif verdict is not None:
            wrong.append(name)
    return Checked(trial, calls, wrong)
