"""A user's program, written against release 0.1. NEVER EDIT THIS FILE, or the folder of its name.

If it fails, the change that made it fail breaks users. A later release adds a script of its own.
It uses every public function and argument, and runs as one process under torchrun.
"""

import copy
import re
from math import inf, log
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from pytest import raises

import sylvite
import sylvite.torch as st
from sylvite import BagGradients, BagLookup, Context, Shape
from sylvite.distributed import ShardedEmbeddingBag

STORED = Path(__file__).with_suffix("")
CONTEXT = Context(threads=2)


def f32(values):
    return np.array(values, np.float32)


def table():
    return f32([[0, 1], [2, 3], [4, 5], [6, 7]])


def expect(found, expected):
    assert tuple(found.shape) == np.shape(expected), (found, expected)
    np.testing.assert_allclose(found.tolist(), expected, rtol=1e-6, atol=1e-6)


def lookups():
    weight, indices, offsets = table(), np.array([0, 3, 1, 2]), np.array([0, 2])
    expect(sylvite.embedding_bag(weight, indices, offsets), [[6, 8], [6, 8]])
    expect(sylvite.embedding_bag(weight, indices, offsets, mode="mean"), [[3, 4], [3, 4]])

    out, owners = np.empty((2, 2), np.float32), np.empty(4, np.int64)
    sizes, winners = np.empty(2, np.int64), np.empty((2, 2), np.int64)
    arguments = dict(weight=weight, indices=indices, offsets=np.array([0, 2, 4]), mode="max")
    arguments.update(include_last_offset=True, padding_idx=-1, table_format="float")
    arguments.update(offset2bag=owners, bag_size=sizes, max_indices=winners)
    assert sylvite.embedding_bag(**arguments, out=out, context=CONTEXT) is out
    expect(out, [[0, 1], [4, 5]])
    expect(owners, [0, 0, 1, 1])
    expect(sizes, [1, 2])
    expect(winners, [[0, 0], [2, 2]])
    assert sylvite.embedding_bag_shape(**arguments) == Shape(shape=(2, 2), dtype="float32")
    found = sylvite.embedding_bag_backward(grad_out=table()[2:], **arguments)
    expect(found.weight, [[4, 5], [0, 0], [6, 7], [0, 0]])
    assert found.sparse_rows is found.sparse_values is found.per_sample_weights is None

    window = dict(total_rows=20, first_row=10, per_sample_weights=f32([[9, 2, -1]]))
    half, named = weight.astype(np.float16), np.array([[0, 13, 11]], np.int32)
    wide = sylvite.embedding_bag(half, named, mode="sum", out_dtype=np.float32, **window)
    assert wide.dtype == np.float32
    expect(wide, [[10, 11]])

    both = [
        BagLookup(weight=half, indices=indices, offsets=offsets, mode="max"),
        BagLookup(half[:, 1:], np.array([[0, 3], [0, 1]]), padding_idx=0),
    ]
    wide = sylvite.embedding_bag_tables(lookups=both, out_dtype="float32", context=CONTEXT)
    assert wide.dtype == np.float32
    expect(wide, [[6, 7, 7], [4, 5, 3]])
    out = np.empty((2, 3), np.float16)
    assert sylvite.embedding_bag_tables(both, out=out) is out
    expect(out, wide)
    assert sylvite.embedding_bag_tables_shape(lookups=both) == ((2, 3), "float16")


def training():
    call = dict(grad_out=f32([[1, 2], [3, 4]]), weight=table(), indices=np.array([3, 1, 3]))
    call.update(offsets=np.array([0, 2]), scale_grad_by_freq=True)
    every = ["weight", "sparse", "per_sample_weights"]
    found = sylvite.embedding_bag_backward(**call, of=every, context=CONTEXT)
    expect(found.weight, [[0, 0], [1, 2], [0, 0], [2, 3]])
    expect(found.sparse_rows, [1, 3])
    expect(found.sparse_values, [[1, 2], [2, 3]])
    expect(found.per_sample_weights, [20, 8, 46])
    assert sylvite.embedding_bag_backward_shape(**call) == BagGradients(
        weight=Shape((4, 2), "float32"),
        sparse_rows=Shape((3,), "int64"),
        sparse_values=Shape((3, 2), "float32"),
        per_sample_weights=Shape((3,), "float32"),
    )

    call = dict(weight=table(), indices=np.array([0, 11]), max_norm=2.5, norm_type=1)
    call.update(total_rows=20, first_row=10)
    assert sylvite.embedding_renorm(**call, context=CONTEXT) is None
    expect(call["weight"], [[0, 1], [1, 1.5], [4, 5], [6, 7]])
    assert sylvite.embedding_renorm_shape(**call) == ((4, 2), "float32")


