"""The package under Python's threads, forks and exit, and over many calls."""

import copy
import ctypes
import gc
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from processes import on_ranks

import sylvite
import sylvite.torch as st


def test_other_threads_run_during_a_call():
    """With no switch for an hour, the watcher sees the scan half done only if it has the GIL."""
    x = np.zeros(1 << 24, np.float32)
    done, seen = threading.Event(), threading.Event()

    def watch():
        while not done.wait(1e-4):
            if x[1] != 0 and x[-1] == 0:
                seen.set()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(3600)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        for _ in range(100):
            x[-1] = x[1] = 0
            sylvite.logcumsumexp(
                x.reshape(-1, 64), 1, out=x.reshape(-1, 64), context=sylvite.Context(threads=1)
            )
            if seen.is_set():
                break
        done.set()
    sys.setswitchinterval(interval)
    assert seen.is_set()


@pytest.mark.parametrize("context", [None, sylvite.Context(threads=2)])
def test_threads_may_share_a_context(context):
    def square(value):
        a = np.full((128, 128), value, np.float32)
        return sylvite.matmul(a, a, context=context)

    with ThreadPoolExecutor(4) as pool:
        for value, out in enumerate(pool.map(square, range(32))):
            assert_array_equal(out, 128 * value**2)


def test_threads_may_share_a_model():
    table, w = st.EmbeddingBag(50, 64), torch.randn(64, 64)

    def step(bags):
        indices = torch.arange(4 * bags).view(bags, 4) % 50
        with torch.set_grad_enabled(bags % 2 == 0):
            result = st.logcumsumexp(st.matmul(table(indices), w), 0)
        return torch.autograd.grad(result.sum(), table.weight) if result.requires_grad else result

    sizes = range(1, 300, 9)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(step, sizes))
    torch.testing.assert_close(found, list(map(step, sizes)), rtol=0, atol=0)


def test_a_context_is_copied_and_pickled():
    context, ones = sylvite.Context(threads=2), np.ones(3)
    assert sylvite.matmul(ones, ones, context=context) == 3
    for other in (copy.deepcopy(context), pickle.loads(pickle.dumps(context))):
        assert other.last_kernel == ""
        assert sylvite.matmul(ones, ones, context=other) == 3


def fork_during_calls(own_context):
    context = sylvite.Context(threads=2) if own_context else None
    ones, started, done = np.ones((512, 512), np.float32), threading.Event(), threading.Event()

    def multiply():
        assert sylvite.matmul(ones, ones, context=context)[-1, -1] == 512

    def keep_busy():
        while not done.is_set():
            multiply()
            started.set()

    busy = threading.Thread(target=keep_busy)
    busy.start()
    try:
        assert started.wait(60)
        for _ in range(3):
            child = multiprocessing.get_context("fork").Process(target=multiply)
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0
    finally:
        done.set()
        busy.join()


@pytest.mark.parametrize("own_context", [False, True])
def test_a_fork_while_another_thread_is_in_a_call(own_context, tmp_path):
    on_ranks(1, tmp_path, fork_during_calls, own_context)


DAEMONS = """
import threading, numpy, sylvite
ones, started = numpy.ones((128, 128)), threading.Barrier(5)
def multiply(context):
    started.wait()
    while True:
        sylvite.matmul(ones, ones, context=context)
for context in [None, sylvite.Context(threads=2)] * 2:
    threading.Thread(target=multiply, args=[context], daemon=True).start()
started.wait()
threading.Event().wait(0.05)
"""


def test_python_exits_while_daemon_threads_are_in_calls():
    ended = subprocess.run(
        [sys.executable, "-c", DAEMONS], capture_output=True, timeout=60, check=False
    )
    assert (ended.returncode, ended.stderr) == (0, b"")


class MallocInfo(ctypes.Structure):
    _fields_ = (
        ("_", ctypes.c_size_t * 4),
        ("bytes_mapped", ctypes.c_size_t),
        ("___", ctypes.c_size_t * 2),
        ("bytes_in_use", ctypes.c_size_t),
        ("__", ctypes.c_size_t * 2),
    )


def repeat_mixed_calls(rounds):
    table, indices = np.ones((8, 8), np.float32), np.zeros((8, 2), np.int64)
    tensor, entries = torch.ones(8, 8), torch.from_numpy(indices)
    tables = st.EmbeddingBagTables([st.EmbeddingBag(8, 2, sparse=True), st.EmbeddingBag(8, 6)])
    context, bad_indices = sylvite.Context(threads=1), indices + 8

    def calls(n):
        sylvite.matmul_shape(table[:n], table)
        sylvite.matmul_backward(table[:n], table[:n], table, context=context)
        sylvite.logcumsumexp(memoryview(table), 0)
        sylvite.logcumsumexp(tensor[:n], 0, out=torch.empty(n, 8))
        sylvite.embedding_bag_backward(table[:n], table, indices[:n], of=["sparse"])
        sylvite.embedding_bag_tables([sylvite.BagLookup(table, indices[:n], mode="max")] * 2)
        sylvite.unpack_table(sylvite.pack_table(table[:n], "rowwise_4bit"), "rowwise_4bit")
        with suppress(IndexError):
            sylvite.embedding_bag(table, bad_indices)
        with suppress(TypeError):
            sylvite.matmul(table, table.astype(">f4"))
        with suppress(ValueError):
            st.matmul(tensor, tensor, out=tensor)
        st.embedding_bag(entries[:n], tensor, max_norm=9.0)
        for learns in (False, True):
            with torch.set_grad_enabled(learns):
                result = st.logcumsumexp(st.matmul(tables([entries[:n]] * 2), tensor), 0)
        result.sum().backward()
        tables.zero_grad()

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo

    def held_after(rounds):
        for i in range(rounds):
            calls(1 + i % 8)
        gc.collect()
        sys._clear_type_cache()  # It fills slowly with the names that older PyTorch looks up.
        references = [sys.getrefcount(each) for each in (table, indices, tensor, entries, context)]
        return references, sys.getallocatedblocks(), mallinfo().bytes_in_use

    before, after = held_after(200), held_after(rounds)
    assert after[0] == before[0]
    # A leak would be one object, or malloc's least of 32 bytes, in each round.
    assert after[1] - before[1] < rounds / 2
    assert after[2] - before[2] < 16 * rounds


def test_mixed_calls_leak_nothing(tmp_path):
    on_ranks(1, tmp_path, repeat_mixed_calls, 1000)
