"""sylvite.torch.accelerate: what it takes, how it is undone, and PyTorch's tools under it."""

import gc
import threading
from functools import partial

import pytest
import torch
from processes import on_ranks
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils import checkpoint
from torch.utils.flop_counter import FlopCounterMode

from sylvite.torch import _aten, accelerate
from sylvite.torch._aten.thresholds import NEVER, thresholds_for


class Model(nn.Module):
    """Has each kind of call, and none of Sylvite's names."""

    def __init__(self):
        super().__init__()
        self.table, self.layer = nn.EmbeddingBag(50, 24), nn.Linear(24, 24)
        self.keys = nn.Parameter(torch.randn(2, 1, 4, 5))

    def forward(self, indices):
        x = self.layer(self.table(indices)).view(-1, 2, 3, 1, 4) @ self.keys
        return torch.einsum("bhgik,bhgjk->bh", x, x.logcumsumexp(-1))


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def indices():
    return torch.randint(50, (8, 3))


def outcome(model, indices, call=None):
    result = (model if call is None else call)(indices)
    return result, torch.autograd.grad(result.float().sum(), list(model.parameters()))


def nodes_of(tensor):
    names, waiting = set(), [tensor.grad_fn]
    while waiting:
        names.add((node := waiting.pop()).name())
        waiting += [each for each, _ in node.next_functions if each is not None]
    return names


def test_it_takes_each_kind_of_call_forward_and_backward(model, indices, device):
    model, indices = model.to(device), indices.to(device)
    expected = outcome(model, indices)
    with accelerate(cuda=device == "cuda", force=True) as ours:
        assert_close(outcome(model, indices), expected, rtol=1e-4, atol=1e-4)
    kinds = "addmm", "mm", "bmm", "matmul", "logcumsumexp", "_embedding_bag"
    assert set(ours.taken) == {*kinds, "_embedding_bag_backward"}
    assert not ours.returned


def test_each_spelling_of_the_scan_gets_our_result():
    x = torch.tensor([-torch.inf, 0, 1e4], requires_grad=True)
    for scan in (torch.logcumsumexp, torch.Tensor.logcumsumexp, torch.ops.aten.logcumsumexp):
        with accelerate() as ours:
            assert torch.autograd.grad(scan(x, 0)[1:].sum(), x)[0].tolist() == [0, 1, 1]
            assert_close(scan(x.detach(), 0), x.detach())
        assert ours.taken == {"logcumsumexp": 1, "_logcumsumexp": 1}
    with accelerate() as ours:
        torch.logcumsumexp(x.detach(), 0, out=torch.empty(3))
    assert ours.taken == {"_logcumsumexp.out": 1}


def test_it_lasts_until_undone_and_reaches_every_thread():
    x, kernels = torch.ones(256, 256), torch._C._dispatch_dump("aten::mm")
    accelerate()
    gc.collect()
    assert torch._C._dispatch_dump("aten::mm") != kernels
    from sylvite.torch._accelerate import _in_force  # noqa: PLC0415

    (lasting,) = _in_force
    with accelerate() as inner:
        x.mm(x)
    thread = threading.Thread(target=x.mm, args=[x])
    thread.start()
    thread.join()
    lasting.undo()
    lasting.undo()
    x.mm(x)
    assert (inner.taken, lasting.taken) == ({"mm": 1}, {"mm": 1})
    assert torch._C._dispatch_dump("aten::mm") == kernels


def test_an_exception_undoes_it_too():
    with pytest.raises(KeyError), accelerate(force=True) as ours:
        raise KeyError
    torch.ones(2, 2).mm(torch.ones(2, 2))
    assert not ours.taken


def test_calls_that_pytorch_does_better_or_alone_go_back():
    small, large = torch.ones(4, 4), torch.ones(256, 256)
    with accelerate() as ours:
        assert small.mm(small)[0, 0] == 4
        assert large.long().mm(large.long())[0, 0] == 256
        assert large.addmm(large, large, beta=2)[0, 0] == 258
        assert large.mm(large._neg_view()).sum() == -(256**3)
    assert (ours.taken["addmm"], ours.returned["mm"], ours.returned["addmm"]) == (0, 2, 1)
    assert thresholds_for({"amx_bf16", "avx512_bf16"})[1] == NEVER


