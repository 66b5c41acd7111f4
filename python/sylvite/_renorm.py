"""Limits the norms of an embedding table's rows."""

from sylvite import _core
from sylvite._arguments import integer, real
from sylvite._arrays import Call
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols


def _numbers(
    max_norm: float, norm_type: float, total_rows: int, first_row: int
) -> tuple[float, float, int, int]:
    norm = real("max_norm", max_norm), real("norm_type", norm_type)
    return *norm, integer("total_rows", total_rows), integer("first_row", first_row)


def embedding_renorm(
    weight: object,
    indices: object,
    max_norm: float,
    *,
    norm_type: float = 2.0,
    total_rows: int = 0,
    first_row: int = 0,
    context: Context | None = None,
) -> None:
    """In place, scales each row that `indices` names down to `max_norm`, if its norm is larger."""
    call = Call(weight, context)
    numbers = _numbers(max_norm, norm_type, total_rows, first_row)
    operands = call.write("weight", weight), call.read("indices", indices)
    _core.embedding_renorm(*operands, *numbers, call.runner)


def embedding_renorm_shape(
    weight: object,
    indices: object,
    max_norm: float,
    *,
    norm_type: float = 2.0,
    total_rows: int = 0,
    first_row: int = 0,
) -> Shape:
    symbols = Symbols()
    numbers = _numbers(max_norm, norm_type, total_rows, first_row)
    operands = symbols.read("weight", weight), symbols.read("indices", indices)
    return symbols.shape(_core.embedding_renorm_shape(*operands, *numbers))
