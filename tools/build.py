"""The one build folder that all commands share, so that kernels are generated once."""

import json
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from tools import packages
from tools.prerequisites import require_clang, require_python_module, require_toolchain
from tools.workspace import (
    BUILD,
    HALIDE,
    PYTHON,
    ROOT,
    WORKSPACE,
    announce,
    locked,
    own_tuning_folder,
    run,
)

CONFIGURED = BUILD / "configured.json"


class Part(Enum):
    """An optional part of the build, and the package groups that configuring it needs."""

    TESTS = ("test",)
    BENCH = ()
    PYTHON = ("python",)


def configure(wanted: set[Part]) -> None:
    """Parts stay on once configured: turning one off would make Ninja forget its objects."""
    configured = CONFIGURED.exists()
    names, old_tunings = json.loads(CONFIGURED.read_text()) if configured else ([], "")
    folder = own_tuning_folder()
    tunings = str(folder or "")
    parts = [part for part in Part if part in wanted or part.name in names]
    packages.install("build", "halide", *(group for part in parts for group in part.value))
    if configured and len(parts) == len(names) and tunings == old_tunings:
        return
    announce("Configuring")
    CONFIGURED.unlink(missing_ok=True)
    run(
        "cmake",
        f"-S{ROOT}",
        f"-B{BUILD}",
        "--preset=default",
        f"-DHalide_DIR={HALIDE / 'halide' / 'lib64' / 'cmake' / 'Halide'}",
        f"-DPython_EXECUTABLE={PYTHON}",
        f"-DSYLVITE_TUNING_DIR={tunings}",
        *(f"-DSYLVITE_BUILD_{part.name}={'ON' if part in parts else 'OFF'}" for part in Part),
    )
    CONFIGURED.write_text(json.dumps([[part.name for part in parts], tunings]))


def build(*targets: str, parts: Iterable[Part] = ()) -> None:
    wanted = set(parts)
    require_toolchain()
    if Part.PYTHON in wanted:
        require_python_module()
    with locked("build"):  # Two Ninjas in one folder would corrupt it.
        configure(wanted)
        announce(f"Building {', '.join(targets)}")
        run("cmake", "--build", BUILD, "--target", *targets)


def build_sanitized(sanitizer: str) -> Path:
    """The host tests and fuzzers, in a folder of their own, with the main build's kernels."""
    clang = require_clang()
    build("sylvite")
    folder = WORKSPACE / sanitizer
    announce(f"Building with the {sanitizer} sanitizer")
    run(
        "cmake",
        f"-S{ROOT}",
        f"-B{folder}",
        "--preset=sanitizer",
        f"-DCMAKE_C_COMPILER={clang}",
        f"-DCMAKE_CXX_COMPILER={clang.replace('clang', 'clang++')}",
        f"-DSYLVITE_PREBUILT_KERNELS={BUILD / 'kernels'}",
        f"-DSYLVITE_SANITIZER={sanitizer}",
    )
    targets = (f"tests/{tests}/all" for tests in ("host", "fuzz"))
    run("cmake", "--build", folder, "--target", *targets)
    return folder


def compile_commands() -> dict[Path, dict[str, str]]:
    """One entry of the compilation database for each source that the build has."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return {Path(entry["file"]): entry for entry in entries}
