"""Interleaved timing, fair to contestants that each keep their own pool of threads."""

import time
from collections.abc import Callable, Iterator, Mapping
from statistics import median

Call = Callable[[], object]

TURN_SECONDS = 0.06
# A contestant that is this slow in total stops early, once it has a median.
PATIENCE_SECONDS = 2.0
FEWEST_TURNS = 3


def taking(numbers: Iterator[int], call: Callable[[int], object]) -> Call:
    """Gives each call the next number, with no Python frame in between."""
    return map(call, numbers).__next__


def wait_until_idle() -> None:
    """Pools spin for a while after their last task, and would slow the next contestant."""
    nap = 0.004
    for _ in range(100):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 10:
            return


def take_turn(call: Call, seconds: float = TURN_SECONDS) -> float:
    """The median of a burst of calls, which leaves out the cold ones at its start."""
    wait_until_idle()
    durations = []
    now = start = time.perf_counter()
    while now - start < seconds:
        before = time.perf_counter()
        call()
        now = time.perf_counter()
        durations.append(now - before)
    return median(durations)


def median_seconds(
    calls: Mapping[str, Call], rounds: int, turn: Callable[[Call], float] = take_turn
) -> dict[str, float]:
    turns: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            if len(turns[name]) < FEWEST_TURNS or sum(turns[name]) < PATIENCE_SECONDS:
                turns[name].append(turn(call))
    return {name: median(durations) for name, durations in turns.items()}
