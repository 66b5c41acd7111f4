"""Time Sylvite beside PyTorch on the first GPU, and print the ratios."""

import argparse
import sys
from pathlib import Path

import torch

from peers import cuda_table
from peers.checking import check
from peers.cuda_timing import copy_bandwidth, take_turn
from peers.timing import median_seconds
from peers.trial import Library, TrialError
from peers.workloads import Workload, matching, read_workloads

ROUNDS = 5


def print_row(workload: Workload, library: Library, ceiling: float) -> bool:
    """Whether the workload passed its check. A failure does not stop the other workloads."""
    torch.cuda.empty_cache()  # A trial's arrays do not come from PyTorch's allocator.
    try:
        checked = check(workload, library)
        seconds = median_seconds(checked.calls, ROUNDS, take_turn)
    except (TrialError, torch.OutOfMemoryError) as error:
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

    library = Library(arguments.library, on_cuda=True)
    ceiling = copy_bandwidth(ROUNDS)
    print(cuda_table.heading(ceiling), flush=True)
    passed = [print_row(each, library, ceiling) for each in workloads]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
