"""Build, test and measure Sylvite. Each command sets up what it needs in .dev/, without root."""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from tools import arm, packages
from tools import dist as release
from tools import lint as linters
from tools.build import Part, build, build_sanitized, compile_commands
from tools.bundle import pack
from tools.kernel_coverage import reaching_every_kernel
from tools.tuning.case import DTYPE_BYTES, EXAMPLES, ISAS, Case, parse_shapes
from tools.tuning.run import SHIPPED, prepare_folder, search
from tools.workspace import (
    BUILD,
    PROCESSORS,
    PYTHON,
    ROOT,
    WORKSPACE,
    own_tuning_folder,
    run,
)

Arguments = argparse.Namespace


def demo(_: Arguments) -> None:
    """Run the three operators at realistic sizes, checked and timed."""
    build("sylvite_demo")
    run(BUILD / "examples" / "sylvite_demo")


def test(arguments: Arguments) -> None:
    """Run the tests. Other options go to ctest, as in `-R matmul`, or to pytest."""
    if arguments.torch and not (arguments.python or arguments.dist):
        sys.exit("dev: --torch chooses the tests' PyTorch, so it needs --python or --dist")
    if arguments.sample and not arguments.arm:
        sys.exit("dev: --sample shortens the tests in emulation, so it needs --arm")
    if arguments.arm:
        arm.test(arguments.sample, arguments.others)
        return
    if arguments.dist:
        test_release(arguments)
        return
    if arguments.python:
        build("sylvite_python", "sylvite_minilm", parts=[Part.PYTHON, Part.TESTS])
        packages.install("peers", "minilm", "onnx", "python-test")
        other_torch = [packages.install_torch(arguments.torch)] if arguments.torch else []
        pytest = PYTHON, "-m", "pytest", f"--rootdir={ROOT}", ROOT / "tests" / "python"
        run(*pytest, *arguments.others, packages=other_torch)
        return
    if arguments.sanitize:
        folder = build_sanitized(arguments.sanitize)
        selection = ["-L", "host|fuzz", f"-j{PROCESSORS}"]
    else:
        build("tests/all", "examples/all", parts=[Part.TESTS])
        folder = BUILD
        # Huge tests run one at a time, for the memory that each takes.
        selection = ["-L", "huge"] if arguments.huge else ["-LE", "huge", f"-j{PROCESSORS}"]
    reporting = ["--output-on-failure", "--no-tests=error", "--progress"]
    ctest = ["ctest", "--test-dir", str(folder), *reporting, *selection, *arguments.others]
    if arguments.sanitize or arguments.others not in ([], ["-L", "cuda"]):
        run(*ctest)
        return
    # Only a whole suite, or the whole of its CUDA part, has to run every kernel.
    part = [*arguments.others[1:], *(["huge"] if arguments.huge else [])]
    with reaching_every_kernel(BUILD, part):
        run(*ctest)


def test_release(arguments: Arguments) -> None:
    build("sylvite", parts=[Part.TESTS])
    folder = WORKSPACE / "dist"
    shutil.rmtree(folder, ignore_errors=True)
    release.make(folder)
    options = [f"--dist={folder}", *([f"--torch={arguments.torch}"] if arguments.torch else [])]
    pytest = PYTHON, "-m", "pytest", f"--rootdir={ROOT}", ROOT / "tests" / "dist"
    run(*pytest, *options, *arguments.others)


def dist(arguments: Arguments) -> None:
    """Make a source archive, a wheel for any recent Linux, and an archive of the C library."""
    build("sylvite")
    release.make(arguments.output)


def install(arguments: Arguments) -> None:
    """Install the archive, the headers, a CMake package and a pkg-config file."""
    build("sylvite")
    run("cmake", "--install", BUILD, "--prefix", arguments.prefix.resolve())


