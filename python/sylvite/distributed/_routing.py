"""Sends each of a batch's indices to the one rank that has its row."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from sylvite.distributed._batch import check_batch
from sylvite.distributed._exchange import exchange
from sylvite.distributed._placed_table import PlacedTable
from sylvite.distributed._placement import most_rows


class Bags(NamedTuple):
    """One feature's entries for one rank, without padding. Indices count from its first row."""

    lengths: Tensor
    indices: Tensor
    weights: Tensor | None


@dataclass(frozen=True)
class Feature:
    table: PlacedTable
    for_hosts: dict[int, Bags]
    sizes: Tensor  # Of each whole bag.
    is_weighted: bool
    weights_learn: bool


def sort_out(table: PlacedTable, input: Tensor, offsets: Tensor | None, weights: Any) -> Feature:
    """Raises whatever is wrong with this rank's arguments, and exchanges nothing."""
    options: Any = {"include_last_offset": table.include_last_offset, "per_sample_weights": weights}
    own = check_batch(
        table.weight, table.num_embeddings, input, offsets, table._options() | options
    )
    entries = (
        own.owners,
        own.indices,
        None if weights is None else weights.flatten()[: len(own.owners)],
    )

    def some(chosen: Tensor) -> Any:
        places = chosen.nonzero()[:, 0]
        return [None if each is None else each.index_select(0, places) for each in entries]

    def bags_of(owners: Tensor, indices: Tensor, weights: Tensor | None) -> Bags:
        return Bags(owners.bincount(minlength=own.summary.bags).int(), indices, weights)

    if table.padding_idx is not None:
        entries = some(own.indices != table.padding_idx % table.num_embeddings)
    whole, hosts = bags_of(*entries), table.hosts()
    for_hosts = dict.fromkeys(hosts, whole)
    if len(hosts) > 1:
        most = max(most_rows(table.num_embeddings, table.process_group), 1)
        host_of_each = whole.indices // most
        for host in hosts:
            owners, indices, own_weights = some(host_of_each == host)
            for_hosts[host] = bags_of(owners, indices - host * most, own_weights)
    return Feature(table, for_hosts, whole.lengths, *own.summary[2:])


def deliver(
    features: list[Feature],
    bags_of_ranks: list[int],
    anchor: Tensor | None,
    factor: int,
    group: Any,
) -> tuple[list[Bags], Tensor | None]:
    """Every rank's entries, for each feature that this one hosts, and all the weights that came.

    `anchor` is an empty tensor of the weights' type if any rank has weights. It needs a gradient if
    any of those do, so that every rank joins in sending it back.
    """
    ranks, rank = len(bags_of_ranks), dist.get_rank(group)
    outgoing = [
        [each.for_hosts[host] for each in features if host in each.for_hosts]
        for host in range(ranks)
    ]
    count, nothing = len(outgoing[rank]), features[0].sizes[:0]

    def send(part_of: Any, empty: Tensor, from_each: list[int], factor: int = 1) -> Any:
        parts = [torch.cat([empty, *map(part_of, bags)]) for bags in outgoing]
        return exchange(parts, from_each, group, factor)

    flat = send(lambda bags: bags.lengths, nothing, [count * each for each in bags_of_ranks])
    lengths = [each.view(count, bags) for each, bags in zip(flat, bags_of_ranks, strict=True)]
    sizes = [each.sum(1).tolist() for each in lengths]
    totals = [sum(each) for each in sizes]

    def by_feature(from_ranks: Any) -> list[Any]:
        pieces = [
            each.split(own) if own else () for each, own in zip(from_ranks, sizes, strict=True)
        ]
        return [torch.cat(each) for each in zip(*pieces, strict=True)]

    indices = by_feature(send(lambda bags: bags.indices, nothing, totals))
    weights, received = [None] * count, None
    if anchor is not None:

        def weights_of(bags: Bags) -> Tensor:
            ones = anchor.new_ones(len(bags.indices))
            return ones if bags.weights is None else bags.weights.to(anchor.dtype)

        from_ranks = send(weights_of, anchor, totals, factor)
        weights, received = by_feature(from_ranks), from_ranks[0]
    hosted = zip(torch.cat(lengths, 1).unbind(), indices, weights, strict=True)
    return [Bags(*each) for each in hosted], received
