"""Sylvite under PyTorch: `accelerate` for unmodified code, drop-in functions, and optimisers."""

from sylvite import _public
from sylvite.torch import optim
from sylvite.torch._accelerate import Acceleration, accelerate
from sylvite.torch._fallback import set_fallback
from sylvite.torch._functions import embedding_bag, logcumsumexp, matmul
from sylvite.torch._modules import EmbeddingBag, EmbeddingBagTables

__all__ = [
    "Acceleration",
    "EmbeddingBag",
    "EmbeddingBagTables",
    "accelerate",
    "embedding_bag",
    "logcumsumexp",
    "matmul",
    "optim",
    "set_fallback",
]
_public.publish(__name__)
