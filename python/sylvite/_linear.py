"""A product with its bias, activation and residual, and the packing of its weight."""

from typing import Any, Literal, cast

from sylvite import _core
from sylvite._arguments import one_of
from sylvite._arrays import Array, Call
from sylvite._borrowing import borrow, package_of
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols

Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid"]
WeightFormat = Literal["float", "bf16", "int8"]
ACTIVATIONS = {"relu": 1, "gelu": 2, "gelu_tanh": 3, "silu": 4, "sigmoid": 5}
WEIGHT_FORMATS = {"float": 0, "bf16": 1, "int8": 2}
CACHE_LINE = 64


def _epilogue(
    call: Call[Any] | Symbols, bias: object, residual: object, activation: Activation | None
) -> tuple[object, ...]:
    return (
        None if bias is None else call.read("bias", bias),
        None if residual is None else call.read("residual", residual),
        0 if activation is None else one_of("activation", activation, ACTIVATIONS),
    )


def _as_matrix(weight: _core.Array) -> _core.Array:
    """For a packed weight, the shape of the one that it holds."""
    held = _core.unpacked_shape(weight)
    return weight if held is None else _core.describe(*held)


def linear(
    input: Array,
    weight: object,
    bias: object = None,
    *,
    activation: Activation | None = None,
    residual: object = None,
    allow_tf32: bool = False,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """activation(input @ weight.T + bias) + residual, rounded once.

    `weight` is (N, K) or, on the CPU, what `pack_linear` returned.
    """
    call = Call(input, context)
    x, w = call.read("input", input), call.read("weight", weight)
    epilogue = _epilogue(call, bias, residual, activation)
    inferred = _core.linear_shape(x, _as_matrix(w), *epilogue)
    return call.run(_core.linear, inferred, (x, w, *epilogue), (bool(allow_tf32),), out)


def linear_shape(
    input: object,
    weight: object,
    bias: object = None,
    *,
    activation: Activation | None = None,
    residual: object = None,
) -> Shape:
    """Of a packed weight that is an array, and not only a `Shape`, this reads the header."""
    symbols = Symbols()
    x, w = symbols.read("input", input), symbols.read("weight", weight)
    if hasattr(weight, "__dlpack__") and len(cast(Any, weight).shape) == 1:
        w = _as_matrix(borrow("weight", weight, writable=False))
    return symbols.shape(_core.linear_shape(x, w, *_epilogue(symbols, bias, residual, activation)))


def pack_linear(
    weight: Array,
    weight_format: WeightFormat = "float",
    *,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """An (N, K) weight as uint8 bytes for `linear`, which can be saved and mapped anywhere.

    "bf16" and "int8" are for float32 inputs, and lose accuracy for speed.
    """
    call = Call(weight, context)
    operands = call.read("weight", weight), one_of("weight_format", weight_format, WEIGHT_FORMATS)
    (size,), dtype = inferred = _core.pack_linear_shape(*operands)
    if out is None and package_of(weight) == "numpy":  # Whose arrays may start within a line.
        room: Any = call.output(((size + CACHE_LINE,), dtype))[0]
        out = room[-room.ctypes.data % CACHE_LINE :][:size]
    return call.run(_core.pack_linear, inferred, operands, out=out)


def pack_linear_shape(weight: object, weight_format: WeightFormat = "float") -> Shape:
    symbols = Symbols()
    number = one_of("weight_format", weight_format, WEIGHT_FORMATS)
    return symbols.shape(_core.pack_linear_shape(symbols.read("weight", weight), number))
