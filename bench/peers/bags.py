"""Random bags, for every operator that takes indices."""

import itertools
from dataclasses import dataclass

import torch
from torch.nn import functional

from peers.binding import Pick
from peers.workloads import Workload

FEWEST_SETS, MOST_SETS = 8, 20_000


@dataclass(frozen=True)
class Bags:
    sets: torch.Tensor  # Of indices, one to a row. Results are checked on the first.
    offsets: torch.Tensor

    @property
    def count(self) -> int:
        return int(self.sets.shape[1])

    @property
    def nbytes(self) -> int:
        """Of what one call reads."""
        return int(self.sets[0].nbytes + self.offsets.nbytes)

    def rotation(self) -> Pick:
        """Contestants share one, so that none finds rows that another has just fetched."""
        return itertools.cycle(range(len(self.sets))).__next__


def first_set() -> int:
    return 0


def uniform_bags(rows: int, bags: int, length: int, sets: int) -> Bags:
    return Bags(torch.randint(rows, (sets, bags * length)), torch.arange(bags) * length)


def skewed_bags(rows: int, bags: int, length: int, sets: int) -> Bags:
    scatter = 2_654_435_761  # A prime: popular rows are not neighbours.
    count = bags * length
    ranks = (rows ** torch.rand((sets, count), dtype=torch.float64)).long()
    later_offsets = count // 2 + torch.arange(bags - 1) * (count // 2) // (bags - 1)
    return Bags(ranks * scatter % rows, functional.pad(later_offsets, (1, 0)))


def random_bags(workload: Workload) -> Bags:
    """Index sets take turns, and together gather the table's size several times over."""
    rows, _ = workload.shape("table")
    bags, length = workload.shape("bags")
    draw = skewed_bags if "skewed" in workload.settings else uniform_bags
    return draw(rows, bags, length, min(max(FEWEST_SETS, 4 * rows // (bags * length)), MOST_SETS))
