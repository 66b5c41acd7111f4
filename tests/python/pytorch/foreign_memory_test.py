"""No way in follows an address that has no memory behind it."""

import array
import ctypes
import multiprocessing
from pathlib import Path

import jax.numpy as jnp
import pytest
import torch
from arrays_test import OnlyDlpack
from calls import STOCK
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing import assert_close
from torch_drop_in_test import Subclass

import sylvite
import sylvite.torch as st

pytestmark = pytest.mark.filterwarnings("ignore:Accessing the data pointer")


class Wrapper(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        raise NotImplementedError(op)


# Each is a view that starts far from its base, so that its address is not near null.
FAR = 1 << 16


def far_view(make, like):
    return make(FAR + like.numel(), dtype=like.dtype)[FAR:].view(like.shape)


def zero(like):
    return far_view(torch._efficientzerotensor, like)


def fake(like):
    with FakeTensorMode():
        return far_view(torch.zeros, like)


def resized(like, nbytes):
    view = far_view(torch.zeros, like)
    view.untyped_storage().resize_(nbytes)
    return view


def freed(like):
    return resized(like, 0)


def shrunk(like):
    return resized(like, (FAR + like.numel()) * like.itemsize - 1)


def wrapper(like):
    options = {"dtype": like.dtype, "strides": like.stride(), "storage_offset": FAR}
    return torch.Tensor._make_wrapper_subclass(Wrapper, like.shape, **options)


def arguments():
    square, indices = torch.ones(4, 4), torch.tensor([0, 1, 2, 3])
    return {
        "a": square,
        "b": square.clone(),
        "g": square.clone(),
        "out": square.clone(),
        "indices": indices,
        "offsets": indices.clone(),
        "weights": torch.ones(4),
        "u": torch.ones(4, 4, 4),
        "cube": torch.ones(4, 4, 4),
        "sizes": indices.clone(),
        "packed": sylvite.pack_table(square, "rowwise_8bit"),
        "panels": sylvite.pack_linear(square),
    }


def each_argument(calls):
    return [
        pytest.param(call, name, id=f"{i}-{name}")
        for i, call in enumerate(calls)
        for name in call.__code__.co_varnames[: call.__code__.co_argcount]
    ]


def call_with(call, name, spoil):
    given = arguments()
    given[name] = spoil(given[name])
    return call(*map(given.get, call.__code__.co_varnames[: call.__code__.co_argcount]))


PLAIN = [
    lambda a, b, out: sylvite.matmul(a, b, out=out),
    lambda g, a, b: sylvite.matmul_backward(g, a, b, of_b=True),
    lambda a, out: sylvite.logcumsumexp(a, 0, out=out),
    lambda g, a: sylvite.logcumsumexp_backward(g, a, 0),
    lambda a, indices, offsets, weights, sizes, out: sylvite.embedding_bag(
        a, indices, offsets, per_sample_weights=weights, bag_size=sizes, out=out
    ),
    lambda a, indices, offsets, out: sylvite.embedding_bag_tables(
        [sylvite.BagLookup(a, indices, offsets)], out=out
    ),
    lambda g, a, indices, offsets, weights: sylvite.embedding_bag_backward(
        g, a, indices, offsets, per_sample_weights=weights, of=["per_sample_weights"]
    ),
    lambda g, indices, offsets: sylvite.embedding_bag_tables_backward(
        g, [sylvite.BagLookup(torch.empty(g.shape), indices, offsets)]
    )[0],
    lambda a, indices: sylvite.embedding_renorm(a, indices, 1),
    lambda a, g, out: sylvite.update_rows(a, None, g, 1, rule="adagrad", squares=out),
    lambda a, packed: sylvite.pack_table(a, "rowwise_8bit", out=packed),
    lambda packed, out: sylvite.unpack_table(packed, "rowwise_8bit", out=out),
    lambda a, b, weights, g, out: sylvite.linear(a, b, weights, residual=g, out=out),
    lambda a, panels: sylvite.linear(a, panels, activation="relu"),
    lambda a, panels: sylvite.pack_linear(a, out=panels),
    lambda a, weights, g, out: sylvite.layer_norm(a, weights, weights, residual=g, out=out),
    lambda a, sizes, out: sylvite.softmax(a, lengths=sizes, out=out),
    lambda a, b, weights, out: sylvite.linear_recurrence(a, b, 0, initial=weights, out=out),
    lambda g, a, b: sylvite.linear_recurrence_backward(g, a, b, 0),
    lambda u, a, cube, weights: sylvite.selective_scan(u, u, a, cube, cube, weights),
    lambda u, a, cube: sylvite.selective_scan_backward(u, u, u, a, cube, cube),
]


def test_every_operator_of_the_plain_api_is_among_those_calls():
    exported = (Path(__file__).parents[2] / "api" / "exported_symbols.txt").read_text().split()
    shapes = (name.removeprefix("sylvite_") for name in exported if name.endswith("_shape"))
    operators = {name.removesuffix("_shape") for name in shapes}
    assert operators
    assert operators <= {name for call in PLAIN for name in call.__code__.co_names}


@pytest.mark.parametrize(("call", "name"), each_argument(PLAIN))
def test_the_plain_api_refuses_a_tensor_without_memory(call, name):
    call_with(call, name, torch.clone)
    for spoil in (zero, fake, freed, shrunk, wrapper):
        with pytest.raises((ValueError, TypeError), match=r"no memory|null data|no dense tensor"):
            call_with(call, name, spoil)


@pytest.mark.parametrize("spoil", [zero, freed])
def test_such_a_tensor_is_refused_behind_another_producer(spoil):
    with pytest.raises((ValueError, TypeError), match=r"no memory|no DLPack view"):
        sylvite.logcumsumexp(OnlyDlpack(spoil(torch.ones(4))), 0)


@pytest.mark.parametrize("transform", [torch.func.functionalize, torch.vmap])
def test_the_wrappers_of_transforms_are_refused(transform):
    with pytest.raises((ValueError, TypeError), match=r"no memory|no dense tensor"):
        transform(lambda x: sylvite.logcumsumexp(x[1:], 0))(torch.ones(3, 3))


def test_a_deleted_jax_array_is_refused():
    deleted = jnp.ones(4)
    deleted.delete()
    with pytest.raises(TypeError, match="deleted"):
        sylvite.logcumsumexp(deleted, 0)


def test_a_tables_gradient_does_not_need_its_memory():
    found = sylvite.embedding_bag_backward(
        torch.ones(1, 2), freed(torch.ones(2, 2)), torch.tensor([[1]])
    )
    assert found.weight.tolist() == [[0, 0], [1, 1]]


def drop_in(ops):
    def bags(a, indices, offsets, weights, **options):
        options |= {"mode": "sum", "per_sample_weights": weights}
        return ops.embedding_bag(indices, a, offsets, **options)

    return [
        lambda a, b: ops.matmul(a, b),  # noqa: PLW0108 (the names choose the arguments)
        lambda a: ops.logcumsumexp(a, 0),
        lambda a, indices, offsets, weights: bags(a, indices, offsets, weights),  # noqa: PLW0108
        lambda indices, offsets, weights: bags(
            torch.ones(4, 4), indices, offsets, weights, max_norm=1
        ),
    ]


WRITING = [
    lambda a, b, out: st.matmul(a, b, out=out),
    lambda out: st.matmul(torch.ones(2, 2), torch.ones(2, 2), out=out),
    lambda a, out: st.logcumsumexp(a, 0, out=out),
    lambda a: st.embedding_bag(torch.tensor([[1]]), a, max_norm=1),
    lambda a, b: torch.ops.sylvite.matmul(a, b),  # noqa: PLW0108
]


@pytest.mark.parametrize("learns", [False, True])
@pytest.mark.parametrize(("call", "name"), each_argument(drop_in(st) + WRITING))
def test_the_drop_in_refuses_a_freed_tensor(call, name, learns):
    for spoil in (freed, shrunk):

        def spoiled(like, spoil=spoil):
            return spoil(like).requires_grad_(learns and like.is_floating_point())

        with pytest.raises(RuntimeError, match="no memory"):
            call_with(call, name, spoiled)


def test_a_freed_tensor_is_not_passed_on_to_pytorch():
    for tensor in (torch.ones(4, dtype=torch.int64), torch.ones(4).as_subclass(Subclass)):
        tensor.untyped_storage().resize_(0)
        with pytest.raises(RuntimeError, match="no memory"):
            st.matmul(tensor, tensor)


def test_autocast_does_not_cast_a_freed_tensor():
    with torch.autocast("cpu"), pytest.raises(RuntimeError, match="no memory"):
        st.matmul(freed(torch.ones(4, 4)), torch.ones(4, 4))


def unaligned(like):
    memory = bytearray(1) + like.numpy().tobytes()
    return torch.frombuffer(memory, dtype=like.dtype, offset=1).view(like.shape)


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize(("call", "name"), each_argument(drop_in(st)))
def test_the_drop_in_takes_zero_and_unaligned_tensors(call, name):
    assert_close(call_with(call, name, zero), call_with(call, name, torch.zeros_like))
    assert_close(call_with(call, name, unaligned), call_with(call, name, torch.clone))


@pytest.mark.usefixtures("no_fallback")
def test_an_unaligned_tensor_is_written_to():
    x = torch.randn(3, 3)
    assert_close(st.matmul(x, x, out=unaligned(x)), x @ x)
    tables = unaligned(x), x.clone()
    for ops, table in zip((st, STOCK), tables, strict=True):
        ops.embedding_bag(torch.tensor([[1]]), table, max_norm=0.1)
    assert_close(*tables)


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("then", [lambda ops, y: y, lambda ops, y: ops.logcumsumexp(y, 1)])
def test_a_gradient_penalty_whose_backward_pass_has_views_of_a_zero_tensor(then):
    x, *weights = (torch.randn(3, 3, dtype=torch.float64, requires_grad=True) for _ in range(3))

    def gradients(ops):
        outputs = torch.stack([then(ops, ops.matmul(x, w)) for w in weights])
        (slope,) = torch.autograd.grad(outputs.abs().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), weights)

    assert_close(gradients(st), gradients(STOCK))


