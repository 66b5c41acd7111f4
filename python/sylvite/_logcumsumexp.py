"""The running log of the sum of exponentials, and its gradient."""

from sylvite import _core
from sylvite._arguments import integer
from sylvite._arrays import Array, Call
from sylvite._context import Context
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
    operands = call.read("input", input), integer("dim", dim)
    inferred = _core.logcumsumexp_shape(*operands)
    return call.run(_core.logcumsumexp, inferred, operands, (bool(reverse), bool(exclusive)), out)


def logcumsumexp_shape(input: object, dim: int) -> Shape:
    symbols = Symbols()
    return symbols.shape(
        _core.logcumsumexp_shape(symbols.read("input", input), integer("dim", dim))
    )


def logcumsumexp_backward(
    grad_out: Array,
    input: object,
    dim: int,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    context: Context | None = None,
) -> Array:
    """The gradient of `logcumsumexp` with respect to a real `input`."""
    call = Call(grad_out, context)
    operands = call.read("grad_out", grad_out), call.read("input", input), integer("dim", dim)
    inferred = _core.logcumsumexp_backward_shape(*operands)
    flags = bool(reverse), bool(exclusive)
    return call.run(_core.logcumsumexp_backward, inferred, operands, flags)


def logcumsumexp_backward_shape(grad_out: object, input: object, dim: int) -> Shape:
    symbols = Symbols()
    operands = symbols.read("grad_out", grad_out), symbols.read("input", input)
    return symbols.shape(_core.logcumsumexp_backward_shape(*operands, integer("dim", dim)))
