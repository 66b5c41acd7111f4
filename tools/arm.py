"""Cross-compiles for AArch64, with kernels from the usual build, and tests under qemu-user."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from tools.build import build
from tools.kernel_coverage import reaching_every_kernel
from tools.workspace import BUILD, PROCESSORS, ROOT, WORKSPACE, announce, run

FOLDER = WORKSPACE / "arm"
EMULATOR = "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "neoverse-n1"
# Between them these reach every kernel, even with a tenth of their random cases.
SAMPLE = (
    "*Property.*",
    "Variants.*",
    "PackedFormat.*",
    "PackedLinear.AnyCall/*",
    "QuantisedBag.WindowSkipsTheOtherRows/*",
    "Logcumsumexp.OneFiniteEntryIsReturnedExactly/neon",
    "Logcumsumexp.SpecialSequencesAcrossTheSegmentsOfALongRow/neon",
    "LogcumsumexpBackward.HugeMagnitudesAcrossTheSegmentsOfALongRow/neon",
    "LogcumsumexpRuns.LoneFirstEntryIsReturnedExactlyInLaterRunsToo/*",
    "Recurrence.OnlyAZeroStopsWhatIsNotFiniteInALongSequence/neon",
    "Recurrence.SequencesOfManyTilesAreExactOnWholeNumbers/*",
    "ScanNeverFalls.WhereTheSumCreepsPastTheEndOfABinade/neon",
)


def cross_compile() -> None:
    needed = {"aarch64-linux-gnu-g++": "g++-aarch64-linux-gnu", EMULATOR[0]: "qemu-user"}
    for program, package in needed.items():
        if not shutil.which(program):
            sys.exit(f"dev: {program} was not found: install it (Debian: {package})")
    build("sylvite_kernels_neon")
    announce("Building for AArch64")
    kernels = f"-DSYLVITE_PREBUILT_KERNELS={BUILD / 'kernels'}"
    run("cmake", f"-S{ROOT}", f"-B{FOLDER}", "--preset=aarch64", kernels)
    run("cmake", "--build", FOLDER)


def run_sample() -> None:
    """In a few processes, since the emulator takes most of a second to start each."""

    def run_shard(shard: int) -> None:
        settings = f"GTEST_TOTAL_SHARDS={PROCESSORS}", f"GTEST_SHARD_INDEX={shard}"
        tests = FOLDER / "tests" / "sylvite_tests", f"--gtest_filter={':'.join(SAMPLE)}"
        run("env", "SYLVITE_TEST_SAMPLE=1", *settings, *EMULATOR, *tests, "--gtest_brief=1")

    with ThreadPoolExecutor(PROCESSORS) as pool:
        list(pool.map(run_shard, range(PROCESSORS)))


def test(sample: bool, options: list[str]) -> None:
    cross_compile()
    ctest = "ctest", "--test-dir", FOLDER, "--output-on-failure", "--no-tests=error", "--progress"
    with nullcontext() if options else reaching_every_kernel(FOLDER, emulator=EMULATOR):
        if sample:
            run_sample()
        chosen = ["-R", r"^(api|arm|processor)\."] if sample else ["-LE", "huge"]
        run(*ctest, f"-j{PROCESSORS}", *chosen, *options)
