"""Train a small Mamba to predict the next byte of the licence, and then let it write.

The layer is from "Mamba: Linear-Time Sequence Modeling with Selective State Spaces" (Gu and Dao,
2023). The same call scans a whole passage, and one more byte from the state that the passage left.
"""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sylvite.torch import selective_scan

BATCH, LENGTH, STEPS, WRITTEN = 8, 128, 60, 60
WIDTH, CHANNELS, STATES, WINDOW, STEP_RANK = 64, 128, 16, 4, 4
TOLERANCE = 1e-4


class Memory(NamedTuple):
    """All that a layer keeps of the bytes so far, however many they are."""

    recent: Tensor  # The convolution's last inputs: (batch, channels, window - 1)
    state: Tensor  # (batch, channels, states)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(WIDTH)
        self.widen = nn.Linear(WIDTH, 2 * CHANNELS, bias=False)
        self.convolve = nn.Conv1d(CHANNELS, CHANNELS, WINDOW, groups=CHANNELS)
        self.select = nn.Linear(CHANNELS, STEP_RANK + 2 * STATES, bias=False)
        self.step_size = nn.Linear(STEP_RANK, CHANNELS, bias=False)
        self.step_bias = nn.Parameter(torch.linspace(-6, -2, CHANNELS))
        self.log_rates = nn.Parameter(torch.arange(1.0, STATES + 1).log().repeat(CHANNELS, 1))
        self.skip = nn.Parameter(torch.ones(CHANNELS))
        self.narrow = nn.Linear(CHANNELS, WIDTH, bias=False)

    def forward(self, x: Tensor, memory: Memory | None) -> tuple[Tensor, Memory]:
        u, z = self.widen(self.norm(x)).mT.chunk(2, 1)
        u = torch.cat([memory.recent, u], 2) if memory else functional.pad(u, (WINDOW - 1, 0))
        recent, u = u[..., 1 - WINDOW :], functional.silu(self.convolve(u))
        delta, B, C = self.select(u.mT).split([STEP_RANK, STATES, STATES], 2)
        y, state = selective_scan(
            u,
            self.step_size(delta).mT,
            -self.log_rates.exp(),
            B.mT,
            C.mT,
            self.skip,
            z,
            self.step_bias,
            delta_softplus=True,
            return_last_state=True,
            initial_state=memory.state if memory else None,
        )
        return x + self.narrow(y.mT), Memory(recent, state)


class Mamba(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(256, WIDTH)
        self.layers = nn.ModuleList([Layer(), Layer()])
        self.readout = nn.Sequential(nn.RMSNorm(WIDTH), nn.Linear(WIDTH, 256))

    def forward(
        self, text: Tensor, memories: list[Memory] | None = None
    ) -> tuple[Tensor, list[Memory]]:
        x, later = self.embedding(text), []
        for i, layer in enumerate(self.layers):
            x, memory = layer(x, memories[i] if memories else None)
            later.append(memory)
        return self.readout(x), later


def train(model: Mamba, text: Tensor) -> None:
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    passages = text.unfold(0, LENGTH + 1, 1)
    for step, starts in enumerate(torch.randint(len(passages), (STEPS, BATCH))):
        optimiser.zero_grad()
        logits, _ = model(passages[starts, :-1])
        loss = functional.cross_entropy(logits.flatten(0, 1), passages[starts, 1:].flatten())
        loss.backward()
        optimiser.step()
        if step % 10 == 0:
            print(f"step {step:2}: loss {loss.item():.3f}")


@torch.no_grad()
def write(model: Mamba, text: Tensor) -> None:
    logits, memories = model(text)
    for _ in range(WRITTEN):
        chosen = logits[:, -1].softmax(1).pow(3).multinomial(1)
        latest, memories = model(chosen, memories)
        text, logits = torch.cat([text, chosen], 1), torch.cat([logits, latest], 1)
    print(bytes(text[0].tolist()))

    error = float((logits - model(text)[0]).abs().max())
    print(f"One byte at a time and all at once, the logits differ by {error:.1e}")
    if not error < TOLERANCE:
        raise SystemExit(f"mamba: that is more than {TOLERANCE}")


def main() -> None:
    torch.manual_seed(0)
    model = Mamba()
    train(model, torch.tensor(list((Path(__file__).parents[1] / "LICENSE").read_bytes())))
    write(model, torch.tensor([list(b"You may ")]))


if __name__ == "__main__":
    main()
