"""Workloads resized for a GPU, whose cache would hold most of them whole."""

from collections.abc import Callable
from itertools import count, zip_longest
from math import prod

from peers.workloads import Workload

CACHE_MULTIPLE = 8
SHAPE_KEYS = ("table", "bags", "width", "samples", "shape", "a", "b")
LIST_KEYS = ("rows", "lengths")

Shape = tuple[int, ...]


def resized(workload: Workload, keys: tuple[str, ...], rule: Callable[[Shape], Shape]) -> Workload:
    shapes = {key: rule(workload.shape(key)) for key in keys if key in workload.settings}
    texts = {
        key: ("," if key in LIST_KEYS else "x").join(map(str, shape))
        for key, shape in shapes.items()
    }
    return Workload(workload.name, workload.settings | texts)


def shrunk(workload: Workload, largest_size: int) -> Workload:
    keys = SHAPE_KEYS + LIST_KEYS
    return resized(workload, keys, lambda shape: tuple(min(n, largest_size) for n in shape))


def multiplied(workload: Workload, keys: tuple[str, ...], factor: int) -> Workload:
    return resized(workload, keys, lambda shape: (factor * shape[0], *shape[1:]))


def grown(
    workload: Workload, keys: tuple[str, ...], elements: Callable[[Workload], int], wanted: int
) -> Workload:
    """Multiplies the first size of these shapes by the least that gives enough elements."""
    candidates = (multiplied(workload, keys, factor) for factor in count(1))
    return next(candidate for candidate in candidates if elements(candidate) >= wanted)


def table_elements(workload: Workload) -> int:
    return prod(workload.shape("table"))


def gathered_elements(workload: Workload) -> int:
    return prod(workload.shape("bags")) * workload.shape("table")[1]


def gathered_from_tables(workload: Workload) -> int:
    return prod(workload.shape("samples") + workload.shape("width")) * sum(
        workload.shape("lengths")
    )


def scan_elements(workload: Workload) -> int:
    return 2 * prod(workload.shape("shape"))


def matmul_elements(workload: Workload) -> int:
    a, b = workload.shape("a"), workload.shape("b")
    batch = prod(map(max, zip_longest(a[-3::-1], b[-3::-1], fillvalue=1)))
    columns = b[-2] if "transpose_b" in workload.settings else b[-1]
    return prod(a) + prod(b) + batch * a[-2] * columns


def element_bits(workload: Workload) -> int:
    """Of the data that the workload mostly moves."""
    if workload.operator == "embedding_bag" and "bits" in workload.settings:
        return int(workload.settings["bits"])
    return int(workload.type_name.lstrip("bcfi"))


def batch_keys(workload: Workload) -> tuple[str, ...]:
    """The shapes whose first size sets how much work a call is."""
    if "a" not in workload.settings:
        return (
            next(key for key in ("bags", "samples", "shape", "table") if key in workload.settings),
        )
    a, b = workload.shape("a"), workload.shape("b")
    return ("a", "b") if len(a) == len(b) > 2 and b[0] > 1 else ("a",)


def scaled(workload: Workload, cache_bytes: int) -> Workload:
    """The same kind of work, on several times as much data as the cache holds."""
    wanted = CACHE_MULTIPLE * cache_bytes * 8 // element_bits(workload)
    if "table" in workload.settings:
        larger = grown(workload, ("table",), table_elements, wanted)
        if "bags" in workload.settings:
            larger = grown(larger, ("bags",), gathered_elements, wanted)
    elif "samples" in workload.settings:
        larger = grown(workload, ("samples",), gathered_from_tables, wanted)
    elif "shape" in workload.settings:
        larger = grown(workload, ("shape",), scan_elements, wanted)
    else:
        larger = grown(workload, batch_keys(workload), matmul_elements, wanted)
    stem, _, type_name = workload.name.rpartition("/")
    return Workload(f"{stem}-scaled/{type_name}", larger.settings | {"scaled": ""})
