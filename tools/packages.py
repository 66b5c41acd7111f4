"""Installs the groups of pinned packages in requirements/, each when it is first needed."""

import shutil
import venv
from pathlib import Path

from tools.prerequisites import require_venv
from tools.workspace import HALIDE, PYTHON, ROOT, VENV, announce, locked, run

RECEIPTS = VENV / "installed"
# Halide has no wheel for the newest Pythons. Only its library is used, which needs none.
PIP_OPTIONS = {"halide": ["--no-deps", "--python-version=3.13", "--upgrade", f"--target={HALIDE}"]}
TORCH_FOR_FBGEMM = "2.14.1"  # Each release of FBGEMM is built for one of PyTorch.


@locked("packages")
def install(*groups: str) -> None:
    if not RECEIPTS.exists():
        require_venv()
        announce(f"Creating {VENV}")
        venv.create(VENV, clear=True, symlinks=True, with_pip=True)
        RECEIPTS.mkdir()
    for group in groups:
        requirements = ROOT / "tools" / "requirements" / f"{group}.txt"
        pins, receipt = requirements.read_text(), RECEIPTS / group
        if receipt.exists() and receipt.read_text() == pins:
            continue
        announce(f"Installing {', '.join(pins.split())}")
        run(PYTHON, "-m", "pip", "install", *PIP_OPTIONS.get(group, []), "-r", requirements)
        receipt.write_text(pins)


@locked("packages")
def install_torch(version: str) -> Path:
    """Another PyTorch than the pinned one, in a folder of its own. 2.11 means the latest 2.11.x."""
    folder = VENV / f"torch-{version}"
    if not folder.exists():  # pip makes it only once it has every package.
        announce(f"Installing PyTorch {version}")
        run(PYTHON, "-m", "pip", "install", f"--target={folder}", f"torch=={version}.*")
    return folder


def install_torchrec() -> list[Path]:
    """The folders of FBGEMM and TorchRec, and of the PyTorch that they need."""
    requirements, folder = ROOT / "tools" / "requirements" / "torchrec.txt", VENV / "torchrec"
    pins, receipt = requirements.read_text(), folder / requirements.name
    with locked("packages"):
        if not (receipt.exists() and receipt.read_text() == pins):
            announce(f"Installing {', '.join(pins.split())}")
            shutil.rmtree(folder, ignore_errors=True)
            # TorchRec itself would ask for FBGEMM's build for GPUs.
            pip = PYTHON, "-m", "pip", "install", "--no-deps", f"--target={folder}"
            run(*pip, "-r", requirements)
            receipt.write_text(pins)
    return [folder, install_torch(TORCH_FOR_FBGEMM)]
