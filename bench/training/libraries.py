"""Models from PyPI, with their source unchanged. Only `accelerate` brings them to Sylvite."""

import warnings

import torch
from minGRU_pytorch.minLM import minLM
from model2vec.train import StaticModelForClassification
from model2vec.train.dataset import TokenBatch
from sksurv.datasets import load_flchain
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from torch import Tensor, nn
from torch.nn import functional
from torchsurv.loss.cox import neg_partial_log_likelihood

from training.dlrm import BATCHES, zipf
from training.race import Program, Step, stepping


def mingru(_ours: bool) -> Step:
    model, tokens = minLM(num_tokens=256, dim=512, depth=2), torch.randint(256, (BATCHES, 4, 513))
    return stepping(
        lambda number: model(tokens[number % BATCHES], return_loss=True),
        torch.optim.Adam(model.parameters(), lr=1e-4),
    )


def torchsurv(_ours: bool) -> Step:
    """A small network under Cox's loss, on the `flchain` data that scikit-survival ships."""
    warnings.filterwarnings("ignore", "Ties in `time`")
    table, outcomes = load_flchain()
    features = torch.tensor(table[["age", "kappa", "lambda"]].to_numpy(), dtype=torch.float32)
    features = (features - features.mean(0)) / features.std(0)
    died, days = torch.tensor(outcomes["death"].copy()), torch.tensor(outcomes["futime"].copy()) + 1
    batches = torch.randperm(len(days))[: 60 * 128].view(60, 128)
    model = nn.Sequential(
        nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 1)
    )

    def loss_of(number: int) -> Tensor:
        own = batches[number % len(batches)]
        loss: Tensor = neg_partial_log_likelihood(
            model(features[own]), died[own], days[own].float()
        )
        return loss

    return stepping(loss_of, torch.optim.Adam(model.parameters()))


def model2vec(_ours: bool) -> Step:
    """Its trainable classifier, at the size of potion-base-8M, on 256 texts of about 50 tokens."""
    rows, texts = 29528, 256
    tokenizer = Tokenizer(WordLevel({str(i): i for i in range(rows)}, "0"))
    model = StaticModelForClassification(
        vectors=torch.randn(rows, 256), tokenizer=tokenizer, freeze_weights=False
    )
    model.out_dim = 2
    model._head = model.construct_head()
    lengths, labels = torch.randint(10, 90, (BATCHES, texts)), torch.randint(2, (BATCHES, texts))
    batches = [TokenBatch.from_lengths(zipf(rows, int(each.sum())), each) for each in lengths]
    return stepping(
        lambda n: functional.cross_entropy(model(batches[n % BATCHES]), labels[n % BATCHES]),
        torch.optim.Adam(each for each in model.parameters() if each.requires_grad),
    )


ROWS: dict[str, tuple[Program, float]] = {
    "train/minGRU-pytorch": (mingru, 2.1),
    "train/torchsurv": (torchsurv, 0.97),
    "train/model2vec": (model2vec, 0.97),
}
