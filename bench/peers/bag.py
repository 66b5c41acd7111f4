"""The peers of the bags. PyTorch's take no output, and its plain sums are FBGEMM's."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional

from peers import jax_peer
from peers.contest import Peer, Peers, quantised
from peers.trial import Trial

aten = torch.ops.aten
MODES = ("sum", "mean", "max")  # In the order of PyTorch's numbers for them.
MOST_JAX_SETS = 1024  # Each takes a while to convert.


def in_jax(trial: Trial, mode: str, padding: int | None) -> Peer:
    """It has no such operator, but for bags of one length can fuse a gather and a reduction."""

    def pool(jax: Any, rows: Any, indices: Any) -> Any:
        gathered = rows.at[indices].get(mode="promise_in_bounds")
        counts = None if padding is None else (indices != padding)[..., None]
        return getattr(jax.numpy, mode)(gathered, 1, where=counts)

    run, rows = jax_peer.compiled(pool), jax_peer.from_torch(trial["table"])
    in_bags = trial["indices"][:MOST_JAX_SETS].unflatten(1, trial.workload.shape("bags"))
    sets = [jax_peer.from_torch(each.clone()) for each in in_bags]
    return Peer(lambda turn: run(rows, sets[turn % len(sets)]), torch.from_dlpack)


def embedding_bag(trial: Trial) -> Peers:
    settings = trial.workload.settings
    table, sets, offsets = trial["table"], trial["indices"].unbind(), trial["offsets"]
    if "bits" in settings:  # PyTorch's quantised lookups only sum.
        lookup = quantised(settings["bits"], "rowwise_offsets")
        return {"PyTorch": Peer(lambda turn: lookup(table, sets[turn % len(sets)], offsets))}
    mode = settings["mode"]
    padding = int(settings["padding_idx"]) if "padding_idx" in settings else None

    def pytorch(turn: int) -> torch.Tensor:
        indices = sets[turn % len(sets)]
        return functional.embedding_bag(indices, table, offsets, mode=mode, padding_idx=padding)

    peers = {"PyTorch": Peer(pytorch)}
    if table.is_cpu and not settings.keys() & {"skewed", "without_jax"}:
        peers["JAX"] = in_jax(trial, mode, padding)
    return peers


def embedding_bag_tables(trial: Trial) -> Peers:
    """A loop and a concatenation."""
    lookups = [
        (trial[f"indices{t}"].unbind(), trial[f"table{t}"], trial[f"offsets{t}"])
        for t in range(len(trial.workload.shape("rows")))
    ]
    pool, out = partial(functional.embedding_bag, mode="sum"), trial["out"]

    def pytorch(turn: int) -> torch.Tensor:
        pooled = [pool(sets[turn % len(sets)], table, offsets) for sets, table, offsets in lookups]
        return torch.cat(pooled, 1, out=out)

    return {"PyTorch": Peer(pytorch)}


def embedding_bag_backward(trial: Trial) -> Peers:
    """What PyTorch's autograd calls. It is given what its forward pass would have saved."""
    table, grad_out = trial["table"], trial["grad_out"]
    sets, offsets = trial["indices"].unbind(), trial["offsets"]
    mode = trial.workload.settings.get("mode", "sum")
    sets, max_indices = (sets[:1], trial["max_indices"]) if mode == "max" else (sets, offsets[:0])
    entries = torch.arange(len(sets[0]), device=table.device)
    offset2bag = torch.bucketize(entries, offsets, right=True) - 1
    bag_size = offsets.diff(append=entries[-1:] + 1)
    options = len(table), False, MODES.index(mode), None

    def dense(turn: int) -> torch.Tensor:
        return aten._embedding_bag_dense_backward.default(
            grad_out, sets[turn % len(sets)], offset2bag, bag_size, max_indices, *options
        )

    def sparse(turn: int) -> torch.Tensor:
        return aten._embedding_bag_sparse_backward.default(
            grad_out, sets[turn % len(sets)], offsets, offset2bag, bag_size, *options
        ).coalesce()

    def laid_out_as_ours(gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:
        rows, values, count = trial.outputs
        used = len(gradient.values())
        rows[:used], values[:used] = gradient.indices()[0], gradient.values()
        return rows, values, count.fill_(used)

    def per_sample_weights(turn: int) -> torch.Tensor:
        return aten._embedding_bag_per_sample_weights_backward.default(
            grad_out, table, sets[turn % len(sets)], offsets, offset2bag, MODES.index(mode)
        )

    gradients = {
        "dense": Peer(dense),
        "sparse": Peer(sparse, laid_out_as_ours),
        "per_sample_weights": Peer(per_sample_weights),
    }
    return {"PyTorch": gradients[trial.workload.settings["gradient"]]}
