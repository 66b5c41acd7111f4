"""Checks that a run of the tests reached every kernel."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from tools.workspace import announce, run


@contextmanager
def reaching_every_kernel(
    build: Path, part: Iterable[str] = (), emulator: Iterable[str] = ()
) -> Iterator[None]:
    """`part` narrows the check to the kernels of "cuda" or "huge" tests."""
    with NamedTemporaryFile(prefix="kernels_", dir=build) as log:
        os.environ["SYLVITE_KERNEL_LOG"] = log.name
        yield
        announce("Checking that every kernel ran")
        run(*emulator, build / "tests" / "coverage" / "sylvite_check_coverage", log.name, *part)
