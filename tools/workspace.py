"""Where ./dev keeps things, and how it runs the programs that it has installed."""

import fcntl
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORKSPACE = ROOT / ".dev"
VENV = WORKSPACE / "venv"
BUILD = WORKSPACE / "build"
HALIDE = VENV / "halide"
PYTHON = VENV / "bin" / "python"
PROCESSORS = len(os.sched_getaffinity(0))


def own_tuning_folder() -> Path | None:
    named = os.environ.get("SYLVITE_TUNING_DIR")
    return Path(named).expanduser().resolve() if named else None


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Waits for any other ./dev that holds the lock of this name."""
    WORKSPACE.mkdir(exist_ok=True)
    with (WORKSPACE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def announce(step: str) -> None:
    print(f"==> {step}", flush=True)


def environment(*packages: Path) -> dict[str, str]:
    """Python finds what is in the folders `packages` before what the venv has."""
    path = os.pathsep.join([str(VENV / "bin"), *os.get_exec_path()])
    python_path = os.pathsep.join(map(str, [BUILD / "python", *packages]))
    return {**os.environ, "PATH": path, "PYTHONPATH": python_path}


def run(*command: str | Path, packages: Iterable[Path] = ()) -> None:
    subprocess.run(command, env=environment(*packages), check=True)
