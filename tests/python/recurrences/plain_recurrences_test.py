"""The two recurrences on NumPy's arrays, and their shape functions."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sylvite
from sylvite import Shape


def test_linear_recurrence_and_its_gradients():
    a, b, initial = np.array([0.5, -1, 2]), np.array([3.0, 2, 1]), np.array(10.0)
    h = sylvite.linear_recurrence(a, b, 0, initial=initial, reverse=True)
    assert_array_equal(h, [-6.5, -19, 21])
    found = sylvite.linear_recurrence_backward(np.ones(3), a, h, 0, initial=initial, reverse=True)
    assert {name: each.tolist() for name, each in found.items()} == {
        "a": [-19, 31.5, -5],
        "b": [1, 1.5, -0.5],
        "initial": -1,
    }
    assert list(sylvite.linear_recurrence_backward(b, a, h, 0, of=["b"])) == ["b"]


@pytest.mark.parametrize("of", ["a", ["initial"], ["c"]])
def test_only_a_gradient_that_there_is_can_be_asked_for(of):
    x = np.ones(3)
    with pytest.raises(ValueError, match=r"a list drawn from a, b$"):
        sylvite.linear_recurrence_backward(x, x, x, 0, of=of)


def test_a_half_recurrence_may_give_f32_or_fill_out():
    ones, out = np.ones(2049, np.float16), np.empty(2049, np.float16)
    assert sylvite.linear_recurrence(ones, ones, 0, out_dtype=np.float32)[-1] == 2049
    assert sylvite.linear_recurrence(ones, ones, 0, out=out) is out
    assert out[-1] == 2048


def test_selective_scan_and_its_gradients():
    u, delta, B, C, grad = (
        np.array([[each]], float) for each in ([1, 2], [2, 1], [3, 5], [1, -1], [1, 3])
    )
    inputs, initial = (
        (u, delta, np.zeros((1, 1)), B, C, np.array([100.0])),
        np.full((1, 1, 1), 10.0),
    )
    out, state = sylvite.selective_scan(*inputs, return_last_state=True, initial_state=initial)
    assert (out.tolist(), state.tolist()) == ([[[116, 174]]], [[[26]]])
    assert sylvite.selective_scan(*inputs, out=out) is out
    assert out.tolist() == [[[106, 184]]]
    found = sylvite.selective_scan_backward(
        grad, *inputs, initial_state=initial, grad_last_state=initial
    )
    assert list(found) == ["u", "delta", "A", "B", "C", "D", "initial_state"]
    assert [found[name].ravel().tolist() for name in ("C", "D", "initial_state")] == [
        [16, 78],
        [7],
        [8],
    ]


def test_symbols_pass_through_the_shape_functions():
    a, b = Shape((64,), "float32"), Shape(("batch", "time", 64), "bfloat16")
    assert sylvite.linear_recurrence_shape(a, b, 1) == b
    assert sylvite.linear_recurrence_backward_shape(b, a, b, 1) == {"a": a, "b": b}
    u, A = Shape(("batch", 64, "time"), "float16"), Shape((64, 16), "float32")
    B = Shape(("batch", 4, 16, "time"), "float16")
    assert sylvite.selective_scan_shape(u, u, A, B, B) == (u, Shape(("batch", 64, 16), "float32"))
    found = sylvite.selective_scan_backward_shape(u, u, u, A, B, B, z=u)
    assert found == {"u": u, "delta": u, "A": A, "B": B, "C": B, "z": u}
