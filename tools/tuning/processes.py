"""Compiling and running a candidate, each in a process that is killed if it runs long."""

import os
import select
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tools.tuning.autoschedule import hazard
from tools.tuning.case import ISAS, Case
from tools.tuning.for_cmake import describing
from tools.tuning.format_1 import validate
from tools.tuning.recipe import Recipe
from tools.workspace import BUILD, environment

PROGRAMS = BUILD / "bench" / "tuning"


class CandidateError(Exception):
    """Says why a candidate has no time."""


def kill(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def start(*command: str | Path, errors: int = subprocess.STDOUT) -> subprocess.Popen[str]:
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        text=True,
        errors="replace",
        env=environment(),
        start_new_session=True,
    )


def run_step(what: str, seconds: float, log: Path, *command: str | Path) -> None:
    process = start(*command)
    try:
        log.write_text(process.communicate(timeout=seconds)[0])
    except BaseException as error:
        kill(process)
        if isinstance(error, subprocess.TimeoutExpired):
            raise CandidateError(f"killed after {seconds:.0f} s of compiling") from None
        raise
    if process.returncode:
        raise CandidateError(f"{what}: see {log}")


def compile_candidate(recipe: Recipe, folder: Path, seconds: float) -> Path:
    validate(recipe)  # A build would leave out any other.
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel.cmake").write_text(describing(recipe))
    script, log = PROGRAMS / "compile_candidate.cmake", folder / "log.txt"
    run_step("does not compile", seconds, log, "cmake", f"-DFOLDER={folder}", "-P", script)
    if fault := hazard(folder / "kernel.schedule.h"):
        raise CandidateError(fault)
    if recipe.isa == "cuda" and shutil.which("ptxas"):
        assemble = "ptxas", "-arch=sm_80", "-warn-spills", "-Werror", "-o", os.devnull
        run_step(
            "spills, or does not assemble", seconds, log, *assemble, folder / "kernel.device_code"
        )
    return folder / "candidate.so"


class Driver:
    """bench/tuning/driver.cpp, which keeps the inputs from one candidate to the next."""

    def __init__(self, *command: str | Path) -> None:
        self.command = command
        self.process: subprocess.Popen[str] | None = None

    @classmethod
    def for_call(cls, case: Case, isa: str, threads: int) -> "Driver":
        device, number = ("cuda", 0) if isa == "cuda" else ("cpu", ISAS.index(isa))
        return cls(PROGRAMS / f"sylvite_tuning_{device}", case.workload, str(threads), str(number))

    def open(self, seconds: float | None) -> list[str]:
        self.process = start(*self.command, errors=subprocess.DEVNULL)
        return self.answer(seconds)

    def close(self) -> None:
        if self.process:
            kill(self.process)
        self.process = None

    def answer(self, seconds: float | None) -> list[str]:
        assert self.process and self.process.stdout
        if not select.select([self.process.stdout], [], [], seconds)[0]:
            self.close()
            raise CandidateError(f"killed after {seconds:.1f} s of running")
        status, _, rest = self.process.stdout.readline().strip().partition(" ")
        if status != "ok":
            self.close()  # A faulty kernel may have spoilt the inputs, or the device.
            raise CandidateError(rest or "crashed, or ran out of memory")
        return rest.split()

    def times(self, library: Path, rounds: int, seconds: float) -> list[tuple[float, float]]:
        """Checks the candidate. Gives the default's seconds and its own, for each round."""
        assert self.process and self.process.stdin
        print(rounds, library, file=self.process.stdin, flush=True)
        numbers = list(map(float, self.answer(seconds)[1:]))
        return list(zip(numbers[::2], numbers[1::2], strict=True))