def quantised():
    row = f32([[-1, 0, 0.5, 2]])
    for name, stored, values in [
        ("rowwise_8bit", "005580ff c1c0403c 000080bf", f32([[0, 85, 128, 255]]) * 3 / 255 - 1),
        ("rowwise_4bit", "50f8 6632 00bc", f32([[0, 5, 8, 15]]) * float(np.float16(0.2)) - 1),
    ]:
        shape, dtype = sylvite.pack_table_shape(weight=row, table_format=name)
        packed, out = np.empty(shape, dtype), np.empty_like(row)
        sylvite.pack_table(weight=row, table_format=name, out=packed, context=CONTEXT)
        assert packed.tobytes() == sylvite.pack_table(row, name).tobytes() == bytes.fromhex(stored)
        assert sylvite.unpack_table_shape(packed=packed, table_format=name) == ((1, 4), "float32")
        sylvite.unpack_table(packed=packed, table_format=name, out=out, context=CONTEXT)
        expect(out, values)
        expect(sylvite.embedding_bag(packed, np.array([[0]]), table_format=name), values)


def scans():
    x, flags = np.zeros(3), dict(reverse=True, exclusive=True, context=CONTEXT)
    expect(sylvite.logcumsumexp(x, 0), [0, log(2), log(3)])
    found = sylvite.logcumsumexp_backward(grad_out=x + 2, input=x, dim=0, **flags)
    expect(found, [0, 1, 3])
    assert sylvite.logcumsumexp(input=x, dim=-1, out=x, **flags) is x
    expect(x, [log(2), 0, -inf])
    named = Shape(("n", None, 3), "bfloat16")
    assert sylvite.logcumsumexp_shape(input=named, dim=1).shape == ("n", None, 3)
    assert (
        sylvite.logcumsumexp_backward_shape(grad_out=named, input=named, dim=0).dtype == "bfloat16"
    )


def products():
    a, b, grad = table(), f32(np.arange(12).reshape(3, 4)), table()[:3].T
    flipped = dict(a=a, b=b, transpose_a=True, transpose_b=True)
    out = np.empty((2, 3), np.float32)
    assert sylvite.matmul(**flipped, allow_tf32=True, out=out, context=CONTEXT) is out
    expect(out, a.T @ b.T)
    assert isinstance(CONTEXT.last_kernel, str) and CONTEXT.last_kernel
    large = np.array([40000], np.float16)
    expect(sylvite.matmul(large, large, out_dtype="float32"), 40000**2)
    assert isinstance(sylvite.matmul(torch.ones(2), np.ones(2, np.float32)), torch.Tensor)
    assert sylvite.matmul_shape(**flipped) == ((2, 3), "float32")

    of_a, none = sylvite.matmul_backward(grad_out=grad, **flipped, of_b=False, allow_tf32=False)
    assert none is None
    expect(of_a, (grad @ b).T)
    none, of_b = sylvite.matmul_backward(grad, **flipped, of_a=False, context=CONTEXT)
    assert none is None
    expect(of_b, (a @ grad).T)
    shapes = sylvite.matmul_backward_shape(grad_out=grad, **flipped)
    assert shapes == (Shape((4, 2), "float32"), Shape((3, 4), "float32"))


def errors():
    with raises(ValueError):
        sylvite.matmul(table(), table())
    with raises(IndexError):
        sylvite.embedding_bag(table(), np.array([[4]]))
    with raises(TypeError):
        sylvite.logcumsumexp(np.arange(3), 0)

    integers = torch.arange(3)
    st.set_fallback(enabled=False)
    with raises(TypeError):
        st.matmul(integers, integers)
    st.set_fallback(True)
    expect(st.matmul(integers, integers), 5)


# With these, row 1 is scaled down to [1, 1.5], row 0 is padding, and the last index is unused.
OPTIONS = dict(max_norm=2.5, norm_type=1.0, scale_grad_by_freq=True, mode="sum", sparse=True)
OPTIONS.update(include_last_offset=True, padding_idx=0)
BATCH = dict(input=torch.tensor([1, 0, 1, 2]), offsets=torch.tensor([0, 2, 3]))
BATCH.update(per_sample_weights=torch.tensor([2.0, 9, 4, 9]))


def expect_bags(pooled, weight):
    expect(pooled, [[2, 3], [4, 6]])
    pooled.sum().backward()
    assert weight.grad.is_sparse
    expect(weight.grad.to_dense(), [[0, 0], [3, 3], [0, 0], [0, 0]])


