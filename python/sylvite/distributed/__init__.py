"""Embedding tables that are split over the ranks of a `torch.distributed` process group."""

from sylvite import _public
from sylvite.distributed._module import ShardedEmbeddingBag

__all__ = ["ShardedEmbeddingBag"]
_public.publish(__name__)