def calls_of_each_product(dtype, size):
    """With operands that are transposed, stepped, expanded or negated views, and empty ones."""
    a, b = (torch.randint(-3, 4, (2, size, size)).to(dtype) for _ in range(2))
    pairs = [(a, b), (a.mT, b), (a[:, ::2], b[:1].expand_as(b)), (a, b._neg_view())]
    pairs += [(a[:, :0], b), (a[..., :0], b[:, :0])]
    if dtype.is_complex:
        pairs.append(((1j * a).conj(), b))
    biases = b[1, 1], b[1, 1]._neg_view(), b[1, :, 1], b[1, 1, :1]
    for left, right in pairs:
        yield partial(torch.bmm, left, right)
        yield partial(torch.mm, left[0], right[0])
        for addend in (*biases, b[0, 0, 0], b[0, : left.shape[1], :1]):
            yield partial(torch.addmm, addend, left[0], right[0])


@pytest.mark.parametrize("size", [5, 90])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int32, torch.complex64])
def test_a_product_that_goes_back_is_pytorchs_own(dtype, size):
    with accelerate() as ours:
        calls = list(calls_of_each_product(dtype, size))
        results = [call() for call in calls]
        for call, result in zip(calls, results, strict=True):
            for out in (torch.empty_like(result), result.new_empty(0)):
                assert call(out=out) is out
                assert torch.equal(out, result)
    for call, result in zip(calls, results, strict=True):
        assert_close(result, call(), rtol=0, atol=0, check_stride=True)
    assert set(ours.taken) <= {"bmm", "bmm.out"}
    pairs = len(calls) // 8
    assert (ours.returned["mm"], ours.returned["addmm.out"]) == (pairs, 12 * pairs)


def test_the_way_back_keeps_pytorchs_errors(capfd):
    x, huge = torch.ones(3, 3), torch.ones(1, 1).long().expand(2**29, 1)
    refused = [
        lambda: x.mm(x[:2]),
        lambda: x.mm(x[0]),
        lambda: x.mm(x.double()),
        lambda: x.bool().mm(x.bool()),
        lambda: huge.mm(huge.T),
        lambda: x.bmm(x),
        lambda: x[None].bmm(x.expand(2, 3, 3)),
        lambda: torch.mm(x, x, out=x.double()),
        lambda: torch.addmm(x, x, x, out=x.double()),
        lambda: x[:2].addmm(x, x),
        lambda: x.double().addmm(x, x),
    ]
    for call in refused:
        with pytest.raises((RuntimeError, IndexError)) as theirs:
            call()
        with accelerate(), pytest.raises(theirs.type) as ours:
            call()
        assert (ours.type, str(ours.value)) == (theirs.type, str(theirs.value))
    assert capfd.readouterr().err == ""


def test_a_large_product_is_taken_from_parameters_and_into_out():
    weight, out = nn.Parameter(torch.ones(256, 256)), torch.empty(256, 256)
    with accelerate() as ours, torch.no_grad():
        assert weight.mm(weight).unique().tolist() == [256]
        assert torch.mm(weight, weight, out=out) is out
    assert ours.taken == {"mm": 1, "mm.out": 1}
    assert out.unique().tolist() == [256]


def test_a_large_batch_of_small_matrices_is_taken(monkeypatch):
    monkeypatch.setattr(_aten, "thresholds_here", partial(thresholds_for, {"avx2"}))
    x = torch.ones(600, 20, 20)
    with accelerate() as ours:
        assert x.bmm(x).unique().tolist() == x[:100].bmm(x[:100]).unique().tolist() == [20]
    assert (ours.taken, ours.returned) == ({"bmm": 1}, {"bmm": 1})


def test_a_forced_addmm_takes_any_scales():
    x, out = torch.ones(2, 2), torch.empty(2, 2)
    with accelerate(force=True) as ours:
        assert (torch.nan * x).addmm(x, x, beta=0, alpha=3).unique().tolist() == [6]
        assert torch.addmm(x[0], x, x, beta=0.5, out=out).unique().tolist() == [2.5]
        assert x.clone().addmm_(x, x, alpha=2).unique().tolist() == [5]
        with pytest.raises(RuntimeError):
            x.expand(3, 2, 2).addmm(x, x, beta=2)
    assert (ours.taken, ours.returned) == ({"addmm": 1, "addmm.out": 1}, {"addmm": 1})


def test_gpu_calls_are_taken_only_on_request(gpu):
    x = torch.ones(64, 64, device="cuda")
    with accelerate(force=True) as ours:
        x.mm(x)
    assert not ours.taken


