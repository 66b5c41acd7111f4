"""Installs what PyPI lacks, from conda-forge: other Pythons, and a compiler for older systems."""

import shutil
import sys
from pathlib import Path

from tools.workspace import WORKSPACE, announce, locked, run


@locked("conda")
def install(name: str, *specifications: str) -> Path:
    """An environment of its own, which is made again only if the specifications change."""
    prefix, wanted = WORKSPACE / name, " ".join(specifications)
    receipt = prefix / "installed.txt"
    if receipt.exists() and receipt.read_text() == wanted:
        return prefix
    if not shutil.which("micromamba"):
        sys.exit(f"dev: micromamba was not found, and is needed for {wanted}: install it")
    announce(f"Installing {wanted}")
    shutil.rmtree(prefix, ignore_errors=True)
    only_conda_forge = "--override-channels", "--channel=conda-forge"
    run("micromamba", "create", "-yq", f"--prefix={prefix}", *only_conda_forge, *specifications)
    receipt.write_text(wanted)
    return prefix
