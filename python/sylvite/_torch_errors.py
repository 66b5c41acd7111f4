"""The exception that needs PyTorch, which is imported only once a call has a tensor."""

import torch

from sylvite._errors import OutOfMemoryError


class TorchOutOfMemoryError(OutOfMemoryError, torch.OutOfMemoryError):
    """Training loops catch PyTorch's class to try again with a smaller batch."""
