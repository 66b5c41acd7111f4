"""Pooled lookups in embedding tables, and their gradients."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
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
GRADIENTS = {
    "weight": ("weight",),
    "sparse": ("sparse_rows", "sparse_values", "sparse_count"),
    "per_sample_weights": ("per_sample_weights",),
}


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


@dataclass(frozen=True, kw_only=True)
class BagGradients(Generic[Array]):
    """Those that were not asked for are None."""

    weight: Array | None = None
    sparse_rows: Array | None = None  # Ascending, and each row once.
    sparse_values: Array | None = None
    per_sample_weights: Array | None = None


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


def _listed(lookups: Iterable[BagLookup[Array]]) -> list[BagLookup[Array]]:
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
    listed = _listed(lookups)
    first: Any = listed[0]._weight if listed else None
    call: Call[Array] = Call(first, context)
    bound = tuple(lookup._bind(call) for lookup in listed)
    inferred = _core.embedding_bag_tables_shape(bound)
    return call.run(_core.embedding_bag_tables, inferred, (bound,), (), out, out_dtype)


def embedding_bag_tables_shape(lookups: Iterable[BagLookup[Any]]) -> Shape:
    symbols = Symbols()
    bound = tuple(lookup._bind(symbols) for lookup in _listed(lookups))
    return symbols.shape(_core.embedding_bag_tables_shape(bound))


def embedding_bag_backward(
    grad_out: Array,
    weight: object,
    indices: object,
    offsets: object = None,
    *,
    of: Sequence[Literal["weight", "sparse", "per_sample_weights"]] = ("weight",),
    context: Context | None = None,
    **options: "Unpack[BagOptions]",
) -> BagGradients[Array]:
    """The gradients named in `of`, of an `embedding_bag` call with the same arguments.

    "weight" is the table's dense gradient, and "sparse" is its rows that get one.
    """
    if isinstance(of, (str, Iterator)) or not set(of) <= GRADIENTS.keys():
        raise ValueError(f"of is {of!r}, but it must be a list drawn from {', '.join(GRADIENTS)}")
    call = Call(grad_out, context)
    incoming = call.read("grad_out", grad_out)
    lookup = BagLookup(weight, indices, offsets, **options)._bind(call, forward=False)
    shapes = _core.embedding_bag_backward_shape(incoming, lookup)
    outputs = {name: call.output(shapes[name]) for each in of for name in GRADIENTS[each]}
    written = _core.BagGradients(**{name: view for name, (_, view) in outputs.items()})
    _core.embedding_bag_backward(incoming, lookup, written, call.runner)

    results: dict[str, Any] = {name: call.result(array) for name, (array, _) in outputs.items()}
    if "sparse" in of:
        count = int(results.pop("sparse_count"))
        results |= {name: results[name][:count] for name in ("sparse_rows", "sparse_values")}
    return BagGradients(**results)


def embedding_bag_backward_shape(
    grad_out: object,
    weight: object,
    indices: object,
    offsets: object = None,
    **options: "Unpack[BagOptions]",
) -> BagGradients[Shape]:
    """For the sparse gradient, this gives the most rows that it can have."""
    symbols = Symbols()
    lookup = BagLookup(weight, indices, offsets, **options)._bind(symbols, forward=False)
    shapes = _core.embedding_bag_backward_shape(symbols.read("grad_out", grad_out), lookup)
    del shapes["sparse_count"]
    return BagGradients(**{name: symbols.shape(shape) for name, shape in shapes.items()})
