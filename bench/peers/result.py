"""One workload's times, and how they stand against its target."""

from dataclasses import dataclass

from peers.machine import Machine
from peers.workloads import Workload

SHARE_OF_PEAK_TARGET = 0.88


@dataclass(frozen=True)
class Result:
    workload: Workload
    machine: Machine
    kernel: str
    seconds: float
    peer_seconds: dict[str, float]
    wrong_peers: list[str]  # These failed the check, and were not timed.
    by_hand_seconds: float | None
    yardstick_seconds: float | None  # Of the other call that sets the target, if one does.
    rate: float  # Units a second.
    unit: str
    traffic: int  # In bytes.

    @property
    def share_of_ceiling(self) -> float:
        """Of the FMA peak or memory's bandwidth, whichever is nearer. Caches beat the latter."""
        bandwidth = max(self.machine.read_bandwidth, self.machine.copy_bandwidth)
        peak = self.machine.fma_peak.get(self.workload.type_name, self.machine.fma_peak["f32"])
        of_memory = self.traffic / self.seconds / bandwidth
        return max(of_memory, self.rate / peak if self.unit in ("FLOP", "OP") else 0)

    @property
    def ratio(self) -> float | None:
        return min(self.peer_seconds.values()) / self.seconds if self.peer_seconds else None

    @property
    def target(self) -> float | None:
        settings = self.workload.settings
        if "target" not in settings or settings.get("untargeted_with") in self.machine.flags:
            return None
        if "avx2_target" in settings and not self.machine.has_avx512:
            return float(settings["avx2_target"])
        return float(settings["target"])

    @property
    def shares(self) -> dict[str, float]:
        """The share of the target reached by each rule that applies. The best one counts."""
        shares = {}
        if self.ratio and self.target:
            shares["ratio"] = self.ratio / self.target
        peak = self.machine.fma_peak.get(self.workload.type_name)
        if self.unit == "FLOP" and peak and self.target:
            shares["peak"] = self.rate / (SHARE_OF_PEAK_TARGET * peak)
        if "ceiling_target" in self.workload.settings:
            wanted = float(self.workload.settings["ceiling_target"])
            shares["ceiling"] = self.share_of_ceiling / wanted
        for rule in ("plain_sum", "beside"):
            if self.yardstick_seconds and (
                multiple := self.workload.settings.get(f"{rule}_target")
            ):
                allowed = float(multiple) * self.yardstick_seconds
                shares[rule.replace("_", " ")] = allowed / self.seconds
        return shares
