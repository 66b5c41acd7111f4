"""Runs one step within a time limit, and keeps what it printed however it ends."""

import os
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bundle.machine import packaged_cublas
from bundle.steps import Step

TEST_VERDICT = re.compile(r"^\[ +(OK|FAILED|SKIPPED) +\] \S+.* \(\d+ ms\)$", re.MULTILINE)
TEST_HEADING = re.compile(r"^(\[[-=]+\]|\[  PASSED  \]|Note: |Running main).*\n+", re.MULTILINE)
# Left out of the results. A test that hung or crashed keeps its RUN line.
QUIET_PASS = re.compile(r"^\[ RUN +\].*\n\[ +OK \].*\n", re.MULTILINE)
SKIPPED_TEST = re.compile(
    r"^\[ RUN +\].*\n.*: Skipped\n((?:(?!\[).*\n)*)\[  SKIPPED \].*\n", re.MULTILINE
)
SKIPPED_LIST = re.compile(r"^\[  SKIPPED \].*\n", re.MULTILINE)
PYTEST_TOTALS = re.compile(r"^(\d+ (?:passed|failed|skipped).*) in [\d.]+s", re.MULTILINE)
LONGEST_OUTPUT = 50_000


@dataclass(frozen=True)
class Outcome:
    failed: bool
    summary: str
    output: str = ""


def environment(step: Step, shard: int, root: Path) -> dict[str, str]:
    # The user's own folders come first: they may hold a simulator.
    folders = [os.environ.get("LD_LIBRARY_PATH"), *(each.parent for each in packaged_cublas())]
    if step.command[0] != sys.executable:  # PyTorch brings its own C++ library.
        folders.append(root / "lib")
    return os.environ | {
        "LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder),
        "PYTHONPATH": f"{root / 'python'}:{root / 'tests'}",
        "GTEST_TOTAL_SHARDS": str(step.shards),
        "GTEST_SHARD_INDEX": str(shard),
    }


def start(step: Step, shard: int, root: Path, log: Path) -> subprocess.Popen[bytes]:
    with log.open("w") as file:
        variables = environment(step, shard, root)
        return subprocess.Popen(step.command, env=variables, stdout=file, stderr=file)


def trouble(process: subprocess.Popen[bytes], deadline: float) -> str | None:
    try:
        status = process.wait(deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        process.kill()  # Not waited for: one that is stuck in the driver may never end.
        return "stopped at its time limit"
    if status < 0:
        return f"ended by signal {-status}"
    return f"exit status {status}" if status else None


def condensed(output: str) -> str:
    """Of the tests that passed, nothing is left; of those that skipped, each reason and a count."""
    reasons = Counter(message.partition("\n")[0] for message in SKIPPED_TEST.findall(output))
    for noise in (SKIPPED_TEST, SKIPPED_LIST, TEST_HEADING, QUIET_PASS):
        output = noise.sub("", output)
    counts = (f"{count} skipped: {reason}" for reason, count in reasons.most_common())
    return "\n".join([output.strip(), *counts]).strip()


def run(step: Step, root: Path, seconds: float) -> Outcome:
    deadline = time.monotonic() + seconds
    logs = [root / f"{step.name} {shard}.log" for shard in range(step.shards)]
    try:
        processes = [start(step, shard, root, log) for shard, log in enumerate(logs)]
    except OSError as error:
        return Outcome(True, f"FAILED: {error}")
    troubles = sorted(set(filter(None, (trouble(process, deadline) for process in processes))))

    output = "".join(log.read_text(errors="replace") for log in logs)
    verdicts = Counter(TEST_VERDICT.findall(output))
    summary = f"FAILED: {', '.join(troubles)}" if troubles else "ok"
    if "[==========]" in output:
        counts = (
            f"{verdicts[verdict]} {verdict.lower()}" for verdict in ("OK", "FAILED", "SKIPPED")
        )
        summary += f" (tests: {', '.join(counts)})"
    elif totals := PYTEST_TOTALS.search(output):
        summary += f" (tests: {totals[1]})"
    output = condensed(output)
    if len(output) > LONGEST_OUTPUT:
        output = f"{output[: LONGEST_OUTPUT // 2]}\n[...]\n{output[-LONGEST_OUTPUT // 2 :]}"
    return Outcome(bool(troubles), summary, output)
