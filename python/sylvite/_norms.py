"""layer_norm and softmax, along the last dimension. `out` may be the input."""

from typing import Any

from sylvite import _core
from sylvite._arguments import real
from sylvite._arrays import Array, Call
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols


def _read(call: Call[Any] | Symbols, input: object, **optional: object) -> tuple[object, ...]:
    others = (None if each is None else call.read(name, each) for name, each in optional.items())
    return call.read("input", input), *others


def layer_norm(
    input: Array,
    weight: object = None,
    bias: object = None,
    *,
    eps: float = 1e-5,
    residual: object = None,
    rms: bool = False,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """Normalises each row of input + residual. With `rms`, no mean is subtracted."""
    call = Call(input, context)
    operands = *_read(call, input, weight=weight, bias=bias, residual=residual), real("eps", eps)
    inferred = _core.layer_norm_shape(*operands)
    return call.run(_core.layer_norm, inferred, operands, (bool(rms),), out)


def layer_norm_shape(
    input: object,
    weight: object = None,
    bias: object = None,
    *,
    eps: float = 1e-5,
    residual: object = None,
) -> Shape:
    symbols = Symbols()
    tensors = _read(symbols, input, weight=weight, bias=bias, residual=residual)
    return symbols.shape(_core.layer_norm_shape(*tensors, real("eps", eps)))


def softmax(
    input: Array,
    *,
    scale: float = 1.0,
    lengths: object = None,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """The softmax of scale * input. A row's entries from its length on are not read, and give 0."""
    call = Call(input, context)
    operands = *_read(call, input, lengths=lengths), real("scale", scale)
    return call.run(_core.softmax, _core.softmax_shape(*operands), operands, out=out)


def softmax_shape(input: object, *, scale: float = 1.0, lengths: object = None) -> Shape:
    symbols = Symbols()
    tensors = _read(symbols, input, lengths=lengths)
    return symbols.shape(_core.softmax_shape(*tensors, real("scale", scale)))
