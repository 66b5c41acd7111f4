"""Fit a Cox proportional hazards model, and check it against scikit-survival's.

The data is `flchain`, which scikit-survival ships: serum free light chains and mortality among
7874 people (Dispenzieri et al., Mayo Clinic Proceedings, 2012).
"""

import timeit
from collections.abc import Callable

import numpy as np
import torch
from sksurv.datasets import load_flchain
from sksurv.linear_model import CoxPHSurvivalAnalysis
from torch import Tensor

import sylvite.torch

TOLERANCE = 1e-6
Operator = Callable[..., Tensor]


def fit(
    features: Tensor, days: Tensor, died: Tensor, matmul: Operator, logcumsumexp: Operator
) -> Tensor:
    # From the longest follow-up to the shortest, those still at risk at a death are a prefix. It
    # takes in everyone with the same time, which is Breslow's rule for ties.
    days, order = days.sort(descending=True)
    scales = features.std(0)
    features, died = ((features - features.mean(0)) / scales)[order], died[order]
    last_at_risk = torch.searchsorted(-days, -days[died], right=True) - 1

    coefficients = features.new_zeros(features.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [coefficients],
        max_iter=100,
        tolerance_grad=1e-8,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        risks = matmul(features, coefficients)
        value = (logcumsumexp(risks, 0)[last_at_risk] - risks[died]).mean()
        value.backward()
        return value

    optimiser.step(loss)
    return coefficients.detach() / scales


def main() -> None:
    people, outcomes = load_flchain()
    table = people[["age", "kappa", "lambda"]].assign(
        male=people["sex"] == "M", mgus=people["mgus"] == "yes"
    )
    features = table.to_numpy(np.float64)
    expected = CoxPHSurvivalAnalysis(ties="breslow").fit(features, outcomes).coef_
    data = [torch.tensor(each.copy()) for each in (features, outcomes["futime"], outcomes["death"])]

    def with_sylvite() -> Tensor:
        return fit(data[0], data[1], data[2], sylvite.torch.matmul, sylvite.torch.logcumsumexp)

    def with_pytorch() -> Tensor:
        return fit(data[0], data[1], data[2], torch.matmul, torch.logcumsumexp)

    found = with_sylvite().numpy()
    print(f"{'':8}{'Sylvite':>12}{'scikit-survival':>17}")
    for name, ours, theirs in zip(table.columns, found, expected, strict=True):
        print(f"{name:8}{ours:12.7f}{theirs:17.7f}")
    if not np.abs(found - expected).max() < TOLERANCE:
        raise SystemExit(f"cox: the coefficients differ by more than {TOLERANCE}")

    turns = [
        [timeit.timeit(each, number=1) for each in (with_sylvite, with_pytorch)] for _ in range(9)
    ]
    ours, theirs = 1e3 * np.median(turns, 0)
    print(
        f"A whole fit: Sylvite {ours:.1f} ms, stock PyTorch {theirs:.1f} ms, {theirs / ours:.2f}x"
    )


if __name__ == "__main__":
    main()
