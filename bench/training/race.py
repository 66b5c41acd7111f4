"""Two copies of one training run, of which only one has Sylvite."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from statistics import median

import torch
from torch import Tensor

import sylvite.torch
from peers.timing import take_turn, taking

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


def seconds_for_a_step(name: str, program: Program, rounds: int) -> tuple[float, float]:
    """With Sylvite, and without. The first steps' losses must agree."""
    settings: list[Callable[[], AbstractContextManager[object]]] = [
        sylvite.torch.accelerate,
        nullcontext,
    ]
    steps, losses = [], []
    for setting in settings:
        torch.manual_seed(0)
        steps.append(taking(count(), program(setting is not nullcontext)))
        with setting():
            losses.append(torch.tensor([steps[-1]() for _ in range(CHECKED_STEPS)]))
    if not (error := float((losses[0] - losses[1]).abs().max())) <= LOSS_TOLERANCE:
        raise SystemExit(f"{name}: the losses differ by {error:.1e}")

    times: list[list[float]] = [[], []]
    for _ in range(rounds):
        for setting, step, own in zip(settings, steps, times, strict=True):
            with setting():
                own.append(take_turn(step, 0.25))
    return median(times[0]), median(times[1])