@pytest.mark.parametrize(
    "indices",
    [
        multiprocessing.RawArray("q", [0, 2, 1]),
        multiprocessing.RawArray("I", [0, 2, 1]),
        (ctypes.c_int32 * 3)(0, 2, 1),
        array.array("q", [0, 2, 1]),
    ],
    ids=lambda each: type(each).__name__,
)
def test_objects_with_only_the_buffer_protocol(indices):
    table, out = (ctypes.c_float * 2 * 3)((1, 2), (10, 20), (100, 200)), (ctypes.c_float * 2 * 2)()
    offsets = (ctypes.c_int64 * 2)(0, 2)
    assert sylvite.embedding_bag(table, indices, offsets).tolist() == [[101, 202], [10, 20]]
    sylvite.embedding_bag(table, indices, offsets, out=out)
    assert list(out[0]) == [101, 202]


def test_buffers_that_would_be_misread_are_refused():
    with pytest.raises(TypeError, match="little-endian"):
        sylvite.logcumsumexp((ctypes.c_float.__ctype_be__ * 2)(), 0)
    with pytest.raises(ValueError, match="null data"):
        sylvite.logcumsumexp((ctypes.c_float * 2).from_address(0), 0)
    assert sylvite.logcumsumexp(ctypes.c_double(3), 0) == 3
