"""Time sylvite.torch beside what it replaces, as a PyTorch program calls them."""

import argparse
import re
import warnings
from collections.abc import Callable
from functools import partial
from itertools import cycle
from types import SimpleNamespace
from typing import Any

import torch

import sylvite.torch
from peers.figures import column_heads, duration, figure, line
from peers.timing import Call, median_seconds
from training import accelerated, huge_pages

STOCK = SimpleNamespace(
    matmul=torch.matmul,
    logcumsumexp=torch.logcumsumexp,
    embedding_bag=torch.nn.functional.embedding_bag,
    EmbeddingBag=torch.nn.EmbeddingBag,
)
WIDTHS = {"Call": 40, "Sylvite": 8, "PyTorch": 8, "Ratio": 6}
BURST = 100  # A small call takes little longer than reading the clock.


def small_matmul(a: tuple[int, ...], b: tuple[int, ...], ops: Any) -> Call:
    return partial(ops.matmul, torch.randn(a), torch.randn(b))


def small_scan(shape: tuple[int, ...], ops: Any) -> Call:
    return partial(ops.logcumsumexp, torch.randn(shape), 1)


def small_bag(ops: Any) -> Call:
    indices, table = torch.randint(100, (20,)), torch.randn(100, 64)
    return partial(ops.embedding_bag, indices, table, torch.tensor([0]), mode="sum")


def small_training_step(ops: Any) -> Call:
    a, b = (torch.randn(4, 4, requires_grad=True) for _ in range(2))
    return lambda: torch.autograd.grad(ops.matmul(a, b), (a, b), a)


def compiled_layers(ops: Any) -> Call:
    weights, matmul = list(torch.randn(8, 32, 32) / 32**0.5), ops.matmul

    def layers(x: torch.Tensor) -> torch.Tensor:
        for weight in weights:
            x = matmul(x, weight).relu()
        return x

    # With code of its own, so that neither contestant has to pass the other's guards.
    layers.__code__ = layers.__code__.replace()
    compiled = partial(torch.compile(layers, fullgraph=True, dynamic=False), torch.randn(8, 32))
    compiled()
    return compiled


def small_bag_step(length: int, ops: Any) -> Call:
    indices, table = torch.randint(1000, (32, length)), torch.randn(1000, 16, requires_grad=True)
    grad = torch.randn(32, 16)
    return lambda: torch.autograd.grad(ops.embedding_bag(indices, table, mode="sum"), table, grad)


def each_samples_gradient(ops: Any) -> Call:
    samples, table = torch.randint(1000, (128, 1, 20)), torch.randn(1000, 16)
    gradient = torch.func.grad(lambda table, bags: ops.embedding_bag(bags, table).sum())
    return partial(torch.vmap(gradient, (None, 0)), table, samples)


def scan_tangent(ops: Any) -> Call:
    x = torch.randn(64, 4096)
    return partial(torch.func.jvp, lambda x: ops.logcumsumexp(x, 1), (x,), (torch.randn_like(x),))


def in_turn(rows: int, ops: Any) -> Call:
    """PyTorch's own parallel operator, and then the product, on each other's results."""
    x, weight = torch.randn(rows, 256), torch.randn(256, 256)
    return lambda: ops.matmul(x.tanh(), weight).tanh()


def sparse_step(optimiser: Callable[..., Any], ops: Any) -> Call:
    table = ops.EmbeddingBag(1_000_000, 64, mode="sum", sparse=True)
    steps, grad = optimiser(table.parameters(), lr=0.01), torch.randn(2048, 64)
    batches = cycle(torch.randint(1_000_000, (8, 2048, 100)))

    def step() -> None:
        steps.zero_grad()
        table(next(batches)).backward(grad)
        steps.step()

    return step


# How each is set up, and how many calls are timed together.
CALLS: dict[str, tuple[Callable[[Any], Call], int]] = {
    "matmul, 4 x 4": (partial(small_matmul, (4, 4), (4, 4)), BURST),
    "matmul, 16 x 64 by 64 x 64": (partial(small_matmul, (16, 64), (64, 64)), BURST),
    "matmul, 2 x 4 x 4 by 4 x 4": (partial(small_matmul, (2, 4, 4), (4, 4)), BURST),
    "logcumsumexp, 4 x 4": (partial(small_scan, (4, 4)), BURST),
    "logcumsumexp, 8 x 16": (partial(small_scan, (8, 16)), BURST),
    "embedding_bag, one bag of 20": (small_bag, BURST),
    "matmul, 4 x 4, with its gradients": (small_training_step, 1),
    "matmul, 8 compiled layers of 32, 8 rows": (compiled_layers, BURST),
    "embedding_bag of 64, with its gradient": (partial(small_bag_step, 2), 1),
    "embedding_bag of 128, with its gradient": (partial(small_bag_step, 4), 1),
    "vmap of a bag's gradient, 128 samples": (each_samples_gradient, 1),
    "jvp of logcumsumexp, 64 x 4096": (scan_tangent, 1),
    "tanh and matmul in turn, 256 rows": (partial(in_turn, 256), 1),
    "tanh and matmul in turn, 2048 rows": (partial(in_turn, 2048), 1),
    "sparse step, SGD": (partial(sparse_step, torch.optim.SGD), 1),
    "sparse step, Adagrad": (partial(sparse_step, torch.optim.Adagrad), 1),
    "sparse step, SparseAdam": (partial(sparse_step, torch.optim.SparseAdam), 1),
}


def repeated(call: Call, count: int) -> None:
    for _ in range(count):
        call()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", type=re.compile, default=".", help="only calls that match")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    warnings.filterwarnings("ignore", "There is a performance drop")  # PyTorch's vmap of bags.
    torch.sparse.check_sparse_tensor_invariants.disable()
    print(f"PyTorch {torch.__version__}; threads: {arguments.threads}\n\n{column_heads(WIDTHS)}")
    for name in filter(arguments.filter.search, CALLS):
        set_up, count = CALLS[name]
        contestants = {"ours": sylvite.torch, "theirs": STOCK}
        calls = {key: partial(repeated, set_up(ops), count) for key, ops in contestants.items()}
        ours, theirs = (each / count for each in median_seconds(calls, arguments.rounds).values())
        cells = [name, duration(ours), duration(theirs), f"{figure(theirs / ours)}x"]
        print(line(WIDTHS, cells), flush=True)
    if arguments.filter.search("accelerate"):
        accelerated.print_ratios(arguments.rounds)
        accelerated.print_costs_of_going_back(arguments.rounds)
    if arguments.filter.search("huge pages"):
        huge_pages.print_gains(arguments.rounds)


if __name__ == "__main__":
    main()
