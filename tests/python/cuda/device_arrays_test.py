"""The package's way to CUDA, on arrays in device memory, beside its way to the CPU."""

import os
from pathlib import Path

import numpy as np
import pytest
from device_array import DeviceArray, on_device

import sylvite

random = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _simulators_cublas():
    """PyTorch may have loaded the real one, which cannot start on a simulated driver."""
    if "CUDA_SIM" in os.environ:
        folder = os.environ["LD_LIBRARY_PATH"].partition(":")[0]
        sylvite.set_cublas_library(Path(folder) / "libcublas.so.13")
    yield
    sylvite.set_cublas_library(None)


def reals(*shape):
    return random.uniform(-1, 1, shape).astype(np.float32)


def assert_same(found, expected):
    assert isinstance(found, DeviceArray)
    np.testing.assert_allclose(found.numpy(), expected, rtol=1e-4, atol=1e-5)


INDICES, STEPS, STATES = random.integers(9, size=(6, 3)), reals(2, 4, 20), reals(2, 3, 20)
CALLS = {
    "embedding_bag": (sylvite.embedding_bag, reals(9, 8), INDICES),
    "logcumsumexp": (lambda x: sylvite.logcumsumexp(x, 1), reals(3, 70)),
    "logcumsumexp_backward": (lambda *x: sylvite.logcumsumexp_backward(*x, 2), STEPS, STEPS),
    "matmul": (sylvite.matmul, reals(2, 3, 5), reals(5, 4)),
    "large_matmul": (sylvite.matmul, reals(40, 40), reals(40, 40)),
    "linear": (sylvite.linear, reals(3, 5), reals(4, 5)),
    "layer_norm": (sylvite.layer_norm, reals(3, 20)),
    "softmax": (sylvite.softmax, reals(3, 20)),
    "linear_recurrence": (lambda *x: sylvite.linear_recurrence(*x, 2), STEPS, STEPS),
    "selective_scan": (sylvite.selective_scan, STEPS, STEPS**2, -(reals(4, 3) ** 2), *[STATES] * 2),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_waits_for_its_arrays_producer_real_or_simulated(name):
    operator, *arguments = CALLS[name]
    assert_same(operator(*map(on_device, arguments)), operator(*arguments))


def test_many_tables_sparse_gradients_real_or_simulated():
    def gradients(place):
        lookups = [sylvite.BagLookup(place(reals(9, 4)), place(INDICES // i)) for i in (1, 2, 5)]
        grad_out = place(np.arange(72, dtype=np.float32).reshape(6, 12))
        return sylvite.embedding_bag_tables_backward(grad_out, lookups, of=["sparse"])

    for found, expected in zip(gradients(on_device), gradients(np.asarray), strict=True):
        assert_same(found.sparse_rows, expected.sparse_rows)
        assert_same(found.sparse_values, expected.sparse_values)


def test_python_names_the_cublas_real_or_simulated(tmp_path):
    x = reals(40, 40)
    square = on_device(x)
    assert_same(sylvite.matmul(square, square), x @ x)
    sylvite.set_cublas_library(tmp_path / "no cublas.so")
    with pytest.raises(TypeError, match=r"no cublas\.so"):
        sylvite.matmul(square, square)
