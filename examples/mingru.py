"""Train a minGRU layer to predict the next byte of the licence, with Sylvite and without.

The layer is from "Were RNNs All We Needed?" (Feng et al., 2024). Its state follows
h[t] = (1 - z[t]) h[t - 1] + z[t] c[t], which is a `linear_recurrence`. Stock PyTorch has no such
operator, so the paper takes it in logarithms.
"""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import torch
from torch import Tensor, nn
from torch.nn import functional

import sylvite.torch

BATCH, LENGTH, WIDTH, STEPS = 8, 512, 256, 12
TOLERANCE = 1e-3


# Gives every state, from z and c before their sigmoids.
Scan = Callable[[Tensor, Tensor], Tensor]


def as_a_recurrence(gate: Tensor, candidate: Tensor) -> Tensor:
    taken = gate.sigmoid()
    return sylvite.torch.linear_recurrence(1 - taken, taken * candidate.sigmoid(), 1)


def in_logarithms(gate: Tensor, candidate: Tensor) -> Tensor:
    log_kept = functional.logsigmoid(-gate).cumsum(1)
    log_added = functional.logsigmoid(gate) + functional.logsigmoid(candidate)
    return (log_kept + (log_added - log_kept).logcumsumexp(1)).exp()


class MinGru(nn.Module):
    def __init__(self, scan: Scan) -> None:
        super().__init__()
        self.scan = scan
        self.embedding = nn.Embedding(256, WIDTH)
        self.gates = nn.Parameter(torch.randn(WIDTH, 2 * WIDTH) / WIDTH**0.5)
        self.readout = nn.Parameter(torch.randn(WIDTH, 256) / WIDTH**0.5)

    def forward(self, text: Tensor) -> Tensor:
        gate, candidate = (self.embedding(text) @ self.gates).chunk(2, -1)
        return self.scan(gate, candidate) @ self.readout


class Training:
    def __init__(self, scan: Scan) -> None:
        torch.manual_seed(0)
        self.model = MinGru(scan)
        self.optimiser = torch.optim.Adam(self.model.parameters(), lr=0.01)
        self.losses: list[float] = []
        self.seconds: list[float] = []

    def step(self, passages: Tensor) -> None:
        start = time.perf_counter()
        self.optimiser.zero_grad()
        logits = self.model(passages[:, :-1])
        loss = functional.cross_entropy(logits.flatten(0, 1), passages[:, 1:].flatten())
        loss.backward()
        self.optimiser.step()
        self.seconds.append(time.perf_counter() - start)
        self.losses.append(loss.item())


def main() -> None:
    text = torch.tensor(list((Path(__file__).parents[1] / "LICENSE").read_bytes()))
    passages = text.unfold(0, LENGTH + 1, 1)
    ours, theirs = Training(as_a_recurrence), Training(in_logarithms)
    for step, starts in enumerate(torch.randint(len(passages), (STEPS, BATCH))):
        for training in (ours, theirs):
            training.step(passages[starts])
        print(f"step {step:2}: loss {ours.losses[-1]:.4f}, and {theirs.losses[-1]:.4f} in PyTorch")
        if not abs(ours.losses[-1] - theirs.losses[-1]) < TOLERANCE:
            raise SystemExit(f"mingru: the losses differ by more than {TOLERANCE}")

    fast, stock = (1e3 * median(each.seconds) for each in (ours, theirs))
    print(f"A whole step: Sylvite {fast:.1f} ms, stock PyTorch {stock:.1f} ms, {stock / fast:.2f}x")


if __name__ == "__main__":
    main()