def bench(arguments: Arguments) -> None:
    """Run the benchmarks. Other options go to Google Benchmark, or to bench/compare.py."""
    options = [f"--threads={arguments.threads}", *arguments.others]
    if arguments.torchrec and not arguments.programs:
        sys.exit("dev: --torchrec chooses the peers of whole programs, so it needs --programs")
    if arguments.peers:
        build("sylvite_shared", parts=[Part.BENCH])
        packages.install("peers")
        run(PYTHON, ROOT / "bench" / "compare.py", f"--filter={arguments.filter}", *options)
    elif arguments.programs:
        build(
            "sylvite_programs",
            "sylvite_requests",
            "sylvite_python",
            parts=[Part.BENCH, Part.PYTHON],
        )
        packages.install("peers", "minilm", "onnx", "python-test", "training")
        folders = packages.install_torchrec() if arguments.torchrec else []
        options += [f"--filter={arguments.filter}", *(["--torchrec"] if folders else [])]
        run(PYTHON, ROOT / "bench" / "programs.py", *options, packages=folders)
    elif arguments.torch:
        build("sylvite_python", parts=[Part.PYTHON])
        packages.install("peers")
        run(PYTHON, ROOT / "bench" / "drop_in.py", f"--filter={arguments.filter}", *options)
    else:
        build("sylvite_bench", parts=[Part.BENCH])
        run(BUILD / "bench" / "sylvite_bench", f"--benchmark_filter={arguments.filter}", *options)


def tune(arguments: Arguments) -> None:
    """Search for a faster kernel for one call, and store it for the next build."""
    try:
        case = Case(**{field.name: getattr(arguments, field.name) for field in fields(Case)})
    except ValueError as error:
        sys.exit(f"dev: {error}")
    folder = prepare_folder(arguments.into or own_tuning_folder() or SHIPPED)
    build("sylvite_tuning_cpu", parts=[Part.BENCH])
    if arguments.isa == "cuda" and ROOT / "bench" / "tuning" / "cuda.cpp" in compile_commands():
        build("sylvite_tuning_cuda")
    search(case, arguments.isa, arguments.threads, arguments.budget, folder)


def bundle(arguments: Arguments) -> None:
    """Pack the CUDA tests, the Python package and the benchmarks into one file for a GPU host."""
    parts = [Part.TESTS, Part.BENCH]
    build("sylvite_shared", parts=parts)
    if ROOT / "examples" / "cuda.cpp" not in compile_commands():
        sys.exit("dev: CMake found no CUDA toolkit: install it, put nvcc on PATH, and delete .dev/")
    build("tests/all", "sylvite_cuda_example", "sylvite_cuda_bench", parts=parts)
    packages.install("python-test", "training")
    pack(arguments.output, arguments.python.absolute(), arguments.wheel)


def minilm(arguments: Arguments) -> None:
    """Embed English text with all-MiniLM-L6-v2 in C++, and check it against PyTorch."""
    build("sylvite_minilm", parts=[Part.TESTS])
    packages.install("peers", "minilm")
    text = [f"--text={arguments.text}"] if arguments.text else []
    run(PYTHON, ROOT / "examples" / "minilm" / "minilm.py", *text)


def lint(arguments: Arguments) -> None:
    """Run ruff, mypy, clang-format and clang-tidy."""
    linters.lint(arguments.paths, arguments.fix)


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def release_number(text: str) -> str:
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a version such as 2.11 or 2.14.1")
    return text


def existing_path(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text!r} does not exist")
    return Path(text)


