"""The two recurrences as PyTorch operators: derivatives, transforms, the compiler and exports."""

import io
from functools import partial

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.testing import assert_close

import sylvite.torch as st

pytestmark = pytest.mark.usefixtures("no_fallback")


def loop(a, b, dim, initial=None, reverse=False):
    a, b = (each.movedim(dim, 0) for each in torch.broadcast_tensors(a, b))
    h, states = 0 if initial is None else initial, []
    for t in reversed(range(len(b))) if reverse else range(len(b)):
        h = a[t] * h + b[t]
        states.append(h)
    return torch.stack(states[::-1] if reverse else states, dim)


def learned(*shapes, **options):
    return [(torch.rand(each, **options) - 0.3).requires_grad_() for each in shapes]


def recurrence(a, b, initial):
    return st.linear_recurrence(a, b, 1, initial=initial)


def recurrence_inputs(n=5, **options):
    return learned((n + 1, 3), (2, n + 1, 3), (2, 3), **options)


def selective(*inputs):
    return st.selective_scan(*inputs[:-1], True, True, initial_state=inputs[-1])


def selective_inputs(n=5, **options):
    steps, state = (2, 4, n + 2), (2, 4, 3)
    return learned(
        steps, steps, state[1:], (2, 3, n + 2), (2, 2, 3, n + 2), 4, steps, 4, state, **options
    )


BOTH = pytest.mark.parametrize(
    ("call", "inputs"), [(recurrence, recurrence_inputs), (selective, selective_inputs)]
)


def with_gradients(call, inputs):
    results = call(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    return results, torch.autograd.grad(sum(each.square().sum() for each in results), inputs)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("shapes", "dim"),
    [
        ([(2, 4, 3), (2, 4, 3), (2, 3)], 1),
        ([(3,), (2, 4, 3), (2, 1, 3)], -2),
        ([(2, 1), (9,), ()], 1),
        ([(), (4, 2), (2,)], 0),
        ([(4, 2), (4, 2)], 0),
        ([(), (), ()], 0),
    ],
)
def test_a_recurrence_has_derivatives_of_any_order_in_both_modes(shapes, dim, reverse, device):
    def call(a, b, initial=None):
        return st.linear_recurrence(a, b, dim, initial=initial, reverse=reverse)

    inputs = learned(*shapes, dtype=torch.float64, device=device)
    assert gradcheck(call, inputs, check_forward_ad=True, check_batched_forward_grad=True)
    assert gradgradcheck(call, inputs, check_fwd_over_rev=True)


@pytest.mark.parametrize("create_graph", [False, True])
def test_no_gradient_passes_a_zero_but_its_own(create_graph):
    a, b = (
        torch.tensor([1.0, 0, 1], requires_grad=True),
        torch.tensor([5.0, 2, 3], requires_grad=True),
    )
    h = st.linear_recurrence(a, b, 0)
    of_a, of_b = torch.autograd.grad(h[-1], (a, b), create_graph=create_graph)
    assert (h.tolist(), of_a.tolist(), of_b.tolist()) == ([5, 2, 5], [0, 5, 2], [0, 1, 1])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_half_recurrences_gradients_are_rounded_once(dtype, device):
    inputs = recurrence_inputs(40, dtype=dtype, device=device)
    wide = [each.detach().double().requires_grad_() for each in inputs]
    grad = torch.randn_like(inputs[1])
    expected = torch.autograd.grad(loop(*wide[:2], 1, wide[2]), wide, grad.double())
    for found, exact in zip(
        torch.autograd.grad(recurrence(*inputs), inputs, grad), expected, strict=True
    ):
        assert_close(found.double(), exact, rtol=torch.finfo(dtype).eps / 2, atol=1e-6)


def test_selective_scan_passes_gradcheck(device):
    assert gradcheck(selective, selective_inputs(2, dtype=torch.float64, device=device))
    plain = selective_inputs(2, dtype=torch.float64, device=device)[:5]
    assert gradcheck(st.selective_scan, plain)


def test_the_derivatives_that_selective_scan_lacks_raise():
    u, *others = selective_inputs()
    (first,) = torch.autograd.grad(selective(u, *others)[0].square().sum(), u, create_graph=True)
    with pytest.raises(NotImplementedError, match="selective_scan_backward has no derivative"):
        first.sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        selective(forward_ad.make_dual(u, torch.ones_like(u)), *others)


@BOTH
def test_each_input_may_be_the_only_one_that_learns(call, inputs):
    given = inputs()
    for chosen, expected in enumerate(with_gradients(call, given)[1]):
        frozen = [each if i == chosen else each.detach() for i, each in enumerate(given)]

        def of_one(_, frozen=frozen):
            return call(*frozen)

        assert_close(with_gradients(of_one, [given[chosen]])[1][0], expected)


