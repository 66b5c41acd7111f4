"""Time Sylvite beside PyTorch on the first GPU, and print the ratios."""

import argparse
import sys
from pathlib import Path

import torch

from peers import cuda_table
from peers.binding import Binding
from peers.checking import WrongResultError, check
from peers.ctypes_binding import CtypesBinding, SylviteError
from peers.cuda_timing import copy_bandwidth, take_turn
from peers.timing import median_seconds
from peers.workloads import Workload, matching, read_workloads

ROUNDS = 5


def print_row(workload: Workload, sylvite: Binding, ceiling: float) -> bool:
    """Whether the workload passed its check. A failure does not stop the other workloads."""
    try:
        checked = check(workload, sylvite)
        seconds = median_seconds(checked.calls, ROUNDS, take_turn)
    except (SylviteError, WrongResultError, torch.OutOfMemoryError) as error:
        print(cuda_table.failed_row(workload, error), flush=True)
        return False
    print(cuda_table.row(workload, checked, seconds, ceiling), flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the built libsylvite_shared.so")
    parser.add_argument("workloads", type=Path, help="a file of lines like those of workloads.txt")
    parser.add_argument("--filter", default="", help="a regular expression for workload names")
    arguments = parser.parse_args()
    try:
        workloads = matching(read_workloads(arguments.workloads), arguments.filter)
    except ValueError as error:
        parser.error(str(error))
    if not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} finds no GPU")

    sylvite = CtypesBinding(arguments.library, "cuda")
    ceiling = copy_bandwidth(ROUNDS)
    print(cuda_table.heading(ceiling), flush=True)
    passed = [print_row(each, sylvite, ceiling) for each in workloads]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