def drop_in():
    weight = torch.tensor(table(), requires_grad=True)
    expect(st.embedding_bag(torch.tensor([[0, 3]]), weight), [[3, 4]])
    expect_bags(st.embedding_bag(weight=weight, **BATCH, **OPTIONS), weight)
    layer = st.EmbeddingBag(4, 2, **OPTIONS, device="cpu", dtype=torch.float32)
    layer.load_state_dict({"weight": torch.tensor(table())})
    expect_bags(layer(**BATCH), layer.weight)
    layer = st.EmbeddingBag.from_pretrained(torch.tensor(table()), freeze=False, **OPTIONS)
    tables = st.EmbeddingBagTables(tables=[layer])
    inputs, offsets, weights = ([each] for each in BATCH.values())
    expect_bags(tables(inputs=inputs, offsets=offsets, per_sample_weights=weights), layer.weight)

    x, out = torch.zeros(3, requires_grad=True), torch.empty(3)
    st.matmul(st.logcumsumexp(x, 0), torch.tensor([1.0, 2, 3])).backward()
    expect(x.grad, [3, 2, 1])
    assert st.logcumsumexp(input=x.detach(), dim=0, reverse=True, exclusive=True, out=out) is out
    expect(out, [log(2), 0, -inf])
    assert st.matmul(input=torch.ones(3, 2), other=torch.ones(2), out=out) is out
    expect(out, [2, 2, 2])


def exported_calls():
    """The calls that an exported program holds."""
    ops, weight = torch.ops.sylvite, torch.tensor(table())
    indices, offsets, weights = BATCH.values()
    settings = [0, 1, 1, 0, 1, 1]  # OPTIONS, but for the norm.
    ops.embedding_renorm_(weight, indices[:1], 2.5, 1.0)
    pooled, _ = ops.embedding_bag([weight], [indices], [offsets], [weights], settings, False)
    expect(pooled, [[2, 3], [4, 6]])
    lookup = indices, offsets, weights, None, 4, torch.float32, settings
    expect(ops.embedding_bag_backward(torch.ones(2, 2), None, *lookup).to_dense()[1], [3, 3])

    mean_then_max, nothing = [1, 0, 0, 0, 0, 0, 2, 0, 1, -1, 0, 0], [None, None]
    bags = [torch.tensor([[2, 3]])] * 2
    pooled, winners = ops.embedding_bag([weight] * 2, bags, nothing, nothing, mean_then_max, True)
    expect(pooled, [[5, 6, 4, 5]])
    expect(winners, [[2, 2]])

    x, ones = torch.zeros(3), torch.ones(3, 1, 2)
    expect(ops.logcumsumexp(x, 0, True, False), [log(3), log(2), 0])
    expect(ops.logcumsumexp_backward(x + 2, x, 0, False, True), [3, 1, 0])
    expect(ops.matmul(ones, ones.mT), [[[2]]] * 3)
    expect(ops.summed_matmul(ones, ones.mT, [1, 1]), [[6]])


def saved_models():
    """A table under max, and its first column under sum: pickled, and as a state dict."""
    model = torch.load(STORED / "model.pt", weights_only=False)
    assert (type(model), type(model[0])) == (st.EmbeddingBagTables, st.EmbeddingBag)
    new = st.EmbeddingBagTables(
        [st.EmbeddingBag(4, 2, mode="max"), st.EmbeddingBag(4, 1, mode="sum")]
    )
    new.load_state_dict(torch.load(STORED / "state_dict.pt"))
    for each in (model, new, copy.deepcopy(new)):
        expect(each([torch.tensor([[1, 2]])] * 2), [[4, 5, 6]])


def sharded():
    dist.init_process_group("gloo")
    placement = dict(device="cpu", dtype=torch.float32, process_group=dist.group.WORLD)
    layer = ShardedEmbeddingBag(num_embeddings=4, embedding_dim=2, **OPTIONS, **placement)
    assert (layer.first_row, layer.num_embeddings, layer.embedding_dim) == (0, 4, 2)

    # Two ranks saved the table, and its negative as an optimiser's state.
    moments = torch.empty_like(layer.weight)
    state = {"model": layer.state_dict(), "moments": layer.as_dtensor(rows=moments)}
    checkpoint.load(state, checkpoint_id=STORED / "sharded")
    layer.load_state_dict(state["model"])
    expect(layer.weight, table())
    expect(moments, -table())
    expect_bags(layer(**BATCH), layer.weight)

    layer.reset_parameters()
    assert not layer.weight[0].any() and layer.weight[1:].all()
    layer.load_state_dict({"weight": torch.tensor(table())})
    expect(layer.state_dict()["weight"].full_tensor(), table())


if __name__ == "__main__":
    assert re.fullmatch(r"\d+\.\d+\.\d+", sylvite.__version__)
    lookups()
    training()
    quantised()
    scans()
    products()
    errors()
    drop_in()
    exported_calls()
    saved_models()
    sharded()
