"""The optimisers' rules and arguments. Groups hold PyTorch's keys too, so that its classes can load
our state dicts."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from sylvite._updates import Rule
from sylvite.torch._row_optimiser import Group, RowOptimiser, State, state_like

UNFUSED = {"foreach": None, "differentiable": False, "fused": None}


def _common(
    lr: float | Tensor, weight_decay: float, decoupled: bool, maximize: bool, seed: int
) -> Group:
    decay = {"weight_decay": weight_decay, "decoupled_weight_decay": decoupled}
    return {"lr": lr, **decay, "maximize": maximize, "seed": seed}


class SGD(RowOptimiser):
    """`torch.optim.SGD` without momentum. `seed` decides how 16-bit weights are rounded."""

    rule: ClassVar[Rule] = "sgd"

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        *,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        maximize: bool = False,
        seed: int = 0,
    ) -> None:
        common = _common(lr, weight_decay, decoupled_weight_decay, maximize, seed)
        super().__init__(
            params, common | UNFUSED | {"momentum": momentum, "dampening": 0, "nesterov": False}
        )

    def _new_state(self, weight: Tensor, group: Group) -> State:
        return {"step": 0}


class Adagrad(RowOptimiser):
    """`torch.optim.Adagrad`. `seed` decides how 16-bit weights are rounded."""

    rule: ClassVar[Rule] = "adagrad"
    squares = "sum"

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        *,
        decoupled_weight_decay: bool = False,
        maximize: bool = False,
        seed: int = 0,
    ) -> None:
        common = _common(lr, weight_decay, decoupled_weight_decay, maximize, seed)
        own = {"lr_decay": lr_decay, "initial_accumulator_value": initial_accumulator_value}
        super().__init__(params, common | UNFUSED | own | {"eps": eps})

    def add_param_group(self, param_group: Group) -> None:
        super().add_param_group(param_group)
        group = self.param_groups[-1]
        for weight in group["params"]:  # As PyTorch's does, so a checkpoint has room to load into.
            self._state_of(weight, group)

    def _new_state(self, weight: Tensor, group: Group) -> State:
        per_row = self.rule == "rowwise_adagrad"
        sums = state_like(weight, group["initial_accumulator_value"], per_row=per_row)
        return {"step": torch.zeros((), device="cpu"), "sum": sums}


class RowwiseAdagrad(Adagrad):
    """Adagrad with one number of state for each row, which gains the mean of the row's squares.

    It is FBGEMM's exact row-wise Adagrad. A parameter's rows lie along its first dimension.
    """

    rule: ClassVar[Rule] = "rowwise_adagrad"


class SparseAdam(RowOptimiser):
    """`torch.optim.SparseAdam`. A dense gradient touches every row."""

    rule: ClassVar[Rule] = "adam"
    squares, momentum = "exp_avg_sq", "exp_avg"

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
        *,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        seed: int = 0,
    ) -> None:
        common = _common(lr, weight_decay, decoupled_weight_decay, maximize, seed)
        super().__init__(params, common | {"betas": betas, "eps": eps})

    def _new_state(self, weight: Tensor, group: Group) -> State:
        return {"step": 0, "exp_avg": state_like(weight, 0), "exp_avg_sq": state_like(weight, 0)}
