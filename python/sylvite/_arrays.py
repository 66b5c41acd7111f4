"""Borrows the caller's arrays for one call, and makes results of the same kind."""

import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from importlib import import_module
from typing import Any, Generic, TypeVar, cast

from sylvite import _core
from sylvite._borrowing import borrow, package_of
from sylvite._context import Context, torch_runner
from sylvite._errors import UnsupportedError
from sylvite._shapes import TYPE_NAMES, Inferred, Symbols, TypeCode, type_code
from sylvite._streams import LEGACY_STREAM, order_before, torch_stream

Array = TypeVar("Array")


class Call(Generic[Array]):
    """One operator call. `like` is the argument whose kind of array it returns."""

    def __init__(self, like: Array, context: Context | None) -> None:
        if not (context is None or isinstance(context, Context)):
            raise TypeError(f"context is a {type(context).__name__}, not a sylvite.Context")
        self._like: Any = like
        self._package = package_of(like)
        self._unconverted: set[int] = set()
        self.runner: _core.Runner | None = context or (
            torch_runner() if self._package == "torch" else None
        )

    def read(self, name: str, array: object, *, needs_data: bool = True) -> _core.Array:
        return self._ordered(array, borrow(name, array, writable=False, needs_data=needs_data))

    def write(self, name: str, array: object) -> _core.Array:
        borrowed = borrow(name, array, writable=True)
        if package_of(array) == "torch":
            sys.modules["torch"].autograd.graph.increment_version(array)
        return self._ordered(array, borrowed)

    def _ordered(self, array: object, borrowed: _core.Array) -> _core.Array:
        if not borrowed.on_cuda:
            return borrowed
        if self._package != "torch":
            order_before(array, LEGACY_STREAM)
        elif package_of(array) != "torch" and self._like.is_cuda and self.runner is not None:
            order_before(array, torch_stream(self._like))
            # Its library knows nothing of that stream, and may use the memory once we return.
            if not isinstance(self.runner, _core.Waiting):
                self.runner = _core.Waiting(self.runner)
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

    def gradients(
        self,
        operator: Callable[..., None],
        shapes: dict[str, Inferred],
        arguments: tuple[object, ...],
        of: Iterable[str] | None,
    ) -> dict[str, Array]:
        """For an operator that takes a dict of outputs last. `shapes` has all it could give."""
        wanted = list(shapes if of is None else of)
        if isinstance(of, str) or not set(wanted) <= shapes.keys():
            raise ValueError(f"of is {of!r}, but it must be a list drawn from {', '.join(shapes)}")
        made = {name: self.output(shapes[name]) for name in wanted}
        operator(*arguments, {name: view for name, (_, view) in made.items()}, self.runner)
        return {name: self.result(array) for name, (array, _) in made.items()}

    def output(self, inferred: Inferred, dtype: object = None) -> tuple[object, _core.Array]:
        """A new array to pass to `result` afterwards, and the view that the operator writes to."""
        code = inferred[1] if dtype is None else type_code(dtype)
        try:
            array = self._empty(inferred[0], code)
        except (MemoryError, RuntimeError):
            _core.release_scratch()  # What earlier calls have left may be all that is missing.
            array = self._empty(inferred[0], code)
        # The short way serves all but NumPy's bfloat16.
        written = _core.borrow(array, True) or borrow("the result", array, writable=True)
        _core.prefer_huge_pages(written)
        return array, written

    def result(self, array: object) -> Array:
        if id(array) in self._unconverted:
            array = self._namespace().from_dlpack(array)
            if self._package == "jax":
                array = sys.modules["jax"].device_put(array, self._like.device)
        return cast(Array, array)

    def integers(self, vector: object) -> list[int]:
        """The values of an output. PyTorch would wait for its GPU once for each that is read."""
        found: Any = self.result(vector)
        if self._package == "torch":
            return list(found.tolist())
        return [int(found[i]) for i in range(found.shape[0])]

    def _namespace(self) -> Any:
        if hasattr(self._like, "__array_namespace__"):
            return self._like.__array_namespace__()
        module = sys.modules.get(self._package)
        return module if hasattr(module, "from_dlpack") else import_module("numpy")

    def _empty(self, sizes: tuple[int, ...], code: TypeCode) -> Any:
        if self._package == "numpy":
            return _empty_ndarray(sizes, TYPE_NAMES[code])
        if self._package == "torch":
            return _empty_tensor(sizes, TYPE_NAMES[code], self._like.device)
        like = self.read("the first argument", self._like)
        if like.on_cuda:
            return self._empty_on_cuda(sizes, TYPE_NAMES[code])
        if self._namespace() is sys.modules.get("numpy"):
            return _empty_ndarray(sizes, TYPE_NAMES[code])
        # The kind may be immutable, so it gets the memory only once that is written. JAX's CPU
        # devices all lend their arrays as the one CPU's, so `result` moves it to the right one.
        array = _core.empty(sizes, code)
        self._unconverted.add(id(array))
        return array

    def _empty_on_cuda(self, sizes: tuple[int, ...], name: str) -> Any:
        namespace, device = self._namespace(), getattr(self._like, "device", None)
        if namespace is sys.modules.get("numpy"):
            kind = type(self._like).__name__
            raise UnsupportedError(f"a {kind} on a GPU cannot make a result of its kind: pass out")
        # CuPy allocates on the current device, whichever the array is on.
        with cast(Any, device) if hasattr(device, "__enter__") else nullcontext():
            return namespace.empty_like(self._like, shape=sizes, dtype=getattr(namespace, name))


def read_all(
    reader: Call[Any] | Symbols, needed: dict[str, object], **optional: object
) -> tuple[_core.Array | None, ...]:
    """Some arguments in order, by their names."""
    others = (None if each is None else reader.read(name, each) for name, each in optional.items())
    return *(reader.read(*each) for each in needed.items()), *others


def _empty_ndarray(sizes: tuple[int, ...], name: str) -> Any:
    if name == "bfloat16" and "ml_dtypes" not in sys.modules:
        raise UnsupportedError("NumPy has no type for a bfloat16 result: import ml_dtypes")
    return (sys.modules.get("numpy") or import_module("numpy")).empty(sizes, name)


def _empty_tensor(sizes: tuple[int, ...], name: str, device: Any) -> Any:
    torch = sys.modules["torch"]
    try:
        return torch.empty(sizes, dtype=getattr(torch, name), device=device)
    except RuntimeError as error:
        if device.type != "cpu" and not isinstance(error, torch.OutOfMemoryError):
            raise
        raise import_module("sylvite._torch_errors").TorchOutOfMemoryError(*error.args) from None
