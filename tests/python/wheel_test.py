"""A wheel works in a clean environment outside the checkout, with neither Halide nor PyTorch.

SYLVITE_NEWEST_PYTHON may name another interpreter to build with. From 3.12 on, the module is then
compiled against Python's limited API.
"""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

import sylvite

ROOT = Path(__file__).parents[2]
NEWEST_PYTHON = os.environ.get("SYLVITE_NEWEST_PYTHON", sys.executable)
SCRIPT = """
import importlib.util, numpy, sylvite
assert not any(map(importlib.util.find_spec, ["halide", "torch"]))
print(sylvite.__version__, sylvite.matmul(numpy.ones(3), numpy.ones(3)))
"""
NOTICES = {
    "LICENSE": "Apache License",
    "LICENSE.Halide": "MIT CSAIL",
    "LICENSE.nanobind": "Wenzel Jakob",
    "LICENSE.robin-map": "Thibaut Goetghebuer-Planchon",
}


def in_a_clean_environment(python, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.check_call([python, "-m", "venv", folder / "clean"], env=environment)

    def run(*arguments):
        command = [folder / "clean" / "bin" / "python", *arguments]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    return run


def test_a_wheel_installs_and_runs(tmp_path):
    run = in_a_clean_environment(NEWEST_PYTHON, tmp_path)
    kernels = f"-Ccmake.define.SYLVITE_PREBUILT_KERNELS={ROOT / '.dev' / 'build' / 'kernels'}"
    unoptimised = "-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"  # Only the packaging is in question.
    run("-m", "pip", "wheel", "--no-deps", kernels, unoptimised, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
        for name, holder in NOTICES.items():
            notice = archive.read(f"sylvite-{sylvite.__version__}.dist-info/licenses/{name}")
            assert holder in notice.decode()
    assert {"sylvite/py.typed", "sylvite/_core.pyi", "sylvite/distributed/__init__.py"} <= names
    is_limited = run("-c", "import sys; print(sys.version_info >= (3, 12))") == "True\n"
    assert ("sylvite/_core.abi3.so" in names, "cp312-abi3" in wheel.name) == (is_limited,) * 2

    run("-m", "pip", "install", wheel)
    assert run("-c", SCRIPT).split() == [sylvite.__version__, "3.0"]


def configure_with_pip(python, folder, *settings):
    """Generating the kernels again would take minutes, so this only configures."""
    build = folder / "build"
    settings += f"-Cbuild-dir={build}", "-Cbuild.targets=help", "-Cinstall.components=none"
    in_a_clean_environment(python, folder)("-m", "pip", "wheel", "--no-deps", *settings, ROOT)
    return build


@pytest.mark.parametrize("python", dict.fromkeys([sys.executable, NEWEST_PYTHON]))
def test_pip_finds_halide_from_an_environment_that_has_none(python, tmp_path):
    build = configure_with_pip(python, tmp_path)
    assert "sylvite_generate_matmul" in str(list((build / "generators").rglob("*")))
    assert (build / "kernels" / "cuda").is_dir()


def test_pip_can_leave_out_the_cuda_kernels(tmp_path):
    build = configure_with_pip(sys.executable, tmp_path, "-Ccmake.define.SYLVITE_CUDA=OFF")
    assert (build / "kernels" / "avx2").is_dir()
    assert not (build / "kernels" / "cuda").exists()
