"""Converts embedding tables to and from the row-wise quantised formats."""

from typing import Any, Literal

from sylvite import _core
from sylvite._arguments import one_of
from sylvite._arrays import Array, Call
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols

PackedFormat = Literal["rowwise_8bit", "rowwise_4bit"]
TableFormat = Literal["float", PackedFormat]
PACKED_FORMATS = {
    "rowwise_8bit": _core.TableFormat.rowwise_8bit,
    "rowwise_4bit": _core.TableFormat.rowwise_4bit,
}
FORMATS = {"float": _core.TableFormat.floats, **PACKED_FORMATS}


def _operands(
    call: Call[Any] | Symbols, name: str, table: object, table_format: PackedFormat
) -> tuple[_core.Array, _core.TableFormat]:
    return call.read(name, table), one_of("table_format", table_format, PACKED_FORMATS)


def pack_table(
    weight: Array,
    table_format: PackedFormat,
    *,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """Quantises each row, to the uint8 bytes that PyTorch's prepack operators write."""
    call = Call(weight, context)
    operands = _operands(call, "weight", weight, table_format)
    return call.run(_core.pack_table, _core.pack_table_shape(*operands), operands, out=out)


def pack_table_shape(weight: object, table_format: PackedFormat) -> Shape:
    symbols = Symbols()
    operands = _operands(symbols, "weight", weight, table_format)
    return symbols.shape(_core.pack_table_shape(*operands))


def unpack_table(
    packed: Array,
    table_format: PackedFormat,
    *,
    out: Array | None = None,
    context: Context | None = None,
) -> Array:
    """The float32 values of a quantised table."""
    call = Call(packed, context)
    operands = _operands(call, "packed", packed, table_format)
    return call.run(_core.unpack_table, _core.unpack_table_shape(*operands), operands, out=out)


def unpack_table_shape(packed: object, table_format: PackedFormat) -> Shape:
    symbols = Symbols()
    operands = _operands(symbols, "packed", packed, table_format)
    return symbols.shape(_core.unpack_table_shape(*operands))
