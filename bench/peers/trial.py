"""A workload as its definition in C++ sets it up: the arrays, Sylvite's call and the reference.

bench/library.cpp is the other side. On CUDA it uses the legacy default stream, as PyTorch does.
"""

import weakref
from ctypes import (
    CDLL,
    PYFUNCTYPE,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_void_p,
    py_object,
    pythonapi,
)
from pathlib import Path
from typing import Any

import torch

from peers.workloads import Workload

# The result of each of the library's functions, and then its parameters.
SIGNATURES: dict[str, list[Any]] = {
    "bench_error": [c_char_p],
    "bench_open": [c_void_p, c_char_p, c_bool, c_int, c_int],
    "bench_close": [None, c_void_p],
    "bench_facts": [c_char_p, c_void_p],
    "bench_array": [c_void_p, c_void_p, c_char_p],
    "bench_call": [c_bool, c_void_p, c_int64],
    "bench_reset": [c_bool, c_void_p],
    "bench_judge": [c_bool, c_void_p, c_int, c_int64, c_double],
    "bench_fma_peak": [c_double, c_int, c_int, c_int],
    "bench_read_bandwidth": [c_double, c_int],
    "bench_copy_bandwidth": [c_double, c_int],
}
ISA_BEST, ISA_AVX2 = 0, 2
SHORT_UNITS = {"bytes": "B", "elements": "elem"}
DLPACK_NAME = b"dltensor"  # A capsule keeps only a pointer to its name.
new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))


class TrialError(Exception):
    """Sylvite's call failed, or its result is wrong."""


class Library:
    def __init__(
        self, path: Path, on_cuda: bool = False, threads: int = 0, avx2: bool = False
    ) -> None:
        self.on_cuda, self.threads, self.avx2 = on_cuda, threads, avx2
        self.c = CDLL(str(path.resolve()))
        for name, (result, *parameters) in SIGNATURES.items():
            function = getattr(self.c, name)
            function.restype, function.argtypes = result, parameters

    def required(self, result: Any) -> Any:
        if not result:
            raise TrialError(self.c.bench_error().decode())
        return result


class Trial:
    """Making one takes turn 0, and checks a sample of the result, which stays in the outputs."""

    def __init__(self, library: Library, workload: Workload) -> None:
        self.library, self.c, self.workload = library, library.c, workload
        context = library.on_cuda, library.threads, ISA_AVX2 if library.avx2 else ISA_BEST
        self.handle = library.required(self.c.bench_open(str(workload).encode(), *context))
        weakref.finalize(self, self.c.bench_close, self.handle)
        self.kernel, self.unit = self.fact("kernel"), self.fact("unit")
        self.unit = SHORT_UNITS.get(self.unit, self.unit)
        self.amount, self.traffic = int(self.fact("amount")), int(self.fact("traffic"))
        self.outputs = [self[name] for name in self.fact("outputs").split()]

    def fact(self, key: str) -> str:
        lines: list[str] = self.c.bench_facts(self.handle).decode().splitlines()
        return dict(line.partition(" ")[::2] for line in lines)[key]

    def __getitem__(self, name: str) -> torch.Tensor:
        """The very memory that Sylvite's call takes."""
        managed = self.library.required(self.c.bench_array(self.handle, name.encode()))
        return torch.from_dlpack(new_capsule(managed, DLPACK_NAME, None))

    def call(self, turn: int) -> None:
        if not self.c.bench_call(self.handle, turn):
            self.library.required(None)

    def reset(self) -> None:
        """Puts the outputs as they were before any call."""
        self.library.required(self.c.bench_reset(self.handle))

    def judge(self, output: int, index: int, value: float) -> None:
        """Raises TrialError unless the reference allows this element of an output this value."""
        self.library.required(self.c.bench_judge(self.handle, output, index, value))
