"""Scratch follows use in every context that the package owns. Each test has its own process."""

import ctypes
import os
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from host_test import MallocInfo
from processes import on_ranks

import sylvite
import sylvite.torch as st

MIB = 1 << 20
M_ARENA_MAX = -8
ELEMENTS = 5 * MIB  # A gradient of these takes 40 MiB of scratch.


def mib_allocated():
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    found = mallinfo()
    return (found.bytes_in_use + found.bytes_mapped) / MIB


def with_pytorch(elements):
    x = torch.zeros(elements, requires_grad=True)
    st.logcumsumexp(x, 0).sum().backward()


def with_numpy(elements, context=None):
    x = np.zeros(elements, np.float32)
    sylvite.logcumsumexp_backward(x, x, 0, context=context)


def small_calls(count):
    x = torch.zeros(9)
    for _ in range(count):
        st.logcumsumexp(x, 0)


def held_by_every_kind_of_context(then):
    context = sylvite.Context(threads=2)
    with ThreadPoolExecutor(1) as idle_thread:
        with_pytorch(9)
        before = mib_allocated()
        with_pytorch(ELEMENTS)
        idle_thread.submit(with_pytorch, ELEMENTS).result()
        with_numpy(ELEMENTS)
        with_numpy(ELEMENTS, context)
        assert mib_allocated() - before > 4 * 40
        if then == "release":
            sylvite.release_scratch()
        else:
            small_calls(1000)
        assert mib_allocated() - before < 2
        idle_thread.submit(with_pytorch, 9).result()


@pytest.mark.parametrize("then", ["small calls", "release"])
def test_a_large_call_leaves_nothing_behind(then, tmp_path):
    on_ranks(1, tmp_path, held_by_every_kind_of_context, then)


def held_after_a_call_that_others_overlapped():
    with ThreadPoolExecutor(1) as other_thread:
        small_calls(1)
        before = mib_allocated()
        long_call = other_thread.submit(with_numpy, 6 * ELEMENTS)
        while not long_call.done():
            small_calls(64)
        small_calls(1000)
        assert mib_allocated() - before < 2


def test_a_context_that_was_busy_when_it_seemed_idle_is_released_later(tmp_path):
    on_ranks(1, tmp_path, held_after_a_call_that_others_overlapped)


def held_through_a_cycle_on_two_threads():
    with ThreadPoolExecutor(1) as other_thread:
        with_pytorch(9)
        before = mib_allocated()
        for _ in range(2):
            with_pytorch(ELEMENTS)
            other_thread.submit(with_pytorch, ELEMENTS).result()
            small_calls(3000)
        assert mib_allocated() - before > 2 * 40


def test_a_repeating_cycle_keeps_its_scratch(tmp_path):
    on_ranks(1, tmp_path, held_through_a_cycle_on_two_threads)


def released_during_calls():
    context, x = sylvite.Context(threads=2), torch.randn(99_999)

    def work(i):
        if i % 3 == 0:
            return sylvite.release_scratch()
        operand, given = [(x, None), (x.numpy(), None), (x, context)][i // 3 % 3]
        return torch.as_tensor(sylvite.logcumsumexp_backward(operand, x, 0, context=given))

    with ThreadPoolExecutor(4) as pool:
        results = [each for each in pool.map(work, range(600)) if each is not None]
    assert all(torch.equal(each, results[0]) for each in results)


def test_a_release_leaves_busy_contexts_alone(tmp_path):
    on_ranks(1, tmp_path, released_during_calls)


def allow_mib_more(mib):
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + mib * MIB, resource.RLIM_INFINITY))


def under_a_cap(name):
    kind = {"numpy": np, "torch": torch}[name]
    x = kind.zeros(11 * MIB, dtype=kind.float32)
    column = x[: 5 * 1024].reshape(-1, 1)
    os.environ["OMP_NUM_THREADS"] = "1"  # malloc reserves 64 MiB for each other thread.
    # When a request fails it tries to reserve that much again, and can at one address in 32.
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    sylvite.logcumsumexp_backward(x[:9], x[:9], 0)
    allow_mib_more(145)  # The largest call takes 44 for its result, and 88 of scratch.
    for elements in (10 * MIB, 11 * MIB):
        assert sylvite.logcumsumexp_backward(x[:elements], x[:elements], 0)[-1] == 0
    multiply = sylvite.matmul if kind is np else st.matmul
    assert multiply(column, column.T).nbytes == 100 * MIB

    # Scratch does not fit in the first, and the result in the second.
    expected = MemoryError if kind is np else torch.OutOfMemoryError
    allow_mib_more(60)
    for call in (
        lambda: sylvite.logcumsumexp_backward(x, x, 0),
        lambda: multiply(column, column.T),
    ):
        with pytest.raises(expected) as caught:
            call()
        assert isinstance(caught.value, MemoryError)


@pytest.mark.parametrize("kind", ["numpy", "torch"])
def test_what_fits_in_a_new_process_fits_after_other_calls(kind, tmp_path):
    on_ranks(1, tmp_path, under_a_cap, kind)