def add_tuning_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    shapes = "; ".join(f"{operator}: {example}" for operator, example in EXAMPLES.items())
    option("operator", choices=EXAMPLES)
    option("--shape", dest="shapes", type=parse_shapes, required=True, metavar="SIZES", help=shapes)
    option("--dtype", type=str.lower, choices=DTYPE_BYTES, default="f32", help="default: f32")
    option("--budget", type=positive_integer, default=90, metavar="SECONDS", help="default: 90")
    option("--isa", type=str.lower, choices=[*ISAS, "cuda"], default="best", help="default: best")
    option("--threads", type=positive_integer, default=PROCESSORS, metavar="N", help="default: all")
    stored = "default: $SYLVITE_TUNING_DIR, or else schedules/tuned/"
    option("--into", type=lambda text: Path(text).expanduser(), metavar="FOLDER", help=stored)
    option("--transpose-b", action="store_true", help="matmul: b's last two sizes are n and k")
    option("--dim", type=int, help="logcumsumexp; default: the last")
    option("--reverse", action="store_true", help="logcumsumexp")
    option("--mode", choices=["sum", "mean", "max"], help="embedding_bag; default: sum")
    option("--skewed", action="store_true", help="embedding_bag: Zipf indices, and one long bag")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[[Arguments], None]) -> argparse.ArgumentParser:
        summary = command.__doc__
        subparser = commands.add_parser(
            command.__name__, help=summary, description=summary, allow_abbrev=False
        )
        subparser.set_defaults(command=command)
        return subparser

    add(demo)

    tests = add(test)
    version = "with --python or --dist: this PyTorch, such as 2.11"
    tests.add_argument("--torch", type=release_number, metavar="VERSION", help=version)
    tests.add_argument("--sample", action="store_true", help="with --arm: a few minutes' worth")
    option = tests.add_mutually_exclusive_group().add_argument
    option("--huge", action="store_true", help="run the huge-tensor tests in place of the others")
    option("--python", action="store_true", help="test the Python package; downloads PyTorch")
    option("--arm", action="store_true", help="cross-compile for AArch64, and test in emulation")
    option("--dist", action="store_true", help="make a release, and install each of its files")
    option("--sanitize", choices=["address", "thread"], help="the host tests, under a sanitizer")

    option = add(install).add_argument
    option("prefix", type=Path, metavar="PREFIX", help="the folder to install into")

    option = add(dist).add_argument
    option("--output", type=Path, default=ROOT / "dist", metavar="FOLDER", help="default: dist/")

    benchmarks = add(bench)
    option = benchmarks.add_mutually_exclusive_group().add_argument
    option("--peers", action="store_true", help="compare with the peers, as a table and a chart")
    option("--programs", action="store_true", help="time whole models beside ONNX Runtime")
    option("--torch", action="store_true", help="compare sylvite.torch with what it replaces")
    option = benchmarks.add_argument
    peers = "with --programs: DLRM beside FBGEMM and TorchRec; downloads another PyTorch"
    option("--torchrec", action="store_true", help=peers)
    option("--filter", default=".", metavar="REGEX", help="only workloads whose names match")
    option("--threads", type=positive_integer, default=PROCESSORS, metavar="N", help="default: all")

    add_tuning_options(add(tune))

    option = add(bundle).add_argument
    archive = WORKSPACE / "sylvite-gpu.pyz"
    option("--output", type=Path, default=archive, metavar="FILE", help="default: %(default)s")
    stable = "builds the package; 3.12 or newer serves every such Python"
    option("--python", type=existing_path, default=PYTHON, metavar="PROGRAM", help=stable)
    option("--wheel", type=existing_path, metavar="FILE", help="the package, from ./dev dist")

    option = add(minilm).add_argument
    option("--text", type=existing_path, metavar="FILE", help="your own text, a sentence a line")

    option = add(lint).add_argument
    option("--fix", action="store_true", help="reformat, and apply ruff's fixes")
    option("paths", nargs="*", type=existing_path, metavar="PATH", help="default: everything")
    return parser


def main() -> None:
    parser = make_parser()
    arguments, others = parser.parse_known_args()
    arguments.others = [word for word in others if word != "--"]
    if arguments.others and arguments.command not in (test, bench):
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    try:
        arguments.command(arguments)
    except subprocess.CalledProcessError as error:
        sys.exit(f"dev: {Path(error.cmd[0]).name} failed with status {error.returncode}")
    except KeyboardInterrupt:
        sys.exit(130)
