"""The package passes options, results and errors through. The C++ suite tests the arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sylvite
from sylvite import BagLookup, Shape


@pytest.fixture
def weight():
    return np.arange(8, dtype=np.float32).reshape(4, 2)


def test_embedding_bag_options_and_outputs(weight):
    offset2bag, bag_size = np.empty(4, np.int64), np.empty(2, np.int64)
    max_indices = np.empty((2, 2), np.int64)
    out = sylvite.embedding_bag(
        weight,
        np.array([0, 3, 1, 2], np.int32),
        np.array([0, 2, 4]),
        mode="max",
        include_last_offset=True,
        padding_idx=-1,
        offset2bag=offset2bag,
        bag_size=bag_size,
        max_indices=max_indices,
    )
    assert_array_equal(out, [[0, 1], [4, 5]])
    assert_array_equal(offset2bag, [0, 0, 1, 1])
    assert_array_equal(bag_size, [1, 2])
    assert_array_equal(max_indices, [[0, 0], [2, 2]])


def test_weighted_bags_without_offsets(weight):
    weights = np.array([[2, -1]], np.float32)
    out = sylvite.embedding_bag(weight, np.array([[3, 1]]), per_sample_weights=weights)
    assert_array_equal(out, [[10, 11]])


def test_row_window(weight):
    out = sylvite.embedding_bag(weight, np.array([[0, 11, 13, 19]]), total_rows=20, first_row=10)
    assert_array_equal(out, [[8, 10]])


def test_16_bit_sums_can_be_wide():
    table = np.full((1, 1), 40000, np.float16)
    assert sylvite.embedding_bag(table, np.array([[0, 0]]), out_dtype=np.float32) == 80000
    assert sylvite.matmul(table, table, out_dtype="float32") == 40000**2


def test_each_gradient_of_a_bag(weight):
    grad_out = np.array([[1, 2], [3, 4]], np.float32)
    lookup = weight, np.array([3, 1, 3]), np.array([0, 2])
    every = ["weight", "sparse", "per_sample_weights"]
    found = sylvite.embedding_bag_backward(grad_out, *lookup, of=every, scale_grad_by_freq=True)
    assert_array_equal(found.weight, [[0, 0], [1, 2], [0, 0], [2, 3]])
    assert_array_equal(found.sparse_rows, [1, 3])
    assert_array_equal(found.sparse_values, [[1, 2], [2, 3]])
    assert_array_equal(found.per_sample_weights, [20, 8, 46])
    assert sylvite.embedding_bag_backward(grad_out, *lookup).sparse_rows is None


def test_tables_have_their_own_options(weight):
    lookups = [
        BagLookup(weight, np.array([1, 2]), np.array([0]), mode="mean"),
        BagLookup(weight[:, 1:], np.array([[0, 3]]), padding_idx=0),
    ]
    assert_array_equal(sylvite.embedding_bag_tables(lookups), [[3, 4, 7]])
    assert sylvite.embedding_bag_tables_shape(lookups) == ((1, 3), "float32")


def test_renorm_in_a_window(weight):
    sylvite.embedding_renorm(
        weight, np.array([0, 11]), 2.5, norm_type=1, total_rows=20, first_row=10
    )
    assert_allclose(weight, [[0, 1], [1, 1.5], [4, 5], [6, 7]], rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_scan(dtype):
    x = np.array([1j, 0.5, -1 - 2j], dtype)
    assert_allclose(sylvite.logcumsumexp(x, 0), np.log(np.exp(x).cumsum()), atol=1e-6)


def test_scan_gradient():
    grad_out = np.array([2.0, 5.0, 9.0])
    found = sylvite.logcumsumexp_backward(grad_out, np.zeros(3), 0, reverse=True, exclusive=True)
    assert_allclose(found, [0, 1, 6], atol=1e-14)


def test_int8_matmul():
    a = np.array([[-128, 127]], np.int8)
    assert sylvite.matmul(a, a, transpose_b=True) == np.int32(128**2 + 127**2)


def test_either_gradient_of_matmul(weight):
    a, b = weight, weight[:3] + 1
    grad_out = np.arange(12, dtype=np.float32).reshape(4, 3)
    grad_a, none = sylvite.matmul_backward(grad_out, a, b, of_b=False, transpose_b=True)
    _, grad_b = sylvite.matmul_backward(grad_out, a, b, of_a=False, transpose_b=True)
    assert none is None
    assert_array_equal(grad_a, grad_out @ b)
    assert_array_equal(grad_b, grad_out.T @ a)


def test_shape_functions_carry_symbols_and_unknowns(weight):
    a, b = Shape(("batch", 1, "m", 8), "bfloat16"), Shape((None, 8, 3), "bfloat16")
    out = Shape(("batch", None, "m", 3), "bfloat16")
    assert sylvite.matmul_shape(a, b) == out
    assert sylvite.matmul_backward_shape(out, a, b) == (a, b)
    assert sylvite.logcumsumexp_shape(a, -1) == sylvite.logcumsumexp_backward_shape(a, a, 0) == a

    indices, pooled = Shape(("bags", 5), "int32"), Shape(("bags", 2), "float32")
    assert sylvite.embedding_bag_shape(weight, indices) == pooled
    assert sylvite.embedding_bag_backward_shape(pooled, weight, indices).weight.shape == (4, 2)
    assert sylvite.embedding_renorm_shape(weight, indices, 1.0) == ((4, 2), "float32")
    packed = sylvite.pack_table_shape(Shape(("rows", 64), "float16"), "rowwise_4bit")
    assert packed == (("rows", 36), "uint8")
    assert sylvite.unpack_table_shape(packed, "rowwise_4bit") == (("rows", 64), "float32")


ONE_BAG = np.array([[4]])


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (IndexError, r"embedding_bag: indices.* is 4", lambda w: sylvite.embedding_bag(w, ONE_BAG)),
        (ValueError, "matmul: ", lambda w: sylvite.matmul(w, w)),
        (ValueError, "matmul: ", lambda w: sylvite.matmul_shape(w, w)),
        (ValueError, "overlap", lambda w: sylvite.matmul(w[:2], w[:2], out=w[:2])),
        (TypeError, "logcumsumexp: ", lambda w: sylvite.logcumsumexp(np.arange(3), 0)),
        (TypeError, "b, of type list", lambda w: sylvite.matmul(w, [1, 2])),
        (TypeError, "input, of type ndarray", lambda w: sylvite.logcumsumexp(w.astype(">f4"), 0)),
        (TypeError, "out_dtype", lambda w: sylvite.matmul(w, w.T, out=w, out_dtype="float32")),
        (TypeError, "no option 'mod'", lambda w: sylvite.embedding_bag(w, ONE_BAG, mod="sum")),
        (ValueError, "mode is 'avg'", lambda w: sylvite.embedding_bag(w, ONE_BAG, mode="avg")),
        (ValueError, "table_format is 8", lambda w: sylvite.pack_table(w, 8)),
        (ValueError, "table_format is 'float'", lambda w: sylvite.unpack_table(w, "float")),
        (TypeError, "not a sylvite.Context", lambda w: sylvite.matmul(w, w.T, context=0)),
        (TypeError, "b is a NoneType", lambda w: sylvite.matmul_shape(w, None)),
        (TypeError, "BagLookup", lambda w: sylvite.embedding_bag_tables([w])),
        (ValueError, "embedding_bag_tables: ", lambda w: sylvite.embedding_bag_tables([])),
        (ValueError, "None", lambda w: sylvite.logcumsumexp_shape(Shape((-1,), "float32"), 0)),
    ],
)
def test_errors_name_their_cause(weight, error, message, call):
    with pytest.raises(error, match=message):
        call(weight)


NUMBERS = [
    ("dim", sylvite.logcumsumexp),
    ("dim", sylvite.logcumsumexp_shape),
    ("dim", lambda w, dim: sylvite.logcumsumexp_backward(w, w, dim)),
    ("dim", lambda w, dim: sylvite.logcumsumexp_backward_shape(w, w, dim)),
    ("padding_idx", lambda w, row: sylvite.embedding_bag(w, ONE_BAG, padding_idx=row)),
    ("total_rows", lambda w, rows: sylvite.embedding_bag(w, ONE_BAG, total_rows=rows)),
    ("first_row", lambda w, row: sylvite.embedding_bag_shape(w, ONE_BAG, first_row=row)),
    ("max_norm", lambda w, norm: sylvite.embedding_renorm(w, ONE_BAG, norm)),
    ("norm_type", lambda w, p: sylvite.embedding_renorm_shape(w, ONE_BAG, 1, norm_type=p)),
    ("first_row", lambda w, row: sylvite.embedding_renorm(w, ONE_BAG, 1, first_row=row)),
    ("threads", lambda w, threads: sylvite.Context(threads=threads)),
    ("a size of b", lambda w, size: sylvite.matmul_shape(w, Shape((2, size), "float32"))),
]


@pytest.mark.parametrize(("name", "call"), NUMBERS)
def test_a_number_that_c_cannot_take_is_named(weight, name, call):
    for huge in (10**400, -(10**400)):
        with pytest.raises(ValueError, match=f"^{name} does not fit"):
            call(weight, huge)
    with pytest.raises(TypeError, match=f"^{name} is a bytes"):
        call(weight, b"1")


@pytest.mark.parametrize("dim", [2**32, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64])
def test_integers_never_wrap(weight, dim):
    with pytest.raises(ValueError, match=f"dim (is {dim},|does not fit)"):
        sylvite.logcumsumexp(weight, dim)
