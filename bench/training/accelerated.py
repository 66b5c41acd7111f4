"""PyTorch's own products in f32, with and without `accelerate`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import product
from statistics import median

import torch
from torch import Tensor

import sylvite.torch
from peers.figures import column_heads, duration, figure, line
from peers.timing import Call, median_seconds, take_turn

Product = Callable[[], Tensor]

BATCHES = 8, 128, 512, 2048
LAYERS = (13, 512), (256, 1), (128, 256), (1024, 1024)  # Inputs and outputs.
HEADS = (512, 20, 32), (256, 27, 64), (96, 64, 64), (48, 128, 32), (24, 197, 64)
THIN = 16
RATIO_WIDTHS = {"Products": 35, "Calls": 5, "Least": 6, "Median": 6, "Most": 6}
COST_WIDTHS = {"Call that goes back": 19, "PyTorch": 8, "Under accelerate": 16}


def layer_products(rows: int, inputs: int, outputs: int) -> Iterator[Product]:
    """What nn.Linear calls for its result, and for the gradients of its input and its weight."""
    x, weight = torch.randn(rows, inputs), torch.randn(outputs, inputs)
    grad = torch.randn(rows, outputs)
    yield partial(torch.addmm, torch.randn(outputs), x, weight.T)
    yield partial(torch.mm, grad, weight)
    yield partial(torch.mm, grad.T, x)


def attention_products(heads: int, length: int, width: int) -> Iterator[Product]:
    queries, keys = torch.randn(2, heads, length, width)
    yield partial(torch.bmm, queries, keys.mT)
    yield partial(torch.bmm, torch.randn(heads, length, length), keys)


def is_taken(call: Product) -> bool:
    """Also checks the result."""
    expected = call()
    with sylvite.torch.accelerate() as acceleration:
        torch.testing.assert_close(call(), expected, rtol=1e-3, atol=1e-3)
        return bool(acceleration.taken)


def seconds_with_and_without(call: Call, rounds: int) -> list[float]:
    ours = partial(call)

    def turn(each: Call) -> float:
        with sylvite.torch.accelerate() if each is ours else nullcontext():
            return take_turn(each, 0.02)

    return list(median_seconds({"with": ours, "without": partial(call)}, rounds, turn).values())


def products_by_kind() -> dict[str, list[Product]]:
    kinds = defaultdict(list)
    for rows, layer in product(BATCHES, LAYERS):
        kind = "thin" if min(rows, *layer) <= THIN else "others"
        for call in layer_products(rows, *layer):
            kinds[f"Layers: {f'{kind}, taken' if is_taken(call) else 'given back'}"].append(call)
    for sizes in HEADS:
        for call in attention_products(*sizes):
            kinds[f"Attention: {'taken' if is_taken(call) else 'given back'}"].append(call)
    return kinds


def print_ratios(rounds: int) -> None:
    print(f"\n{column_heads(RATIO_WIDTHS)}")
    for kind, calls in sorted(products_by_kind().items()):
        times = (seconds_with_and_without(call, rounds) for call in calls)
        ratios = [stock / ours for ours, stock in times]
        spread = (f"{figure(summary(ratios))}x" for summary in (min, median, max))
        print(line(RATIO_WIDTHS, [kind, str(len(calls)), *spread]), flush=True)


def print_costs_of_going_back(rounds: int) -> None:
    vector, matrix, batch = torch.randn(4), torch.randn(4, 4), torch.randn(2, 4, 4)
    calls = {
        "mm": partial(torch.mm, matrix, matrix),
        "bmm": partial(torch.bmm, batch, batch),
        "addmm": partial(torch.addmm, vector, matrix, matrix),
        "matmul": partial(torch.matmul, matrix, matrix),
        "mv": partial(torch.mv, matrix, vector),
    }
    print(f"\n{column_heads(COST_WIDTHS)}")
    for name, call in calls.items():
        ours, stock = seconds_with_and_without(call, rounds)
        print(line(COST_WIDTHS, [name, duration(stock), duration(ours)]), flush=True)
