"""Any DLPack array goes in without a copy, and its kind comes out."""

import os
import subprocess
import sys
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.autograd import forward_ad

import sylvite

SQUARE = np.arange(4, dtype=np.float32).reshape(2, 2)


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class WithNamespace(OnlyDlpack):
    def __array_namespace__(self):
        return SimpleNamespace(from_dlpack=torch.from_dlpack)  # It need not be a module.


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (np.array, np.ndarray),
        (torch.tensor, torch.Tensor),
        (jnp.array, jax.Array),
        (OnlyDlpack, np.ndarray),
        (WithNamespace, torch.Tensor),
    ],
)
def test_a_result_is_the_kind_of_the_first_argument(make, kind):
    product = sylvite.matmul(make(SQUARE), SQUARE)
    assert isinstance(product, kind)
    assert_array_equal(product.tolist(), SQUARE @ SQUARE)
    found = sylvite.embedding_bag_backward(
        make(SQUARE), SQUARE, np.array([[1], [1]]), of=["sparse"]
    )
    assert isinstance(found.sparse_values, kind)
    assert (found.sparse_rows.tolist(), found.sparse_values.tolist()) == ([1], [[2, 4]])


@pytest.mark.parametrize(
    "ones",
    [
        torch.ones(3, dtype=torch.bfloat16),
        jnp.ones(3, jnp.bfloat16),
        np.ones(6, ml_dtypes.bfloat16)[::2],
    ],
)
def test_bfloat16(ones):
    total = sylvite.matmul(ones, ones)
    assert (total.dtype, total.shape, float(total)) == (ones.dtype, (), 3)


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy, OnlyDlpack])
def test_arrays_are_used_in_place(wrap):
    """A copy of an input could not overlap the output, and one of the output would be lost."""
    square = SQUARE.copy()
    with pytest.raises(ValueError, match="overlap"):
        sylvite.matmul(wrap(square), SQUARE, out=square)
    out = wrap(square)
    assert sylvite.matmul(SQUARE, SQUARE, out=out) is out
    assert_array_equal(square, SQUARE @ SQUARE)


def test_jax_arrays_are_not_copied():
    square = jnp.array(SQUARE)
    same_memory = torch.from_dlpack(square)
    with pytest.raises(ValueError, match="overlap"):
        sylvite.matmul(square, SQUARE, out=same_memory)


def test_a_strided_view_is_written_through():
    whole = np.zeros(6)
    sylvite.logcumsumexp(np.zeros(3), 0, out=whole[::-2], reverse=True, exclusive=True)
    assert_allclose(whole, [0, -np.inf, 0, 0, 0, np.log(2)], atol=1e-15)


@pytest.mark.parametrize("frozen", [np.broadcast_to(SQUARE, (2, 2)), jnp.array(SQUARE)])
def test_immutable_arrays_are_inputs_only(frozen):
    assert_array_equal(sylvite.matmul(frozen, frozen), SQUARE @ SQUARE)
    with pytest.raises(TypeError, match=r"out, .* no writable"):
        sylvite.matmul(SQUARE, SQUARE, out=frozen)
    with pytest.raises(TypeError, match=r"weight, .* no writable"):
        sylvite.embedding_renorm(frozen, np.array([0]), 1.0)


def test_tensors_whose_meaning_would_be_lost_are_refused():
    learned = torch.ones(2, requires_grad=True)
    with pytest.raises(ValueError, match="requires a gradient"):
        sylvite.logcumsumexp(learned, 0)
    with torch.no_grad():
        assert sylvite.matmul(learned, learned) == 2
    with forward_ad.dual_level(), pytest.raises(ValueError, match="tangent"):
        sylvite.logcumsumexp(forward_ad.make_dual(torch.ones(2), torch.ones(2)), 0)
    with pytest.raises(ValueError, match="resolve_conj"):
        sylvite.logcumsumexp(torch.tensor([1j]).conj(), 0)
    with pytest.raises(TypeError, match="DLPack"):
        sylvite.logcumsumexp(torch.ones(2).to_sparse(), 0)


