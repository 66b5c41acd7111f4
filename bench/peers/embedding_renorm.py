"""embedding_renorm beside PyTorch's, with the 2-norm."""

from collections.abc import Callable
from itertools import count

import torch

from peers.bags import first_set, random_bags
from peers.binding import Binding, Call, ChangingFloat, ChangingIndices, Pick
from peers.contest import OURS, Contest, Contestant, random
from peers.workloads import Workload

# Under a fixed limit, only the first calls would change a row.
LIMIT_DECAY = 0.99999

Limit = Callable[[], float]


def contest(workload: Workload, sylvite: Binding) -> Contest:
    original, bags = random(workload, workload.shape("table")), random_bags(workload)
    table, their_sets = original.clone(), bags.sets.unbind()
    max_norm = float(workload.settings["max_norm"])
    rotation, falling = bags.rotation(), (max_norm * LIMIT_DECAY**i for i in count(1)).__next__

    def ours(pick: Pick, limit: Limit) -> Call:
        indices = ChangingIndices(bags.sets, pick)
        return sylvite.bind("embedding_renorm", table, indices, ChangingFloat(limit), 2.0)

    def pytorch(pick: Pick, limit: Limit) -> Call:
        return lambda: torch.embedding_renorm_(table, their_sets[pick()], limit(), 2.0)

    def contestant(bind: Callable[[Pick, Limit], Call]) -> Contestant:
        def result() -> torch.Tensor:
            table.copy_(original)
            bind(first_set, lambda: max_norm)()
            return table

        return Contestant(bind(rotation, falling), result)

    expected, named = original.to(torch.float64, copy=True), their_sets[0].unique()
    expected[named] *= (max_norm / (expected[named].norm(dim=1, keepdim=True) + 1e-7)).clamp(max=1)
    changed = len(named) * table[0].nbytes
    contestants = {OURS: contestant(ours), "PyTorch": contestant(pytorch)}
    traffic = 2 * changed + their_sets[0].nbytes
    return Contest(contestants, expected, amount=changed, unit="B", traffic=traffic)
