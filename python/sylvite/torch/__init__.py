"""Drop-in replacements for PyTorch's embedding_bag, logcumsumexp and matmul."""

from sylvite import _public
from sylvite.torch._fallback import set_fallback
from sylvite.torch._functions import embedding_bag, logcumsumexp, matmul
from sylvite.torch._modules import EmbeddingBag, EmbeddingBagTables

__all__ = [
    "EmbeddingBag",
    "EmbeddingBagTables",
    "embedding_bag",
    "logcumsumexp",
    "matmul",
    "set_fallback",
]
_public.publish(__name__)
