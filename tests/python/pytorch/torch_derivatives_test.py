"""Every derivative is right, or raises."""

from functools import partial

import pytest
import torch
from calls import ALL, BAGS, SMOOTH, STOCK, values_and_gradients
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.func import grad, hessian, jacfwd, jacrev, jvp, vmap
from torch.testing import assert_close

import sylvite.torch as st

pytestmark = pytest.mark.usefixtures("no_fallback")


def both_ways(call):
    return partial(call.run, st), partial(call.run, STOCK)


@pytest.mark.parametrize("name", ALL)
def test_values_and_gradients_match_pytorchs(name, device):
    floats, entries = ALL[name].arguments(device, requires_grad=True)
    ours, theirs = both_ways(ALL[name])
    assert_close(*(values_and_gradients(each, floats, entries) for each in (ours, theirs)))
    with torch.inference_mode():
        assert_close(ours(*floats, *entries), theirs(*floats, *entries))


@pytest.mark.parametrize("name", SMOOTH)
def test_first_and_second_derivatives_in_both_modes(name):
    floats, _ = SMOOTH[name].arguments("cpu", n=3, requires_grad=True)
    ours = partial(SMOOTH[name].run, st)
    assert gradcheck(ours, floats, check_forward_ad=True, check_batched_grad=True, fast_mode=True)
    assert gradgradcheck(ours, floats, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize(
    "transform",
    [
        hessian,
        lambda f: jacfwd(jacfwd(f)),
        lambda f: jacrev(jacfwd(f)),
        lambda f: jacrev(jacrev(f)),
    ],
    ids=["fwd-rev", "fwd-fwd", "rev-fwd", "rev-rev"],
)
def test_nested_transforms(name, transform, device):
    floats, _ = SMOOTH[name].arguments(device, n=2)

    def second(run):
        return transform(lambda s: run(*(each * s[i] for i, each in enumerate(floats))).sin().sum())

    at = torch.tensor([0.7, -1.1], dtype=torch.float64, device=device)
    assert_close(*(second(run)(at) for run in both_ways(SMOOTH[name])))


@pytest.mark.parametrize("name", ALL)
def test_vmap_over_each_argument(name, device):
    samples = [ALL[name].flat_arguments(device) for _ in range(3)]
    ours, theirs = both_ways(ALL[name])
    count = len(samples[0])
    for batched in [{i} for i in range(count)] + [set(range(count))]:
        chosen = [[s[i] if i in batched else samples[0][i] for i in range(count)] for s in samples]
        stacked = [
            torch.stack(c, -1) if i in batched else c[0]
            for i, c in enumerate(zip(*chosen, strict=True))
        ]
        dims = tuple(-1 if i in batched else None for i in range(count))
        assert_close(vmap(ours, dims)(*stacked), torch.stack([theirs(*s) for s in chosen]))

        def of_loss(run):
            return grad(lambda *args: run(*args).sin().sum())

        expected = torch.stack([of_loss(theirs)(*s) for s in chosen])
        assert_close(vmap(of_loss(ours), dims)(*stacked), expected)


def test_vmap_checks_a_scans_dim_against_one_sample():
    x = torch.randn(3)
    assert_close(vmap(lambda each: st.logcumsumexp(each, 0))(x), x)
    with pytest.raises(ValueError, match="dim"):
        vmap(lambda each: st.logcumsumexp(each, -2))(torch.randn(3, 4))


def test_a_scans_tangent_holds_at_extreme_inputs():
    x = torch.tensor([-torch.inf, 0, 1e30, 1e30, -1e30])
    _, tangent = jvp(lambda x: st.logcumsumexp(x, 0), (x,), (torch.tensor([9.0, 1, 2, 4, 8]),))
    assert_close(tangent, torch.tensor([0.0, 1, 2, 3, 3]))


@pytest.mark.parametrize("name", BAGS)
def test_a_bags_other_derivatives_raise(name):
    floats, entries = BAGS[name].arguments("cpu", requires_grad=True)

    def ours(*floats):
        return BAGS[name].run(st, *floats, *entries)

    with pytest.raises(NotImplementedError, match="forward-mode"):
        jvp(ours, tuple(floats), tuple(floats))
    with forward_ad.dual_level(), torch.no_grad(), pytest.raises(NotImplementedError):
        ours(*(forward_ad.make_dual(each.detach(), each) for each in floats))
    first, *_ = torch.autograd.grad(ours(*floats).square().sum(), floats, create_graph=True)
    with pytest.raises(NotImplementedError, match="no derivative"):
        first.sum().backward()


def test_a_product_keeps_only_the_operand_that_it_needs():
    x, frozen = torch.randn(2, 3, requires_grad=True), torch.randn(3, 4)
    activations = x * 1
    y = st.matmul(activations, frozen)
    activations.zero_()
    y.sum().backward()
    assert_close(x.grad, frozen.sum(1).expand(2, 3))
