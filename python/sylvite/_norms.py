"""layer_norm and softmax, along the last dimension. `out` may be the input."""

from sylvite import _core
from sylvite._arguments import real
from sylvite._arrays import Array, Call, read_all
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols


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
    operands = (
        *read_all(call, {"input": input}, weight=weight, bias=bias, residual=residual),
        real("eps", eps),
    )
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
    tensors = read_all(symbols, {"input": input}, weight=weight, bias=bias, residual=residual)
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
    operands = *read_all(call, {"input": input}, lengths=lengths), real("scale", scale)
    return call.run(_core.softmax, _core.softmax_shape(*operands), operands, out=out)


def softmax_shape(input: object, *, scale: float = 1.0, lengths: object = None) -> Shape:
    symbols = Symbols()
    tensors = read_all(symbols, {"input": input}, lengths=lengths)
    return symbols.shape(_core.softmax_shape(*tensors, real("scale", scale)))
