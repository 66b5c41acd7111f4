"""What the bundle runs, in order. Each step is a process, so that a GPU fault ends only one."""

import os
import re
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from bundle.machine import SIMULATED
from peers.workloads import Workload

CUDA_TESTS = ("*cuda*", "*cublas*", "*Cuda*")
# The references run on the host, so shards save time. They also limit what one crash takes along.
SHARDS = min(8, len(os.sched_getaffinity(0)))
FIRST_SECONDS = 120
HEADLINES = re.compile(r"(embedding_bag/dlrm|logcumsumexp/rows|matmul/gqa)-scaled/f32")
# Of the files that have tests on a GPU, those of the package itself come first.
PYTHON_TESTS = {
    "Python arrays": "cuda/device_arrays_test.py cuda/managed_arrays_test.py",
    "PyTorch streams, graphs and NCCL": "cuda/torch_cuda_test.py",
    "PyTorch operators": "pytorch/torch_drop_in_test.py pytorch/torch_conventions_test.py "
    "pytorch/accelerate_test.py pytorch/optim_test.py pytorch/many_tables_test.py "
    "recurrences/torch_recurrences_test.py pytorch/torch_compile_test.py",
}


@dataclass(frozen=True)
class Step:
    name: str
    weight: int  # Its claim on the time that is left, beside the later steps'.
    command: list[str | Path]
    shards: int = 1  # Of a GoogleTest program, run side by side.
    is_first: bool = False  # Such steps share FIRST_SECONDS.


def test_step(program: Path, weight: int, is_first: bool = False) -> Step:
    selection = f"--gtest_filter={':'.join(CUDA_TESTS)}-Huge*"
    return Step(program.name, weight, [program, selection], SHARDS, is_first)


def python_step(root: Path, name: str, weight: int, is_first: bool = False) -> list[Step]:
    """None for tests that need PyTorch, on a simulator without it."""
    needs_torch = "PyTorch" in name
    if needs_torch and SIMULATED and not find_spec("torch"):
        return []
    options = ["-q", "-p", "no:cacheprovider", "-k", "cuda or gpu", f"--rootdir={root / 'tests'}"]
    options += [] if needs_torch else ["--noconftest"]
    files = [root / "tests" / each for each in PYTHON_TESTS[name].split()]
    return [Step(name, weight, [sys.executable, "-m", "pytest", *options, *files], 1, is_first)]


def huge_test_step(root: Path) -> Step:
    selection = "--gtest_filter=" + ":".join(f"Huge{pattern}" for pattern in CUDA_TESTS)
    return Step("huge tests", 1, [root / "bin" / "sylvite_tests", selection])


def family(workload: Workload) -> str:
    """Related operators share a step, since loading PyTorch takes seconds."""
    operator = workload.operator.removesuffix("_backward")
    if operator in ("linear_recurrence", "selective_scan"):
        return "recurrences"
    return operator if operator in ("embedding_bag", "logcumsumexp", "matmul") else "tables"


def workload_steps(root: Path, name: str, workloads: list[Workload], is_first: bool) -> list[Step]:
    file = root / f"{name}.txt"
    file.write_text("".join(f"{each}\n" for each in workloads))
    bench = root / "bin" / "sylvite_cuda_bench", "--benchmark_min_time=0.1"
    compare = sys.executable, root / "compare_cuda.py", root / "bin" / "libsylvite_shared.so"
    alone = Step(f"{name} benchmarks", 3, [*bench, file], 1, is_first)
    beside = Step(f"{name} beside PyTorch", 3, [*compare, file], 1, is_first)
    return [alone] if SIMULATED else [beside] if is_first else [alone, beside]


def all_steps(root: Path, workloads: list[Workload], huge: bool) -> list[Step]:
    """First whether each way in works at all, and how fast the three engines are."""
    programs = root / "bin"
    headlines = [each for each in workloads if HEADLINES.fullmatch(each.name)]
    steps = [
        Step("example", 1, [programs / "sylvite_cuda_example"], is_first=True),
        *workload_steps(root, "headline", headlines, is_first=True),
        *python_step(root, "Python arrays", 1, is_first=True),
        *python_step(root, "PyTorch streams, graphs and NCCL", 3, is_first=True),
        test_step(programs / "sylvite_cuda_tests", 3, is_first=True),
        test_step(programs / "sylvite_tests", 10),
    ]
    if not SIMULATED:
        steps.append(Step("training steps", 6, [sys.executable, root / "train_cuda.py"]))
    for name in dict.fromkeys(map(family, workloads)):
        own = [each for each in workloads if family(each) == name]
        steps += workload_steps(root, name, own, is_first=False)
    steps += python_step(root, "PyTorch operators", 6)
    return steps + ([huge_test_step(root)] if huge else [])
