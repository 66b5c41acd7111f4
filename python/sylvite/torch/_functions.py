"""The functions that users call. Each tries three ways in turn: straight to the library, if nothing
in PyTorch has to see the call; PyTorch's own operator, if Sylvite has no kernel; or the dispatcher.
"""

import warnings
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from sylvite._arguments import one_of
from sylvite._errors import InvalidArgumentError
from sylvite.torch import _fallback, _private, _stock
from sylvite.torch._autocast import sample_weights_for
from sylvite.torch._bags import MODE_NUMBERS, Settings, bag_op, renorm_op
from sylvite.torch._eager import eager_bag, eager_logcumsumexp, eager_matmul, eager_tables
from sylvite.torch._fallback import FLOATS, fall_back, obstacle, refuse_freed
from sylvite.torch._learned_bags import learned_bags
from sylvite.torch._logcumsumexp import Scan, logcumsumexp_op
from sylvite.torch._matmul import matmul_op
from sylvite.torch._numpy_names import MISSING, renamed, with_plain_signature
from sylvite.torch._small_products import is_small_when_compiled, small_product

SCAN_TYPES = (*FLOATS, torch.complex64, torch.complex128)
NARROW_INDEX_TYPES = (torch.uint8, torch.int8, torch.int16)


def _into(operator: str, out: Tensor | None, result: Tensor) -> Tensor:
    """Follows PyTorch's rules for `out=`."""
    if out is None:
        return result
    if result.requires_grad or (out.requires_grad and torch.is_grad_enabled()):
        raise RuntimeError(f"{operator}: out is given, so no argument may require a gradient")
    if not is_dynamo_compiling() and out.is_inference() and not torch.is_inference_mode_enabled():
        raise InvalidArgumentError(
            f"{operator}: out is an inference tensor, which may be written only in inference mode"
        )
    if (out.dtype, out.device) != (result.dtype, result.device):
        raise InvalidArgumentError(
            f"{operator}: out is {out.dtype} on {out.device}, "
            f"but the result is {result.dtype} on {result.device}"
        )
    if out.shape != result.shape:
        if out.numel() > 0:
            message = f"An output with one or more elements was resized, to {list(result.shape)}"
            warnings.warn(message, stacklevel=3)
        out.resize_(result.shape)
    return out.copy_(result)


@with_plain_signature
def logcumsumexp(
    input: Tensor = MISSING,
    dim: int = MISSING,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    out: Tensor | None = None,
    **numpy_names: Any,
) -> Tensor:
    """`torch.logcumsumexp`. `reverse` sums over j >= i, and `exclusive` leaves out j = i."""
    if numpy_names or input is MISSING or dim is MISSING:
        input, dim = renamed("logcumsumexp", numpy_names, input=input, dim=dim)
    if not is_dynamo_compiling():
        result = eager_logcumsumexp(input, dim, reverse, exclusive, out)
        if result is not None:
            return result
    refuse_freed("logcumsumexp", input=input, out=out)
    scan = Scan(dim, reverse, exclusive)
    if found := obstacle([input], [out], SCAN_TYPES):
        fall_back("logcumsumexp", found)
        return _into("logcumsumexp", out, scan.in_pytorch(input))
    scan.check_dim(input)
    return _into("logcumsumexp", out, logcumsumexp_op(input, *scan))


@with_plain_signature
def matmul(
    input: Tensor = MISSING,
    other: Tensor = MISSING,
    *,
    out: Tensor | None = None,
    **numpy_names: Any,
) -> Tensor:
    """`torch.matmul`. A broadcast operand is never copied, nor its gradient expanded.

    A very small product on the CPU goes to PyTorch, which is quicker at it, unless fallback is off.
    """
    if numpy_names or input is MISSING or other is MISSING:
        input, other = renamed("matmul", numpy_names, input=input, other=other)
    if is_dynamo_compiling():
        if out is None and is_small_when_compiled(input, other):
            return _stock.matmul(input, other)
    else:
        result = small_product(input, other) if out is None and _fallback.is_enabled else None
        if result is not None or (result := eager_matmul(input, other, out)) is not None:
            return result
    refuse_freed("matmul", input=input, other=other, out=out)
    if found := obstacle([input, other], [out]):
        fall_back("matmul", found)
        return _stock.matmul(input, other) if out is None else _stock.matmul(input, other, out=out)
    if out is not None and _private.is_any_autocast_enabled():
        with torch.autocast(out.device.type, enabled=False):
            return _into("matmul", out, matmul_op(input, other))
    return _into("matmul", out, matmul_op(input, other))


