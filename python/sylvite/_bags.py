"""Pooled lookups in embedding tables."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, Literal, TypedDict

from sylvite import _core
from sylvite._arguments import integer, one_of
from sylvite._arrays import Array, Call
from sylvite._context import Context
from sylvite._quantised import FORMATS, TableFormat
from sylvite._shapes import Shape, Symbols

if TYPE_CHECKING:
    from typing_extensions import Unpack

Mode = Literal["sum", "mean", "max"]
MODES = dict(_core.BagMode.__members__)
OUTPUTS = ("offset2bag", "bag_size", "max_indices")


class BagOptions(TypedDict, total=False):
    mode: Mode  # By default, "sum".
    include_last_offset: bool
    padding_idx: int | None
    per_sample_weights: object
    table_format: TableFormat
    scale_grad_by_freq: bool
    # `weight` is only the rows from `first_row` on, of a table of `total_rows`.
    total_rows: int
    first_row: int
    # int64 arrays for a lookup to fill in. The gradient under max reads `max_indices`.
    offset2bag: object
    bag_size: object
    max_indices: object


class BagLookup(Generic[Array]):
    """One table's arguments for `embedding_bag_tables`. They are as for `embedding_bag`."""

    def __init__(
        self,
        weight: Array,
        indices: object,
        offsets: object = None,
        **options: "Unpack[BagOptions]",
    ) -> None:
        if unknown := options.keys() - BagOptions.__annotations__.keys():
            raise TypeError(f"embedding_bag has no option {min(unknown)!r}")
        self._weight, self._indices, self._offsets = weight, indices, offsets
        self._options = options

    def _bind(self, call: Call[Any] | Symbols, *, forward: bool = True) -> _core.BagLookup:
        options: dict[str, Any] = {}
        for name, value in self._options.items():
            if name == "mode":
                options[name] = one_of(name, value, MODES)
            elif name == "table_format":
                options[name] = one_of(name, value, FORMATS)
            elif name in ("include_last_offset", "scale_grad_by_freq"):
                options[name] = bool(value)
            elif name in ("total_rows", "first_row"):
                options[name] = integer(name, value)
            elif value is None:
                continue
            elif name == "padding_idx":
                options[name] = integer(name, value)
            else:
                borrow = call.write if forward and name in OUTPUTS else call.read
                options[name] = borrow(name, value)
        return _core.BagLookup(
            call.read("weight", self._weight, needs_data=forward),  # Few gradients read it.
            call.read("indices", self._indices),
            None if self._offsets is None else call.read("offsets", self._offsets),
            **options,
        )


def embedding_bag(
    weight: Array,
    indices: object,
    offsets: object = None,
    *,
    out: Array | None = None,
    out_dtype: object = None,
    context: Context | None = None,
    **options: "Unpack[BagOptions]",
) -> Array:
    """Pools weight[indices[offsets[b] : offsets[b + 1]]] for each bag b.

    `indices` may instead be (bags, length), with no offsets. A 16-bit table can give an `out_dtype`
    of float32. The options are `mode` ("sum", "mean" or "max"), `include_last_offset`,
    `padding_idx`, `per_sample_weights`, `table_format`, `scale_grad_by_freq`, the row window
    `total_rows` and `first_row`, and the int64 outputs `offset2bag`, `bag_size` and `max_indices`.
    """
    call = Call(weight, context)
    lookup = BagLookup(weight, indices, offsets, **options)._bind(call)
    inferred = _core.embedding_bag_shape(lookup)
    return call.run(_core.embedding_bag, inferred, (lookup,), (), out, out_dtype)


def embedding_bag_shape(
    weight: object, indices: object, offsets: object = None, **options: "Unpack[BagOptions]"
) -> Shape:
    symbols = Symbols()
    lookup = BagLookup(weight, indices, offsets, **options)._bind(symbols)
    return symbols.shape(_core.embedding_bag_shape(lookup))


def as_list(lookups: Iterable[BagLookup[Array]]) -> list[BagLookup[Array]]:
    listed = list(lookups)
    if not all(isinstance(lookup, BagLookup) for lookup in listed):
        raise TypeError("each of lookups must be a sylvite.BagLookup")
    return listed


def embedding_bag_tables(
    lookups: Iterable[BagLookup[Array]],
    *,
    out: Array | None = None,
    out_dtype: object = None,
    context: Context | None = None,
) -> Array:
    """Several lookups with the same number of bags, with their results side by side."""
    listed = as_list(lookups)
    first: Any = listed[0]._weight if listed else None
    call: Call[Array] = Call(first, context)
    bound = tuple(lookup._bind(call) for lookup in listed)
    inferred = _core.embedding_bag_tables_shape(bound)
    return call.run(_core.embedding_bag_tables, inferred, (bound,), (), out, out_dtype)


def embedding_bag_tables_shape(lookups: Iterable[BagLookup[Any]]) -> Shape:
    symbols = Symbols()
    bound = tuple(lookup._bind(symbols) for lookup in as_list(lookups))
    return symbols.shape(_core.embedding_bag_tables_shape(bound))