def test_autograd_notices_a_tensor_that_was_written():
    x = torch.ones(2)
    product = torch.ones(2, requires_grad=True) @ x
    sylvite.logcumsumexp(x, 0, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        product.backward()


def test_a_read_only_mapped_table(tmp_path):
    np.save(tmp_path / "table.npy", SQUARE)
    table = np.load(tmp_path / "table.npy", mmap_mode="r")
    pooled = sylvite.embedding_bag(table, np.array([[1, 0]]))
    assert (type(pooled), pooled.tolist()) == (np.ndarray, [[2, 4]])
    with pytest.raises(TypeError, match=r"weight, .* no writable"):
        sylvite.embedding_renorm(table, np.array([0]), 1.0)


@pytest.mark.parametrize(
    "odd",
    [
        np.array(3.0),
        np.float32(3),
        np.ones((0, 3)),
        SQUARE[::-1, ::-1],
        np.broadcast_to(SQUARE[1], (3, 2)),
        np.ma.array(SQUARE, mask=True),
        memoryview(SQUARE),
    ],
)
def test_odd_arrays_give_what_a_plain_copy_gives(odd):
    assert_array_equal(
        sylvite.logcumsumexp(odd, -1), sylvite.logcumsumexp(np.array(odd), -1), strict=True
    )


@pytest.mark.parametrize(
    ("error", "message", "odd"),
    [
        (ValueError, "not aligned", np.zeros(9, np.uint8)[1:].view(np.float32)),
        (TypeError, "input, of type ndarray", np.zeros(3, "f4, u2")["f0"]),  # A stride of 1.5.
        (TypeError, "input, of type ndarray", np.zeros(3, np.longdouble)),
        (TypeError, "input, of type ndarray", np.zeros(3, object)),
        (TypeError, "input, of type NoneType", None),
        (TypeError, "rank 17", np.zeros([1] * 17)),
    ],
)
def test_arrays_that_would_be_misread_are_refused(error, message, odd):
    with pytest.raises(error, match=message):
        sylvite.logcumsumexp(odd, 0)


@pytest.mark.parametrize(
    ("odd", "remedy"),
    [
        ([1.0, 2.0], r"numpy.asarray\(input\)"),
        (3.0, r"numpy.asarray\(input\)"),
        (pd.Series([1.0, 2.0]), r"numpy.asarray\(input\)"),
        (pd.DataFrame(SQUARE), r"numpy.asarray\(input\)"),
        (SQUARE.astype(">f4"), r"input.astype\(input.dtype.newbyteorder\('='\)\)"),
        (np.zeros(3, "f4, u2")["f0"], r"input.copy\(\)"),
        (np.zeros(3, object), r"no type object, so convert it"),
    ],
)
def test_a_refusal_gives_a_remedy(odd, remedy):
    with pytest.raises(TypeError, match=remedy):
        sylvite.logcumsumexp(odd, 0)


def test_numpy_bfloat16_is_written_in_place():
    table = np.array([[3, 4]], ml_dtypes.bfloat16)
    sylvite.embedding_renorm(table, np.array([0]), 2.5)
    assert table.tolist() == [[1.5, 2]]
    table.flags.writeable = False
    with pytest.raises(TypeError, match="read-only"):
        sylvite.embedding_renorm(table, np.array([0]), 2.5)


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_unsigned_indices_and_offsets(dtype):
    offsets = np.cumsum(np.array([0, 1, 2], np.uint32))
    indices = np.array([1, 0, 1], dtype)
    pooled = sylvite.embedding_bag(SQUARE, indices, offsets, include_last_offset=True)
    assert pooled.tolist() == [[2, 3], [2, 4]]
    found = sylvite.embedding_bag_backward(pooled, SQUARE, indices, offsets[:-1])
    assert found.weight.tolist() == [[2, 4], [4, 7]]


def output_of(script, **variables):
    environment = os.environ | variables
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


def test_a_result_of_a_type_that_its_kind_lacks():
    script = """
import numpy, pytest, sylvite
with pytest.raises(TypeError) as caught:
    sylvite.matmul(numpy.ones(2), numpy.ones(2), out_dtype="bfloat16")
print(caught.value)
"""
    assert "bfloat16 result" in output_of(script)


def test_a_result_is_on_the_jax_device_of_the_first_argument():
    script = """
import jax, pytest, sylvite
x = jax.device_put(jax.numpy.ones((2, 2)), jax.devices("cpu")[1])
found = sylvite.embedding_bag_backward(x, x, jax.numpy.array([[0], [0]]), of=["sparse"])
print(sylvite.matmul(x, x).device.id, found.sparse_values.device.id)
rows = jax.NamedSharding(jax.make_mesh((2,), ("rows",)), jax.P("rows"))
with pytest.raises(TypeError, match="(?i)shard"):
    sylvite.matmul(jax.device_put(x, rows), x)
"""
    assert output_of(script, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="2") == "1 1\n"


def test_omp_num_threads_limits_the_default():
    script = """
import os, numpy, sylvite
ones, before = numpy.ones((512, 512)), len(os.listdir("/proc/self/task"))
sylvite.matmul(ones, ones)
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert output_of(script, OMP_NUM_THREADS="1") == "0\n"


def test_importing_loads_no_framework():
    script = "import sys, sylvite; print(*{'torch', 'jax', 'numpy'} & sys.modules.keys())"
    assert output_of(script) == "\n"


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("package", ["cupy", "jax.numpy"])
def test_other_frameworks_on_a_gpu(package):
    arrays = pytest.importorskip(package)
    square = arrays.asarray(SQUARE)
    product = sylvite.matmul(square, square)
    assert type(product) is type(square)
    assert_array_equal(product.tolist(), SQUARE @ SQUARE)
    with pytest.raises(IndexError, match="is 2"):
        sylvite.embedding_bag(square, arrays.asarray([[2]]))


def test_flags_may_be_numpy_booleans():
    x, yes = np.ones((2, 3)), np.True_
    assert sylvite.logcumsumexp(x, 0, reverse=yes)[-1, 0] == 1
    assert sylvite.matmul(x, x, transpose_b=yes).shape == (2, 2)
    assert len(sylvite.embedding_bag(x, np.arange(2), np.arange(3), include_last_offset=yes)) == 2
