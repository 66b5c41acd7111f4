"""pip finds what a build from source needs. tests/dist/ has the tests of the finished wheel.

SYLVITE_NEWEST_PYTHON may name another interpreter to try, such as one that Halide has no wheel for.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NEWEST_PYTHON = os.environ.get("SYLVITE_NEWEST_PYTHON", sys.executable)


def in_a_clean_environment(python, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.check_call([python, "-m", "venv", folder / "clean"], env=environment)

    def run(*arguments):
        command = [folder / "clean" / "bin" / "python", *arguments]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    return run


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
