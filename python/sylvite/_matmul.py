"""Broadcasting matrix products, and their gradients."""

from sylvite import _core
from sylvite._arrays import Array, Call
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols


def matmul(
    a: Array,
    b: object,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    allow_tf32: bool = False,
    out: Array | None = None,
    out_dtype: object = None,
    context: Context | None = None,
) -> Array:
    """a @ b, as `numpy.matmul`. A broadcast operand is never copied.

    int8 operands give int32, and 16-bit ones can give an `out_dtype` of float32.
    """
    call = Call(a, context)
    operands = call.read("a", a), call.read("b", b)
    flags = bool(transpose_a), bool(transpose_b)
    inferred = _core.matmul_shape(*operands, *flags)
    return call.run(_core.matmul, inferred, operands, (*flags, bool(allow_tf32)), out, out_dtype)


def matmul_shape(
    a: object, b: object, *, transpose_a: bool = False, transpose_b: bool = False
) -> Shape:
    symbols = Symbols()
    operands = symbols.read("a", a), symbols.read("b", b)
    return symbols.shape(_core.matmul_shape(*operands, bool(transpose_a), bool(transpose_b)))


def matmul_backward(
    grad_out: Array,
    a: object,
    b: object,
    *,
    of_a: bool = True,
    of_b: bool = True,
    transpose_a: bool = False,
    transpose_b: bool = False,
    allow_tf32: bool = False,
    context: Context | None = None,
) -> tuple[Array | None, Array | None]:
    """The gradients of `a` and `b`, each shaped like its operand, or None if it is not wanted."""
    call = Call(grad_out, context)
    operands = call.read("grad_out", grad_out), call.read("a", a), call.read("b", b)
    flags = bool(transpose_a), bool(transpose_b)
    shapes = _core.matmul_backward_shape(*operands, *flags)
    grad_a, written_a = call.output(shapes[0]) if of_a else (None, None)
    grad_b, written_b = call.output(shapes[1]) if of_b else (None, None)
    _core.matmul_backward(*operands, written_a, written_b, *flags, bool(allow_tf32), call.runner)
    return call.result(grad_a) if of_a else None, call.result(grad_b) if of_b else None


def matmul_backward_shape(
    grad_out: object, a: object, b: object, *, transpose_a: bool = False, transpose_b: bool = False
) -> tuple[Shape, Shape]:
    symbols = Symbols()
    operands = symbols.read("grad_out", grad_out), symbols.read("a", a), symbols.read("b", b)
    of_a, of_b = _core.matmul_backward_shape(*operands, bool(transpose_a), bool(transpose_b))
    return symbols.shape(of_a), symbols.shape(of_b)
