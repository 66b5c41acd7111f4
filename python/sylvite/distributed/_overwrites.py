"""Notices rows that have been overwritten with another rank's, as by a broadcast.

Each rank samples a few values at every lookup. If two ranks' samples have become the same, they
compare all their rows. If those are the same too, one rank's must have jumped to where the other's
already were: an initialiser that every rank seeded alike moves both, and gets only a warning.
"""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sylvite.distributed._agreement import REMEDY
from sylvite.distributed._exchange import from_each_rank

Sample = tuple[tuple[float, ...], ...]

SAMPLED_ROWS = SAMPLED_COLUMNS = 4
JUMP = 10  # How many times as far as the other rank's, which a step may have moved too.


class RowsReport(NamedTuple):
    are_foreign: bool  # A load or a pickle has said so.
    fingerprint: int | None  # None for rows that could be alike by chance, such as mostly zeros.
    moved: float  # Since the last lookup or load.


def sample_of(rows: Tensor) -> Sample:
    if rows.is_meta:
        return ()
    step = max(len(rows) // SAMPLED_ROWS, 1)
    return tuple(map(tuple, rows.detach()[::step, :SAMPLED_COLUMNS].tolist()))


def report_rows(are_foreign: bool, now: Sample, before: Sample) -> RowsReport:
    values, earlier = ([value for row in each for value in row] for each in (now, before))
    is_telling = len(set(values)) > 1 and max(Counter(now).values()) <= max(len(now) // 2, 1)
    moved = math.dist(values, earlier) if len(values) == len(earlier) else 0
    return RowsReport(are_foreign, hash(now) if is_telling else None, moved)


def _checksums(group: Any, weight: Tensor) -> list[float]:
    sums = weight.detach().sum(1).double()
    places = torch.arange(1, len(sums) + 1, device=sums.device)
    checksums: list[float] = from_each_rank(group, (sums * places.sqrt()).sum()).tolist()
    return checksums


def check_rows(
    group: Any, weight: Tensor, of_ranks: Sequence[RowsReport], known_twins: int | None
) -> int | None:
    """Returns a fingerprint that ranks share without being at fault, to pass in next time."""
    holders = defaultdict(list)
    for rank, rows in enumerate(of_ranks):
        if rows.are_foreign:
            raise RuntimeError(
                f"ShardedEmbeddingBag: rank {rank} was given another rank's rows to load. {REMEDY}"
            )
        if rows.fingerprint not in (None, known_twins):
            holders[rows.fingerprint].append((rows.moved, rank))
    for fingerprint, twins in holders.items():
        (least, source), (most, target) = min(twins), max(twins)
        if source == target:
            continue
        if most > 0:
            checksums = _checksums(group, weight)
            if checksums[source] != checksums[target]:
                continue
            if most > JUMP * least:
                raise RuntimeError(
                    f"ShardedEmbeddingBag: rank {target}'s rows have been overwritten with rank "
                    f"{source}'s. {REMEDY}"
                )
            warnings.warn(
                f"ShardedEmbeddingBag: ranks {source} and {target} hold the same rows. If you "
                f"initialised them, seed each rank differently. Otherwise: {REMEDY}",
                stacklevel=1,
            )
        known_twins = fingerprint
    return known_twins
