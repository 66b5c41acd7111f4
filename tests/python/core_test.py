"""The binding passes arrays, options and errors through; the C++ suite tests the operators."""

import unittest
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
