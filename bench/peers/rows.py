"""The peers of the passes over rows.

On CUDA PyTorch has no packer, and its 8-bit unpacker returns memory that it has not written.
"""

import torch

from peers.contest import Peer, Peers, quantised
from peers.trial import Trial, TrialError

CHECKED_ROWS = 20_000


def embedding_renorm(trial: Trial) -> Peers:
    table, sets = trial["table"], trial["indices"].unbind()
    max_norm, decay = float(trial.workload.settings["max_norm"]), float(trial["decay"])

    def pytorch(turn: int) -> torch.Tensor:
        return torch.embedding_renorm_(table, sets[turn % len(sets)], max_norm * decay**turn, 2.0)

    return {"PyTorch": Peer(pytorch)}


def update_rows(trial: Trial) -> Peers:
    """PyTorch's optimiser, given a gradient that is marked as coalesced."""
    table = torch.nn.Parameter(trial["table"])
    gradients = [
        torch.sparse_coo_tensor(
            rows[None], trial["values"], table.shape, is_coalesced=True, check_invariants=False
        )
        for rows in trial["indices"]
    ]
    optimiser: torch.optim.Optimizer = torch.optim.SGD([table], 0.01)
    if "adagrad" in trial.workload.settings:
        optimiser = torch.optim.Adagrad([table], 0.01)
        optimiser.state[table]["sum"] = trial["squares"]

    outputs = table.detach(), *(each["sum"] for each in optimiser.state.values())

    def pytorch(turn: int) -> tuple[torch.Tensor, ...]:
        table.grad = gradients[turn % len(gradients)]
        optimiser.step()
        return outputs

    return {"PyTorch": Peer(pytorch)}


def pack_table(trial: Trial) -> Peers:
    """Our bytes must be those of PyTorch's packer, which runs on the host for a sample of rows."""
    weight, pack = trial["weight"], quantised(trial.workload.settings["bits"], "prepack")
    sample = slice(None, None, max(1, len(weight) // CHECKED_ROWS))
    if not torch.equal(trial["packed"][sample].cpu(), pack(weight[sample].contiguous().cpu())):
        raise TrialError(f"{trial.kernel} gives other bytes than PyTorch's packer")
    return {"PyTorch": Peer(lambda _: pack(weight))} if weight.is_cpu else {}


def unpack_table(trial: Trial) -> Peers:
    packed, unpack = trial["packed"], quantised(trial.workload.settings["bits"], "unpack")
    return {"PyTorch": Peer(lambda _: unpack(packed))} if packed.is_cpu else {}
