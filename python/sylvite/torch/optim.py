"""Optimisers that step a table's touched rows in one pass. They take dense parameters too."""

from sylvite import _public
from sylvite.torch._clipping import clip_grad_norm_
from sylvite.torch._optimisers import SGD, Adagrad, RowwiseAdagrad, SparseAdam

__all__ = ["SGD", "Adagrad", "RowwiseAdagrad", "SparseAdam", "clip_grad_norm_"]
_public.publish(__name__)
