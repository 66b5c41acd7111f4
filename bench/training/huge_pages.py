"""Bags from a table as PyTorch allocates it, and from a copy that was given to use_huge_pages."""

from functools import partial
from itertools import cycle

import torch

import sylvite.torch
from peers.figures import column_heads, duration, line
from peers.timing import median_seconds

SHAPES = ((4_000_000, 128), (16_384, 2)), ((1_000_000, 64), (2048, 100))  # A table, and its bags.
WIDTHS = {"Table, and bags": 28, "As allocated": 12, "After the call": 14}


def print_gains(rounds: int) -> None:
    print(f"\n{column_heads(WIDTHS)}")
    for (rows, width), (bags, length) in SHAPES:
        tables = {"plain": torch.rand(rows, width)}
        tables["huge"] = tables["plain"].clone()
        sylvite.use_huge_pages(tables["huge"])
        batches = cycle(torch.randint(rows, (32, bags, length)))
        calls = {
            name: map(partial(sylvite.torch.embedding_bag, weight=table), batches).__next__
            for name, table in tables.items()
        }
        times = map(duration, median_seconds(calls, rounds).values())
        print(line(WIDTHS, [f"{rows:,} x {width}; {bags:,} of {length}", *times]), flush=True)
