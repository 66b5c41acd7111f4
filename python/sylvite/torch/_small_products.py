"""A product so small that any way to Sylvite's kernels takes longer than PyTorch's whole call."""

from math import prod

import torch
from torch import Tensor

from sylvite import _core
from sylvite._context import torch_runner
from sylvite.torch import _fallback, _private, _stock

# On a Zen 3 the two draw level here without gradients. With them, PyTorch leads for longer.
FEWEST_MULTIPLICATIONS = 2**16


def _dense(_ctx: object, grad: Tensor) -> Tensor:
    return grad.to_dense() if grad.is_sparse else grad


# It passes on its input. No hook may change a gradient's layout, so this takes a node.
_Densify = _private.node_type("Densify", lambda _ctx, product: product.detach(), _dense)
_Densify.jvp = staticmethod(lambda _ctx, tangent: tangent)

# Gives PyTorch's result for such a product, and otherwise None.
small_product = _core.SmallProducts(
    torch_runner(),
    _private,
    _stock.mm,
    _stock.matmul,
    _Densify.apply,
    FEWEST_MULTIPLICATIONS,
).multiply


@torch.compiler.assume_constant_result
def _is_exporting() -> bool:
    """If it traced this call, PyTorch 2.11's compiler would always answer yes."""
    return bool(torch.compiler.is_exporting())


def is_small_when_compiled(a: Tensor, b: Tensor) -> bool:
    """The same choice, for sizes that the compiler knows. An export always keeps our operator."""
    if not _fallback.is_enabled or _is_exporting():
        return False
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)) or a.is_nested or b.is_nested:
        return False
    if not (a.is_cpu and b.is_cpu and a.dtype == b.dtype in (torch.float32, torch.float64)):
        return False
    known = _private.statically_known_true
    if a.dim() == 0 or b.dim() == 0 or not known(a.shape[-1] == b.shape[-min(b.dim(), 2)]):
        return False
    batch = zip(a.shape[-3::-1], b.shape[-3::-1], strict=False)
    if not all(known(ours == theirs) for ours, theirs in batch):
        return False
    longer = a if a.dim() > b.dim() else b
    columns = b.shape[-1:] if b.dim() > 1 else ()
    multiplications = prod([*longer.shape[:-2], *a.shape[-2:], *columns])
    return known(multiplications > 0) and known(multiplications < FEWEST_MULTIPLICATIONS)
