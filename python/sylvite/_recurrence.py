"""h[t] = a[t] * h[t - 1] + b[t], and its gradients."""

from collections.abc import Iterable

from sylvite import _core
from sylvite._arguments import integer
from sylvite._arrays import Array, Call, read_all
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols


def linear_recurrence(
    a: Array,
    b: object,
    dim: int,
    *,
    initial: object = None,
    reverse: bool = False,
    out: Array | None = None,
    out_dtype: object = None,
    context: Context | None = None,
) -> Array:
    """h[t] = a[t] * h[t - 1] + b[t] along `dim`, from h[-1] = `initial`, or 0.

    `a` and `b` broadcast. Where a is 0, h is b whatever came before.
    """
    call = Call(a, context)
    operands = read_all(call, {"a": a, "b": b}, initial=initial), integer("dim", dim)
    inferred = _core.linear_recurrence_shape(*operands)
    return call.run(_core.linear_recurrence, inferred, operands, (bool(reverse),), out, out_dtype)


def linear_recurrence_shape(a: object, b: object, dim: int, *, initial: object = None) -> Shape:
    symbols = Symbols()
    inputs = read_all(symbols, {"a": a, "b": b}, initial=initial)
    return symbols.shape(_core.linear_recurrence_shape(inputs, integer("dim", dim)))


def linear_recurrence_backward(
    grad_out: Array,
    a: object,
    h: object,
    dim: int,
    *,
    initial: object = None,
    reverse: bool = False,
    of: Iterable[str] | None = None,
    context: Context | None = None,
) -> dict[str, Array]:
    """The gradients of the call that gave `h`, by name: "a", "b" and, if there is one, "initial".

    `of` lists those that are wanted. b's has the shape of `h`.
    """
    call = Call(grad_out, context)
    incoming, *inputs = read_all(call, {"grad_out": grad_out, "a": a, "h": h}, initial=initial)
    operands = incoming, inputs, integer("dim", dim)
    shapes = _core.linear_recurrence_backward_shape(*operands)
    return call.gradients(_core.linear_recurrence_backward, shapes, (*operands, bool(reverse)), of)


def linear_recurrence_backward_shape(
    grad_out: object, a: object, h: object, dim: int, *, initial: object = None
) -> dict[str, Shape]:
    symbols = Symbols()
    incoming, *inputs = read_all(symbols, {"grad_out": grad_out, "a": a, "h": h}, initial=initial)
    inferred = _core.linear_recurrence_backward_shape(incoming, inputs, integer("dim", dim))
    return {name: symbols.shape(each) for name, each in inferred.items()}
