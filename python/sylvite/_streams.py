"""Orders a call on a GPU after the work that other libraries have queued on its arrays."""

import sys
from typing import Any

from sylvite._borrowing import package_of

LEGACY_STREAM = 1  # As DLPack numbers it. PyTorch has 0.


def torch_stream(tensor: Any) -> int:
    """The current one, on the tensor's device."""
    return int(sys.modules["torch"].cuda.current_stream(tensor.device).cuda_stream) or LEGACY_STREAM


def order_before(array: Any, stream: int) -> None:
    """Makes `stream` wait for the array's producer. A tensor meets only the legacy one here."""
    if package_of(array) == "torch":
        # Its `__dlpack__` would refuse a tensor that is not on the current device.
        cuda = sys.modules["torch"].cuda
        cuda.default_stream(array.device).wait_stream(cuda.current_stream(array.device))
    elif stream != LEGACY_STREAM or hasattr(array, "__dlpack_c_exchange_api__"):
        # Any other array was borrowed through `__dlpack__`, whose default is the legacy stream.
        array.__dlpack__(stream=stream)
