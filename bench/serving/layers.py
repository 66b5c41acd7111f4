"""Single operators: a layer with a packed weight at each small batch, layer_norm and softmax."""

from collections.abc import Callable
from functools import partial

import torch
from onnx.helper import make_node
from torch.nn import functional

from serving.contestants import (
    ONNX_RUNTIME,
    OURS,
    PYTORCH,
    Contestant,
    Race,
    graph,
    running,
    session,
    sylvite,
    with_int8_layers,
)

WIDTH = 1024
BOTH = ONNX_RUNTIME, PYTORCH


def by_onednn(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, layers: str) -> Contestant:
    """With its weight packed beforehand. Unlike Sylvite, it gets its input in bf16 or int8 too.

    Without VNNI its int8 sums saturate, unless the weight has only 7 bits.
    """
    if layers == "int8":
        scales, step = weight.abs().amax(1) / 63, float(x.abs().max()) / 127
        codes = (weight / scales[:, None]).round().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(codes, list(x.shape))
        rows, zeros = (x / step + 128).round().to(torch.uint8), torch.zeros(WIDTH, dtype=torch.long)
        operands = rows, step, 128, packed, scales, zeros, bias, 1.0, 0, torch.float32
        quantised = torch.ops.onednn.qlinear_pointwise.default
        return lambda _: quantised(*operands, "none", [], "")
    dtype = torch.bfloat16 if layers == "bf16" else torch.float32
    x, bias = x.to(dtype), bias.to(dtype)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), len(x))
    linear = torch.ops.mkldnn._linear_pointwise.default
    return lambda _: linear(x, packed, bias, "none", [], "")


def linear(rows: int, layers: str) -> Race:
    x, bias = torch.rand(rows, WIDTH) * 2 - 1, torch.rand(WIDTH)
    weight = (torch.rand(WIDTH, WIDTH) * 2 - 1) / WIDTH**0.5
    expected = functional.linear(x, weight, bias)
    arrays = {"input": x, "weight": weight, "bias": bias}
    contestants = {OURS: sylvite("linear", arrays, expected.shape, layers)}
    if layers != "bf16" or torch.ops.mkldnn._is_mkldnn_bf16_supported():
        contestants[PYTORCH] = by_onednn(x, weight, bias, layers)
    nodes = [make_node("MatMul", ["x", "w"], ["sums"]), make_node("Add", ["sums", "b"], ["out"])]
    model = graph(nodes, {"x": x}, {"w": weight.T.contiguous(), "b": bias})
    if layers == "int8":  # It has no bf16.
        model = with_int8_layers(model, in_7_bits=True)
    loaded = session(model)
    contestants[ONNX_RUNTIME] = running(loaded, [{"x": x}])
    return Race(contestants, expected, 1e-5 if layers == "f32" else 0.03, 1, BOTH)


def layer_norm(rows: int, width: int) -> Race:
    x, weight, bias = torch.randn(rows, width), torch.rand(width), torch.rand(width)
    node = make_node("LayerNormalization", ["x", "w", "b"], ["out"])
    contestants: dict[str, Contestant] = {
        OURS: sylvite("layer_norm", {"input": x, "weight": weight, "bias": bias}, x.shape),
        ONNX_RUNTIME: running(
            session(graph([node], {"x": x}, {"w": weight, "b": bias})), [{"x": x}]
        ),
        PYTORCH: lambda _: torch.layer_norm(x, (width,), weight, bias),
    }
    return Race(contestants, contestants[PYTORCH](0), 1e-5, 1.2, BOTH)


def softmax(rows: int, width: int) -> Race:
    x, out = torch.randn(rows, width) * 3, torch.empty(rows, width)
    model = graph([make_node("Softmax", ["x"], ["out"])], {"x": x}, {})
    contestants = {
        OURS: sylvite("softmax", {"input": x}, x.shape),
        ONNX_RUNTIME: running(session(model), [{"x": x}]),
        PYTORCH: lambda _: torch.softmax(x, -1, out=out),
    }
    return Race(contestants, x.softmax(-1), 1e-5, 1.2, BOTH)


ROWS: dict[str, Callable[[], Race]] = {
    **{
        f"linear/{rows}/{layers}": partial(linear, rows, layers)
        for layers in ("f32", "bf16", "int8")
        for rows in (*range(1, 33), 128, 2048)
    },
    **{
        f"layer_norm/{rows}x{width}/f32": partial(layer_norm, rows, width)
        for rows, width in ((16, 384), (128, 384), (2048, 768), (8192, 50), (512, 4096))
    },
    **{
        f"softmax/{rows}x{width}/f32": partial(softmax, rows, width)
        for rows, width in ((192, 16), (1536, 128), (24576, 128), (6000, 500), (32, 30522))
    },
}
