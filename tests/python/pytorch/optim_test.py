"""sylvite.torch.optim, beside PyTorch's optimisers."""

import copy
import io
import pickle

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import sylvite
import sylvite.torch as st
from sylvite.torch import optim

pytestmark = pytest.mark.filterwarnings("ignore:Sparse invariant checks")

PAIRS = [
    pytest.param("SGD", {"lr": 0.1}, id="SGD"),
    pytest.param("SGD", {"lr": 0.1, "maximize": True}, id="SGD-maximize"),
    pytest.param("Adagrad", {"lr": 0.1}, id="Adagrad"),
    pytest.param(
        "Adagrad",
        {"lr": 0.1, "lr_decay": 0.5, "initial_accumulator_value": 0.3, "eps": 0.01},
        id="Adagrad-options",
    ),
    pytest.param("SparseAdam", {"lr": 0.1}, id="SparseAdam"),
    pytest.param(
        "SparseAdam", {"betas": (0.5, 0.8), "eps": 0.01, "maximize": True}, id="SparseAdam-options"
    ),
]
NAMES = ["SGD", "Adagrad", "RowwiseAdagrad", "SparseAdam"]


def twins(kind=nn.EmbeddingBag, device="cpu", dtype=torch.float64):
    ours = kind(40, 20, mode="sum", sparse=True, device=device, dtype=dtype)
    theirs = nn.EmbeddingBag.from_pretrained(
        ours.weight.detach().clone(), freeze=False, mode="sum", sparse=True
    )
    return ours, theirs


def loss_of(table, step):
    indices = torch.randint(40, (6, 4), generator=torch.Generator().manual_seed(step))
    return table(indices.to(table.weight.device)).sin().sum()


def train(table, optimiser, steps, after=lambda: None):
    for step in steps:
        optimiser.zero_grad()
        loss_of(table, step).backward()
        optimiser.step()
        after()


@pytest.mark.parametrize("kind", [nn.EmbeddingBag, st.EmbeddingBag], ids=["repeats", "coalesced"])
@pytest.mark.parametrize(("name", "options"), PAIRS)
def test_agrees_with_pytorch_under_a_scheduler(name, options, kind, device):
    tables = twins(kind, device)
    for table, package in zip(tables, (optim, torch.optim), strict=True):
        optimiser = getattr(package, name)(table.parameters(), **options)
        train(table, optimiser, range(6), torch.optim.lr_scheduler.StepLR(optimiser, 2).step)
    assert_close(tables[0].weight, tables[1].weight)


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize(("name", "options"), PAIRS)
def test_either_class_resumes_from_the_others_state_dict(name, options, ours_first):
    resumed, straight = twins()
    train(straight, getattr(torch.optim, name)(straight.parameters(), **options), range(6))
    first, second = (optim, torch.optim) if ours_first else (torch.optim, optim)
    before = getattr(first, name)(resumed.parameters(), **options)
    train(resumed, before, range(3))
    torch.save(before.state_dict(), file := io.BytesIO())
    after = getattr(second, name)(resumed.parameters(), lr=7)
    after.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    train(resumed, after, range(3, 6))
    assert_close(resumed.weight, straight.weight)


@pytest.mark.parametrize(
    ("name", "peer"),
    [("SGD", torch.optim.SGD), ("Adagrad", torch.optim.Adagrad), ("SparseAdam", torch.optim.Adam)],
)
def test_dense_parameters_of_any_shape_and_layout(name, peer, device):
    shapes = [(), (5,), (0, 3), (7, 3), (2, 3, 4, 5)]
    starts = [torch.randn(shape, dtype=torch.float64, device=device) for shape in shapes]
    starts += [starts[3].T, starts[4].contiguous(memory_format=torch.channels_last)]
    results = []
    for kind in (getattr(optim, name), peer):
        weights = [each.clone().requires_grad_() for each in starts]
        # Adam and SparseAdam add eps at different places.
        options = {} if name == "SGD" else {"eps": 1e-30}
        optimiser = kind(weights, lr=0.1, weight_decay=0.2, **options)
        for _ in range(3):
            optimiser.zero_grad()
            sum(each.sin().sum() for each in weights).backward()
            optimiser.step()
        results.append(weights)
    assert_close(*results)


@pytest.mark.parametrize("decoupled", [False, True])
def test_the_row_wise_rule_and_decay_touch_only_the_named_rows(decoupled, device):
    table = twins(device=device)[0]
    expected, sums = table.weight.detach().clone(), table.weight.new_zeros(40)
    optimiser = optim.RowwiseAdagrad(
        table.parameters(), 0.1, weight_decay=0.3, eps=0.01, decoupled_weight_decay=decoupled
    )
    for step in range(3):
        train(table, optimiser, [step])
        gradient = table.weight.grad.coalesce()
        (rows,), g = gradient.indices(), gradient.values()
        g = g if decoupled else g + 0.3 * expected[rows]
        sums[rows] += g.square().mean(1)
        expected[rows] *= 1 - 0.1 * 0.3 * decoupled
        expected[rows] -= 0.1 * g / (sums[rows, None].sqrt() + 0.01)
    assert_close(table.weight.detach(), expected)
    assert_close(optimiser.state[table.weight]["sum"], sums)


