"""A wheel works in a clean environment outside the checkout, with neither Halide nor PyTorch."""

import os
import subprocess
import sys
import venv
from pathlib import Path
from zipfile import ZipFile

import sylvite

ROOT = Path(__file__).parents[2]
SCRIPT = """
import importlib.util, numpy, sylvite
assert not any(map(importlib.util.find_spec, ["halide", "torch"]))
print(sylvite.__version__, sylvite.matmul(numpy.ones(3), numpy.ones(3)))
"""


def test_a_wheel_installs_and_runs(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    kernels = f"cmake.define.SYLVITE_PREBUILT_KERNELS={ROOT / '.dev' / 'build' / 'kernels'}"
    unoptimised = "cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"  # Only the packaging is in question.
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-C", kernels, "-C", unoptimised, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {"sylvite/py.typed", "sylvite/_core.pyi", "sylvite/distributed/__init__.py"} <= names

    venv.create(tmp_path / "clean")
    python = tmp_path / "clean" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", wheel)
    assert run(python, "-c", SCRIPT).split() == [sylvite.__version__, "3.0"]


def test_pip_finds_halide_from_an_environment_that_has_none(tmp_path):
    """Generating the kernels again would take minutes, so this only configures."""
    venv.create(tmp_path / "clean", with_pip=True)
    pip = tmp_path / "clean" / "bin" / "python", "-m", "pip"
    build = tmp_path / "build"
    settings = f"-Cbuild-dir={build}", "-Cbuild.targets=help", "-Cinstall.components=none"
    subprocess.check_call([*pip, "wheel", "--no-deps", *settings, ROOT], cwd=tmp_path)
    assert "sylvite_generate_matmul" in str(list((build / "generators").rglob("*")))
