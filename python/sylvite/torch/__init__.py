"""Sylvite under PyTorch: `accelerate` for unmodified code, drop-in functions, and optimisers."""

from sylvite import _public
from sylvite.torch import optim
from sylvite.torch._accelerate import accelerate
from sylvite.torch._fallback import set_fallback
from sylvite.torch._functions import embedding_bag, logcumsumexp, matmul
from sylvite.torch._modules import EmbeddingBag, EmbeddingBagTables
from sylvite.torch._recurrence import linear_recurrence
from sylvite.torch._selective_scan import selective_scan

__all__ = [
    "EmbeddingBag",
    "EmbeddingBagTables",
    "accelerate",
    "embedding_bag",
    "linear_recurrence",
    "logcumsumexp",
    "matmul",
    "optim",
    "selective_scan",
    "set_fallback",
]
_public.publish(__name__)
