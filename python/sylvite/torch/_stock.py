"""PyTorch's own operators as they were at import. A program may replace them with ours later."""

import sys

import torch

embedding_bag = torch.nn.functional.embedding_bag
logcumsumexp = torch.logcumsumexp
matmul = torch.matmul
mm = torch.mm


def exporting_to_onnx() -> bool:
    """ONNX has a translation for each of PyTorch's operators, so an export gets those."""
    return "torch.onnx" in sys.modules and bool(torch.onnx.is_in_onnx_export())