class Lookup(NamedTuple):
    """The arguments of `embedding_bag`."""

    input: Tensor
    weight: Tensor
    offsets: Tensor | None
    max_norm: float | None
    norm_type: float
    scale_grad_by_freq: bool
    mode: str
    sparse: bool
    per_sample_weights: Tensor | None
    include_last_offset: bool
    padding_idx: int | None

    def obstacle(self) -> str | None:
        if self.max_norm is not None and not (self.max_norm >= 0 and self.norm_type > 0):
            return "a negative max_norm, or a norm_type of 0 or less"
        if self.max_norm is not None and _private.transforms_are_active():
            return "max_norm under torch.func"
        for entries in (self.input, self.offsets):
            if isinstance(entries, Tensor) and entries.dtype in NARROW_INDEX_TYPES:
                return f"indices or offsets of {entries.dtype}"
        return obstacle([self.weight], [self.input, self.offsets, self.per_sample_weights])

    def settings(self) -> Settings:
        return Settings(
            one_of("mode", self.mode, MODE_NUMBERS),
            1 if self.include_last_offset else 0,
            int(self.padding_idx is not None),
            0 if self.padding_idx is None else self.padding_idx,
            1 if self.scale_grad_by_freq else 0,
            1 if self.sparse else 0,
        )


def _pool(arguments: list[Any]) -> Tensor:
    if not is_dynamo_compiling() and (pooled := learned_bags(arguments)) is not None:
        return pooled
    lookups = [Lookup(*each) for each in arguments]
    for lookup in lookups:
        refuse_freed(
            "embedding_bag",
            input=lookup.input,
            weight=lookup.weight,
            offsets=lookup.offsets,
            per_sample_weights=lookup.per_sample_weights,
        )
    for lookup in lookups:
        if found := lookup.obstacle():
            fall_back("embedding_bag", found)
            results = [_stock.embedding_bag(*each) for each in arguments]
            return results[0] if len(results) == 1 else torch.cat(results, 1)
    if len({lookup.weight.dtype == torch.float64 for lookup in lookups}) > 1:
        # One call cannot mix float64 with narrower types.
        return torch.cat([_pool([each]) for each in arguments], 1)
    settings = [number for lookup in lookups for number in lookup.settings()]
    for lookup in lookups:
        if lookup.max_norm is not None:
            renorm = torch.embedding_renorm_ if _stock.exporting_to_onnx() else renorm_op
            renorm(lookup.weight.detach(), lookup.input, lookup.max_norm, lookup.norm_type)
    return bag_op(
        [lookup.weight for lookup in lookups],
        [lookup.input for lookup in lookups],
        [lookup.offsets for lookup in lookups],
        [sample_weights_for(lookup.weight, lookup.per_sample_weights) for lookup in lookups],
        settings,
        False,
    )[0]


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """`torch.nn.functional.embedding_bag`. A sparse gradient has each row once, in order."""
    arguments = (
        input, weight, offsets, max_norm, norm_type, scale_grad_by_freq, mode, sparse,
        per_sample_weights, include_last_offset, padding_idx,
    )  # fmt: skip
    result = None if is_dynamo_compiling() else eager_bag(arguments)
    return _pool([arguments]) if result is None else result


def embedding_bag_tables(arguments: list[Any]) -> Tensor:
    """Takes a tuple of `embedding_bag`'s arguments for each table."""
    result = None if is_dynamo_compiling() else eager_tables(arguments)
    return _pool(arguments) if result is None else result
