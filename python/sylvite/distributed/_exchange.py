"""The exchanges between ranks. All are all-to-all, in which each rank's part has its own size."""

import json
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh

MESSAGE_BYTES = 512


@dataclass(frozen=True)
class Shares:
    """How many rows of some tensor belong to each rank."""

    group: Any
    counts: list[int]

    def to_all(self, own: Tensor) -> Tensor:
        """Every rank's rows, in order of rank."""
        ranks = len(self.counts)
        whole = own.new_empty(sum(self.counts), *own.shape[1:])
        sent = torch.cat([own] * ranks)
        dist.all_to_all_single(whole, sent, self.counts, [len(own)] * ranks, self.group)
        return whole

    def to_owners(self, whole: Tensor) -> Tensor:
        """This rank's rows of every rank's `whole`, stacked."""
        ranks, own = len(self.counts), self.counts[dist.get_rank(self.group)]
        parts = whole.new_empty(ranks * own, *whole.shape[1:])
        dist.all_to_all_single(parts, whole, [own] * ranks, self.counts, self.group)
        return parts.view(ranks, own, *whole.shape[1:])


def from_each_rank(group: Any, own: Tensor) -> Tensor:
    """Stacks tensors of one shape."""
    return Shares(group, [1] * dist.get_world_size(group)).to_all(own[None])


def messages_from_each_rank(group: Any, own: object, device: torch.device) -> list[Any]:
    """Each is short JSON, padded to one length so that a single exchange will do."""
    text = bytearray(json.dumps(own).ljust(MESSAGE_BYTES), "ascii")
    texts = from_each_rank(group, torch.frombuffer(text, dtype=torch.uint8).to(device))
    return [json.loads(each.tobytes()) for each in texts.cpu().numpy()]


def ranks_of(group: Any) -> set[int]:
    """Of a device mesh or a process group, where None is the default group."""
    if isinstance(group, DeviceMesh):
        return set(group.mesh.flatten().tolist())
    return set(dist.get_process_group_ranks(group or dist.group.WORLD))


class Exchange(torch.autograd.Function):
    """All-to-all of 1-D parts. The gradient goes back the way that they came, times `factor`."""

    @staticmethod
    def forward(
        ctx: Any, sent: Tensor, to_each: list[int], from_each: list[int], group: Any, factor: float
    ) -> Tensor:
        ctx.way_back, ctx.factor = (from_each, to_each, group, 1), factor
        received = sent.new_empty(sum(from_each))
        dist.all_to_all_single(received, sent.contiguous(), from_each, to_each, group)
        return received

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return Exchange.apply(grad * ctx.factor, *ctx.way_back), None, None, None, None


def exchange(parts: list[Tensor], from_each: list[int], group: Any, factor: float = 1) -> Any:
    """Sends each rank its part, and returns what each has sent here."""
    to_each = [len(part) for part in parts]
    return Exchange.apply(torch.cat(parts), to_each, from_each, group, factor).split(from_each)
