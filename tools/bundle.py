"""Packs all that a card can test into a Python zip application. bench/bundle/ is what it runs."""

import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipapp
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.workspace import BUILD, PYTHON, ROOT, WORKSPACE, announce, run

MOST_MEGABYTES = 50
# glibc and the driver must be the machine's own, and cuBLAS is too large to take along.
LEFT_TO_THE_MACHINE = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|cuda|cublas|cublasLt))\.so")
# Pure Python, and what the tests and training programs need besides PyTorch and NumPy.
CARRIED_MODULES = "pytest _pytest py pluggy iniconfig packaging pygments mambapy minGRU_pytorch"
COMPILED = shutil.ignore_patterns("__pycache__")


def programs() -> list[Path]:
    return [
        BUILD / "examples" / "sylvite_cuda_example",
        BUILD / "bench" / "sylvite_cuda_bench",
        BUILD / "bench" / "libsylvite_shared.so",
        BUILD / "tests" / "sylvite_tests",
        BUILD / "tests" / "cuda" / "sylvite_cuda_tests",
    ]


def needed_libraries(binaries: list[Path]) -> set[Path]:
    # With this variable, ldd could name a simulator's libraries.
    variables = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    listing = subprocess.check_output(["ldd", *binaries], env=variables, text=True)
    needed = re.findall(r"^\t(\S+) => (.+?)(?: \(0x\w+\))?$", listing, re.MULTILINE)
    paths = {name: Path(path) for name, path in needed if not LEFT_TO_THE_MACHINE.match(name)}
    if missing := [name for name, path in paths.items() if not path.is_absolute()]:
        sys.exit(f"dev: ldd does not find {', '.join(missing)}")
    return set(paths.values())


def pack_programs(binaries: list[Path], archive: Path) -> None:
    """Each holds the same kernels, which a window longer than a program stores only once."""
    window = {"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": 32 << 20}
    with lzma.open(archive, "w", filters=[window]) as file, tarfile.open(None, "w", file) as tar:
        for binary in binaries:
            tar.add(binary, binary.name)


def build_package(folder: Path, python: Path) -> None:
    """From Python 3.12 on, the package's module keeps to the stable ABI."""
    announce(f"Building the package with {python}")
    settings = (
        f"-Ccmake.define.SYLVITE_PREBUILT_KERNELS={BUILD / 'kernels'}",
        f"-Cbuild-dir={WORKSPACE / 'bundle' / '{wheel_tag}'}",
    )
    pip = PYTHON, "-m", "pip", f"--python={python}", "install", "--no-deps", "--no-compile"
    run(*pip, f"--target={folder}", *settings, ROOT)
    if not (folder / "sylvite" / "_core.abi3.so").exists():
        announce("Only that version of Python can load it. With --python, name 3.12 or newer")


def gather_python(folder: Path, python: Path, wheel: Path | None) -> None:
    if wheel:
        shutil.unpack_archive(wheel, folder, "zip")
    else:
        build_package(folder, python)
    (installed,) = PYTHON.parents[1].glob("lib/python*/site-packages")
    for name in CARRIED_MODULES.split():
        if (installed / name).is_dir():
            shutil.copytree(installed / name, folder / name, ignore=COMPILED)
        else:
            shutil.copy(installed / f"{name}.py", folder)


def gather(root: Path, python: Path, wheel: Path | None) -> None:
    bench, binaries = ROOT / "bench", programs()
    folders = {
        ".": [bench / "compare_cuda.py", bench / "train_cuda.py", bench / "workloads.txt"],
        "bundle": list(bench.glob("bundle/*.py")),
        "peers": list(bench.glob("peers/*.py")),
        "training": list(bench.glob("training/*.py")),
        "lib": list(needed_libraries(binaries)),
    }
    for folder, files in folders.items():
        (root / folder).mkdir(exist_ok=True)
        for file in files:
            shutil.copy(file, root / folder)
    pack_programs(binaries, root / "bin.tar.xz")
    shutil.copytree(ROOT / "tests" / "python", root / "tests", ignore=COMPILED)
    gather_python(root / "python", python, wheel)
    describe = ["git", "describe", "--always", "--dirty"]
    revision = subprocess.run(describe, cwd=ROOT, capture_output=True, text=True, check=False)
    (root / "revision.txt").write_text(revision.stdout or "revision unknown")


def pack(archive: Path, python: Path, wheel: Path | None) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as root:
        gather(Path(root), python, wheel)
        zipapp.create_archive(
            root, archive, "/usr/bin/env python3", main="bundle.main:main", compressed=True
        )
    megabytes = archive.stat().st_size / 1e6
    if megabytes >= MOST_MEGABYTES:
        sys.exit(f"dev: {archive} is {megabytes:.1f} MB, but should be under {MOST_MEGABYTES}")
    announce(f"Wrote {archive}, {megabytes:.1f} MB. On a GPU machine: python3 {archive.name}")
