"""embedding_bag beside PyTorch's, which takes no output. NumPy has no such operator."""

import itertools
from collections.abc import Callable

import torch
from torch.nn import functional

from peers.contest import (
    OURS,
    Bags,
    Binding,
    Call,
    Contest,
    Contestant,
    Pick,
    empty,
    random,
    writing_to,
)
from peers.workloads import Workload

# A popular row rounds the same way each time that it joins an f32 sum, so a long skewed bag's error
# grows with its length. A tenth of the worst case is ample.
ROUNDING_PER_TERM = 2**-24 / 10


def random_indices(shape: tuple[int, int], rows: int, skewed: bool) -> torch.Tensor:
    if not skewed:
        return torch.randint(rows, shape)
    scatter = 2_654_435_761  # A prime: popular rows are not neighbours.
    return (rows ** torch.rand(shape, dtype=torch.float64)).long() * scatter % rows


def bag_offsets(bags: int, count: int, skewed: bool) -> torch.Tensor:
    if not skewed:
        return torch.arange(bags) * count // bags
    return functional.pad(count // 2 + torch.arange(bags - 1) * (count // 2) // (bags - 1), (1, 0))


def reference(
    table: torch.Tensor,
    indices: torch.Tensor,
    offsets: torch.Tensor,
    mode: str,
    padding: int | None,
) -> torch.Tensor:
    """Widens only the rows in use, and sends padded entries to a spare row behind them."""
    rows = torch.cat([table[indices], table[:1]]).double()
    positions = torch.arange(len(indices))
    if padding is not None:
        positions[indices == padding] = len(indices)
    return functional.embedding_bag(positions, rows, offsets, mode=mode, padding_idx=-1)


def contest(workload: Workload, sylvite: Binding) -> Contest:
    rows, width = workload.shape("table")
    bags, length = workload.shape("bags")
    count = bags * length
    skewed = "skewed" in workload.settings
    mode = workload.settings["mode"]
    padding = int(workload.settings["padding_idx"]) if "padding_idx" in workload.settings else None

    table, out = random(workload, (rows, width)), empty(workload, (bags, width))
    offsets = bag_offsets(bags, count, skewed)
    # Index sets take turns, and together gather the table's size several times over. All
    # contestants share the rotation, so that none finds rows that another has just fetched.
    sets = random_indices((max(8, 4 * rows // count), count), rows, skewed)
    rotation = itertools.cycle(range(len(sets)))
    their_sets = sets.unbind()

    def ours(mode: str, padding: int | None, pick: Pick = rotation.__next__) -> Call:
        return sylvite.embedding_bag(Bags(table, sets, offsets, out), mode, padding, pick)

    def pytorch(
        mode: str, padding: int | None, pick: Pick = rotation.__next__
    ) -> Callable[[], torch.Tensor]:
        return lambda: functional.embedding_bag(
            their_sets[pick()], table, offsets, mode=mode, padding_idx=padding
        )

    our_result = writing_to(out, ours(mode, padding, lambda: 0)).result
    plain_sums = {"our sum": ours("sum", None), "PyTorch's sum": pytorch("sum", None)}
    gathered = count * width * table.element_size()
    return Contest(
        contestants={
            OURS: Contestant(ours(mode, padding), our_result),
            "PyTorch": Contestant(pytorch(mode, padding), pytorch(mode, padding, lambda: 0)),
        },
        expected=reference(table, sets[0], offsets, mode, padding),
        amount=gathered,
        unit="B",
        traffic=gathered + sets[0].nbytes + offsets.nbytes + out.nbytes,
        rounding=count / 2 * ROUNDING_PER_TERM if skewed and out.is_cuda else 0,
        plain_sums=plain_sums if "plain_sum_target" in workload.settings else {},
    )
