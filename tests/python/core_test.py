"""The binding passes arrays, options and errors through; the C++ suite tests the operators."""

import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import sylvite
from sylvite import _core


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class CoreTest(unittest.TestCase):
    def setUp(self):
        self.weight = np.arange(8, dtype=np.float32).reshape(4, 2)

    def test_version(self):
        self.assertRegex(sylvite.__version__, r"^\d+\.\d+\.\d+$")

    def test_embedding_bag_options_and_outputs(self):
        out = np.empty((2, 2), np.float32)
        offset2bag, bag_size = np.empty(4, np.int64), np.empty(2, np.int64)
        max_indices = np.empty((2, 2), np.int64)
        _core.embedding_bag(
            self.weight,
            np.array([0, 3, 1, 2], np.int32),
            np.array([0, 2, 4]),
            out,
            mode=_core.BagMode.max,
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

    def test_weighted_bags_without_offsets(self):
        out = np.empty((1, 2), np.float32)
        weights = np.array([[2, -1]], np.float32)
        _core.embedding_bag(self.weight, np.array([[3, 1]]), None, out, per_sample_weights=weights)
        assert_array_equal(out, [[10, 11]])

    def test_row_window(self):
        out = np.empty((1, 2), np.float32)
        indices = np.array([[0, 11, 13, 19]])
        _core.embedding_bag(self.weight, indices, None, out, total_rows=20, first_row=10)
        assert_array_equal(out, [[8, 10]])

    def test_each_gradient_of_a_bag(self):
        dense, values = np.empty((4, 2), np.float32), np.empty((3, 2), np.float32)
        rows, count = np.empty(3, np.int64), np.empty((), np.int64)
        of_weights = np.empty(3, np.float32)
        gradients = _core.BagGradients(
            weight=dense,
            sparse_rows=rows,
            sparse_values=values,
            sparse_count=count,
            per_sample_weights=of_weights,
        )
        grad_out = np.array([[1, 2], [3, 4]], np.float32)
        lookup = self.weight, np.array([3, 1, 3]), np.array([0, 2])
        _core.embedding_bag_backward(grad_out, *lookup, gradients, scale_grad_by_freq=True)
        assert_array_equal(dense, [[0, 0], [1, 2], [0, 0], [2, 3]])
        self.assertEqual(count, 2)
        assert_array_equal(rows[:2], [1, 3])
        assert_array_equal(values[:2], [[1, 2], [2, 3]])
        assert_array_equal(of_weights, [20, 8, 46])

    def test_tables_have_their_own_options(self):
        out = np.empty((1, 3), np.float32)
        lookups = [
            _core.BagLookup(self.weight, np.array([1, 2]), np.array([0]), mode=_core.BagMode.mean),
            _core.BagLookup(self.weight[:, 1:], np.array([[0, 3]]), None, padding_idx=0),
        ]
        _core.embedding_bag_tables(lookups, out)
        assert_array_equal(out, [[3, 4, 7]])
        with self.assertRaisesRegex(TypeError, "BagLookup"):
            _core.embedding_bag_tables([*lookups, None], out)

    def test_a_lookup_keeps_its_arrays_alive(self):
        indices = np.array([[0]])
        watched = weakref.ref(indices)
        lookup = _core.BagLookup(self.weight, indices, None)
        del indices
        self.assertIsNotNone(watched())
        del lookup
        self.assertIsNone(watched())

    def test_renorm_in_a_window(self):
        _core.embedding_renorm(self.weight, np.array([0, 11]), 2.5, 1, total_rows=20, first_row=10)
        assert_allclose(self.weight, [[0, 1], [1, 1.5], [4, 5], [6, 7]], rtol=1e-6)

    def test_quantised_tables(self):
        weight = np.array([[0, 15, 3, 255], [0, 15, 3, 7]], np.float32)
        for row, table_format, row_bytes in (
            (weight[:1], _core.TableFormat.rowwise_8bit, 12),
            (weight[1:], _core.TableFormat.rowwise_4bit, 6),
        ):
            packed, out = np.empty((1, row_bytes), np.uint8), np.empty_like(row)
            _core.pack_table(row, table_format, packed)
            _core.unpack_table(packed, table_format, out)
            assert_array_equal(out, row)
            _core.embedding_bag(packed, np.array([[0, 0]]), None, out, table_format=table_format)
            assert_array_equal(out, 2 * row)

    def test_complex_scan(self):
        for dtype in (np.complex64, np.complex128):
            x = np.array([1j, 0.5, -1 - 2j], dtype)
            out = np.empty_like(x)
            _core.logcumsumexp(x, 0, out)
            assert_allclose(out, np.log(np.exp(x).cumsum()), atol=1e-6)

    def test_scan_gradient(self):
        grad_out, gradient = np.array([2.0, 5.0, 9.0]), np.empty(3)
        _core.logcumsumexp_backward(
            grad_out, np.zeros(3), 0, gradient, reverse=True, exclusive=True
        )
        assert_allclose(gradient, [0, 1, 6], atol=1e-14)

    def test_int8_matmul(self):
        a, out = np.array([[-128, 127]], np.int8), np.empty((1, 1), np.int32)
        _core.matmul(a, a, out, transpose_b=True)
        assert_array_equal(out, 128**2 + 127**2)

    def test_either_gradient_of_matmul(self):
        a, b = self.weight, self.weight[:3] + 1
        grad_out = np.arange(12, dtype=np.float32).reshape(4, 3)
        grad_a, grad_b = np.empty_like(a), np.empty_like(b)
        _core.matmul_backward(grad_out, a, b, grad_a, None, transpose_b=True)
        _core.matmul_backward(grad_out, a, b, None, grad_b, transpose_b=True)
        assert_array_equal(grad_a, grad_out @ b)
        assert_array_equal(grad_b, grad_out.T @ a)

    def test_scan_writes_through_a_strided_view(self):
        whole = np.zeros(6)
        _core.logcumsumexp(np.zeros(3), 0, whole[::-2], reverse=True, exclusive=True)
        assert_allclose(whole, [0, -np.inf, 0, 0, 0, np.log(2)], atol=1e-15)

    def test_matmul_in_each_type_through_dlpack_alone(self):
        for dtype in (np.float16, np.float32, np.float64):
            a = self.weight.astype(dtype)
            out = np.empty((2, 2), dtype)
            _core.matmul(OnlyDlpack(a), OnlyDlpack(a), OnlyDlpack(out), transpose_a=True)
            assert_array_equal(out, a.T @ a)

    def test_read_only_arrays_are_inputs_only(self):
        frozen = np.broadcast_to(np.float32(1), (2, 2))
        out = np.empty((2, 2), np.float32)
        _core.matmul(frozen, frozen, out, transpose_b=True)
        assert_array_equal(out, 2)
        out.flags.writeable = False
        with self.assertRaises(TypeError):
            _core.matmul(frozen, frozen, out)

    def test_errors_carry_the_librarys_message(self):
        out = np.empty((1, 2), np.float32)
        with self.assertRaisesRegex(IndexError, r"embedding_bag: indices\[0\] is 4"):
            _core.embedding_bag(self.weight, np.array([4]), np.array([0]), out)
        with self.assertRaisesRegex(ValueError, "matmul"):
            _core.matmul(self.weight, self.weight, out)
        with self.assertRaisesRegex(TypeError, "logcumsumexp"):
            _core.logcumsumexp(np.arange(3), 0, np.arange(3))

    def test_context_forces_and_reports_the_kernel(self):
        context = _core.Context(threads=1, isa=_core.Isa.baseline)
        self.assertEqual(context.last_kernel, "")
        _core.logcumsumexp(self.weight, 0, self.weight, context=context)
        self.assertIn("baseline", context.last_kernel)

    def test_threads_may_share_a_context(self):
        context = _core.Context(threads=2)

        def square(value):
            a = np.full((128, 128), value, np.float32)
            out = np.empty_like(a)
            _core.matmul(a, a, out, context=context)
            return out

        with ThreadPoolExecutor(4) as pool:
            for value, out in enumerate(pool.map(square, range(32))):
                assert_array_equal(out, 128 * value**2)


if __name__ == "__main__":
    unittest.main()
