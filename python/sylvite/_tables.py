"""Changes to a whole embedding table: limiting its rows' norms, and quantising it."""

from typing import Literal, cast

from sylvite import _core
from sylvite._arrays import Array, Call, Context
from sylvite._shapes import Shape, Symbols

TableFormat = Literal["float", "rowwise_8bit", "rowwise_4bit"]
FORMATS = {
    "float": _core.TableFormat.floats,
    "rowwise_8bit": _core.TableFormat.rowwise_8bit,
    "rowwise_4bit": _core.TableFormat.rowwise_4bit,
}


def format_named(name: TableFormat) -> _core.TableFormat:
    if name not in FORMATS:
        raise ValueError(f"table_format is {name!r}, but it must be one of {', '.join(FORMATS)}")
    return FORMATS[name]


def embedding_renorm(
    weight: object,
    indices: object,
    max_norm: float,
    norm_type: float = 2.0,
    *,
    total_rows: int = 0,
    first_row: int = 0,
    context: Context | None = None,
) -> None:
    """In place, scales each row that `indices` names down to `max_norm`, if its norm is larger."""
    call = Call(weight, context)
    operands = call.write("weight", weight), call.read("indices", indices)
    _core.embedding_renorm(*operands, max_norm, norm_type, total_rows, first_row, call.runner)


def embedding_renorm_shape(
    weight: object,
    indices: object,
    max_norm: float,
    norm_type: float = 2.0,
    *,
    total_rows: int = 0,
    first_row: int = 0,
) -> Shape:
    symbols = Symbols()
    operands = symbols.read("weight", weight), symbols.read("indices", indices)
    inferred = _core.embedding_renorm_shape(*operands, max_norm, norm_type, total_rows, first_row)
    return symbols.shape(inferred)


def pack_table(
    weight: Array,
    table_format: TableFormat,
    *,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """Quantises each row, to the uint8 bytes that PyTorch's prepack operators write."""
    call = Call(weight, context)
    operands = call.read("weight", weight), format_named(table_format)
    result, written = call.output(_core.pack_table_shape(*operands), out)
    _core.pack_table(*operands, written, call.runner)
    return cast(Array, call.result(result))


def pack_table_shape(weight: object, table_format: TableFormat) -> Shape:
    symbols = Symbols()
    operands = symbols.read("weight", weight), format_named(table_format)
    return symbols.shape(_core.pack_table_shape(*operands))


def unpack_table(
    packed: Array,
    table_format: TableFormat,
    *,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """The float32 values of a quantised table."""
    call = Call(packed, context)
    operands = call.read("packed", packed), format_named(table_format)
    result, written = call.output(_core.unpack_table_shape(*operands), out)
    _core.unpack_table(*operands, written, call.runner)
    return cast(Array, call.result(result))


def unpack_table_shape(packed: object, table_format: TableFormat) -> Shape:
    symbols = Symbols()
    operands = symbols.read("packed", packed), format_named(table_format)
    return symbols.shape(_core.unpack_table_shape(*operands))
