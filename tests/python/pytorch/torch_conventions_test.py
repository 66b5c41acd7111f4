"""What programs written for PyTorch's operators take for granted."""

import copy
import gc
import pickle
import weakref
from functools import partial

import pytest
import torch
from calls import STOCK
from torch import nn
from torch.autograd.graph import saved_tensors_hooks
from torch.nn import functional
from torch.nn.utils import prune
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import sylvite
import sylvite.torch as st

THEIRS = type(STOCK)(**vars(STOCK) | {"logcumsumexp": torch.logcumsumexp})
BAG = torch.tensor([[0, 1]])


@pytest.mark.parametrize("learns", [False, True])
@pytest.mark.parametrize(
    ("released", "call"),
    [
        (ValueError, lambda ops, x: ops.matmul(x, x)),
        (ValueError, lambda ops, x: ops.matmul(x, x.T.double())),
        (ValueError, lambda ops, x: ops.matmul(x[0, 0], x)),
        (
            ValueError,
            lambda ops, x: ops.matmul(x.detach(), x.detach().T, out=torch.ones(2, 2).double()),
        ),
        (ValueError, lambda ops, x: torch.vmap(ops.matmul)(x[0], x[0])),
        (ValueError, lambda ops, x: ops.logcumsumexp(x, 2)),
        (ValueError, lambda ops, x: torch.vmap(lambda row: ops.logcumsumexp(row, 1))(x)),
        (IndexError, lambda ops, x: ops.embedding_bag(BAG + 1, x)),
        (TypeError, lambda ops, x: ops.embedding_bag(BAG.float(), x)),
        (ValueError, lambda ops, x: ops.embedding_bag(BAG[0], x, torch.tensor([1]))),
        (ValueError, lambda ops, x: ops.embedding_bag(BAG[0], x)),
        (ValueError, lambda ops, x: ops.embedding_bag(BAG, x, mode="avg")),
    ],
)
def test_an_error_is_what_pytorch_raises_and_what_was_released(released, call, learns):
    x = torch.ones(2, 3, requires_grad=learns)
    with pytest.raises((RuntimeError, IndexError, ValueError)) as theirs:
        call(THEIRS, x)
    with pytest.raises(theirs.type) as ours:
        call(st, x)
    assert isinstance(ours.value, released)
    assert type(pickle.loads(pickle.dumps(ours.value))) is ours.type  # As from a worker process.


