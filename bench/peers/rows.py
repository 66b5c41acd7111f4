"""pack_table and unpack_table beside PyTorch's, which take no output.

On CUDA PyTorch has no packer, and its 8-bit unpacker returns memory that it has not written.
"""

from functools import partial

import torch

from peers.binding import Binding
from peers.contest import OURS, Contest, empty, random, returning, writing_to
from peers.quantised import BY_BITS
from peers.workloads import Workload

CHECKED_ROWS = 20_000


def sample(table: torch.Tensor) -> torch.Tensor:
    return table[:: max(1, len(table) // CHECKED_ROWS)]


def contest(workload: Workload, sylvite: Binding) -> Contest:
    """The bytes must be those of PyTorch's packer, which runs on the host for a sample of rows."""
    quantised = BY_BITS[workload.settings["bits"]]
    weight = random(workload, workload.shape("table"))
    expected = quantised.pytorch("prepack")(sample(weight).contiguous().cpu()).to(weight.device)
    packed = torch.empty((len(weight), expected.shape[1]), dtype=torch.uint8)

    ours = sylvite.bind("pack_table", weight, quantised.format, packed)
    contestants = {OURS: writing_to(packed, ours).seen_as(sample)}
    if weight.is_cpu:
        theirs = partial(quantised.pytorch("prepack"), weight)
        contestants["PyTorch"] = returning(theirs).seen_as(sample)
    traffic = weight.nbytes + packed.nbytes
    return Contest(contestants, expected.double(), weight.numel(), unit="elem", traffic=traffic)


def unpack_contest(workload: Workload, sylvite: Binding) -> Contest:
    quantised, shape = BY_BITS[workload.settings["bits"]], workload.shape("table")
    packed, weight = quantised.random_table(*shape), empty(workload, shape)

    ours = sylvite.bind("unpack_table", packed, quantised.format, weight)
    contestants = {OURS: writing_to(weight, ours)}
    if packed.is_cpu:
        contestants["PyTorch"] = returning(partial(quantised.pytorch("unpack"), packed))
    expected, traffic = quantised.values(packed), weight.nbytes + packed.nbytes
    return Contest(contestants, expected, weight.numel(), unit="elem", traffic=traffic)
