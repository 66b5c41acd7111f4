"""Seeded random shapes and layouts, from tiny to beyond the cache, to find cliffs."""

import random
from collections.abc import Callable
from functools import partial
from math import exp, log, prod
from statistics import geometric_mean

from peers.comparison import measure
from peers.figures import duration, figure
from peers.machine import Machine
from peers.result import Result
from peers.timing import take_turn
from peers.trial import Library
from peers.workloads import Workload

POINTS = 200
CLIFF = 0.75
MOST_ELEMENTS = 2**24
MOST_MULTIPLIES = 2**31
QUICK_TURN = partial(take_turn, seconds=0.004)
Settings = dict[str, str]


def size(draw: random.Random, most: int) -> int:
    return int(exp(draw.uniform(0, log(most + 1))))


def text(*sizes: int) -> str:
    return "x".join(map(str, sizes))


def layouts(draw: random.Random, names: list[str], kinds: list[str]) -> Settings:
    chosen = {name: draw.choice(["dense", "dense", *kinds]) for name in names}
    listed = {kind: [name for name in names if chosen[name] == kind] for kind in kinds}
    return {kind: ",".join(operands) for kind, operands in listed.items() if operands}


def bag(draw: random.Random) -> Settings | None:
    rows, width, bags, length = (size(draw, most) for most in (2**22, 1024, 2**14, 512))
    if max(rows // 8, bags * length) * width > MOST_ELEMENTS:
        return None
    settings = {"table": text(rows, width), "bags": text(bags, length)}
    settings["mode"] = draw.choice(["sum", "sum", "mean", "max"])
    if bags > 1 and draw.random() < 0.25:
        settings["skewed"] = ""
    return settings | layouts(draw, ["table"], ["sliced"])


def scan(draw: random.Random) -> Settings | None:
    rank = draw.randint(1, 3)
    shape = [size(draw, 2 ** (24, 16, 10)[rank - 1]) for _ in range(rank)]
    if prod(shape) > MOST_ELEMENTS:
        return None
    # JAX is ten times slower than PyTorch here, and takes a second to compile each shape.
    settings = {"shape": text(*shape), "dim": str(draw.randrange(rank)), "without_jax": ""}
    if draw.random() < 0.25:
        settings["reverse"] = ""
    return settings | layouts(draw, ["x"], ["transposed", "sliced"])


def product(draw: random.Random) -> Settings | None:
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
    return settings | layouts(draw, ["a", "b"], ["transposed", "sliced"])


DRAWS: dict[str, Callable[[random.Random], Settings | None]] = {
    "embedding_bag": bag,
    "logcumsumexp": scan,
    "matmul": product,
}


def random_workloads() -> list[Workload]:
    workloads = []
    for operator, settings_from in DRAWS.items():
        draw = random.Random(0)
        for i in range(POINTS):
            while (settings := settings_from(draw)) is None:
                pass
            type_name = draw.choice(["f32", "f32", "f32", "f64", "bf16"])
            workloads.append(Workload(f"{operator}/{i}/{type_name}", settings))
    return workloads


def sweep(workloads: list[Workload], machine: Machine, library: Library) -> list[Result]:
    results = []
    for workload in workloads:
        result = measure(workload, machine, library, 1, QUICK_TURN)
        if (result.ratio or 1) < 1:  # Looks closer, since a short turn is noisy.
            result = measure(workload, machine, library, 5, QUICK_TURN)
        if (result.ratio or 1) < CLIFF:
            times = f"{figure(result.ratio or 1)}x in {duration(result.seconds)}"
            print(f"{times}: {workload} by {result.kernel}", flush=True)
        results.append(result)

    for operator in dict.fromkeys(each.operator for each in workloads):
        ratios = [
            each.ratio for each in results if each.ratio and each.workload.operator == operator
        ]
        print(
            f"{operator}: {len(ratios)} points, geometric mean {figure(geometric_mean(ratios))}x, "
            f"least {figure(min(ratios))}x, {sum(r < CLIFF for r in ratios)} below {CLIFF}x"
        )
    return results
