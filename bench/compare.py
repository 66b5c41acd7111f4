"""Time Sylvite beside PyTorch and NumPy, and print the ratios.

Needs the target `sylvite_peers` built, and that build's python/ folder on PYTHONPATH.
"""

import argparse
import os

from peers.workloads import matching, read_workloads


def prepare_environment(threads: int) -> None:
    """Set what the peers read once, as they load."""
    for slows_openblas in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(slows_openblas, None)
    for pool in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{pool}_NUM_THREADS"] = str(threads)
    # Every tensor comes from PyTorch's allocator. This gives the large ones huge pages, as NumPy
    # does for its own temporaries.
    os.environ["THP_MEM_ALLOC_ENABLE"] = "1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for workload names")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=9, help="turns that each contestant gets")
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    try:
        workloads = matching(read_workloads(), arguments.filter)
    except ValueError as error:
        parser.error(str(error))

    prepare_environment(arguments.threads)
    from peers.comparison import compare  # noqa: PLC0415 (loads the peers)

    compare(workloads, arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
