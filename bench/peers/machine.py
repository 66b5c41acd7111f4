"""The processor and its measured ceilings."""

import re
from dataclasses import dataclass
from pathlib import Path

import sylvite_ceilings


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


def measure_machine(threads: int, avx2: bool) -> Machine:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    info = {key.strip(): value.strip() for key, _, value in lines}
    return Machine(
        processor=f"{info['model name']} (family {info['cpu family']}, model {info['model']})",
        flags=frozenset(
            flag for flag in info["flags"].split() if not (avx2 and re.match("avx512|amx", flag))
        ),
        threads=threads,
        fma_peak={
            "f32": sylvite_ceilings.fma_peak_f32(threads, 32 if avx2 else 64),
            "f64": sylvite_ceilings.fma_peak_f64(threads, 32 if avx2 else 64),
        },
        read_bandwidth=sylvite_ceilings.read_bandwidth(threads),
        copy_bandwidth=sylvite_ceilings.copy_bandwidth(threads),
    )
