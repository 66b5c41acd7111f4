"""Test and measure Sylvite on the first GPU, and write one results file.

Run it with the Python that has PyTorch. It unpacks itself under TMPDIR.
"""

import argparse
import shutil
import sys
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from bundle.machine import SIMULATED, Card, describe, find_card
from bundle.report import report
from bundle.running import Outcome, run
from bundle.sizing import scaled, shrunk
from bundle.steps import FIRST_SECONDS, all_steps
from peers.workloads import Workload, read_workloads

QUICK_LARGEST_SIZE = 12
QUICK_CACHE_BYTES = 16 << 10
SECONDS_TO_CLEAN_UP = 5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--results", type=Path, default="sylvite-results.md", help="default: %(default)s")
    option("--minutes", type=float, default=9.5, help="the time limit; default: %(default)s")
    option("--only", default="", metavar="TEXT", help="only steps whose names hold this text")
    option("--without", nargs="+", default=[], metavar="TEXT", help="and none of these")
    option("--quick", action="store_true", help="tiny workloads, and no huge-tensor tests")
    return parser.parse_args()


def unpack(root: Path) -> None:
    with ZipFile(sys.path[0]) as archive:
        archive.extractall(root)
    shutil.unpack_archive(root / "bin.tar.xz", root / "bin")


def sized_workloads(root: Path, card: Card, quick: bool) -> list[Workload]:
    listed = read_workloads(root / "workloads.txt")
    workloads = [workload for workload in listed if "cpu_only" not in workload.settings]
    if quick:
        workloads = [shrunk(workload, QUICK_LARGEST_SIZE) for workload in workloads]
    cache_bytes = QUICK_CACHE_BYTES if quick else card.cache_bytes
    scalable = (workload for workload in workloads if "latency" not in workload.settings)
    return [scaled(workload, cache_bytes) for workload in scalable] + workloads


def run_all(arguments: argparse.Namespace, root: Path) -> bool:
    started = time.monotonic()
    deadline = started + 60 * arguments.minutes - SECONDS_TO_CLEAN_UP
    try:
        card = find_card()
    except OSError as error:
        arguments.results.write_text(f"# Sylvite did not run\n\nNo usable GPU: {error}\n")
        raise OSError(f"no usable GPU: {error}") from None
    unpack(root)
    workloads = sized_workloads(root, card, arguments.quick)
    steps = all_steps(root, workloads, huge=not arguments.quick)
    steps = [step for step in steps if arguments.only in step.name]
    steps = [step for step in steps if not any(text in step.name for text in arguments.without)]
    if not steps:
        sys.exit(f"no step's name holds {arguments.only!r}")
    facts = {
        "Sylvite": (root / "revision.txt").read_text().strip(),
        "Date": datetime.now().astimezone().isoformat(timespec="minutes"),
        "Sizes": "tiny, so that speeds say nothing" if arguments.quick else "full",
        **describe(card),
    }

    # The file is whole at every moment, and time that one step leaves goes to the later ones.
    outcomes = {step.name: Outcome(True, "not finished") for step in steps}
    arguments.results.write_text(report(facts, outcomes, workloads))
    first_deadline = deadline if SIMULATED else min(deadline, started + FIRST_SECONDS)
    for i, step in enumerate(steps):
        rivals = [later for later in steps[i:] if later.is_first == step.is_first]
        share = step.weight / sum(each.weight for each in rivals)
        left = (first_deadline if step.is_first else deadline) - time.monotonic()
        outcomes[step.name] = run(step, root, share * left)
        arguments.results.write_text(report(facts, outcomes, workloads))
        print(f"{step.name}: {outcomes[step.name].summary}", flush=True)
    print(f"The results are in {arguments.results}")
    return not any(outcome.failed for outcome in outcomes.values())


def main() -> None:
    arguments = parse_arguments()
    try:
        with TemporaryDirectory(prefix="sylvite-") as root:
            sys.exit(0 if run_all(arguments, Path(root)) else 1)
    except OSError as error:
        sys.exit(f"sylvite: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
