"""The threads and scratch memory that a call runs on."""

import os
from functools import cache, partial
from typing import Any

from sylvite import _core
from sylvite._arguments import integer
from sylvite._errors import InvalidArgumentError


class Context(_core.Context):
    """Threads and scratch memory for calls on the CPU. 0 threads means the library's default.

    Threads that share one take turns. A copy, or a forked process, starts threads of its own.
    """

    def __init__(self, *, threads: int = 0) -> None:
        self._threads = integer("threads", threads, bits=32)
        super().__init__(threads=self._threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), threads=self._threads), ()


def release_scratch() -> None:
    """Frees the scratch memory of every context that is not in a call, on every thread and device.

    On CUDA this waits for the work that uses it, and keeps what a captured graph uses.
    """
    _core.release_scratch()


def set_cublas_library(library: str | os.PathLike[str] | None) -> None:
    """Names the cuBLAS for later calls, by a path or as `dlopen` does. None is the installed one.

    It is loaded at the first product that needs it.
    """
    name = b"" if library is None else os.fsencode(os.path.expanduser(library))  # noqa: PTH111
    if b"\0" in name:
        raise InvalidArgumentError(f"library is {library!r}, but no file's name has a null byte")
    _core.set_cublas_library(name)


@cache
def torch_runner() -> _core.TorchRunner:
    return _core.TorchRunner()
