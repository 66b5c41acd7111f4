"""The running log of the sum of exponentials, and its gradient."""

from typing import cast

from sylvite import _core
from sylvite._arrays import Array, Call, Context
from sylvite._shapes import Shape, Symbols


def logcumsumexp(
    input: Array,
    dim: int,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """log(sum(exp(input[j]) for j <= i)) along `dim`.

    `reverse` sums over j >= i, and `exclusive` leaves out j = i. `out` may be `input`.
    """
    call = Call(input, context)
    x = call.read("input", input)
    result, written = call.output(_core.logcumsumexp_shape(x, dim), out)
    _core.logcumsumexp(x, dim, written, bool(reverse), bool(exclusive), call.runner)
    return cast(Array, call.result(result))


def logcumsumexp_shape(input: object, dim: int) -> Shape:
    symbols = Symbols()
    return symbols.shape(_core.logcumsumexp_shape(symbols.read("input", input), dim))


def logcumsumexp_backward(
    grad_out: Array,
    input: object,
    dim: int,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """The gradient of `logcumsumexp` with respect to a real `input`."""
    call = Call(grad_out, context)
    operands = call.read("grad_out", grad_out), call.read("input", input), dim
    result, written = call.output(_core.logcumsumexp_backward_shape(*operands), out)
    _core.logcumsumexp_backward(*operands, written, bool(reverse), bool(exclusive), call.runner)
    return cast(Array, call.result(result))


def logcumsumexp_backward_shape(grad_out: object, input: object, dim: int) -> Shape:
    symbols = Symbols()
    operands = symbols.read("grad_out", grad_out), symbols.read("input", input)
    return symbols.shape(_core.logcumsumexp_backward_shape(*operands, dim))
