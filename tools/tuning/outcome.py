"""What became of each candidate, and the table of them."""

from dataclasses import dataclass
from math import sqrt
from statistics import median

LEAST_NOISE = 0.02


@dataclass(frozen=True)
class Outcome:
    name: str
    note: str = ""
    seconds: float = 0  # Each of these is 0 for a candidate that was not timed.
    default_seconds: float = 0
    speedup: float = 0
    noise: float = 0

    @classmethod
    def of(cls, name: str, rounds: list[tuple[float, float]]) -> "Outcome":
        ratios = [default / own for default, own in rounds]
        speedup = median(ratios)
        # Three standard errors of a median, from a spread that outliers do not widen.
        spread = 1.4826 * median(abs(ratio - speedup) for ratio in ratios)
        noise = max(3 * 1.2533 * spread / sqrt(len(ratios)), LEAST_NOISE)
        default, own = (median(times) for times in zip(*rounds, strict=True))
        return cls(name, "", own, default, speedup, noise)

    @property
    def wins(self) -> bool:
        return self.speedup - self.noise > 1

    def line(self) -> str:
        if not self.seconds:
            return f"{self.name:<40} {self.note}"
        times = f"{duration(self.seconds):>10} {duration(self.default_seconds):>10}"
        gain = f"{self.speedup:>7.2f}x {self.noise:>6.2f}"
        return f"{self.name:<40} {times} {gain}  {self.note}".rstrip()


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def table(default_kernel: str, outcomes: list[Outcome]) -> str:
    rows = sorted(outcomes, key=lambda each: -each.speedup)
    lines = [each.line() for each in rows]
    if timed := [each.default_seconds for each in rows if each.seconds]:
        default = Outcome("default", default_kernel, median(timed), median(timed), 1).line()
        lines.insert(sum(each.speedup > 1 for each in rows), default)
    heading = f"{'candidate':<40} {'time':>10} {'default':>10} {'speedup':>8} {'noise':>6}"
    return "\n".join([heading, *lines])
