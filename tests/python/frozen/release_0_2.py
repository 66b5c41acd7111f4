"""A user's program, written against release 0.2. NEVER EDIT THIS FILE, or the folder of its name.

If it fails, the change that made it fail breaks users. It uses every public function and argument
that release 0.1 lacked, and runs as one process under torchrun.
"""

from math import log
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint

import sylvite
import sylvite.distributed as sd
import sylvite.torch as st
from sylvite import BagLookup, Context
from sylvite.torch import optim

STORED = Path(__file__).with_suffix("")
CONTEXT = Context(threads=2)


def f32(values):
    return np.array(values, np.float32)


def expect(found, expected):
    assert tuple(found.shape) == np.shape(expected), (found, expected)
    np.testing.assert_allclose(found.tolist(), expected, rtol=1e-5, atol=1e-5)


def tables():
    weight = f32([[0, 1], [2, 3], [4, 5]])
    sylvite.use_huge_pages(table=weight)
    lookups = [BagLookup(weight, np.array([[0, 2]], np.uint32)), BagLookup(weight, np.array([[1]]))]
    call = dict(grad_out=f32([[1, 2, 3, 4]]), lookups=lookups)
    of = [["weight"], ["sparse"]]
    dense, sparse = sylvite.embedding_bag_tables_backward(**call, of=of, context=CONTEXT)
    expect(dense.weight, [[1, 2], [0, 0], [1, 2]])
    expect(sparse.sparse_rows, [1])
    expect(sparse.sparse_values, [[3, 4]])
    assert sylvite.embedding_bag_tables_backward_shape(**call)[0].weight == ((3, 2), "float32")
    sylvite.release_scratch()
    sylvite.set_cublas_library(library=None)


def updates():
    weight, squares, momentum = f32([[1, 2], [10, 20]]), f32([[0, 0]] * 2), f32([[0, 0]] * 2)
    call = dict(weight=weight, indices=np.array([1]), values=f32([[2, -2]]))
    decay = dict(weight_decay=0.5, decoupled_weight_decay=True)
    sylvite.update_rows(**call, lr=1, rule="sgd", **decay, maximize=True, seed=7, context=CONTEXT)
    expect(weight, [[1, 2], [7, 8]])
    sylvite.update_rows(**call, lr=2, rule="adagrad", squares=squares, eps=2)
    sylvite.update_rows(**call, lr=2, rule="rowwise_adagrad", squares=f32([0, 0]), eps=2)
    expect(weight, [[1, 2], [5, 10]])
    adam = dict(rule="adam", squares=squares, momentum=momentum)
    sylvite.update_rows(**call, lr=1.5, **adam, betas=(0.5, 0), steps_taken=1)
    expect(weight, [[1, 2], [4, 11]])
    assert sylvite.update_rows_shape(**call, **adam) == ((2, 2), "float32")


def layers():
    weight = f32([[1, 0], [0, 2]])
    call = dict(input=f32([[1, -1]]), bias=f32([0, 1]), residual=f32([10]))
    for activation, of_minus_one in [
        (None, -1),
        ("relu", 0),
        ("gelu", -0.158655),
        ("gelu_tanh", -0.158808),
        ("silu", -0.268941),
        ("sigmoid", 0.268941),
    ]:
        found = sylvite.linear(**call, weight=weight, activation=activation, allow_tf32=True)
        expect(found[0, 1], 10 + of_minus_one)

    out = np.empty((1, 2), np.float32)
    for name in ("float", "bf16", "int8"):
        stored = np.fromfile(STORED / f"weight.{name}", np.uint8)
        shape, dtype = sylvite.pack_linear_shape(weight=weight, weight_format=name)
        packed = np.empty(shape, dtype)
        sylvite.pack_linear(weight=weight, weight_format=name, out=packed, context=CONTEXT)
        for each in (stored, packed):
            assert sylvite.linear(**call, weight=each, out=out, context=CONTEXT) is out
            expect(out, [[11, 9]])
            assert sylvite.linear_shape(**call, weight=each, activation="relu").shape == (1, 2)

    call = dict(input=f32([[0, 6]]), weight=f32([5, 10]), bias=f32([1, 1]), residual=f32([1]))
    expect(sylvite.layer_norm(**call, eps=16), [[-2, 7]])
    expect(sylvite.layer_norm(**call, eps=0, rms=True, out=out, context=CONTEXT), [[2, 15]])
    assert sylvite.layer_norm_shape(**call, eps=1).shape == (1, 2)

    call = dict(input=f32([[0, 1, 9]]), scale=log(3), lengths=np.array([2]))
    assert sylvite.softmax_shape(**call).shape == (1, 3)
    expect(sylvite.softmax(**call, out=call["input"], context=CONTEXT), [[0.25, 0.75, 0]])