@BOTH
@pytest.mark.parametrize("varied", [0, 1, -1])
def test_vmap_of_values_and_of_gradients(call, inputs, varied):
    given = [each.detach() for each in inputs()]

    def loss(own):
        results = call(*(own if each is given[varied] else each for each in given))
        return results[0].square().sum()

    samples, both = torch.rand(3, *given[varied].shape), torch.func.grad_and_value(loss)
    expected = [torch.stack(each) for each in zip(*map(both, samples), strict=True)]
    assert_close(list(torch.vmap(both)(samples)), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_opcheck(dtype, device):
    ops, options = torch.ops.sylvite, {"dtype": dtype, "device": device}
    a, b, initial = recurrence_inputs(**options)
    inputs = selective_inputs(**options)
    fixed = [each.detach() for each in (b, a, b, initial)]
    u, state = inputs[0].detach(), inputs[-1].detach().float()
    for op, args in [
        (ops.linear_recurrence, (a, b, initial, 1, True)),
        (
            ops.linear_recurrence,
            (a, b.detach().mT.contiguous().mT.requires_grad_(), None, -1, False),
        ),
        (ops.linear_recurrence_backward, (*fixed, 1, False, True, [True, False, True])),
        (ops.selective_scan, (*inputs, True)),
        (ops.selective_scan, (*inputs[:5], None, None, None, None, False)),
        (ops.selective_scan_backward, (u, state, *map(torch.detach, inputs), True, [True] * 9)),
    ]:
        assert set(torch.library.opcheck(op.default, args).values()) == {"SUCCESS"}


@BOTH
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_compilation_serves_every_length(call, inputs, backend, device):
    torch.compiler.reset()
    counter = CompileCounterWithBackend(backend)
    compiled = torch.compile(call, fullgraph=True, dynamic=True, backend=counter)
    for n in (5, 7, 33):
        given = inputs(n, device=device)
        assert_close(with_gradients(compiled, given), with_gradients(call, given))
    assert counter.frame_count == 1


class Module(torch.nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call

    def forward(self, *inputs):
        return self.call(*inputs)


@BOTH
def test_an_exported_program_is_saved_and_loaded(call, inputs):
    given, file = tuple(each.detach() for each in inputs()), io.BytesIO()
    torch.export.save(torch.export.export(Module(call), given), file)
    file.seek(0)
    assert_close(torch.export.load(file).module()(*given), call(*given))


@BOTH
@pytest.mark.filterwarnings("ignore")
def test_an_export_to_onnx_agrees(call, inputs):
    given = tuple(each.detach() for each in inputs(1))
    program = torch.onnx.export(Module(call).eval(), given, dynamo=True, verbose=False)
    import onnxruntime  # noqa: PLC0415 (a card's host may lack it, and runs other tests here)

    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    names = [each.name for each in session.get_inputs()]
    found = session.run(None, dict(zip(names, map(torch.Tensor.numpy, given), strict=True)))
    expected = call(*given)
    assert_close(torch.from_numpy(found[0]), expected[0] if call is selective else expected)


class Subclass(torch.Tensor):
    pass


@BOTH
def test_a_subclass_goes_to_pytorchs_operators(call, inputs):
    def of_subclass(first, *others):
        return call(first.as_subclass(Subclass), *others)

    given = inputs(dtype=torch.float64)
    with pytest.raises(TypeError, match="Subclass"):
        of_subclass(*given)
    expected = with_gradients(call, given)
    st.set_fallback(True)
    assert_close(with_gradients(of_subclass, given), expected)


def test_a_complex_recurrence_goes_to_pytorchs_operators():
    st.set_fallback(True)
    a, b = torch.randn(3, dtype=torch.complex128), torch.randn(11, 3, dtype=torch.complex128)
    assert_close(st.linear_recurrence(a, b, 0, reverse=True), loop(a, b, 0, reverse=True))


def test_a_result_is_laid_out_as_its_input_is():
    u, *others = selective_inputs()
    u = u.detach().mT.contiguous().mT.requires_grad_()
    (out, _), (of_u, *_) = with_gradients(selective, [u, *others])
    assert (
        out.stride()
        == of_u.stride()
        == st.linear_recurrence(others[0], u, 2).stride()
        == u.stride()
    )


@BOTH
def test_types_that_autocast_has_mixed_are_widened(call, inputs):
    first, *others = inputs()
    with pytest.raises(ValueError, match="bf16"):
        call(first.bfloat16(), *others)
    with torch.autocast("cpu"):
        assert_close(call(first.bfloat16(), *others), call(first.bfloat16().float(), *others))


@BOTH
def test_an_empty_sequence_has_gradients(call, inputs):
    given = inputs(-1 if call is recurrence else -2)
    results, gradients = with_gradients(call, given)
    assert results[0].numel() == 0
    assert_close(gradients[-1], given[-1] * (0 if call is recurrence else 2))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_bad_call_names_its_fault(device):
    ones = partial(torch.ones, device=device)
    with pytest.raises(IndexError, match="dim is 2"):
        st.linear_recurrence(ones(3), ones(2, 3), 2)
    with pytest.raises(ValueError, match=r"initial has shape \(3\)"):
        st.linear_recurrence(ones(3), ones(2, 3), 1, initial=ones(3))
    with pytest.raises(ValueError, match=r"B has shape \(1, 5, 3\), but it must be \(1, 3, 5\)"):
        st.selective_scan(ones(1, 2, 5), ones(1, 2, 5), ones(2, 3), ones(1, 5, 3), ones(1, 3, 5))
