"""Which calls Sylvite has kernels for, and what becomes of the others."""

from collections.abc import Collection

import torch

from sylvite._errors import InvalidArgumentError
from sylvite.torch import _private
from sylvite.torch._eager import are_ordinary, is_freed

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
ORDINARY_TYPES = (torch.Tensor, torch.nn.Parameter, *_private.TRACED_TYPES)
MAX_RANK = 16
SIZE_LIMIT = 2**31

is_enabled = True


def set_fallback(enabled: bool) -> None:
    """Whether a call that Sylvite has no kernel for goes to PyTorch, or raises a TypeError."""
    global is_enabled  # noqa: PLW0603
    is_enabled = enabled


def fall_back(operator: str, obstacle: str) -> None:
    if not is_enabled:
        raise TypeError(f"{operator}: Sylvite has no kernel for {obstacle}, and fallback is off")


def refuse_freed(operator: str, **tensors: object) -> None:
    """PyTorch's own operators, to which some of ours pass their arguments, would crash on one."""
    if torch.compiler.is_compiling() or _private.transforms_are_active():
        return
    for name, tensor in tensors.items():
        if is_freed(tensor):
            raise InvalidArgumentError(f"{operator}: {name} has no memory: its storage was freed")


@torch.compiler.assume_constant_result
def serves(device: torch.device) -> bool:
    if device.type == "cuda":
        return not torch.version.hip and torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type in ("cpu", "meta")


def _hides_a_nested_tensor(batched: torch.Tensor) -> bool:
    try:
        batched.size()
    except RuntimeError:
        return True
    return False


def _obstacle_in(tensor: torch.Tensor, device: torch.device) -> str | None:
    if tensor.is_nested or (_private.transforms_are_active() and _hides_a_nested_tensor(tensor)):
        return "a nested tensor"
    if tensor.layout != torch.strided:
        return f"the layout {tensor.layout}"
    if tensor.device != device:
        return "tensors on several devices"
    if tensor.dim() > MAX_RANK:
        return f"a rank above {MAX_RANK}"
    for size in tensor.shape:
        if _private.statically_known_true(size >= SIZE_LIMIT):
            return "a size of 2^31 or more"
    return None


def obstacle(
    values: Collection[torch.Tensor],
    others: Collection[torch.Tensor | None] = (),
    dtypes: Collection[torch.dtype] = FLOATS,
) -> str | None:
    """Why Sylvite cannot take these tensors, if it cannot. `values` must have one of `dtypes`."""
    if not torch.compiler.is_dynamo_compiling() and _private.is_tracing():
        return "torch.jit.trace"
    tensors = [*values, *(tensor for tensor in others if tensor is not None)]
    if not _private.CAN_BE_TRACED and (torch.compiler.is_compiling() or not are_ordinary(tensors)):
        return f"traced or transformed tensors in PyTorch {torch.__version__}"
    for tensor in tensors:
        if type(tensor) not in ORDINARY_TYPES:
            return f"a {type(tensor).__name__}"
        if found := _obstacle_in(tensor, tensors[0].device):
            return found
    for tensor in values:
        if tensor.dtype not in dtypes:
            return f"the type {tensor.dtype}"
    return None if serves(tensors[0].device) else f"the device {tensors[0].device}"
