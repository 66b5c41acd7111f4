"""Makes Sylvite the kernel of PyTorch's own operators, so that unmodified code reaches it."""

import threading
import warnings
from collections import Counter
from typing import Any

import torch

from sylvite import _core
from sylvite._errors import UnsupportedError
from sylvite.torch._aten import takeovers
from sylvite.torch._fallback import serves

_lock = threading.Lock()
_in_force: list["Acceleration"] = []  # Only the last has its kernels registered.


class Acceleration:
    """What `accelerate` returns. Leaving it as a `with` block undoes it."""

    def __init__(self, *, cuda: bool = False, force: bool = False) -> None:
        gpus = [torch.device("cuda", i) for i in range(torch.cuda.device_count() if cuda else 0)]
        if unserved := [str(gpu) for gpu in gpus if not serves(gpu)]:
            raise UnsupportedError(f"Sylvite has no kernels for {', '.join(unserved)}")
        self._libraries: tuple[object, ...] = ()
        with _lock:
            if _in_force:
                _in_force[-1]._libraries = ()
            self._kernels: dict[tuple[str, str], _core.Takeover] = {}
            for backend in ("CPU", "CUDA") if cuda else ("CPU",):
                self._kernels |= takeovers(backend, force)
            _in_force.append(self)
            self._register()

    def _register(self) -> None:
        """PyTorch gets its own kernels back when the libraries are dropped."""
        in_python, native = torch.library.Library("aten", "IMPL"), _core.NativeLibrary()
        self._libraries = in_python, native
        # PyTorch warns only of the first override, which must be one in Python to be filtered.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for (operator, key), kernel in self._kernels.items():
                if not (key == "CPU" and native.add(operator, kernel)):
                    in_python.impl(operator, kernel, key, with_keyset=kernel.needs_keys)

    def undo(self) -> None:
        """Any other acceleration that is still in force applies again."""
        with _lock:
            if self not in _in_force:
                return
            was_registered, self._libraries = self is _in_force[-1], ()
            _in_force.remove(self)
            if was_registered and _in_force:
                _in_force[-1]._register()

    def _count(self, what: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for (operator, _), kernel in self._kernels.items():
            counts[operator] += getattr(kernel, what)
        return +counts

    @property
    def taken(self) -> Counter[str]:
        """How many calls of each ATen operator Sylvite has run."""
        return self._count("taken")

    @property
    def returned(self) -> Counter[str]:
        """How many went back to PyTorch."""
        return self._count("returned")

    def __enter__(self) -> "Acceleration":
        return self

    def __exit__(self, *_exception: Any) -> None:
        self.undo()


def accelerate(*, cuda: bool = False, force: bool = False) -> Acceleration:
    """From now on, PyTorch's products, bags and logcumsumexp run on Sylvite, in the whole process.

    A call that PyTorch does better goes back to it, unless `force` is set. Those on a GPU are taken
    only with `cuda`. No other thread may be running PyTorch while this, or its undoing, happens.
    """
    return Acceleration(cuda=cuda, force=force)
