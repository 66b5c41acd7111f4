"""The one build folder that all commands share, so that kernels are generated once."""

import json
import sys
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from tools import packages
from tools.prerequisites import lack_for_python_module, require_toolchain
from tools.workspace import BUILD, PYTHON, ROOT, VENV, announce, own_tuning_folder, run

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
    packages.install("build", *(group for part in parts for group in part.value))
    if configured and len(parts) == len(names) and tunings == old_tunings:
        return
    announce("Configuring")
    CONFIGURED.unlink(missing_ok=True)
    run(
        "cmake",
        f"-S{ROOT}",
        f"-B{BUILD}",
        "--preset=default",
        f"-DCMAKE_PREFIX_PATH={VENV}",
        f"-DPython_EXECUTABLE={PYTHON}",
        f"-DSYLVITE_TUNING_DIR={tunings}",
        *(f"-DSYLVITE_BUILD_{part.name}={'ON' if part in parts else 'OFF'}" for part in Part),
    )
    CONFIGURED.write_text(json.dumps([[part.name for part in parts], tunings]))


def build(*targets: str, parts: Iterable[Part] = ()) -> None:
    wanted = set(parts)
    require_toolchain()
    if Part.PYTHON in wanted and (lack := lack_for_python_module()):
        sys.exit(f"dev: {lack}")
    configure(wanted)
    announce(f"Building {', '.join(targets)}")
    run("cmake", "--build", BUILD, "--target", *targets)


def compile_commands() -> dict[Path, dict[str, str]]:
    """One entry of the compilation database for each source that the build has."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return {Path(entry["file"]): entry for entry in entries}
