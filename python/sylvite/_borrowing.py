"""Borrows one of the caller's arrays, or says why it cannot, and what to pass instead."""

import sys
from functools import cache
from typing import Any

from sylvite import _core
from sylvite._errors import InvalidArgumentError, UnsupportedError
from sylvite._shapes import TYPE_CODES


@cache
def _package_of_type(kind: Any) -> str:
    """Of the class that gives `kind` its `__dlpack__`, so that subclasses count as their base."""
    owners = [base for base in kind.__mro__ if "__dlpack__" in vars(base)] or [kind]
    package = owners[-1].__module__.partition(".")[0]
    return "jax" if package == "jaxlib" else package


def package_of(array: object) -> str:
    kind: Any = type(array)
    return _package_of_type(kind)


def _check_torch_tensor(name: str, tensor: Any, writable: bool) -> None:
    """Refuses one that means more than its memory holds."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        cause = "requires a gradient: detach it, or use sylvite.torch"
    elif torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        cause = "has a forward-mode tangent: detach it, or use sylvite.torch"
    elif tensor.is_neg() or tensor.is_conj():
        cause = "is a lazy view: call resolve_conj() and resolve_neg() on it"
    elif writable and tensor.is_inference() and not torch.is_inference_mode_enabled():
        cause = "is an inference tensor, which may be written only in inference mode: clone it"
    else:
        return
    raise InvalidArgumentError(f"{name} {cause}")


def _numpy_cause(name: str, array: Any) -> str:
    if not array.dtype.isnative:
        return f"it is big-endian, so pass {name}.astype({name}.dtype.newbyteorder('='))"
    if array.dtype.name not in TYPE_CODES:
        return f"Sylvite has no type {array.dtype.name}, so convert it with astype()"
    return f"its strides are not whole elements, so pass {name}.copy()"


def _cause(name: str, array: Any, writable: bool) -> str:
    package = package_of(array)
    if writable and array is not None and _lend(array, package, False) is not None:
        return "it is read-only, so pass an array that can be changed"
    if package == "numpy" and hasattr(array, "dtype"):
        return _numpy_cause(name, array)
    if package == "torch" and hasattr(array, "__dlpack__"):
        return "it is no dense tensor with data, and sylvite.torch takes more kinds"
    if hasattr(array, "__dlpack__"):
        try:
            array.__dlpack__()
        except Exception as refusal:  # Each framework has its own.
            return str(refusal)
    if isinstance(array, (list, tuple, range, int, float)) or hasattr(array, "__array__"):
        return f"pass numpy.asarray({name})"
    return "pass an array that has __dlpack__, or a buffer of little-endian numbers"


def _lend(array: Any, package: str, writable: bool) -> _core.Array | None:
    # JAX lends its immutable arrays as writable ones.
    if array is None or (writable and package == "jax"):
        return None
    borrowed = _core.borrow(array, writable)
    dtype = getattr(array, "dtype", None) if borrowed is None else None
    if getattr(dtype, "name", None) == "bfloat16" and package in ("numpy", "ml_dtypes"):
        # NumPy exports only its own types, and this one is ml_dtypes'.
        borrowed = _core.borrow(array.view(array.dtype.byteorder + "u2"), writable)
        if borrowed is not None:
            borrowed.reinterpret_as(TYPE_CODES["bfloat16"])
    return borrowed


def borrow(name: str, array: object, *, writable: bool, needs_data: bool = True) -> _core.Array:
    package = package_of(array)
    if package == "torch" and hasattr(array, "__dlpack__"):
        _check_torch_tensor(name, array, writable)
    if (borrowed := _lend(array, package, writable)) is None:
        view = "writable DLPack view" if writable else "DLPack view"
        raise UnsupportedError(
            f"{name}, of type {type(array).__name__}, gives no {view} of its memory: "
            + _cause(name, array, writable)
        )
    if needs_data and not borrowed.has_memory:
        raise InvalidArgumentError(
            f"{name}, of type {type(array).__name__}, has no memory: its storage was freed, or it "
            "is a zero, fake or wrapper tensor. Pass one that holds its values"
        )
    return borrowed