# One step, in which softplus and silu of 20 are 20, and the state does not decay.
SCANNED = dict(u=[[[0.5]]], delta=[[[19]]], A=[[0]], B=[[[0.1]]], C=[[[0.5]]], D=[2], z=[[[20]]])
SCANNED.update(delta_bias=[1], initial_state=[[[1]]])
SCAN_GRADIENTS = dict(zip(SCANNED, [4, 0.05, 20, 10, 2, 0.5, 0.1, 0.05, 1]))


def recurrences():
    call, ones, h = dict(a=f32([2, 3]), dim=0, initial=f32([1])), f32([1, 1]), f32([0, 0])
    sylvite.linear_recurrence(**call, b=ones, reverse=True, out=h, context=CONTEXT)
    expect(h, [9, 4])
    halves = ones.astype(np.float16)
    assert sylvite.linear_recurrence(halves, halves, 0, out_dtype="float32").dtype == np.float32
    assert sylvite.linear_recurrence_shape(**call, b=ones) == ((2,), "float32")
    call.update(grad_out=ones, h=h)
    of = ["a", "b", "initial"]
    found = sylvite.linear_recurrence_backward(**call, reverse=True, of=of, context=CONTEXT)
    expect(np.concatenate([found[name] for name in of]), [4, 3, 1, 3, 9])
    assert sylvite.linear_recurrence_backward_shape(**call)["initial"].shape == (1,)

    call, out = {name: f32(value) for name, value in SCANNED.items()}, f32([[[0]]])
    flags = dict(delta_softplus=True, context=CONTEXT)
    _, last_state = sylvite.selective_scan(**call, **flags, return_last_state=True, out=out)
    expect(out, [[[40]]])
    expect(last_state, [[[2]]])
    assert sylvite.selective_scan_shape(**call) == (((1, 1, 1), "float32"),) * 2
    call.update(grad_out=f32([[[0.05]]]), grad_last_state=f32([[[0.5]]]))
    found = sylvite.selective_scan_backward(**call, **flags, of=list(SCANNED))
    for name, gradient in SCAN_GRADIENTS.items():
        expect(found[name].sum(), gradient)
    assert sylvite.selective_scan_backward_shape(**call)["A"].shape == (1, 1)


def tensor(values):
    return torch.tensor(values, dtype=torch.float32, requires_grad=True)


def recurrences_in_pytorch():
    a, b, initial = tensor([2, 3]), tensor([1, 1]), tensor([1])
    st.linear_recurrence(a=a, b=b, dim=0, initial=initial, reverse=True).sum().backward()
    expect(torch.cat([a.grad, b.grad, initial.grad]), [4, 3, 1, 3, 9])
    call = {name: tensor(value) for name, value in SCANNED.items()}
    out, last_state = st.selective_scan(**call, delta_softplus=True, return_last_state=True)
    (0.05 * out + 0.5 * last_state).sum().backward()
    for name, gradient in SCAN_GRADIENTS.items():
        expect(call[name].grad.sum(), gradient)

    # The calls that an exported program holds.
    with torch.no_grad():
        ops, inputs = torch.ops.sylvite, call.values()
        h = ops.linear_recurrence(a, b, initial, 0, True)
        expect(h, [9, 4])
        found = ops.linear_recurrence_backward(b, a, h, initial, 0, True, False, [True] * 3)
        expect(torch.cat(found), [4, 3, 1, 3, 9])
        expect(torch.cat(ops.selective_scan(*inputs, True)), [[[40]], [[2]]])
        incoming = torch.full((1, 1, 1), 0.05), torch.full((1, 1, 1), 0.5)
        found = ops.selective_scan_backward(*incoming, *inputs, True, [True] * 9)
        expect(torch.stack([each.sum() for each in found]), list(SCAN_GRADIENTS.values()))


