"""New tensors for the results of operators that lay them out as their arguments are.

That spares whatever follows a transposition, in a model that passes transposed views.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from sylvite import _core


def new_like(tensor: Tensor) -> Tensor:
    result = torch.empty_like(tensor)
    if memory := _core.borrow(result, True):
        _core.prefer_huge_pages(memory)
    return result


def new_gradients(
    inputs: Sequence[Any], wanted: Sequence[bool], make: Callable[[Tensor], Tensor]
) -> tuple[Tensor, ...]:
    """An operator cannot return None, so one that is not wanted is empty."""
    pairs = zip(inputs, wanted, strict=True)
    return tuple(make(each) if is_wanted else inputs[0].new_empty(0) for each, is_wanted in pairs)


def by_name(
    names: Sequence[str], gradients: Sequence[Tensor], wanted: Sequence[bool]
) -> dict[str, Tensor]:
    """As `_core` takes them."""
    return {name: gradients[i] for i, name in enumerate(names) if wanted[i]}
