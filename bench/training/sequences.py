"""Sequence models from PyPI with Sylvite's recurrences put in, as docs/scans.md shows."""

import torch
from mambapy.mamba import Mamba, MambaConfig
from minGRU_pytorch.minGRU import g, minGRU
from minGRU_pytorch.minLM import minLM
from torch import Tensor, nn
from torch.nn import functional

import sylvite.torch
from training.dlrm import BATCHES
from training.race import Program, Step, stepping


class RecurrentGru(minGRU):
    def forward(
        self, x: Tensor, prev_hidden: Tensor | None = None, **_: bool
    ) -> tuple[Tensor, Tensor]:
        hidden, gate = self.to_hidden_and_gate(x).chunk(2, -1)
        taken = gate.sigmoid()
        added = taken * g(hidden)
        h = sylvite.torch.linear_recurrence(1 - taken, added, 1, initial=prev_hidden)
        return self.to_out(h), h[:, -1:]


def mingru(ours: bool) -> Step:
    model, tokens = minLM(num_tokens=256, dim=512, depth=2), torch.randint(256, (BATCHES, 4, 513))
    for module in model.modules():
        if ours and isinstance(module, minGRU):
            module.__class__ = RecurrentGru
    return stepping(
        lambda number: model(tokens[number % BATCHES], return_loss=True),
        torch.optim.Adam(model.parameters(), lr=1e-4),
    )


def mambapy(ours: bool) -> Step:
    config = MambaConfig(d_model=128, n_layers=2)
    model = nn.Sequential(nn.Embedding(256, 128), Mamba(config), nn.Linear(128, 256))
    config.use_cuda = ours  # That is its switch for mamba_ssm's function, on any device.
    for layer in model[1].layers:
        layer.mixer.selective_scan_cuda = sylvite.torch.selective_scan
    tokens = torch.randint(256, (BATCHES, 4, 257))

    def loss_of(number: int) -> Tensor:
        own = tokens[number % BATCHES]
        return functional.cross_entropy(model(own[:, :-1]).flatten(0, 1), own[:, 1:].flatten())

    return stepping(loss_of, torch.optim.Adam(model.parameters(), lr=1e-3))


ROWS: dict[str, tuple[Program, float]] = {
    "train/minGRU-recurrence": (mingru, 2.7),
    "train/mambapy": (mambapy, 5),
}
