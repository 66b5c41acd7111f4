"""What ./dev cannot install without root. Each lack is one line that says what to install."""

import importlib.util
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path


def require_toolchain() -> None:
    packages = {
        shlex.split(os.environ.get("CXX") or "c++")[0]: "a C++ compiler (Debian: g++)",
        shlex.split(os.environ.get("CC") or "cc")[0]: "a C compiler (Debian: gcc)",
        **dict.fromkeys(("ar", "ld", "nm", "objcopy"), "binutils"),
        "git": "git",
    }
    for program, package in packages.items():
        if not shutil.which(program):
            sys.exit(f"dev: {program} was not found: install {package}")


def require_clang() -> str:
    """The newest that is installed. Older ones cannot compile libstdc++'s ranges."""
    for version in range(30, 15, -1):
        if shutil.which(clang := f"clang-{version}"):
            return clang
    sys.exit("dev: install clang-16 or a newer one (Debian: clang-19 and libclang-rt-19-dev)")


def require_venv() -> None:
    if not importlib.util.find_spec("ensurepip"):
        sys.exit("dev: this Python has no ensurepip: install it (Debian: python3-venv)")


def require_python_module() -> None:
    if sys.version_info < (3, 11):
        sys.exit("dev: NumPy needs a newer Python: install Python 3.11 or newer")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit("dev: Python.h was not found: install Python's headers (Debian: python3-dev)")