@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad])
def test_a_broadcast_operand_is_not_copied(mode):
    queries, keys = torch.randn(2, 4, 16, 1, 64), torch.randn(2, 4, 1, 64, 512, requires_grad=True)
    expected = queries @ keys
    with accelerate(), mode(), torch.profiler.profile(profile_memory=True) as profile:
        result = queries @ keys
    assert_close(result, expected, rtol=1e-4, atol=1e-4)
    assert result.is_contiguous()
    assert max(event.cpu_memory_usage for event in profile.events()) < 2 * keys.nbytes


def test_the_graph_is_pytorchs_but_for_the_scan(model, indices):
    def plain(indices):
        return (model.layer(model.table(indices)) @ model.layer.weight).logcumsumexp(0)

    expected = nodes_of(plain(indices))
    with accelerate(force=True):
        assert nodes_of(plain(indices)) ^ expected == {
            "LogcumsumexpBackward0",
            "LogcumsumexpBackward",
        }


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("index_type", [torch.int32, torch.int64])
@pytest.mark.parametrize("last_offset", [False, True])
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_either_side_can_take_a_bags_backward_pass(mode, last_offset, index_type, dtype):
    table = torch.randint(-8, 8, (9, 5)).to(dtype).requires_grad_()
    entries = torch.tensor([3, 1, 3, 8, 2, 5], dtype=index_type)
    offsets = torch.tensor([0, 4, 4, 6][: 3 + last_offset], dtype=index_type)
    arguments = table, entries, offsets, False, ["sum", "mean", "max"].index(mode), False, None

    def pool():
        return torch.embedding_bag(*arguments, last_offset)

    def gradient(results):
        return torch.autograd.grad(results[0].sum(), table, retain_graph=True)

    theirs = pool()
    with accelerate(force=True) as acceleration:
        ours, after_theirs = pool(), gradient(theirs)
    assert acceleration.taken == {"_embedding_bag": 1, "_embedding_bag_backward": 1}
    assert [(each.shape, each.dtype) for each in ours] == [(e.shape, e.dtype) for e in theirs]
    assert_close([gradient(ours), after_theirs], [gradient(theirs)] * 2)


def test_what_pytorch_refuses_still_raises():
    x, entries, starts = torch.ones(3, 3), torch.tensor([0, 1]), torch.tensor([0])
    bag = partial(functional.embedding_bag, offsets=starts)
    learned = torch.ones(3, 3, requires_grad=True)
    refused = [
        lambda: x.mm(x[0]),
        lambda: x.mm(x.double()),
        lambda: x[None].bmm(x.expand(2, 3, 3)),
        lambda: x.expand(2, 3, 3) @ x.expand(4, 3, 3),
        lambda: x[None].addmm(x, x),
        lambda: x.half().addmm(x, x),
        lambda: torch.mm(x, x, out=x.double()),
        lambda: x.char().logcumsumexp(0),
        lambda: learned.logcumsumexp(2),
        lambda: bag(entries + 2, x),
        lambda: bag(entries.to(torch.uint32), x),
        lambda: bag(entries, x, mode="sum", per_sample_weights=torch.ones(2).half()),
        lambda: torch.embedding_bag(x, entries, starts, False, 1, False, torch.ones(2)),
        lambda: bag(entries, learned, sparse=True, scale_grad_by_freq=True).sum().backward(),
    ]
    for call in refused:
        with pytest.raises((RuntimeError, IndexError)) as theirs:
            call()
        with accelerate(force=True), pytest.raises(theirs.type):
            call()


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile_has_no_graph_break(model, indices, dynamic):
    expected = outcome(model, indices)
    torch.compiler.reset()
    with accelerate(force=True) as ours:
        compiled = torch.compile(model, fullgraph=True, dynamic=dynamic)
        assert_close(outcome(model, indices, compiled), expected, rtol=1e-3, atol=1e-3)
        with torch.compiler.set_stance("fail_on_recompile" if dynamic else "default"):
            assert compiled(torch.randint(50, (11, 3))).shape == (11, 2)
    assert ours.taken["addmm.out"] > 0


