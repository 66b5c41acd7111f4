"""The operators under PyTorch's tracers, compiler and checks."""

import io
from functools import partial

import pytest
import torch
from calls import ALL, SMOOTH, STOCK, values_and_gradients
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

import sylvite
import sylvite.torch as st

pytestmark = pytest.mark.usefixtures("no_fallback")


@pytest.fixture(autouse=True)
def _forget_compilations():
    torch.compiler.reset()


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "sylvite":
            self.calls.append((op, args))
        return op(*args, **kwargs or {})


class Layer(torch.nn.Module):
    def __init__(self, call):
        super().__init__()
        self.run = call.run

    def forward(self, *arguments):
        return self.run(st, *arguments)


@pytest.mark.parametrize("name", ["broadcast", "dot", "linear", "scan-both", "max", "weighted"])
def test_opcheck_forwards_and_backwards(name, device):
    with Recorder() as recorder:
        values_and_gradients(Layer(ALL[name]), *ALL[name].arguments(device, requires_grad=True))
    assert len(recorder.calls) >= 2
    for op, args in recorder.calls:
        learns = op != torch.ops.sylvite.embedding_bag_backward.default

        def fresh(tensor, learns=learns):
            return tensor.detach().clone().requires_grad_(learns and tensor.is_floating_point())

        results = torch.library.opcheck(op, tree_map_only(torch.Tensor, fresh, args))
        assert set(results.values()) == {"SUCCESS"}


def test_opcheck_max_norm(device):
    args = torch.randn(5, 3, device=device), torch.tensor([1, 4], device=device), 0.5, 2.0
    assert set(torch.library.opcheck(torch.ops.sylvite.embedding_renorm_, args).values()) == {
        "SUCCESS"
    }


def expect_one_compilation(call, backend, device):
    counter = CompileCounterWithBackend(backend)
    compiled = torch.compile(Layer(call), fullgraph=True, dynamic=True, backend=counter)
    for n in (5, 7, 33):
        arguments = call.arguments(device, n, requires_grad=True)
        expected = values_and_gradients(partial(call.run, STOCK), *arguments)
        assert_close(values_and_gradients(compiled, *arguments), expected)
    assert counter.frame_count == 1


@pytest.mark.parametrize("name", ALL)
def test_one_graph_serves_every_size(name, device):
    expect_one_compilation(ALL[name], "aot_eager", device)


@torch._dynamo.config.patch(error_on_recompile=True)
def test_a_whole_model_through_inductor(device):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.tables = st.EmbeddingBagTables(
                [
                    st.EmbeddingBag(9, 4, mode="max"),
                    st.EmbeddingBag(20, 3, max_norm=1.0, sparse=True),
                ]
            )
            self.weight = torch.nn.Parameter(torch.randn(6, 7))

        def forward(self, fixed, ragged, offsets):
            pooled = self.tables([fixed, ragged], [None, offsets])
            return st.logcumsumexp(st.matmul(pooled.tanh(), self.weight.T), 0, reverse=True)

    model, eager = Model().to(device), Model().to(device)
    eager.load_state_dict(model.state_dict())
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    for n in (5, 12):
        batch = torch.randint(9, (n, 2)), torch.randint(20, (3 * n,)), 3 * torch.arange(n)
        for each in (compiled, eager):
            each(*(tensor.to(device) for tensor in batch)).square().sum().backward()
        assert_close(
            *([(p, p.grad.to_dense()) for p in each.parameters()] for each in (model, eager))
        )


def test_a_sparse_gradient_breaks_no_graph():
    table = st.EmbeddingBag(9, 2, sparse=True)
    counter = CompileCounterWithBackend("aot_eager")
    torch.compile(table, backend=counter)(torch.tensor([[7, 2, 7]])).sum().backward()
    assert counter.frame_count == 1
    assert table.weight.grad.coalesce().indices().tolist() == [[2, 7]]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("name", ["broadcast", "scan-both", "max", "last-offset", "weighted"])
