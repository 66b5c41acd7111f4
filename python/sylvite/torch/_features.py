"""The forms in which a batch for many tables may come, brought to one."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from sylvite._arguments import integer


def _split(
    values: Tensor, offsets: Tensor, weights: Any, features: int
) -> tuple[list[Any], list[Any], list[Any] | None]:
    """Takes apart a batch in which all of one feature's bags come before the next one's."""
    bags, spare = divmod(len(offsets) - 1, features)
    if bags < 0 or spare:
        raise ValueError(
            f"offsets has {len(offsets)} entries, but for {features} features it must have a "
            "multiple of that, and one more for the end"
        )
    starts = offsets[::bags] if bags else offsets.expand(features + 1)
    bounds = starts.tolist()
    if bounds[0] != 0 or bounds != sorted(bounds) or bounds[-1] > len(values):
        raise ValueError(
            f"the features start at {bounds[:-1]} and end at {bounds[-1]}, but offsets must start "
            f"at 0, never decrease, and stay within the {len(values)} values"
        )
    if weights is not None and (not isinstance(weights, Tensor) or weights.shape != values.shape):
        raise ValueError("with concatenated values, per_sample_weights must have their shape")
    sizes = [end - start for start, end in pairwise([*bounds, len(values)])]
    own = offsets.unfold(0, bags + 1, bags) if bags else offsets.expand(features, 1)
    return (
        list(values.split(sizes)[:-1]),
        list((own - starts[:-1, None]).unbind()),
        None if weights is None else list(weights.split(sizes)[:-1]),
    )


def checked_feature_tables(
    tables: list[Any], given: Iterable[int] | None
) -> tuple[int, ...] | None:
    for i, table in enumerate(tables):
        if not isinstance(table, nn.EmbeddingBag):
            raise TypeError(f"tables[{i}] is a {type(table).__name__}, not an EmbeddingBag")
    if given is None:
        return None
    numbers = tuple(integer("feature_tables", each) for each in given)
    if absent := [each for each in numbers if not 0 <= each < len(tables)]:
        raise ValueError(f"feature_tables has {absent[0]}, but there are {len(tables)} tables")
    return numbers


def rows_of_features(
    tables: list[Any],
    feature_tables: tuple[int, ...] | None,
    inputs: Any,
    offsets: Any,
    per_sample_weights: Any,
) -> list[tuple[Any, ...]]:
    """Each feature's table, input, offsets and weights."""
    if feature_tables is not None:
        tables = [tables[each] for each in feature_tables]
    if not tables:
        raise ValueError("there are no tables to look up")
    if isinstance(inputs, Tensor) and inputs.dim() == 1:
        if not (isinstance(offsets, Tensor) and offsets.dim() == 1):
            raise ValueError("inputs is 1-D, and so concatenated, but offsets is not")
        inputs, ended, per_sample_weights = _split(inputs, offsets, per_sample_weights, len(tables))
        pairs = zip(tables, ended, strict=True)
        offsets = [own if table.include_last_offset else own[:-1] for table, own in pairs]
    given = {"inputs": inputs, "offsets": offsets, "per_sample_weights": per_sample_weights}
    for name, entries in given.items():
        if entries is not None and len(entries) != len(tables):
            kind = "tables" if feature_tables is None else "features"
            raise ValueError(f"{name} has {len(entries)} entries, for {len(tables)} {kind}")
    columns = [[None] * len(tables) if each is None else each for each in given.values()]
    return list(zip(tables, *columns, strict=True))
