"""Tables on huge pages: by one call for the user's own, and by default for those of our modules."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

import sylvite
import sylvite.torch

SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")
needs_huge_pages = pytest.mark.skipif(
    not SETTING.exists() or "[never]" in SETTING.read_text(), reason="the system has no huge pages"
)
SHAPE = 160_000, 64  # Over 32 MiB, so that the allocator maps it afresh.


def is_advised(table):
    """Whether the kernel has marked the mapping that holds the table's middle for huge pages."""
    middle = table[len(table) // 2].data_ptr()
    mappings = re.findall(
        r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text(), re.M | re.S
    )
    return any(int(a, 16) <= middle < int(b, 16) and " hg" in flags for a, b, flags in mappings)


@needs_huge_pages
def test_one_call_advises_a_table_and_leaves_its_values():
    table = torch.randn(SHAPE)
    values, version = table.clone(), table._version
    assert not is_advised(table)
    sylvite.use_huge_pages(table)
    assert is_advised(table)
    assert torch.equal(table, values)
    assert table._version == version


@needs_huge_pages
def test_a_module_advises_the_table_that_it_allocates_and_no_other():
    assert is_advised(sylvite.torch.EmbeddingBag(*SHAPE).weight)
    assert not is_advised(sylvite.torch.EmbeddingBag.from_pretrained(torch.zeros(SHAPE)).weight)
    deferred = sylvite.torch.EmbeddingBag(*SHAPE, device="meta").to_empty(device="cpu")
    deferred.reset_parameters()
    assert is_advised(deferred.weight)


def test_a_module_starts_from_the_same_values_as_pytorchs():
    tables = []
    for kind in (sylvite.torch.EmbeddingBag, torch.nn.EmbeddingBag):
        torch.manual_seed(0)
        tables.append(kind(1000, 8, padding_idx=3).weight)
    assert torch.equal(*tables)
    with FakeTensorMode():
        assert sylvite.torch.EmbeddingBag(*SHAPE).weight.shape == SHAPE


def test_parameters_and_read_only_arrays_are_taken_and_other_things_are_not(tmp_path):
    np.save(tmp_path / "table.npy", np.ones((20_000, 64), np.float32))
    mapped = np.load(tmp_path / "table.npy", mmap_mode="r")
    sylvite.use_huge_pages(mapped)
    assert mapped.min() == 1
    sylvite.use_huge_pages(torch.nn.EmbeddingBag(10, 4).weight)
    with pytest.raises(RuntimeError, match="table, of type str"):
        sylvite.use_huge_pages("table")
