"""linear, layer_norm and softmax beside PyTorch's, and the life of a packed weight."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.nn import functional
from torch.testing import assert_close

import sylvite
from sylvite import Shape

ACTIVATIONS = {
    None: lambda x: x,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
    "sigmoid": torch.sigmoid,
}


def normal(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator) for shape in shapes]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_linear(activation):
    x, weight, bias, residual = normal((2, 9, 20), (33, 20), 33, (9, 33))
    expected = ACTIVATIONS[activation](functional.linear(x, weight, bias)) + residual
    for each in (weight, sylvite.pack_linear(weight)):
        assert_close(
            sylvite.linear(x, each, bias, activation=activation, residual=residual), expected
        )


@pytest.mark.parametrize(
    ("weight_format", "error"), [("float", 1e-6), ("bf16", 4e-3), ("int8", 2e-2)]
)
def test_a_packed_weight_can_be_saved_and_mapped_read_only(weight_format, error, tmp_path):
    x, weight = (each.numpy() for each in normal((5, 300), (70, 300)))
    packed = sylvite.pack_linear(weight, weight_format)
    assert packed.ctypes.data % 64 == 0
    assert sylvite.pack_linear_shape(weight, weight_format).shape == packed.shape
    np.save(tmp_path / "weight.npy", packed)
    mapped = np.load(tmp_path / "weight.npy", mmap_mode="r")
    out, exact = sylvite.linear(x, mapped), x.astype(float) @ weight.T
    assert_array_equal(out, sylvite.linear(x, packed))
    assert np.linalg.norm(out - exact) < error * np.linalg.norm(exact)
    assert sylvite.linear_shape(Shape(("batch", 300), "float32"), mapped).shape == ("batch", 70)


def test_linear_names_what_is_wrong():
    x, weight = normal((2, 3), (4, 3))
    with pytest.raises(ValueError, match=r"activation.*gelu_tanh"):
        sylvite.linear(x, weight, activation="tanh")
    with pytest.raises(ValueError, match=r"weight_format.*int8"):
        sylvite.pack_linear(weight, "int4")
    with pytest.raises(ValueError, match="too few"):
        sylvite.linear(x, sylvite.pack_linear(weight)[:-1])
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(3, 4\)"):
        sylvite.linear(x, sylvite.pack_linear(weight.T))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_layer_norm(dtype):
    given = [each.to(dtype) for each in normal((4, 50), 50, 50, (4, 50))]
    x, weight, bias, residual = (each.double() for each in given)
    expected = functional.layer_norm(x + residual, [50], weight, bias, eps=0.1)
    assert_close(sylvite.layer_norm(*given[:3], eps=0.1, residual=given[3]), expected.to(dtype))
    expected = functional.rms_norm(x, [50], weight, eps=1e-5)
    assert sylvite.layer_norm(*given[:2], rms=True, out=given[0]) is given[0]
    assert_close(given[0], expected.to(dtype))


def test_softmax_with_lengths():
    (scores,) = normal((2, 3, 8))
    lengths = torch.tensor([[5], [8]])
    masked = scores.masked_fill(torch.arange(8) >= lengths[..., None], -torch.inf)
    assert_close(sylvite.softmax(scores, scale=0.5, lengths=lengths), (masked / 2).softmax(-1))
    with pytest.raises(ValueError, match=r"lengths\[1\] is 9"):
        sylvite.softmax(scores, lengths=lengths + 1)


def test_shapes_keep_their_symbols():
    x = Shape(("batch", "tokens", 8), "float16")
    assert sylvite.linear_shape(x, Shape((3, 8), "float16")).shape == ("batch", "tokens", 3)
    assert sylvite.layer_norm_shape(x, Shape((8,), "float16")) == x
    assert sylvite.softmax_shape(x, lengths=Shape(("batch", 1), "int64")) == x