@pytest.mark.usefixtures("no_fallback")
def test_numpys_names_for_arguments():
    x = torch.randn(3, 3)
    for given in ({"input": x, "axis": 0}, {"x": x, "dim": 0}, {"a": x, "axis": 0}):
        assert_close(st.logcumsumexp(**given), torch.logcumsumexp(**given))
    assert_close(st.matmul(x1=x, x2=x.T), x @ x.T)
    compiled = torch.compile(lambda x: st.logcumsumexp(x, axis=1), fullgraph=True, backend="eager")
    assert_close(compiled(x), x.logcumsumexp(1))
    with pytest.raises(TypeError, match="twice"):
        st.logcumsumexp(x, dim=0, axis=1)
    with pytest.raises(TypeError, match="missing the argument 'other'"):
        st.matmul(x)
    with pytest.raises(TypeError, match="unexpected keyword argument 'axis'"):
        st.matmul(x, x, axis=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
def test_vmap_over_nested_tensors(layout):
    w = torch.randn(3, 2)
    nested = torch.nested.nested_tensor([torch.randn(2, 3), torch.randn(4, 3)], layout=layout)

    def parts(ops):
        return torch.vmap(lambda x: ops.logcumsumexp(ops.matmul(x, w), 1))(nested).unbind()

    assert_close(parts(st), parts(THEIRS))


def test_pytorchs_own_functions_may_be_replaced_with_ours(monkeypatch):
    def results():
        integers, z = torch.arange(3), torch.tensor([1j, 2], requires_grad=True)
        narrow = BAG[0].to(torch.uint8), torch.eye(2), torch.tensor([0])
        return [
            torch.matmul(integers, integers),
            torch.matmul(integers, integers, out=torch.tensor(0)),
            integers @ integers,
            torch.logcumsumexp(z, 0),
            functional.embedding_bag(*narrow),
            nn.EmbeddingBag.from_pretrained(torch.eye(2))(BAG),
        ]

    expected = results()
    monkeypatch.setattr(torch, "matmul", st.matmul)
    monkeypatch.setattr(torch.Tensor, "__matmul__", st.matmul)
    monkeypatch.setattr(torch, "logcumsumexp", st.logcumsumexp)
    monkeypatch.setattr(functional, "embedding_bag", st.embedding_bag)
    assert_close(results(), expected)
    with torch.device("cpu"):  # A mode, which hands each function back to its caller's name for it.
        assert_close(results(), expected)


@pytest.mark.parametrize(
    "write",
    [
        lambda x, out: st.matmul(x, x, out=out),
        lambda x, out: st.logcumsumexp(x, 0, out=out),
        lambda x, out: st.embedding_bag(BAG, out, max_norm=0.1),
        lambda x, out: sylvite.matmul(x, x, out=out),
        lambda x, out: sylvite.embedding_renorm(out, BAG, 0.1),
    ],
)
def test_an_inference_tensor_is_written_only_in_inference_mode(write):
    with torch.inference_mode():
        out = torch.ones(2, 2)
    with pytest.raises(RuntimeError, match="inference"):
        write(torch.zeros(2, 2), out)
    assert out.eq(1).all()
    with torch.inference_mode():
        write(torch.zeros(2, 2), out)
    assert not out.eq(1).any()


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("table_type", [torch.float32, torch.float16, torch.float64])
def test_autocast_sample_weights_meet_any_table(table_type, device):
    table = st.EmbeddingBag(2, 4, mode="sum", dtype=table_type, device=device)
    gate, x = nn.Linear(3, 2, device=device), torch.randn(1, 3, device=device)
    with torch.autocast(device, torch.bfloat16):
        weights = gate(x)
        pooled = table(BAG.to(device), None, weights)
    assert_close(pooled, (weights.double() @ table.weight.double()).to(table_type))
    pooled.sum().backward()
    assert_close(gate.bias.grad, table.weight.sum(1).float(), rtol=1e-2, atol=1e-2)


def unrolled(ops, x, w):
    for _ in range(20):
        x = ops.matmul(x, w).tanh()
    return x


@pytest.mark.usefixtures("no_fallback")
def test_autocast_keeps_one_copy_of_a_weight_in_each_region(device):
    x, w = torch.randn(2, 8, device=device), torch.randn(8, 8, device=device, requires_grad=True)

    def step(ops):
        copies = []

        def pack(tensor):
            if tensor.shape == w.shape:
                copies.append(weakref.ref(tensor))
            return tensor

        with torch.autocast(device, torch.bfloat16), saved_tensors_hooks(pack, lambda each: each):
            result = unrolled(ops, x, w)
        assert len({each().data_ptr() for each in copies}) == 1
        gradient = torch.autograd.grad(result.sum(), w)
        assert [each() for each in copies] == [None] * len(copies)
        return result, gradient

    gc.disable()  # The copy must not wait for a collection.
    try:
        for _ in range(2):
            assert_close(step(st), step(STOCK), rtol=0.05, atol=0.05)
            w.data.mul_(
                0.5
            )  # No version counts this, so a copy that outlived its region would show.
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "run",
    [
        partial(checkpoint, use_reentrant=False),
        partial(checkpoint, use_reentrant=True),
        lambda function, *args: (torch.no_grad()(function)(*args), function(*args))[1],
        lambda function, *args: (torch.inference_mode()(function)(*args), function(*args))[1],
    ],
)
def test_autocasts_copy_of_a_weight_has_a_gradient(run):
    x = torch.randn(2, 8, requires_grad=True)

    def gradient(run):
        w = torch.eye(8, requires_grad=True)
        with torch.autocast("cpu"):
            result = run(partial(unrolled, st), x, w)
        result.sum().backward()
        return w.grad

    assert_close(gradient(run), gradient(lambda function, *args: function(*args)))


def test_many_tables_run_the_hooks_that_compute_a_weight():
    tables = st.EmbeddingBagTables([st.EmbeddingBag(2, 4), st.EmbeddingBag(2, 3)])
    loop = copy.deepcopy(tables)
    for each in (tables, loop):
        prune.l1_unstructured(each[1], "weight", 0.5)
        each[1].weight_orig.data.mul_(2)
    assert_close(tables([BAG, BAG]), torch.cat([table(BAG) for table in loop], 1))
