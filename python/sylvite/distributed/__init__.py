"""Embedding tables that are split over the ranks of a `torch.distributed` process group."""

from sylvite.distributed._module import ShardedEmbeddingBag

__all__ = ["ShardedEmbeddingBag"]