def test_exports_are_the_same_graph(model, indices):
    def exported():
        shapes = ({0: torch.export.Dim("batch")},)
        program = torch.export.export(model.eval(), (indices,), dynamic_shapes=shapes)
        onnx = torch.onnx.export(program, verbose=False).model_proto
        return (
            str(program.run_decompositions().graph),
            [node.op_type for node in onnx.graph.node],
            onnx,
        )

    *expected, _ = exported()
    with accelerate(force=True):
        *graphs, onnx = exported()
    assert graphs == expected
    import onnxruntime  # noqa: PLC0415 (a card's host may lack it, and runs other tests here)

    (result,) = onnxruntime.InferenceSession(onnx.SerializeToString()).run(
        None, {"indices": indices.numpy()}
    )
    assert_close(torch.tensor(result), model(indices), rtol=1e-3, atol=1e-3)


def test_autocast(model, indices):
    with torch.autocast("cpu"):
        expected = outcome(model, indices)
    with accelerate(force=True) as ours, torch.autocast("cpu"):
        found = outcome(model, indices)
    assert found[0].dtype == expected[0].dtype
    assert ours.taken["addmm"] == 1
    for a, b in zip((found[0], *found[1]), (expected[0], *expected[1]), strict=True):
        assert (a - b).float().norm() < 0.05 * b.float().norm()


@pytest.mark.parametrize("kind", ["plain", "reentrant", "selective"])
def test_activation_checkpointing(model, indices, kind):
    expected = outcome(model, indices)[1]
    options = {"use_reentrant": kind == "reentrant"}
    if kind == "selective":
        kept = [torch.ops.aten.addmm.default]
        options["context_fn"] = partial(checkpoint.create_selective_checkpoint_contexts, kept)
    with accelerate(force=True) as ours:
        one = torch.ones((), requires_grad=True)
        checkpoint.checkpoint(lambda x: model(indices) * x, one, **options).sum().backward()
    assert ours.taken["addmm"] == (1 if kind == "selective" else 2)
    assert_close([each.grad for each in model.parameters()], expected, rtol=1e-3, atol=1e-3)


def test_transforms_and_higher_derivatives():
    x, keys = torch.randn(2, 3, 2, 4, dtype=torch.float64), torch.randn(2, 1, 4, 3).double()

    def f(x):
        return (x @ keys).logcumsumexp(-1)

    def transformed():
        return torch.func.jacrev(f)(x), torch.func.jvp(f, (x,), (x,)), torch.vmap(f)(x[None])

    expected = transformed()
    with accelerate(force=True):
        assert_close(transformed(), expected)
        assert torch.autograd.gradcheck(f, x.requires_grad_(), check_forward_ad=True)
        assert torch.autograd.gradgradcheck(f, x)


def test_the_profiler_and_the_flop_counter_see_pytorchs_operators(model, indices):
    def watched():
        with torch.profiler.profile() as profile:
            outcome(model, indices)
        with FlopCounterMode(display=False) as counter:
            outcome(model, indices)
        return {event.name for event in profile.events()}, counter.get_total_flops()

    flops = watched()[1]
    with accelerate(force=True):
        names, counted = watched()
    assert {"aten::addmm", "aten::bmm", "aten::_embedding_bag", "aten::logcumsumexp"} <= names
    assert counted == flops


def test_opacus_gets_each_samples_gradient():
    from opacus import GradSampleModule  # noqa: PLC0415

    model = GradSampleModule(nn.Sequential(nn.Linear(6, 9), nn.Tanh(), nn.Linear(9, 2)))
    x = torch.randn(5, 6, requires_grad=True)

    def samples():
        model.zero_grad(set_to_none=True)
        model(x).square().mean().backward()
        return [each.grad_sample for each in model.parameters()]

    expected = samples()
    with accelerate(force=True) as ours:
        assert_close(samples(), expected)
    assert ours.taken["addmm"] == 2


def average_over_ranks():
    torch.distributed.init_process_group("gloo")
    model, batches = Model(), torch.randint(50, (2, 8, 3))
    expected = [each / 2 for each in outcome(model, batches.flatten(0, 1))[1]]
    with accelerate(force=True) as ours:
        wrapped = nn.parallel.DistributedDataParallel(model)
        wrapped(batches[torch.distributed.get_rank()]).sum().backward()
    assert ours.taken["_embedding_bag_backward"] == 1
    assert_close([each.grad for each in model.parameters()], expected, rtol=1e-3, atol=1e-3)


def test_data_parallel(tmp_path):
    on_ranks(2, tmp_path, average_over_ranks)
