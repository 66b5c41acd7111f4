"""The gradients of a sum, beside the operators that PyTorch's autograd calls for them.

PyTorch takes no output. It is given each entry's bag, which its forward pass would have saved.
"""

import torch

from peers.bags import first_set, random_bags
from peers.binding import BagGradients, Binding, Call, ChangingIndices, Pick
from peers.contest import OURS, Contest, Contestant, empty, random, spoil
from peers.embedding_bag import Peer, rotating
from peers.workloads import Workload

aten = torch.ops.aten
SUM = 0  # PyTorch's number for the mode.


class Backward:
    def __init__(self, workload: Workload, sylvite: Binding) -> None:
        self.workload, self.sylvite = workload, sylvite
        self.rows, self.width = workload.shape("table")
        self.table, self.bags = random(workload, (self.rows, self.width)), random_bags(workload)
        self.offsets, self.their_sets = self.bags.offsets, self.bags.sets.unbind()
        self.grad_out = random(workload, (len(self.offsets), self.width))
        self.offset2bag = (
            torch.bucketize(torch.arange(self.bags.count), self.offsets, right=True) - 1
        )
        self.bag_size = self.offsets.diff(append=torch.tensor([self.bags.count]))

    def ours(self, gradients: BagGradients, pick: Pick) -> Call:
        lookup = self.table, ChangingIndices(self.bags.sets, pick), self.offsets
        return self.sylvite.bind("embedding_bag_backward", self.grad_out, *lookup, gradients)

    def entry_gradients(self) -> torch.Tensor:
        return self.grad_out.double()[self.offset2bag]

    def table_contest(self, contestants: dict[str, Contestant], written: int) -> Contest:
        indices = self.their_sets[0]
        expected = torch.zeros(self.table.shape, dtype=torch.float64)
        longest_sum = int(indices.bincount().max())
        return Contest(
            contestants,
            expected.index_add_(0, indices, self.entry_gradients()),
            amount=written,
            unit="B",
            traffic=self.grad_out.nbytes + self.bags.nbytes + written,
            rounding=longest_sum * 2**-24,
        )

    def dense(self) -> Contest:
        gradient, no_max_indices = torch.empty_like(self.table), self.offsets[:0]
        saved = self.offset2bag, self.bag_size, no_max_indices

        def ours(pick: Pick) -> Call:
            return self.ours(BagGradients(weight=gradient), pick)

        def pytorch(pick: Pick) -> Peer:
            return lambda: aten._embedding_bag_dense_backward.default(
                self.grad_out, self.their_sets[pick()], *saved, self.rows, False, SUM, None
            )

        contestants = rotating(gradient, ours, pytorch, self.bags.rotation())
        return self.table_contest(contestants, gradient.nbytes)

    def sparse(self) -> Contest:
        room = min(self.bags.count, self.rows)
        rows, count = torch.empty(room, dtype=torch.int64), torch.empty((), dtype=torch.int64)
        values = empty(self.workload, (room, self.width))
        gradients = BagGradients(sparse_rows=rows, sparse_values=values, sparse_count=count)
        saved = self.offsets, self.offset2bag, self.bag_size

        def our_result() -> torch.Tensor:
            spoil(rows, values, count)
            self.ours(gradients, first_set)()
            used = int(count)
            # On CUDA a row out of range would end the process. Repeated rows do not add up.
            safe_rows = rows[:used].clamp(0, self.rows - 1)
            return torch.zeros_like(self.table).index_copy_(0, safe_rows, values[:used])

        def pytorch(pick: Pick) -> Peer:
            return lambda: aten._embedding_bag_sparse_backward.default(
                self.grad_out, self.their_sets[pick()], *saved, self.rows, False, SUM, None
            ).coalesce()

        rotation = self.bags.rotation()
        theirs = Contestant(pytorch(rotation), pytorch(first_set)).seen_as(torch.Tensor.to_dense)
        ours = Contestant(self.ours(gradients, rotation), our_result)
        written = len(self.their_sets[0].unique()) * (values[0].nbytes + rows[0].nbytes)
        return self.table_contest({OURS: ours, "PyTorch": theirs}, written)

    def per_sample_weights(self) -> Contest:
        gradient = empty(self.workload, (self.bags.count,))

        def ours(pick: Pick) -> Call:
            return self.ours(BagGradients(per_sample_weights=gradient), pick)

        def pytorch(pick: Pick) -> Peer:
            return lambda: aten._embedding_bag_per_sample_weights_backward.default(
                self.grad_out,
                self.table,
                self.their_sets[pick()],
                self.offsets,
                self.offset2bag,
                SUM,
            )

        gathered = self.bags.count * self.table[0].nbytes
        return Contest(
            rotating(gradient, ours, pytorch, self.bags.rotation()),
            expected=self.entry_gradients().mul_(self.table[self.their_sets[0]]).sum(1),
            amount=gathered,
            unit="B",
            traffic=gathered + self.grad_out.nbytes + self.bags.nbytes + gradient.nbytes,
        )


GRADIENTS = {
    "dense": Backward.dense,
    "sparse": Backward.sparse,
    "per_sample_weights": Backward.per_sample_weights,
}


def contest(workload: Workload, sylvite: Binding) -> Contest:
    return GRADIENTS[workload.settings["gradient"]](Backward(workload, sylvite))
