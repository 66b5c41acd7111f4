"""The sweeps' workloads: seeded random shapes and layouts, from tiny to beyond the cache."""

import random
from collections.abc import Callable, Iterable
from functools import partial
from math import exp, log, prod

from peers.workloads import Workload

# The figures in the manual are from these. Kernels and cost models are tuned on others.
RECORDED_SEEDS = (107, 108, 109)
MOST_ELEMENTS = 2**24
MOST_MULTIPLIES = 2**31
ODD_LAYOUTS = ["transposed", "sliced", "stepped"]
OF_OPERANDS = ["transposed", "transposed", *ODD_LAYOUTS]
OF_GRADIENTS = ["expanded", *ODD_LAYOUTS]
Settings = dict[str, str]


def size(draw: random.Random, most: int) -> int:
    return int(exp(draw.uniform(0, log(most + 1))))


def text(*sizes: int) -> str:
    return "x".join(map(str, sizes))


def layouts(draw: random.Random, **kinds_of: list[str]) -> Settings:
    """Half of the arrays are dense, and the others in one of their own kinds of layout."""
    settings: Settings = {}
    for name, kinds in kinds_of.items():
        if draw.random() < 0.5:
            kind = draw.choice(kinds)
            settings[kind] = f"{settings[kind]},{name}" if kind in settings else name
    return settings


def lookup(draw: random.Random) -> Settings | None:
    rows, width, bags, length = (size(draw, most) for most in (2**22, 1024, 2**14, 512))
    if max(rows // 8, bags * length) * width > MOST_ELEMENTS:
        return None
    settings = {"table": text(rows, width), "bags": text(bags, length)}
    settings["mode"] = draw.choice(["sum", "sum", "mean", "max"])
    if bags > 1 and draw.random() < 0.25:
        settings["skewed"] = ""
    return settings


def bag(draw: random.Random) -> Settings | None:
    settings = lookup(draw)
    return settings and settings | layouts(draw, table=["sliced", "sliced", *ODD_LAYOUTS])


def bag_gradient(draw: random.Random) -> Settings | None:
    """Of the kinds that PyTorch has for the mode."""
    settings = lookup(draw)
    if not settings or prod(map(int, settings["table"].split("x"))) > MOST_ELEMENTS:
        return None
    kinds = ["dense", "sparse", "per_sample_weights"][
        : ("max", "mean", "sum").index(settings["mode"]) + 1
    ]
    settings["gradient"] = draw.choice(kinds)
    return settings | layouts(draw, grad_out=OF_GRADIENTS)


def scan(draw: random.Random, **others: list[str]) -> Settings | None:
    rank = draw.randint(1, 3)
    shape = [size(draw, 2 ** (24, 16, 10)[rank - 1]) for _ in range(rank)]
    if prod(shape) > MOST_ELEMENTS:
        return None
    # JAX is ten times slower than PyTorch here, and takes a second to compile each shape.
    settings = {"shape": text(*shape), "dim": str(draw.randrange(rank)), "without_jax": ""}
    if draw.random() < 0.25:
        settings["reverse"] = ""
    return settings | layouts(draw, x=ODD_LAYOUTS, **others)


def product(draw: random.Random, **others: list[str]) -> Settings | None:
    m, n, k = (size(draw, 4096) for _ in range(3))
    batch = [size(draw, 256) for _ in range(draw.randint(0, 2))]
    if (
        prod(batch) * m * n * k > MOST_MULTIPLIES
        or prod(batch) * max(m * n, m * k, n * k) > MOST_ELEMENTS
    ):
        return None
    owners = [draw.choice(["a", "b", "ab", "ab"]) for _ in batch]
    of_a, of_b = (
        [s if name in o else 1 for s, o in zip(batch, owners, strict=True)] for name in "ab"
    )
    settings = {"a": text(*of_a, m, k), "b": text(*of_b, k, n)}
    return settings | layouts(draw, a=OF_OPERANDS, b=OF_OPERANDS, **others)


# For each operator, how many points a seed has, and how one is drawn.
DRAWS: dict[str, tuple[int, Callable[[random.Random], Settings | None]]] = {
    "embedding_bag": (200, bag),
    "embedding_bag_backward": (100, bag_gradient),
    "logcumsumexp": (200, scan),
    "logcumsumexp_backward": (100, partial(scan, grad_out=OF_GRADIENTS)),
    "matmul": (200, product),
    "matmul_backward": (100, partial(product, grad_out=OF_GRADIENTS)),
}


def random_workloads(seeds: Iterable[int]) -> list[Workload]:
    workloads = []
    for seed in seeds:
        for operator, (points, settings_from) in DRAWS.items():
            draw = random.Random(f"{operator} {seed}")
            for i in range(points):
                while (settings := settings_from(draw)) is None:
                    pass
                type_name = draw.choice(["f32", "f32", "f32", "f64", "bf16"])
                workloads.append(Workload(f"{operator}/{seed}-{i}/{type_name}", settings))
    return workloads


def every_width() -> list[Workload]:
    """Sums from a table of an ordinary size, beside FBGEMM alone."""
    common = {"bags": "1100x50", "mode": "sum", "without_jax": ""}
    return [
        Workload(f"embedding_bag/width-{width}/f32", {"table": text(29528, width)} | common)
        for width in range(1, 513)
    ]