def accelerated():
    ones = torch.ones(4, 4)
    with st.accelerate(cuda=False, force=True) as acceleration:
        expect(torch.mm(ones, ones), [[4] * 4] * 4)
    assert (acceleration.taken.total(), acceleration.returned.total()) == (1, 0)
    st.accelerate().undo()


def two_tables():
    weights = [[0, 1], [2, 3], [4, 5], [6, 7]], [[8], [9]]
    options = dict(freeze=False, mode="sum", sparse=True)
    return [st.EmbeddingBag.from_pretrained(tensor(each), **options) for each in weights]


# Three features of one bag each. The first and the last share a table.
FEATURES = [0, 1, 0]
BATCH = dict(inputs=torch.tensor([1, 0, 3]), offsets=torch.tensor([0, 1, 2, 3]))


def step(model, optimiser):
    optimiser.zero_grad()
    model(**BATCH).sum().backward()
    optimiser.step()


COMMON = dict(weight_decay=0, decoupled_weight_decay=True, maximize=False, seed=7)
ADAGRAD = dict(lr=2, lr_decay=0, initial_accumulator_value=2, eps=0, **COMMON)
OPTIMISERS = {
    optim.SGD: dict(lr=1, momentum=0, **COMMON),
    optim.Adagrad: ADAGRAD,
    optim.RowwiseAdagrad: ADAGRAD,
    optim.SparseAdam: dict(lr=1, betas=(0.5, 0.5), eps=1e-9, **COMMON),
}


def optimisers():
    """Each state was stored after one step. In the second, every rule takes 1 from a touched row."""
    states = torch.load(STORED / "optimisers.pt")
    for kind, options in OPTIMISERS.items():
        model = st.EmbeddingBagTables(two_tables(), feature_tables=FEATURES)
        optimiser = kind(params=model.parameters(), **options)
        optimiser.load_state_dict(states[kind.__name__])
        step(model, optimiser)
        expect(model[0].weight, [[0, 1], [1, 2], [4, 5], [5, 6]])

    limits = dict(max_norm=1, norm_type=1, error_if_nonfinite=True)
    expect(optim.clip_grad_norm_(parameters=model.parameters(), **limits), 5)
    expect(model[1].weight.grad.to_dense(), [[0.2], [0]])
    expect(torch.load(STORED / "model.pt", weights_only=False)(**BATCH), [[2, 3, 8, 6, 7]])


def sharded_model(owners):
    placement = dict(owners=owners, device="cpu", process_group=dist.group.WORLD)
    tables = sd.ShardedEmbeddingBagTables(tables=two_tables(), feature_tables=FEATURES, **placement)
    return tables, optim.RowwiseAdagrad(tables.parameters(), **ADAGRAD)


class Ranker(torch.nn.Module):
    def __init__(self, tables):
        super().__init__()
        self.tables, self.top = tables, torch.nn.Linear(5, 1, bias=False)
        torch.nn.init.ones_(self.top.weight)

    def forward(self, **batch):
        return self.top(self.tables(**batch))


def sharded():
    """Two ranks saved this model after one step, in which their gradients averaged to 1."""
    dist.init_process_group("gloo")
    tables, optimiser = sharded_model([None, 0])
    checkpoint.load({"state": sd.TrainingState(tables, optimiser)}, checkpoint_id=STORED / "sharded")
    step(tables, optimiser)
    moved = 2 / 3**0.5 + 1
    expect(tables(**BATCH, per_sample_weights=None), [[each - moved for each in (2, 3, 8, 6, 7)]])
    expect(sd.clip_grad_norm_(model=tables, max_norm=1, norm_type=1), 5)

    for wrap in (lambda model: sd.data_parallel(model=model), lambda m: sd.fully_shard(module=m)):
        expect(wrap(Ranker(sharded_model(None)[0]))(**BATCH), [[26]])


if __name__ == "__main__":
    tables()
    updates()
    layers()
    recurrences()
    recurrences_in_pytorch()
    accelerated()
    optimisers()
    sharded()
