"""The processor and its measured ceilings."""

import re
from dataclasses import dataclass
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
        fma_peak={
            "f32": library.c.bench_fma_peak(32, threads, 32 if avx2 else 64),
            "f64": library.c.bench_fma_peak(64, threads, 32 if avx2 else 64),
        },
        read_bandwidth=library.c.bench_read_bandwidth(threads),
        copy_bandwidth=library.c.bench_copy_bandwidth(threads),
    )
