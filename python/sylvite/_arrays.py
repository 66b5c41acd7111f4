"""Borrows the caller's arrays for one call, and makes results of the same kind."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, Generic, TypeVar, cast

from sylvite import _core
from sylvite._context import Context, torch_runner
from sylvite._shapes import TYPE_NAMES, Inferred, type_code

Array = TypeVar("Array")


@cache
def _package_of_type(kind: Any) -> str:
    """Of the class that gives `kind` its `__dlpack__`, so that subclasses count as their base."""
    owners = [base for base in kind.__mro__ if "__dlpack__" in vars(base)] or [kind]
    package = owners[-1].__module__.partition(".")[0]
    return "jax" if package == "jaxlib" else package


def _package_of(array: object) -> str:
    kind: Any = type(array)
    return _package_of_type(kind)


def _check_torch_tensor(name: str, tensor: Any) -> None:
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise ValueError(f"{name} requires a gradient: detach it, or use sylvite.torch")
    if tensor.is_neg() or tensor.is_conj():
        raise ValueError(f"{name} is a lazy view: call resolve_conj() and resolve_neg() on it")


def _borrow(name: str, array: object, writable: bool) -> _core.Array:
    package = _package_of(array)
    if package == "torch" and hasattr(array, "__dlpack__"):
        _check_torch_tensor(name, array)
    # JAX lends its immutable arrays as writable ones.
    refused = array is None or (writable and package == "jax")
    borrowed = None if refused else _core.borrow(array, writable)
    if borrowed is None:
        view = "writable DLPack view" if writable else "DLPack view"
        raise TypeError(f"{name}, of type {type(array).__name__}, gives no {view} of its memory")
    return borrowed


class Call(Generic[Array]):
    """One operator call. `like` is the argument whose kind of array it returns."""

    def __init__(self, like: Array, context: Context | None) -> None:
        if not (context is None or isinstance(context, Context)):
            raise TypeError(f"context is a {type(context).__name__}, not a sylvite.Context")
        self._like: Any = like
        self._package = _package_of(like)
        self._unconverted: set[int] = set()
        self.runner = context or (torch_runner() if self._package == "torch" else None)

    def read(self, name: str, array: object) -> _core.Array:
        return _borrow(name, array, False)

    def write(self, name: str, array: object) -> _core.Array:
        borrowed = _borrow(name, array, True)
        if _package_of(array) == "torch":
            sys.modules["torch"].autograd.graph.increment_version(array)
        return borrowed

    def run(
        self,
        operator: Callable[..., None],
        inferred: Inferred,
        operands: tuple[object, ...],
        flags: tuple[bool, ...] = (),
        out: Array | None = None,
        out_dtype: object = None,
    ) -> Array:
        """For an operator with one output, which it takes between its operands and its flags."""
        if out is None:
            array, written = self.output(inferred, out_dtype)
            operator(*operands, written, *flags, self.runner)
            return self.result(array)
        if out_dtype is not None:
            raise TypeError("out and out_dtype are both given, but out's type is the result's")
        operator(*operands, self.write("out", out), *flags, self.runner)
        return out

    def output(self, inferred: Inferred, dtype: object = None) -> tuple[object, _core.Array]:
        """A new array to pass to `result` afterwards, and the view that the operator writes to."""
        code = inferred[1] if dtype is None else type_code(dtype)
        array = self._empty(inferred[0], code)
        if (written := _core.borrow(array, True)) is None:
            raise TypeError(f"{self._package} gives no DLPack view of a {TYPE_NAMES[code]} result")
        _core.prefer_huge_pages(written)
        return array, written

    def result(self, array: object) -> Array:
        is_ours = id(array) in self._unconverted
        return cast(Array, self._namespace().from_dlpack(array) if is_ours else array)

    def _namespace(self) -> Any:
        if hasattr(self._like, "__array_namespace__"):
            return self._like.__array_namespace__()
        module = sys.modules.get(self._package)
        return module if hasattr(module, "from_dlpack") else import_module("numpy")

    def _empty(self, sizes: tuple[int, ...], code: tuple[int, int]) -> Any:
        name = TYPE_NAMES[code]
        if self._package == "numpy":
            return sys.modules["numpy"].empty(sizes, name)
        if self._package == "torch":
            torch = sys.modules["torch"]
            return torch.empty(sizes, dtype=getattr(torch, name), device=self._like.device)
        if not _borrow("the first argument", self._like, False).on_cpu:
            namespace = self._namespace()
            return namespace.empty_like(self._like, shape=sizes, dtype=getattr(namespace, name))
        # The kind may be immutable, so it gets the memory only once that is written.
        array = _core.empty(sizes, code)
        self._unconverted.add(id(array))
        return array