@pytest.mark.parametrize("name", NAMES)
def test_accumulation_clipping_and_scaling_give_the_dense_gradients_step(name, device):
    sparse, dense = twins(st.EmbeddingBag, device, torch.float32)
    dense.sparse = False
    for table, clip in ((sparse, optim.clip_grad_norm_), (dense, nn.utils.clip_grad_norm_)):
        optimiser = getattr(optim, name)(table.parameters(), lr=0.1)
        scaler = torch.amp.GradScaler(device, enabled=table is sparse)
        for part in range(3):
            scaler.scale(loss_of(table, part)).backward()
        scaler.unscale_(optimiser)
        assert clip(table.parameters(), 1) > 1
        scaler.step(optimiser)
    assert_close(sparse.weight, dense.weight)


def test_a_scaler_skips_a_step_whose_gradient_overflowed():
    table, before = twins(st.EmbeddingBag, dtype=torch.float32)
    optimiser, scaler = optim.Adagrad(table.parameters()), torch.amp.GradScaler("cpu")
    scaler.scale(loss_of(table, 0) * 1e38).backward()
    scaler.step(optimiser)
    assert torch.equal(table.weight, before.weight)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", NAMES)
def test_a_16_bit_run_keeps_f32_state_and_resumes_bit_for_bit(name, dtype):
    resumed, straight = twins(dtype=dtype)
    kind = getattr(optim, name)
    train(straight, kind(straight.parameters(), lr=0.01, seed=5), range(6))
    before, after = kind(resumed.parameters(), lr=0.01, seed=5), kind(resumed.parameters())
    train(resumed, before, range(3))
    after.load_state_dict(before.state_dict())
    state = after.state[resumed.weight]
    assert {each.dtype for key, each in state.items() if key != "step"} <= {torch.float32}
    train(resumed, after, range(3, 6))
    assert torch.equal(resumed.weight, straight.weight)


def test_small_steps_move_a_bf16_table_as_far_as_they_should():
    weight = torch.ones(64, 64, dtype=torch.bfloat16, requires_grad=True)
    weight.grad = torch.ones_like(weight)
    optimiser = optim.SGD([weight], lr=1e-4)
    for _ in range(500):
        optimiser.step()
    assert weight.float().mean().item() == pytest.approx(0.95, abs=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_an_optimiser_can_be_copied_and_takes_a_closure(name):
    table = twins()[0]
    pair = table, getattr(optim, name)(table.parameters(), lr=torch.tensor(0.1))
    train(*pair, range(2))
    pairs = pair, copy.deepcopy(pair), pickle.loads(pickle.dumps(pair))
    for each, optimiser in pairs:
        optimiser.zero_grad()
        assert optimiser.step(lambda each=each: loss_of(each, 9).backward() or 5) == 5
        assert torch.equal(each.weight, table.weight)


def test_a_step_shows_autograd_that_the_weight_has_changed():
    weight = torch.ones(3, requires_grad=True)
    weight.grad, loss = torch.ones(3), weight.square().sum()
    optim.SGD([weight]).step()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_what_it_cannot_do_is_refused_with_the_cause():
    weights = list(twins()[0].parameters())
    with pytest.raises(ValueError, match=r"momentum is 0\.9"):
        optim.SGD(weights, 0.1, 0.9)
    with pytest.raises(ValueError, match=r"momentum is 0\.9"):
        optim.SGD(weights).load_state_dict(torch.optim.SGD(weights, 0.1, 0.9).state_dict())
    scheduled = optim.SGD(weights)
    torch.optim.lr_scheduler.OneCycleLR(scheduled, 0.1, 10)
    with pytest.raises(ValueError, match=r"momentum is 0\.95"):
        scheduled.step()
    weights[0].grad, scheduled = torch.ones_like(weights[0]), optim.SGD(weights)
    scheduled.param_groups[0]["lr"] = -1
    with pytest.raises(ValueError, match="learning_rate"):
        scheduled.step()
    with pytest.raises(ValueError, match="lr is -1"):
        optim.Adagrad([{"params": weights, "lr": -1}])
    with pytest.raises(ValueError, match="betas"):
        optim.SparseAdam(weights, betas=(0.9, 1))
    rowwise = optim.RowwiseAdagrad(weights)
    rowwise.load_state_dict(optim.Adagrad(weights).state_dict())
    weights[0].grad = torch.ones_like(weights[0])
    with pytest.raises(ValueError, match="squares has shape"):
        rowwise.step()


def test_update_rows_takes_numpy_and_has_a_shape_function():
    weight, squares = torch.ones(3, 2).numpy(), torch.zeros(3).numpy()
    rows, values = torch.tensor([2, 0]).numpy(), torch.full((2, 2), 4.0).numpy()
    state = {"rule": "rowwise_adagrad", "squares": squares}
    sylvite.update_rows(weight, rows, values, 0.5, **state)
    assert (weight[:, 0].tolist(), squares.tolist()) == ([0.5, 1, 0.5], [16, 0, 16])
    assert sylvite.update_rows_shape(weight, rows, values, **state).shape == (3, 2)
    with pytest.raises(ValueError, match="no row may repeat"):
        sylvite.update_rows(weight, 0 * rows, values, 0.5)
