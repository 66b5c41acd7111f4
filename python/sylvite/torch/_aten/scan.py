"""The autograd node of a scan that `accelerate` has taken.

Such a call is known to be plain. The operator's own node would find that out again in Python, which
takes longer than a small scan and its gradient do.
"""

from typing import Any

from torch import Tensor

from sylvite import _core
from sylvite.torch._eager import eager_scan_gradient
from sylvite.torch._logcumsumexp import logcumsumexp_backward_op
from sylvite.torch._operator import is_plain_backward
from sylvite.torch._private import node_type


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
    args = grad.to_dense() if grad.is_sparse else grad, *ctx.saved_tensors, ctx.dim, False, False
    found = eager_scan_gradient(*args) if is_plain_backward() else None
    return logcumsumexp_backward_op(*args) if found is None else found, None


# It takes the input, and then the dim and the result as a pair.
record_scan = node_type("Logcumsumexp", _core.keep_scan, _backward).apply
