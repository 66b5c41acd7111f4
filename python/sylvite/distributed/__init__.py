"""Embedding tables that are split over the ranks of a `torch.distributed` process group, and the
calls that train a model which holds one."""

from sylvite import _public
from sylvite.distributed._checkpoint import TrainingState
from sylvite.distributed._clipping import clip_grad_norm_
from sylvite.distributed._module import ShardedEmbeddingBag
from sylvite.distributed._tables import ShardedEmbeddingBagTables
from sylvite.distributed._wrappers import data_parallel, fully_shard

__all__ = [
    "ShardedEmbeddingBag",
    "ShardedEmbeddingBagTables",
    "TrainingState",
    "clip_grad_norm_",
    "data_parallel",
    "fully_shard",
]
_public.publish(__name__)
