"""The sizes from which `accelerate` takes a product. docs/performance.md has the measurements.

The choice depends on the call and the processor alone, so that a run repeats bit for bit.
"""

from math import inf
from pathlib import Path

# The fewest multiplications in a call and, unless its matrices are thin, also either in each of
# them or in all of a batch.
Threshold = tuple[float, float, float]
ALWAYS: Threshold = 0, 0, 0
NEVER: Threshold = inf, inf, inf


def thresholds_for(features: set[str]) -> list[Threshold]:
    """For f16, bf16, f32 and f64, given the words of /proc/cpuinfo."""
    fewest = 750_000  # Below this, PyTorch is done before our threads have paid.
    # On AMD's processors MKL keeps to AVX2. Otherwise we draw level only on large matrices.
    has_wider_vectors = {"AuthenticAMD", "avx512vl"} <= features
    # We lead on batches of small matrices, which has been measured with AVX2 alone.
    in_batch = inf if "avx512vl" in features else 2**22
    wide = fewest, 2**17 if has_wider_vectors else 2**24, in_batch
    # PyTorch is slow in 16 bits, unless the processor has instructions for them.
    emulated, only_thin = (2**12, 0, 0), (fewest, inf, inf)
    f16 = only_thin if "avx512_fp16" in features else emulated
    bf16 = only_thin if "avx512_bf16" in features else emulated
    return [f16, NEVER if "amx_bf16" in features else bf16, wide, wide]


def thresholds_here() -> list[Threshold]:
    return thresholds_for(set(Path("/proc/cpuinfo").read_text().split()))
