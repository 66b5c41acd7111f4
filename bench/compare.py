"""Time Sylvite beside PyTorch, NumPy, JAX and oneDNN, and print the ratios.

Needs the target `sylvite_shared` built.
"""

import argparse
import os
from pathlib import Path

from peers import draws
from peers.workloads import Workload, matching, read_workloads

HELD_TO_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
}


def prepare_environment(threads: int, avx2: bool) -> None:
    """Set what the peers read once, as they load."""
    for slows_openblas in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(slows_openblas, None)
    for pool in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{pool}_NUM_THREADS"] = str(threads)
    # JAX takes a thread for each processor that it may run on.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ.update(JAX_ENABLE_X64="1", JAX_PLATFORMS="cpu")
    # This gives PyTorch's large results and temporaries huge pages, as NumPy's and a trial's have.
    os.environ["THP_MEM_ALLOC_ENABLE"] = "1"
    os.environ.update(HELD_TO_AVX2 if avx2 else {})


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--filter", default="", help="a regular expression for workload names")
    option("--threads", type=int, default=len(os.sched_getaffinity(0)))
    option("--rounds", type=int, default=9, help="turns that each contestant gets")
    option(
        "--seeds",
        type=int,
        nargs="+",
        default=draws.RECORDED_SEEDS,
        metavar="N",
        help="for --sweep",
    )
    option("--avx2", action="store_true", help="hold Sylvite and the peers to AVX2")
    workspace = Path(__file__).parents[1] / ".dev"
    results, library = workspace / "results", workspace / "build/bench/libsylvite_shared.so"
    option("--library", type=Path, default=library, metavar="FILE", help="default: %(default)s")
    option("--output", type=Path, default=results, metavar="FOLDER", help="default: %(default)s")
    option = parser.add_mutually_exclusive_group().add_argument
    option("--sweep", action="store_true", help="run random shapes in place of the workloads")
    option("--widths", action="store_true", help="run sums of bags at every width up to 512")
    option("--growth", action="store_true", help="compare each workload with ten times its size")
    return parser


def chosen_workloads(arguments: argparse.Namespace) -> list[Workload]:
    if arguments.sweep:
        return draws.random_workloads(arguments.seeds)
    return draws.every_width() if arguments.widths else read_workloads()


def main() -> None:
    parser = make_parser()
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    prepare_environment(arguments.threads, arguments.avx2)
    # These load the peers.
    from peers import comparison, growth, machine, saving, sweep, trial  # noqa: PLC0415

    try:
        workloads = matching(chosen_workloads(arguments), arguments.filter)
    except ValueError as error:
        parser.error(str(error))
    library = trial.Library(arguments.library, threads=arguments.threads, avx2=arguments.avx2)
    if arguments.growth:
        growth.print_growth(workloads, library, arguments.rounds)
        return
    ceilings = machine.measure_machine(library)
    if arguments.sweep or arguments.widths:
        results = sweep.sweep(workloads, ceilings, library)
    else:
        results = comparison.compare(workloads, ceilings, library, arguments.rounds)
    saving.save(results, arguments.output)


if __name__ == "__main__":
    main()
