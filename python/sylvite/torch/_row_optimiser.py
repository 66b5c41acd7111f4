"""What the optimisers share: each parameter's step is one call of `update_rows`."""

from collections.abc import Callable
from itertools import chain
from math import inf, prod
from typing import Any, ClassVar

import torch
from torch import Tensor

from sylvite._errors import InvalidArgumentError, UnsupportedError
from sylvite._updates import RULES, Rule
from sylvite.torch._eager import eager_update
from sylvite.torch._modules import prefer_huge_pages
from sylvite.torch._private import rows_and_values
from sylvite.torch._sparse import summed_rows

Group = dict[str, Any]
State = dict[str, Any]
Options = tuple[int, float, tuple[float, ...], float, bool, bool]


def _state_type(weight: Tensor) -> torch.dtype:
    return torch.promote_types(weight.dtype, torch.float32)


def state_like(weight: Tensor, value: float, *, per_row: bool = False) -> Tensor:
    shape = weight.shape[:1] if per_row else weight.shape
    state = weight.new_empty(shape, dtype=_state_type(weight))
    prefer_huge_pages(state)
    return state.fill_(value)


def _as_rows(tensor: Tensor) -> Tensor:
    """A view if there is one, and otherwise a copy."""
    if tensor.dim() == 2:
        return tensor
    return tensor.reshape(prod(tensor.shape[:1]), prod(tensor.shape[1:]))


def _refuse_momentum(group: Group) -> None:
    if group.get("momentum"):
        raise InvalidArgumentError(
            f"momentum is {group['momentum']}, but it would move every row at every step: "
            "give those parameters to torch.optim.SGD"
        )


class RowOptimiser(torch.optim.Optimizer):
    rule: ClassVar[Rule]
    # What PyTorch's state dicts call those arguments of `update_rows`.
    squares: ClassVar[str | None] = None
    momentum: ClassVar[str | None] = None

    def _new_state(self, weight: Tensor, group: Group) -> State:
        raise NotImplementedError

    def _check(self, group: Group) -> None:
        for name in ("lr", "lr_decay", "weight_decay", "initial_accumulator_value", "eps"):
            if not 0 <= group.get(name, 0) < inf:
                raise ValueError(f"{name} is {group[name]}, but it must be finite and at least 0")
        if not all(0 <= beta < 1 for beta in group.get("betas", ())):
            raise ValueError(f"betas is {group['betas']}, but each must be at least 0 and below 1")
        _refuse_momentum(group)

    def add_param_group(self, param_group: Group) -> None:
        self._check(self.defaults | param_group)
        super().add_param_group(param_group)

    def _state_of(self, weight: Tensor, group: Group) -> State:
        state: State = self.state[weight]
        if "step" not in state:
            state |= self._new_state(weight, group)
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for group in state_dict["param_groups"]:
            self._check(group)
        own = [dict(group) for group in self.param_groups]
        super().load_state_dict(state_dict)
        # PyTorch's dicts lack some of our settings, and it rounds state to its parameter's type.
        for group, before in zip(self.param_groups, own, strict=True):
            group |= {name: value for name, value in before.items() if name not in group}
        saved_names = chain.from_iterable(each["params"] for each in state_dict["param_groups"])
        weights = chain.from_iterable(each["params"] for each in self.param_groups)
        for name, weight in zip(saved_names, weights, strict=True):
            for key, saved in state_dict["state"].get(name, {}).items():
                if isinstance(saved, Tensor):
                    place = () if key == "step" else (weight.device, _state_type(weight))
                    self.state[weight][key] = saved.to(*place, copy=True)

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        position = 0
        with torch.no_grad():
            for group in self.param_groups:
                # A scheduler may have set one. The library checks the other settings as it goes.
                _refuse_momentum(group)
                options = self._options(group)
                for weight in group["params"]:
                    # So that no two parameters round alike.
                    seed = hash((group["seed"], position := position + 1))
                    if (gradient := weight.grad) is not None:
                        self._step(weight, gradient, group, options, seed)
        return loss

    def _options(self, group: Group) -> Options:
        """Those of `eager_update` that a group's parameters share."""
        return (
            RULES[self.rule],
            float(group.get("eps", 0)),
            tuple(map(float, group.get("betas", (0, 0)))),
            float(group["weight_decay"]),
            bool(group["decoupled_weight_decay"]),
            bool(group["maximize"]),
        )

    def _step(
        self, weight: Tensor, gradient: Tensor, group: Group, options: Options, seed: int
    ) -> None:
        if gradient.is_sparse and gradient.sparse_dim() != 1:
            raise UnsupportedError(
                f"a gradient is sparse in {gradient.sparse_dim()} dimensions, and not only by rows"
            )
        state = self._state_of(weight, group)
        steps_taken = int(state["step"])
        changed: list[Any] = [
            weight,
            *(key and state[key] for key in (self.squares, self.momentum)),
        ]
        shaped: list[Any] = [
            each if each is None else self._shaped(each, gradient, is_state=each is not weight)
            for each in changed
        ]
        rate = float(group["lr"]) / (1 + steps_taken * group.get("lr_decay", 0))
        settings = rate, *options, steps_taken, seed

        def update(rows: Tensor | None, values: Tensor) -> None:
            if not eager_update(shaped, rows, self._shaped(values, gradient), *settings):
                raise UnsupportedError(
                    f"a {type(weight).__name__} of shape {tuple(weight.shape)} on {weight.device}, "
                    "or its gradient or state, is not a plain tensor that Sylvite may change: "
                    "give it to one of torch.optim's optimisers"
                )

        if not gradient.is_sparse:
            update(None, gradient)
        elif not gradient.is_cpu:
            update(*summed_rows(gradient))
        else:
            # Autograd drops the mark of a coalesced gradient, and a refused call changes nothing.
            try:
                update(*rows_and_values(gradient))
            except InvalidArgumentError:
                update(*summed_rows(gradient))
        for each, rows in zip(changed, shaped, strict=True):
            if rows is not each and rows.data_ptr() != each.data_ptr():
                each.copy_(rows.view_as(each))
        state["step"] = state["step"] + 1

    def _shaped(self, tensor: Tensor, gradient: Tensor, is_state: bool = False) -> Any:
        if self.rule == "rowwise_adagrad":
            return torch.atleast_1d(tensor) if is_state else _as_rows(tensor)
        # Rows of one element are slow, and only a sparse gradient needs them.
        return tensor[None] if tensor.dim() == 1 and not gradient.is_sparse else _as_rows(tensor)
