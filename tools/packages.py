"""Installs the groups of pinned packages in requirements/, each when it is first needed."""

import venv

from tools.prerequisites import require_venv
from tools.workspace import PYTHON, ROOT, VENV, announce, locked, run

RECEIPTS = VENV / "installed"
# Only Halide's Python bindings use its dependencies.
PIP_OPTIONS = {"build": ["--no-deps"]}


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
