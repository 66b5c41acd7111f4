"""One tuning run: tries candidates until the budget is spent, and stores each winner at once."""

import json
import os
import signal
import sys
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path
from time import monotonic

from tools.tuning import format_1
from tools.tuning.candidates import Candidate, candidates
from tools.tuning.case import Case
from tools.tuning.outcome import Outcome, table
from tools.tuning.processes import CandidateError, Driver, compile_candidate
from tools.tuning.recipe import BadResultError, write_json
from tools.workspace import ROOT, WORKSPACE, announce, own_tuning_folder

SHIPPED = ROOT / "schedules" / "tuned"
# The best of many short measurements is partly lucky, so a longer one has to confirm it.
ROUNDS, CONFIRMING_ROUNDS = 7, 31
SHARE_FOR_COMPILING = 1 / 3  # Of the budget, for one candidate.
LEAST_SECONDS = 2  # No candidate is begun with less.


class Run:
    def __init__(self, case: Case, isa: str, threads: int, folder: Path) -> None:
        self.case, self.isa, self.threads = case, isa, threads
        self.driver = Driver.for_call(case, isa, threads)
        self.can_run, self.default_kernel = True, ""
        self.set_up()
        self.can_time = self.can_run and not (isa == "cuda" and "CUDA_SIM" in os.environ)

        self.result = folder / f"{case.stem(self.isa)}.json"
        # Only the same run, of the same build, carries on from a journal.
        program = Path(self.driver.command[0])
        built = sha256(program.read_bytes()).hexdigest() if self.can_run else ""
        identity = repr((case, self.isa, threads, self.result.resolve(), built, self.can_time))
        self.work = WORKSPACE / "tuning" / sha256(identity.encode()).hexdigest()[:16]
        self.journal = self.work / "journal.json"
        entries = json.loads(self.journal.read_text()) if self.journal.exists() else []
        self.outcomes = [Outcome(**entry) for entry in entries]

    def set_up(self) -> None:
        announce("Making the inputs, and checking the default")
        began = monotonic()
        try:
            self.default_kernel, isa, seconds = self.driver.open(None)
        except (CandidateError, FileNotFoundError) as error:
            if self.isa != "cuda":
                sys.exit(f"dev: cannot run this call: {error}")
            print(f"Candidates will be compiled but not run, for want of a GPU: {error}")
            self.can_run = False
            return
        self.isa = "cuda" if self.isa == "cuda" else isa
        self.default_seconds, self.set_up_seconds = float(seconds), monotonic() - began

    @property
    def best(self) -> Outcome | None:
        winners = (each for each in self.outcomes if each.note == "confirmed")
        return max(winners, key=lambda each: each.speedup, default=None)

    def measure(self, name: str, library: Path, rounds: int, deadline: float) -> Outcome:
        def left(most: float) -> float:
            return max(min(most, deadline - monotonic()), 0)

        if not self.driver.process:
            self.driver.open(left(10 * self.set_up_seconds + LEAST_SECONDS))
        ample = LEAST_SECONDS + 3 * self.set_up_seconds + 20 * rounds * self.default_seconds
        times = self.driver.times(library, rounds, left(ample))
        return (
            Outcome.of(name, times) if times else Outcome(name, "correct; only a GPU can time it")
        )

    def attempt(self, candidate: Candidate, compile_seconds: float, deadline: float) -> Outcome:
        recipe = candidate.recipe(self.case, self.isa)
        library = compile_candidate(recipe, self.work / recipe.check, compile_seconds)
        if not self.can_run:
            return Outcome(candidate.name, "compiled")
        outcome = self.measure(candidate.name, library, ROUNDS * self.can_time, deadline)
        to_beat = self.best.speedup if self.best else 1.02
        if outcome.speedup <= to_beat:
            return outcome
        outcome = self.measure(candidate.name, library, CONFIRMING_ROUNDS, deadline)
        if not outcome.wins or outcome.speedup <= to_beat:
            return outcome
        figures = {key: float(f"{getattr(outcome, key):.3g}") for key in ("seconds", "speedup")}
        measured = {"call": self.case.workload.strip(), "threads": self.threads, **figures}
        write_json(self.result, recipe.as_json() | {"measured": measured})
        return replace(outcome, note="confirmed")

    def untried(self) -> list[Candidate]:
        """An earlier run's winner comes first, so that only a better one replaces it."""
        tried = {outcome.name for outcome in self.outcomes}
        every = candidates(self.case, self.isa, self.threads)
        untried = [each for each in every if each.name not in tried]
        try:
            stored = format_1.read(self.result)
        except BadResultError:
            return untried

        def is_stored(candidate: Candidate) -> bool:
            recipe = candidate.recipe(self.case, self.isa)
            return replace(recipe, algorithms=stored.algorithms) == stored

        return sorted(untried, key=is_stored, reverse=True)

    def search(self, budget: float) -> int:
        """Returns how many candidates are left."""
        untried, done = self.untried(), len(self.outcomes)
        total = done + len(untried)
        announce(f"Trying {len(untried)} candidates for {self.isa}, for up to {budget:g} s")
        deadline = monotonic() + budget
        for number, candidate in enumerate(untried, done + 1):
            if (left := deadline - monotonic()) < LEAST_SECONDS:
                break
            most = max(budget * SHARE_FOR_COMPILING, 5 * LEAST_SECONDS)
            try:
                outcome = self.attempt(candidate, min(left, most), deadline)
            except CandidateError as error:
                if monotonic() >= deadline and number > done + 1:  # The next run starts with it.
                    break
                outcome = Outcome(candidate.name, str(error))
            self.outcomes.append(outcome)
            write_json(self.journal, list(map(asdict, self.outcomes)))
            left = deadline - monotonic()
            print(f"[{number}/{total}, {left:.0f} s left] {outcome.line()}", flush=True)
        return total - len(self.outcomes)

    def report(self) -> None:
        print(f"\n{table(self.default_kernel, self.outcomes)}\n")
        if self.best:
            print(f"Stored {self.best.name} in {self.result}")
            is_read = self.result.parent.resolve() in (SHIPPED, own_tuning_folder())
            condition = "" if is_read else ", if SYLVITE_TUNING_DIR names that folder"
            print(f"The next build compiles it in{condition}.")
        elif any(each.seconds for each in self.outcomes):
            print("No candidate beat the default by more than the noise, so nothing was stored.")
        else:
            print("No candidate was timed, so nothing was stored.")


def prepare_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"dev: cannot make the folder {folder}: {error.strerror}")
    if not os.access(folder, os.W_OK):
        sys.exit(f"dev: cannot write to the folder {folder}")
    return folder


def search(case: Case, isa: str, threads: int, budget: float, folder: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run, finished = Run(case, isa, threads, folder), False
    try:
        finished = run.search(budget) == 0
    finally:
        run.driver.close()
        run.report()
        if finished:
            run.journal.unlink(missing_ok=True)
        else:
            print("Some candidates are left. The same command carries on with them.")
