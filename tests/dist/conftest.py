import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from tools import conda


def pytest_addoption(parser):
    parser.addoption("--dist", type=Path, required=True, help="what ./dev dist wrote")
    parser.addoption("--torch", help="also install this PyTorch beside the wheel, and use it")


@pytest.fixture
def released(request):
    def find(pattern):
        (file,) = request.config.getoption("--dist").resolve().glob(pattern)
        return file

    return find


@pytest.fixture
def unpacked(released, tmp_path):
    def unpack(pattern):
        with tarfile.open(released(pattern)) as archive:
            archive.extractall(tmp_path / "unpacked")
        (tree,) = (tmp_path / "unpacked").iterdir()
        return tree

    return unpack


@pytest.fixture
def clean_python(tmp_path):
    """Makes an empty environment outside the checkout, and a way to run its Python there."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def create(version):
        python = conda.install(f"python{version}", f"python={version}") / "bin" / "python"
        subprocess.check_call([python, "-m", "venv", tmp_path / "clean"], env=variables)

        def run(*arguments):
            command = [tmp_path / "clean" / "bin" / "python", *arguments]
            return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

        return run

    return create
