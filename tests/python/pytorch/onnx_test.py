"""An export to ONNX gives the graph of PyTorch's own operators, and ONNX Runtime agrees with us."""

from collections import Counter

import onnxruntime
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import sylvite.torch as st

pytestmark = [pytest.mark.usefixtures("no_fallback"), pytest.mark.filterwarnings("ignore")]


class Model(nn.Module):
    def __init__(self, ops):
        super().__init__()
        torch.manual_seed(0)
        table = (st if ops is st else nn).EmbeddingBag
        self.tables = (st.EmbeddingBagTables if ops is st else nn.ModuleList)(
            [table(9, 4, mode="sum"), table(9, 3, mode="max")]
        )
        self.padded = table(9, 5, padding_idx=2)
        self.weight, self.ops = nn.Parameter(torch.randn(12, 6)), ops

    def forward(self, fixed, ragged, offsets, weights):
        batches = [ragged, fixed], [offsets, None], [weights, None]
        if self.ops is st:
            pooled = [self.tables(*batches)]
        else:
            pooled = [torch.cat([t(*b) for t, *b in zip(self.tables, *batches, strict=True)], 1)]
        joined = torch.cat([*pooled, self.padded(fixed)], 1)
        return self.ops.logcumsumexp(self.ops.matmul(joined, self.weight), 1)


def batch(bags):
    fixed = torch.randint(9, (bags, 3))
    fixed[:, 0] = 1  # No bag is all padding.
    return fixed, torch.randint(9, (2 * bags,)), 2 * torch.arange(bags), torch.rand(2 * bags)


def run(program, arguments):
    session = onnxruntime.InferenceSession(
        program.model_proto.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    names = [each.name for each in session.get_inputs()]
    results = session.run(None, dict(zip(names, map(torch.Tensor.numpy, arguments), strict=True)))
    return torch.from_numpy(results[0])


def operators(program):
    return Counter((node.domain, node.op_type) for node in program.model_proto.graph.node)


def test_a_model_exports_as_it_would_with_pytorchs_operators():
    sizes = [{0: torch.export.Dim.DYNAMIC}] * 4
    ours, theirs = (
        torch.onnx.export(Model(ops).eval(), batch(4), dynamic_shapes=sizes) for ops in (st, torch)
    )
    assert operators(ours) == operators(theirs)
    assert {domain for domain, _ in operators(ours)} == {""}
    arguments = batch(7)
    assert_close(run(ours, arguments), Model(st)(*arguments))


@pytest.mark.parametrize("strict", [False, True])
def test_a_program_that_was_exported_with_our_operators(strict):
    arguments = batch(4)
    program = torch.export.export(Model(st).eval(), arguments, strict=strict)
    assert "sylvite" in str(program.graph)
    assert_close(run(torch.onnx.export(program), arguments), Model(st)(*arguments))


class Extras(nn.Module):
    """What PyTorch has no one operator for."""

    def __init__(self):
        super().__init__()
        self.table = st.EmbeddingBag(9, 4, mode="mean", padding_idx=2, include_last_offset=True)

    def forward(self, indices, offsets, weights):
        pooled = self.table(indices, offsets, weights)
        return st.logcumsumexp(pooled, 0, reverse=True, exclusive=True)


def test_the_options_that_only_sylvite_has():
    model = Extras().eval()
    arguments = torch.tensor([1, 2, 3, 4, 5]), torch.tensor([0, 3, 4, 5]), torch.rand(5)
    assert_close(run(torch.onnx.export(model, arguments), arguments), model(*arguments))
