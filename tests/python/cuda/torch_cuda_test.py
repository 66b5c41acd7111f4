"""PyTorch's streams, allocator, graphs and NCCL. These need a card."""

import pytest
import torch
import torch.distributed as dist
from device_array import on_device
from torch import nn
from torch.testing import assert_close

import sylvite
import sylvite.torch as st
from sylvite.distributed import ShardedEmbeddingBagTables, clip_grad_norm_, data_parallel

pytestmark = pytest.mark.usefixtures("gpu", "no_fallback")


def test_cuda_calls_use_the_current_stream_and_allocator():
    x, stream = torch.zeros(1 << 20, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    before = torch.cuda.memory_allocated()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(10**8)
        scanned = st.logcumsumexp(x.fill_(3), 0)
    stream.synchronize()
    assert scanned[0] == 3
    assert torch.cuda.memory_allocated() > before + scanned.nbytes  # Scratch too.


def test_cuda_graphs():
    with torch.device("cuda"):
        table, indices, w = torch.randn(99, 64), torch.randint(99, (512, 7)), torch.randn(64, 256)

    def step():
        return st.logcumsumexp(st.matmul(st.embedding_bag(indices, table), w), 0)

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    table.normal_()
    graph.replay()
    assert_close(captured, step())


def test_a_bad_index_on_cuda_is_raised_by_a_later_call():
    table = torch.ones(3, 2, device="cuda")
    st.embedding_bag(torch.tensor([[3]], device="cuda"), table)
    torch.cuda.synchronize()
    with pytest.raises(IndexError, match="is 3"):
        st.logcumsumexp(table, 0)
    assert st.logcumsumexp(table, 0)[0, 0] == 1


def test_two_graphs_replay_at_once():
    inputs = [torch.randn(1 << 24, device="cuda") for _ in range(2)]
    expected = [st.logcumsumexp(each, 0) for each in inputs]
    graphs, captured = [torch.cuda.CUDAGraph() for _ in inputs], []
    for graph, x in zip(graphs, inputs, strict=True):
        with torch.cuda.graph(graph):
            captured.append(st.logcumsumexp(x, 0))
    streams = [torch.cuda.Stream() for _ in graphs]
    for _ in range(20):
        for graph, stream in zip(graphs, streams, strict=True):
            with torch.cuda.stream(stream):
                graph.replay()
        torch.cuda.synchronize()
        assert_close(captured, expected, rtol=0, atol=0)


def test_tensors_mix_with_another_librarys_arrays():
    x = torch.randn(8, 8)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert_close(sylvite.matmul(x.cuda(), on_device(x.numpy())).cpu(), x @ x)
        late = torch.zeros(8, 8, device="cuda")
        torch.cuda._sleep(10**8)
        found = sylvite.matmul(on_device(x.numpy()), late.fill_(1))
    assert_close(torch.from_numpy(found.numpy()), x @ torch.ones(8, 8))


@pytest.fixture
def one_nccl_rank(gpu, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


@pytest.mark.usefixtures("one_nccl_rank")
def test_sharded_tables_train_over_nccl():
    def trained(kind, wrap, clip):
        torch.manual_seed(0)
        bags = [nn.EmbeddingBag(rows, 8, mode="sum", sparse=True) for rows in (50, 9, 300)]
        tables = kind([each.cuda() for each in bags])
        torch.manual_seed(1)
        model = nn.Sequential(tables, nn.Linear(24, 1).cuda())
        wrapped, optimiser = wrap(model), st.optim.RowwiseAdagrad(model.parameters(), lr=0.1)
        for indices in torch.randint(9, (3, 3, 16, 4), device="cuda"):
            optimiser.zero_grad()
            wrapped(list(indices)).sin().sum().backward()
            clip(wrapped)
            optimiser.step()
        return list(model.parameters())

    sharded = trained(ShardedEmbeddingBagTables, data_parallel, lambda m: clip_grad_norm_(m, 1))
    whole = trained(
        st.EmbeddingBagTables, lambda m: m, lambda m: st.optim.clip_grad_norm_(m.parameters(), 1)
    )
    assert_close(sharded, whole, rtol=1e-4, atol=1e-4)
