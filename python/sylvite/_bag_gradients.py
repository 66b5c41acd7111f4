"""The gradients of pooled lookups."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal

from sylvite import _core
from sylvite._arrays import Array, Call
from sylvite._bags import BagLookup, BagOptions, as_list
from sylvite._context import Context
from sylvite._shapes import TYPE_CODES, Inferred, Shape, Symbols

if TYPE_CHECKING:
    from typing_extensions import Unpack

Wanted = Sequence[Literal["weight", "sparse", "per_sample_weights"]]
GRADIENTS = {
    "weight": ("weight",),
    "sparse": ("sparse_rows", "sparse_values"),
    "per_sample_weights": ("per_sample_weights",),
}


@dataclass(frozen=True, kw_only=True)
class BagGradients(Generic[Array]):
    """Those that were not asked for are None."""

    weight: Array | None = None
    sparse_rows: Array | None = None  # Ascending, and each row once.
    sparse_values: Array | None = None
    per_sample_weights: Array | None = None


class _Outputs(Generic[Array]):
    """New arrays for the gradients of some lookups. Their sparse gradients' counts share one."""

    def __init__(
        self, call: Call[Array], shapes: Sequence[dict[str, Inferred]], wanted: Sequence[Any]
    ) -> None:
        for of in wanted:
            if isinstance(of, (str, Iterator)) or not set(of) <= GRADIENTS.keys():
                names = ", ".join(GRADIENTS)
                raise ValueError(f"of is {of!r}, but it must be a list drawn from {names}")
        self._call = call
        self._made = [
            {name: call.output(own[name]) for each in of for name in GRADIENTS[each]}
            for own, of in zip(shapes, wanted, strict=True)
        ]
        views = [{name: view for name, (_, view) in own.items()} for own in self._made]
        sparse = [own for own in views if "sparse_rows" in own]
        self._counts = None
        if sparse:
            self._counts, counts = call.output(((len(sparse),), TYPE_CODES["int64"]))
            for i, own in enumerate(sparse):
                own["sparse_count"] = counts.element(i)
        self.written = tuple(_core.BagGradients(**own) for own in views)

    def results(self) -> list[BagGradients[Array]]:
        counts = iter(() if self._counts is None else self._call.integers(self._counts))
        results = []
        for own in self._made:
            found: dict[str, Any] = {name: self._call.result(made[0]) for name, made in own.items()}
            if "sparse_rows" in found:
                count = next(counts)
                found |= {name: found[name][:count] for name in GRADIENTS["sparse"]}
            results.append(BagGradients(**found))
        return results


def _as_shapes(symbols: Symbols, inferred: dict[str, Inferred]) -> BagGradients[Shape]:
    del inferred["sparse_count"]
    return BagGradients(**{name: symbols.shape(shape) for name, shape in inferred.items()})


def embedding_bag_backward(
    grad_out: Array,
    weight: object,
    indices: object,
    offsets: object = None,
    *,
    of: Wanted = ("weight",),
    context: Context | None = None,
    **options: "Unpack[BagOptions]",
) -> BagGradients[Array]:
    """The gradients named in `of`, of an `embedding_bag` call with the same arguments.

    "weight" is the table's dense gradient, and "sparse" is its rows that get one.
    """
    call = Call(grad_out, context)
    incoming = call.read("grad_out", grad_out)
    lookup = BagLookup(weight, indices, offsets, **options)._bind(call, forward=False)
    outputs = _Outputs(call, [_core.embedding_bag_backward_shape(incoming, lookup)], [of])
    _core.embedding_bag_backward(incoming, lookup, outputs.written[0], call.runner)
    return outputs.results()[0]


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
    incoming = symbols.read("grad_out", grad_out)
    return _as_shapes(symbols, _core.embedding_bag_backward_shape(incoming, lookup))


def embedding_bag_tables_backward(
    grad_out: Array,
    lookups: Iterable[BagLookup[Any]],
    *,
    of: Wanted | Sequence[Wanted] = ("weight",),
    context: Context | None = None,
) -> list[BagGradients[Array]]:
    """Each lookup's gradients, of an `embedding_bag_tables` call with the same lookups.

    `of` is as for `embedding_bag_backward`, or has such a list for each lookup.
    """
    call = Call(grad_out, context)
    incoming = call.read("grad_out", grad_out)
    bound = tuple(lookup._bind(call, forward=False) for lookup in as_list(lookups))
    is_for_all = isinstance(of, Iterator) or all(isinstance(each, str) for each in of)
    wanted: Any = [of] * len(bound) if is_for_all else of
    if len(wanted) != len(bound):
        raise ValueError(f"of has {len(wanted)} lists, for {len(bound)} lookups")
    shapes = _core.embedding_bag_tables_backward_shape(incoming, bound)
    outputs = _Outputs(call, shapes, wanted)
    _core.embedding_bag_tables_backward(incoming, bound, outputs.written, call.runner)
    return outputs.results()


def embedding_bag_tables_backward_shape(
    grad_out: object, lookups: Iterable[BagLookup[Any]]
) -> list[BagGradients[Shape]]:
    symbols = Symbols()
    bound = tuple(lookup._bind(symbols, forward=False) for lookup in as_list(lookups))
    inferred = _core.embedding_bag_tables_backward_shape(symbols.read("grad_out", grad_out), bound)
    return [_as_shapes(symbols, each) for each in inferred]
