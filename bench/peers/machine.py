"""The processor and its measured ceilings."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from peers.trial import Library


@dataclass(frozen=True)
class Machine:
    processor: str
    flags: frozenset[str]
    threads: int
    fma_peak: dict[str, float]  # FLOP/s, by type.
    read_bandwidth: float  # B/s.
    copy_bandwidth: float

    @property
    def has_avx512(self) -> bool:
        return "avx512f" in self.flags

    def with_peaks(self, seen: dict[str, float]) -> "Machine":
        """With each peak raised to the rate that was seen for its type, if that is higher."""
        peaks = {name: max(peak, seen.get(name, 0)) for name, peak in self.fma_peak.items()}
        return replace(self, fma_peak=peaks)

    def with_best_of(self, other: "Machine") -> "Machine":
        return replace(
            self.with_peaks(other.fma_peak),
            read_bandwidth=max(self.read_bandwidth, other.read_bandwidth),
            copy_bandwidth=max(self.copy_bandwidth, other.copy_bandwidth),
        )


def measure_peaks(library: Library) -> dict[str, float]:
    vector_bytes = 32 if library.avx2 else 64
    return {
        f"f{bits}": library.c.bench_fma_peak(bits, library.threads, vector_bytes)
        for bits in (32, 64)
    }


def measure_machine(library: Library) -> Machine:
    threads, avx2 = library.threads, library.avx2
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    info = {key.strip(): value.strip() for key, _, value in lines}
    return Machine(
        processor=f"{info['model name']} (family {info['cpu family']}, model {info['model']})",
        flags=frozenset(
            flag for flag in info["flags"].split() if not (avx2 and re.match("avx512|amx", flag))
        ),
        threads=threads,
        fma_peak=measure_peaks(library),
        read_bandwidth=library.c.bench_read_bandwidth(threads),
        copy_bandwidth=library.c.bench_copy_bandwidth(threads),
    )
