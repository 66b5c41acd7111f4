"""The short way to the library, for calls that nothing in PyTorch has to see."""

import torch

from sylvite import _core
from sylvite._context import torch_runner
from sylvite.torch import _private


def allows_tf32() -> bool:
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


_eager = _core.Eager(torch_runner(), _private, allows_tf32)
is_unwatched = _eager.is_unwatched
are_ordinary = _eager.are_ordinary
is_freed = _eager.is_freed
# These return None for a call that has to go the long way.
eager_bag = _eager.embedding_bag
eager_tables = _eager.embedding_bag_tables
eager_learned_bags = _eager.learned_bags
eager_logcumsumexp = _eager.logcumsumexp
eager_matmul = _eager.matmul
_training = _core.EagerTraining(torch_runner(), _private, allows_tf32)
eager_scan_gradient = _training.logcumsumexp_backward
eager_table_gradients = _training.table_gradients
eager_is_rising = _training.is_rising
eager_update = _training.update_rows