def test_an_exported_program_is_saved_resized_and_trained(name, strict):
    example = ALL[name].flat_arguments("cpu")
    dynamic = (tuple([torch.export.Dim.AUTO] * each.dim() for each in example),)
    program = torch.export.export(Layer(ALL[name]), example, dynamic_shapes=dynamic, strict=strict)
    assert "sylvite" in str(program.graph)
    file = io.BytesIO()
    torch.export.save(program, file)
    loaded = torch.export.load(io.BytesIO(file.getvalue())).module()
    arguments = ALL[name].arguments("cpu", n=8, requires_grad=True)
    expected = values_and_gradients(partial(ALL[name].run, STOCK), *arguments)
    assert_close(values_and_gradients(loaded, *arguments), expected)


@pytest.mark.parametrize("name", ["linear", "scan"])
def test_tangents_survive_compilation(name):
    floats = tuple(SMOOTH[name].arguments("cpu")[0])

    def tangent(ops):
        return torch.func.jvp(partial(SMOOTH[name].run, ops), floats, floats)[1]

    assert_close(torch.compile(tangent, fullgraph=True, backend="aot_eager")(st), tangent(STOCK))


@pytest.mark.parametrize("name", ALL)
def test_the_meta_device(name):
    def shapes(device):
        arguments = ALL[name].arguments(device, requires_grad=True)
        found = values_and_gradients(Layer(ALL[name]), *arguments)
        return tree_map_only(torch.Tensor, lambda each: (each.shape, each.dtype), found)

    assert shapes("meta") == shapes("cpu")


def test_fake_products_agree_with_the_shape_function():
    def outcome(function, *operands):
        try:
            return tuple(function(*operands).shape)
        except ValueError as error:
            return str(error)

    def operand():
        return torch.empty(torch.randint(3, (int(torch.randint(5, ())),)).tolist(), device="meta")

    pairs = [(operand(), operand()) for _ in range(1000)]
    expected = [outcome(sylvite.matmul_shape, *pair) for pair in pairs]
    assert [outcome(st.matmul, *pair) for pair in pairs] == expected
    assert {type(each) for each in expected} == {tuple, str}


@pytest.mark.parametrize("name", ["matrices", "scan", "sum"])
def test_tracers_and_the_profiler_see_calls_that_need_no_gradient(name):
    layer, arguments = Layer(ALL[name]), ALL[name].flat_arguments("cpu")
    assert "sylvite" in make_fx(layer)(*arguments).code
    with torch.profiler.profile() as profile:
        layer(*arguments)
    assert any(event.name.startswith("sylvite::") for event in profile.events())


@pytest.mark.parametrize("compiled", [False, True])
def test_autocast(compiled, device):
    def step(ops, x, w):
        with torch.autocast(device, torch.bfloat16):
            return ops.matmul(ops.matmul(x, w), w), ops.matmul(x.double(), w.double())

    x, w = (torch.randn(4, 4, device=device, requires_grad=True) for _ in range(2))
    run = torch.compile(step, fullgraph=True, backend="aot_eager") if compiled else step
    ours, theirs = run(st, x, w), step(STOCK, x, w)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(each[0].sum(), x) for each in (ours, theirs)))
    with torch.no_grad():
        assert_close(run(st, x, w), theirs)


@torch._dynamo.config.patch(compiled_autograd=True)
@pytest.mark.parametrize("sparse", [False, True])
def test_compiled_autograd(sparse):
    def gradients(backward, dim):
        torch.manual_seed(dim)
        table, w = st.EmbeddingBag(5, 3, sparse=sparse), torch.randn(3, 4, requires_grad=True)
        backward(st.logcumsumexp(st.matmul(table(torch.randint(5, (4, 2))), w), dim).sum())
        return table.weight.grad.to_dense(), w.grad

    compiled = torch.compile(lambda loss: loss.backward(), backend="aot_eager")
    for dim in (0, 1):
        assert_close(gradients(compiled, dim), gradients(torch.Tensor.backward, dim))


@torch.compiler.config.patch(force_disable_caches=True)  # Their keys ignore fake kernels.
def test_float32_sample_weights_of_a_16_bit_table_through_inductor():
    table, indices = torch.randn(5, 4, dtype=torch.bfloat16), torch.randint(5, (3, 2))
    weights = torch.randn(3, 2, requires_grad=True)

    def pool(weights):
        return st.embedding_bag(indices, table, mode="sum", per_sample_weights=weights * 2)

    runs = torch.compile(pool, fullgraph=True), pool
    assert_close(*(values_and_gradients(run, [weights], []) for run in runs))
