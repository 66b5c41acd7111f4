"""What the bundle runs, in order. Each step is a process, so that a GPU fault ends only one."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from bundle.machine import SIMULATED
from peers.workloads import Workload

CUDA_TESTS = ("*cuda*", "*cublas*", "*Cuda*")
# The references run on the host, so shards save time. They also limit what one crash takes along.
SHARDS = min(8, len(os.sched_getaffinity(0)))


@dataclass(frozen=True)
class Step:
    name: str
    weight: int  # Its claim on the time that is left, beside the later steps'.
    command: list[str | Path]
    shards: int = 1  # Of a GoogleTest program, run side by side.


def test_steps(root: Path) -> list[Step]:
    selection = f"--gtest_filter={':'.join(CUDA_TESTS)}-Huge*"
    programs = sorted(root.glob("bin/sylvite_cuda*tests"))
    return [
        *(Step(program.name, 3, [program, selection], SHARDS) for program in programs),
        Step("sylvite_tests", 10, [root / "bin" / "sylvite_tests", selection], SHARDS),
    ]


def huge_test_step(root: Path) -> Step:
    selection = "--gtest_filter=" + ":".join(f"Huge{pattern}" for pattern in CUDA_TESTS)
    return Step("huge tests", 1, [root / "bin" / "sylvite_tests", selection])


def family(workload: Workload) -> str:
    """Related operators share a step, since loading PyTorch takes seconds."""
    operator = workload.operator.removesuffix("_backward")
    return operator if operator in ("embedding_bag", "logcumsumexp", "matmul") else "tables"


def workload_steps(root: Path, workloads: list[Workload]) -> list[Step]:
    bench = root / "bin" / "sylvite_cuda_bench", "--benchmark_min_time=0.1"
    compare = sys.executable, root / "compare_cuda.py", root / "bin" / "libsylvite_shared.so"
    steps = []
    for name in dict.fromkeys(map(family, workloads)):
        file = root / f"{name}.txt"
        file.write_text("".join(f"{each}\n" for each in workloads if family(each) == name))
        steps.append(Step(f"{name} benchmarks", 3, [*bench, file]))
        if not SIMULATED:
            steps.append(Step(f"{name} beside PyTorch", 3, [*compare, file]))
    return steps


def all_steps(root: Path, workloads: list[Workload], huge: bool) -> list[Step]:
    return [
        Step("example", 3, [root / "bin" / "sylvite_cuda_example"]),
        *test_steps(root),
        *workload_steps(root, workloads),
        *([huge_test_step(root)] if huge else []),
    ]
