"""Signatures, modules, `out=`, fallback, threads and streams."""

import inspect
import pickle
from pathlib import Path

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.data import DataLoader
from torch.utils.flop_counter import FlopCounterMode

import sylvite.torch as st


def test_embedding_bag_has_pytorchs_signature():
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert parameters(st.embedding_bag) == parameters(functional.embedding_bag)


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("learns", [False, True])
def test_the_module_exchanges_state_with_pytorchs(learns, device):
    options = {"mode": "sum", "padding_idx": 1, "max_norm": 1.5, "device": device}
    ours, theirs = st.EmbeddingBag(9, 4, **options), torch.nn.EmbeddingBag(9, 4, **options)
    ours.load_state_dict(theirs.state_dict())
    with torch.set_grad_enabled(learns):
        indices = torch.randint(9, (3, 2), device=device)
        assert_close(pickle.loads(pickle.dumps(ours))(indices), ours(indices))
        assert_close(ours(indices), theirs(indices))
    assert_close(ours.state_dict(), theirs.state_dict())
    theirs.load_state_dict(ours.state_dict())

    frozen = st.EmbeddingBag.from_pretrained(theirs.weight.detach(), mode="max")
    assert type(frozen) is st.EmbeddingBag
    assert_close(frozen(indices), theirs.weight.detach()[indices].amax(1))


@pytest.mark.usefixtures("no_fallback")
def test_many_tables_match_a_loop(device):
    tables = st.EmbeddingBagTables(
        [
            torch.nn.EmbeddingBag(9, 4, mode="max"),
            torch.nn.EmbeddingBag(5, 8, mode="sum", sparse=True),
            torch.nn.EmbeddingBag(7, 3, mode="max", padding_idx=2).requires_grad_(False),
            torch.nn.EmbeddingBag(7, 5, mode="max", max_norm=1.0),
        ]
    ).to(device)
    with torch.device(device):
        inputs = [torch.randint(5, shape) for shape in [(3, 2), (7,), (3, 4), (3, 3)]]
        offsets = [None, torch.tensor([0, 0, 4]), None, None]
        weights = [None, torch.randn(7, requires_grad=True), None, None]
    learned = [*(p for p in tables.parameters() if p.requires_grad), weights[1]]

    def outcome(result):
        gradients = torch.autograd.grad(result.sin().sum(), learned)
        return result, [(each.is_sparse, each.to_dense()) for each in gradients]

    ours = outcome(tables(inputs, offsets, weights))
    each_table = zip(tables, inputs, offsets, weights, strict=True)
    theirs = outcome(torch.cat([table(*batch) for table, *batch in each_table], 1))
    assert_close(ours, theirs)
    with torch.no_grad():
        assert_close(tables(inputs, offsets, weights), theirs[0])
    with pytest.raises(ValueError, match="inputs has 1 entries, for 4 tables"):
        tables(inputs[:1])


@pytest.mark.parametrize(
    "optimiser", [torch.optim.SGD, torch.optim.Adagrad, torch.optim.SparseAdam]
)
def test_sparse_training_matches_pytorchs(optimiser, device):
    start, batches = (
        torch.randn(50, 4, device=device),
        torch.randint(50, (3, 2, 8, 3), device=device),
    )

    def trained(kind):
        table = kind.from_pretrained(start.clone(), freeze=False, sparse=True)
        steps = optimiser(table.parameters(), lr=0.1)
        for parts in batches:
            steps.zero_grad()
            for indices in parts:
                table(indices).sin().sum().backward()
            steps.step()
        return table.weight

    assert_close(trained(st.EmbeddingBag), trained(torch.nn.EmbeddingBag))


def test_a_sparse_gradient_reaches_the_optimiser_coalesced(device):
    table = st.EmbeddingBag(9, 2, sparse=True, device=device)
    table(torch.tensor([[7, 2, 7]], device=device)).sum().backward()
    assert table.weight.grad.is_coalesced()
    assert table.weight.grad.indices().tolist() == [[2, 7]]


@pytest.mark.usefixtures("no_fallback")
def test_out(device):
    a = torch.randn(3, 3, device=device)
    for out in (torch.empty_like(a).T, a.new_empty(0)):
        assert st.matmul(a, a, out=out) is out
        assert_close(out, a @ a)
    with pytest.warns(UserWarning, match="resized"):
        assert_close(st.logcumsumexp(a, 0, out=a.new_empty(2)), a.logcumsumexp(0))
    with pytest.raises(ValueError, match="float64"):
        st.matmul(a, a, out=a.double())
    with pytest.raises(RuntimeError, match="gradient"):
        st.matmul(a.clone().requires_grad_(), a, out=torch.empty_like(a))
    with torch.autocast(device):
        assert_close(st.matmul(a, a, out=torch.empty_like(a)), out)

    saved = (a.clone().requires_grad_() * a).sum()
    expected = a.logcumsumexp(1)
    assert_close(st.logcumsumexp(a, 1, out=a), expected)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        saved.backward()


@pytest.mark.usefixtures("no_fallback")
def test_tensors_whose_memory_is_not_their_value():
    z = torch.randn(3, 3, dtype=torch.complex64)
    assert_close(st.logcumsumexp(z.conj(), 0).exp(), z.conj().logcumsumexp(0).exp())
    negated = z.conj().imag
    assert_close(st.matmul(negated, z.real), negated @ z.real)
    assert_close(st.matmul(torch._efficientzerotensor(3, 3), z.real), torch.zeros(3, 3))


