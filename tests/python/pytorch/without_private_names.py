"""Hides each name given from Sylvite, and then all of them, and prints it if everything works.

PyTorch needs most of them itself, so they are hidden from the lookup and not deleted.
"""

import multiprocessing
import os
import pkgutil
import sys
from functools import partial
from unittest.mock import patch

import torch
import torch._decomp.decompositions_for_jvp
import torch._dynamo
import torch.distributed as dist
import torch.distributed.checkpoint.state_dict
from calls import ALL, STOCK, values_and_gradients
from torch.testing import assert_close


def check_operators(st):
    st.set_fallback(False)
    for name in ("linear", "scan-both", "weighted"):
        arguments = ALL[name].arguments("cpu", requires_grad=True)
        ours, theirs = (partial(ALL[name].run, ops) for ops in (st, STOCK))
        assert_close(*(values_and_gradients(each, *arguments) for each in (ours, theirs)))
    table = st.EmbeddingBag(5, 2, sparse=True)
    table(torch.tensor([[3, 3]])).sum().backward()
    assert table.weight.grad.to_dense()[3].tolist() == [1, 1]
    x = torch.randn(3, 3, requires_grad=True)
    assert_close(st.matmul(x.data, x.data, out=torch.empty(3, 3)), x @ x)
    with torch.autocast("cpu"):
        assert_close(st.matmul(x, x), x @ x)
    assert torch.ops.sylvite.matmul(x.to("meta"), x.to("meta")).shape == (3, 3)


def check_transforms(st):
    st.set_fallback(True)

    def loss(ops, x):
        return ops.logcumsumexp(ops.matmul(x, x), 0).sin().sum()

    def dual(function):
        with torch.autograd.forward_ad.dual_level():
            result = function(torch.autograd.forward_ad.make_dual(x, x))
            return torch.autograd.forward_ad.unpack_dual(result).tangent

    x = torch.randn(3, 3, dtype=torch.float64)
    for transformed in (
        dual,
        lambda function: torch.func.hessian(function)(x),
        lambda function: torch.compile(function, fullgraph=True, backend="aot_eager")(x),
    ):
        assert_close(transformed(partial(loss, st)), transformed(partial(loss, STOCK)))


def check_state_dicts(sharded):
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    model = torch.nn.Sequential(sharded.ShardedEmbeddingBag(2, 2))
    model.load_state_dict({"0.weight": torch.eye(2)})
    model.load_state_dict(model.state_dict())
    assert_close(model.state_dict()["0.weight"].full_tensor(), torch.eye(2))


def run_without(hidden):
    def resolve(path, resolve_name=pkgutil.resolve_name):
        if path in hidden:
            raise AttributeError(path)
        return resolve_name(path)

    torch.set_num_threads(1)  # After a fork, before autograd's own thread tries to.
    with patch("pkgutil.resolve_name", resolve):
        st, sharded = map(pkgutil.resolve_name, ("sylvite.torch", "sylvite.distributed"))
    check_operators(st)
    check_transforms(st)
    check_state_dicts(sharded)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.compile(torch.sin, backend="aot_eager")(torch.ones(1))  # So that no child has to warm up.
    for label, hidden in [*((name, [name]) for name in sys.argv[1:]), ("all", sys.argv[1:])]:
        child = multiprocessing.get_context("fork").Process(target=run_without, args=[hidden])
        child.start()
        child.join()
        if child.exitcode == 0:
            print(label, flush=True)
