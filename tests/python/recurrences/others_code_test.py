"""The recurrences beside mambapy's and transformers' own, with random weights."""

import pytest
import torch
from mambapy.mamba import MambaBlock, MambaConfig
from mambapy.pscan import pscan
from torch.testing import assert_close
from transformers.models.mamba import configuration_mamba, modeling_mamba

import sylvite.torch as st

pytestmark = pytest.mark.usefixtures("no_fallback")


def with_gradients(result, inputs):
    weights = torch.linspace(-1, 2, result.numel()).view(result.shape).to(result)
    return result, *torch.autograd.grad(result, inputs, weights)


def assert_agree(ours, theirs, tolerance=2e-5):
    for found, expected in zip(ours, theirs, strict=True):
        assert_close(found, expected, rtol=0, atol=tolerance * expected.abs().max().item())


def with_random_weights(module):
    for each in module.parameters():
        each.data += 0.2 * torch.randn_like(each)
    return module


@pytest.mark.parametrize("length", [1, 64, 101])
def test_linear_recurrence_is_mambapys_pscan(length):
    inputs = [(2 * torch.rand(2, length, 5, 7) - 1).requires_grad_() for _ in "ab"]
    theirs = with_gradients(pscan(*inputs), inputs)
    assert_agree(with_gradients(st.linear_recurrence(*inputs, 1), inputs), theirs)


@pytest.mark.parametrize("in_parallel", [False, True])
def test_a_mambapy_block_is_the_same_with_our_scan(in_parallel):
    config = MambaConfig(d_model=40, n_layers=1, pscan=in_parallel)
    block, x = with_random_weights(MambaBlock(config)), torch.randn(3, 70, 40, requires_grad=True)
    inputs = [x, *block.parameters()]
    theirs = with_gradients(block(x), inputs)
    config.use_cuda, block.selective_scan_cuda = True, st.selective_scan
    assert_agree(with_gradients(block(x), inputs), theirs)


@pytest.fixture
def put_ours_in(monkeypatch):
    """Returns the list of its calls."""

    def put():
        calls = []

        def scan(*inputs, use_mambapy, use_associative_scan, **options):
            calls.append(inputs[0].shape)
            return st.selective_scan(*inputs, **options)

        monkeypatch.setattr(modeling_mamba, "mamba_selective_scan", scan)
        return calls

    return put


def small_config():
    return configuration_mamba.MambaConfig(vocab_size=50, hidden_size=40, num_hidden_layers=2)


def test_transformers_mixer_is_the_same_with_our_scan(put_ours_in):
    mixer = with_random_weights(modeling_mamba.MambaMixer(small_config(), 0))
    x = torch.randn(3, 70, 40, requires_grad=True)
    inputs = [x, *mixer.parameters()]
    theirs = with_gradients(mixer(x), inputs)
    calls = put_ours_in()
    assert_agree(with_gradients(mixer(x), inputs), theirs)
    assert calls == [(3, 80, 70)]


def test_transformers_goes_on_from_our_last_state(put_ours_in):
    model = with_random_weights(modeling_mamba.MambaForCausalLM(small_config())).eval()
    options = {"max_new_tokens": 5, "output_logits": True, "return_dict_in_generate": True}
    prompt = torch.randint(1, 50, (2, 9))
    theirs = model.generate(prompt, **options).logits
    calls = put_ours_in()
    assert_agree(model.generate(prompt, **options).logits, theirs)
    assert calls