def test_results_are_ordinary_tensors():
    result = st.matmul(torch.ones(2, 2), torch.ones(2, 2))
    assert result.resize_(100).shape == (100,)
    with torch.inference_mode():
        assert st.matmul(result, result).is_inference()


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("other", [torch.float64, torch.bfloat16])
def test_tables_of_different_types(other):
    tables = st.EmbeddingBagTables()
    tables += [torch.nn.EmbeddingBag(5, 2, mode="sum", dtype=each) for each in (other, None)]
    indices = torch.tensor([[4], [1]])
    results = tables([indices] * 2), torch.cat([table(indices) for table in tables], 1)
    assert_close(*results)
    assert_close(*(torch.autograd.grad(each.sum(), [*tables.parameters()]) for each in results))


def test_inference_mode_records_nothing_under_enable_grad():
    w = torch.randn(3, 3, requires_grad=True)
    with torch.inference_mode(), torch.enable_grad():
        assert not st.matmul(st.matmul(w, w), w).requires_grad


def test_a_product_serves_as_a_sparse_table():
    a, b = torch.randn(5, 2, requires_grad=True), torch.randn(2, 3)

    def gradient(sparse):
        pooled = st.embedding_bag(torch.tensor([[4, 1]]), st.matmul(a, b), sparse=sparse)
        return torch.autograd.grad(pooled.sum(), a)

    assert_close(gradient(True), gradient(False))


@pytest.mark.parametrize("learns", [False, True])
def test_flags_count_by_their_truth_with_or_without_autograd(learns):
    table, indices = torch.eye(2, requires_grad=learns), torch.tensor([[1]])
    assert_close(st.embedding_bag(indices, table, sparse=None), table[1:])
    with pytest.raises(ValueError, match="scale_grad_by_freq"):
        st.embedding_bag(indices, table, mode="max", scale_grad_by_freq=1)


def test_the_flop_counter_sees_products():
    def flops(ops):
        a, b = torch.ones(2, 3, 4, requires_grad=True), torch.ones(4, 5, requires_grad=True)
        with FlopCounterMode(display=False) as counter:
            ops.matmul(a, b).sum().backward()
        return counter.get_total_flops()

    assert flops(st) == flops(torch)


class Subclass(torch.Tensor):
    pass


def complex_gradient(ops):
    z = torch.tensor([1j, 2, -1j], requires_grad=True)
    return torch.autograd.grad(ops.logcumsumexp(z, 0).real.sum(), z)


def traced(ops):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no torch.jit.trace")
    return torch.jit.trace(lambda x: ops.matmul(x, x), torch.eye(2))(torch.ones(3, 3))


def nested_bags(ops):
    bags = torch.nested.nested_tensor([[0, 1], [2]], layout=torch.jagged)
    return (st if ops is st else functional).embedding_bag(bags, torch.eye(3))


def narrow_indices(ops):
    indices, offsets = torch.tensor([2, 0], dtype=torch.uint8), torch.tensor([0, 1])
    return (st if ops is st else functional).embedding_bag(indices, torch.eye(3), offsets)


def vmapped_max_norm(ops):
    lookup = (st if ops is st else functional).embedding_bag
    return torch.vmap(lambda w: lookup(torch.tensor([[0]]), w, max_norm=1.0))(torch.ones(2, 3, 4))


@pytest.mark.parametrize(
    ("obstacle", "call"),
    [
        ("int64", lambda ops: ops.matmul(torch.arange(3), torch.arange(3))),
        ("int8", lambda ops: ops.matmul(*[torch.full((2, 2), 99, dtype=torch.int8)] * 2)),
        ("complex64", lambda ops: ops.matmul(torch.tensor([1j]), torch.tensor([2j]))),
        ("sparse_coo", lambda ops: ops.matmul(torch.eye(2).to_sparse(), torch.ones(2, 2))),
        ("Subclass", lambda ops: ops.logcumsumexp(torch.ones(2).as_subclass(Subclass), 0)),
        ("rank", lambda ops: ops.logcumsumexp(torch.ones([1] * 16 + [3]), -1)),
        ("complex scan", complex_gradient),
        ("Nested", nested_bags),
        ("uint8", narrow_indices),
        ("torch.func", vmapped_max_norm),
        ("torch.jit.trace", traced),
    ],
)
def test_what_has_no_kernel_goes_to_pytorch_or_raises(obstacle, call):
    assert_close(call(st), call(torch))
    st.set_fallback(False)
    try:
        with pytest.raises(TypeError, match=f"no kernel for .*{obstacle}"):
            call(st)
    finally:
        st.set_fallback(True)


def test_a_fallback_scan_keeps_its_options():
    x, options = torch.randn(3, 4), {"reverse": True, "exclusive": True}
    found = st.logcumsumexp(x.as_subclass(Subclass), 0, **options)
    assert_close(found.as_subclass(torch.Tensor), st.logcumsumexp(x, 0, **options))


TASKS = Path("/proc/self/task")


def busy_threads(work):
    """How many of the process's threads did a fair part of `work`."""

    def ticks():
        return {task: int((task / "schedstat").read_text().split()[0]) for task in TASKS.iterdir()}

    before = ticks()
    work()
    spent = [now - before.get(task, 0) for task, now in ticks().items()]
    return sum(each > max(spent) / 4 for each in spent)


@pytest.mark.parametrize("threads", [1, 3])
def test_calls_run_on_pytorchs_threads(threads):
    x, original = torch.randn(2048, 2048), torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        x.exp()
        started = set(TASKS.iterdir())
        assert busy_threads(lambda: [st.matmul(x, x) for _ in range(5)]) == threads
        assert set(TASKS.iterdir()) <= started
    finally:
        torch.set_num_threads(original)


def test_forked_data_loader_workers():
    rows = torch.randn(4, 300, 300)
    expected = st.matmul(rows, rows)
    loader = DataLoader(
        rows,
        batch_size=None,
        collate_fn=lambda each: st.matmul(each, each),
        num_workers=2,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert_close(torch.stack(list(loader)), expected)
