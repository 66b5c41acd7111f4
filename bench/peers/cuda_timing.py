"""Timing by device events."""

import math

import torch

from peers.timing import Call, median_seconds

TURN_SECONDS = 0.02


def seconds_per_call(call: Call, count: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(count):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / count


def take_turn(call: Call) -> float:
    """One call warms up and sizes a burst, in which each launch overlaps the call before it."""
    return seconds_per_call(call, math.ceil(TURN_SECONDS / seconds_per_call(call, 1)))


def copy_bandwidth(rounds: int) -> float:
    """In bytes read and written a second, far beyond the cache."""
    source = torch.rand(2**28, device="cuda")
    sink = torch.empty_like(source)
    seconds = median_seconds({"copy": lambda: sink.copy_(source)}, rounds, take_turn)
    return float(2 * source.nbytes / seconds["copy"])
