"""Copies of one training run, of which only one has Sylvite."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import count
from statistics import median
from typing import NamedTuple

import torch
from torch import Tensor

import sylvite.torch
from peers.timing import Call, take_turn, taking

CHECKED_STEPS, LOSS_TOLERANCE = 10, 1e-3

# Takes the step's number, and returns its loss.
Step = Callable[[int], Tensor]
# Makes a fresh run. It may use Sylvite's modules and optimisers if it is given True.
Program = Callable[[bool], Step]


def stepping(loss_of: Step, *optimisers: torch.optim.Optimizer) -> Step:
    def step(number: int) -> Tensor:
        for optimiser in optimisers:
            optimiser.zero_grad()
        loss = loss_of(number)
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
        return loss.detach()

    return step


class Contestant(NamedTuple):
    start: Callable[[], Step]
    setting: Callable[[], AbstractContextManager[object]] = nullcontext


def ours_and_stock(program: Program) -> dict[str, Contestant]:
    return {
        "Sylvite": Contestant(partial(program, True), sylvite.torch.accelerate),
        "PyTorch": Contestant(partial(program, False)),
    }


def _quarter_second(step: Call) -> float:
    return take_turn(step, 0.25)


def seconds_for_a_step(
    name: str,
    contestants: Mapping[str, Contestant],
    rounds: int,
    turn: Callable[[Call], float] = _quarter_second,
) -> dict[str, float]:
    """The first steps' losses must agree with those of the first contestant."""
    steps, losses = {}, []
    for who, (start, setting) in contestants.items():
        torch.manual_seed(0)
        steps[who] = taking(count(), start())
        with setting():
            losses.append(torch.tensor([steps[who]() for _ in range(CHECKED_STEPS)]))
        if not (error := float((losses[-1] - losses[0]).abs().max())) <= LOSS_TOLERANCE:
            raise SystemExit(f"{name}: the losses with {who} differ by {error:.1e}")

    times: dict[str, list[float]] = {who: [] for who in contestants}
    for _ in range(rounds):
        for who, contestant in contestants.items():
            with contestant.setting():
                times[who].append(turn(steps[who]))
    return {who: median(own) for who, own in times.items()}
