"""embedding_bag beside PyTorch's, which is FBGEMM's for plain sums and takes no output."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from peers import jax_peer
from peers.bags import FEWEST_SETS, Bags, first_set, random_bags, uniform_bags
from peers.binding import BagLookup, BagMode, Binding, Call, ChangingIndices, Pick
from peers.contest import OURS, Contest, Contestant, empty, random, writing_to
from peers.quantised import BY_BITS
from peers.workloads import Workload

# A popular row rounds the same way each time that it joins an f32 sum, so a long skewed bag's error
# grows with its length. A tenth of the worst case is ample.
ROUNDING_PER_TERM = 2**-24 / 10
MOST_JAX_SETS = 1024  # Each takes a while to convert.

Peer = Callable[[], torch.Tensor]


def reference(
    table: torch.Tensor,
    indices: torch.Tensor,
    offsets: torch.Tensor,
    mode: str = "sum",
    padding: int | None = None,
) -> torch.Tensor:
    """Widens only the rows in use, and sends padded entries to a spare row behind them."""
    rows = torch.cat([table[indices], table[:1]]).double()
    positions = torch.arange(len(indices))
    if padding is not None:
        positions[indices == padding] = len(indices)
    return functional.embedding_bag(positions, rows, offsets, mode=mode, padding_idx=-1)


def rotating(
    out: torch.Tensor, ours: Callable[[Pick], Call], theirs: Callable[[Pick], Peer], rotation: Pick
) -> dict[str, Contestant]:
    """Each is timed on the whole rotation, and checked on its first set."""
    return {
        OURS: Contestant(ours(rotation), writing_to(out, ours(first_set)).result),
        "PyTorch": Contestant(theirs(rotation), theirs(first_set)),
    }


def in_jax(
    table: torch.Tensor, bags: Bags, mode: str, padding: int | None, rotation: Pick
) -> Contestant:
    """It has no such operator, but for bags of one length can fuse a gather and a reduction."""

    def pool(jax: Any, rows: Any, indices: Any) -> Any:
        gathered = rows.at[indices].get(mode="promise_in_bounds")
        counts = None if padding is None else (indices != padding)[..., None]
        return getattr(jax.numpy, mode)(gathered, 1, where=counts)

    run, rows = jax_peer.compiled(pool), jax_peer.from_torch(table)
    turns = min(len(bags.sets), MOST_JAX_SETS)
    sets = [
        jax_peer.from_torch(each.view(len(bags.offsets), -1).clone()) for each in bags.sets[:turns]
    ]
    return Contestant(
        lambda: run(rows, sets[rotation() % turns]), lambda: torch.from_dlpack(run(rows, sets[0]))
    )


def float_contest(workload: Workload, sylvite: Binding) -> Contest:
    rows, width = workload.shape("table")
    mode = workload.settings["mode"]
    padding = int(workload.settings["padding_idx"]) if "padding_idx" in workload.settings else None
    table, bags = random(workload, (rows, width), "table"), random_bags(workload)
    offsets, out = bags.offsets, empty(workload, (len(bags.offsets), width))
    their_sets, rotation = bags.sets.unbind(), bags.rotation()

    def ours(pick: Pick, mode: str = mode, padding: int | None = padding) -> Call:
        operands = table, ChangingIndices(bags.sets, pick), offsets, out
        options = {} if padding is None else {"padding_idx": padding}
        return sylvite.bind("embedding_bag", *operands, mode=BagMode[mode], **options)

    def pytorch(pick: Pick, mode: str = mode, padding: int | None = padding) -> Peer:
        return lambda: functional.embedding_bag(
            their_sets[pick()], table, offsets, mode=mode, padding_idx=padding
        )

    contestants = rotating(out, ours, pytorch, rotation)
    if table.is_cpu and not workload.settings.keys() & {"skewed", "without_jax"}:
        contestants["JAX"] = in_jax(table, bags, mode, padding, rotation)
    plain_sums: dict[str, Call] = {}
    if "plain_sum_target" in workload.settings:
        plain_sums["our sum"] = ours(rotation, "sum", None)
        plain_sums["PyTorch's sum"] = pytorch(rotation, "sum", None)
    gathered = bags.count * table[0].nbytes
    one_long_chain = "skewed" in workload.settings and out.is_cuda
    return Contest(
        contestants=contestants,
        expected=reference(table, bags.sets[0], offsets, mode, padding),
        amount=gathered,
        unit="B",
        traffic=gathered + bags.nbytes + out.nbytes,
        rounding=bags.count / 2 * ROUNDING_PER_TERM if one_long_chain else 0,
        plain_sums=plain_sums,
    )


def quantised_contest(workload: Workload, sylvite: Binding) -> Contest:
    """Sums only, as PyTorch's quantised lookups are."""
    rows, width = workload.shape("table")
    quantised = BY_BITS[workload.settings["bits"]]
    table, bags = quantised.random_table(rows, width), random_bags(workload)
    offsets, out = bags.offsets, empty(workload, (len(bags.offsets), width))
    their_sets, their_lookup = bags.sets.unbind(), quantised.pytorch("rowwise_offsets")

    def ours(pick: Pick) -> Call:
        operands = table, ChangingIndices(bags.sets, pick), offsets, out
        return sylvite.bind("embedding_bag", *operands, table_format=quantised.format)

    def pytorch(pick: Pick) -> Peer:
        return lambda: their_lookup(table, their_sets[pick()], offsets)

    rows_in_order = quantised.values(table[bags.sets[0]])
    gathered = bags.count * table[0].nbytes
    return Contest(
        contestants=rotating(out, ours, pytorch, bags.rotation()),
        expected=functional.embedding_bag(
            torch.arange(bags.count), rows_in_order, offsets, mode="sum"
        ),
        amount=gathered,
        unit="B",
        traffic=gathered + bags.nbytes + out.nbytes,
    )


def contest(workload: Workload, sylvite: Binding) -> Contest:
    return (quantised_contest if "bits" in workload.settings else float_contest)(workload, sylvite)


def tables_contest(workload: Workload, sylvite: Binding) -> Contest:
    """One call beside a loop and a concatenation."""
    width, samples = int(workload.settings["width"]), int(workload.settings["samples"])
    tables = [random(workload, (rows, width)) for rows in workload.shape("rows")]
    all_bags = [
        uniform_bags(len(table), samples, length, FEWEST_SETS)
        for table, length in zip(tables, workload.shape("lengths"), strict=True)
    ]
    out = empty(workload, (samples, len(tables) * width))
    sets = [
        [
            BagLookup(table, bags.sets[i], bags.offsets)
            for table, bags in zip(tables, all_bags, strict=True)
        ]
        for i in range(FEWEST_SETS)
    ]
    our_calls = [sylvite.bind("embedding_bag_tables", lookups, out) for lookups in sets]
    pool = partial(functional.embedding_bag, mode="sum")

    def ours(pick: Pick) -> Call:
        return lambda: our_calls[pick()]()  # noqa: PLW0108 (each call picks anew)

    def pytorch(pick: Pick) -> Peer:
        return lambda: torch.cat(
            [pool(indices, table, offsets) for table, indices, offsets in sets[pick()]], 1, out=out
        )

    gathered = sum(bags.count for bags in all_bags) * tables[0][0].nbytes
    return Contest(
        contestants=rotating(out, ours, pytorch, all_bags[0].rotation()),
        expected=torch.cat([reference(*lookup) for lookup in sets[0]], 1),
        amount=gathered,
        unit="B",
        traffic=gathered + sum(bags.nbytes for bags in all_bags) + out.nbytes,
    )
