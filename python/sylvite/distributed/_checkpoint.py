"""A model and its optimisers as one entry of a `torch.distributed.checkpoint`.

A checkpoint takes plain tensors for copies of each other, and keeps only one rank's. An optimiser's
state for a sharded table differs on each, so it goes in as a DTensor, as the table itself does.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    set_model_state_dict,
)
from torch.distributed.tensor import DTensor
from torch.optim import Optimizer, SparseAdam

from sylvite._errors import InvalidArgumentError, UnsupportedError
from sylvite.distributed._exchange import from_each_rank
from sylvite.distributed._module import ShardedEmbeddingBag, tables_by_weight

State = dict[str, Any]


def _parameters(optimiser: Optimizer) -> list[Tensor]:
    """In the order by which its state dict numbers them."""
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]


def _zero_gradient(parameter: Tensor, sparse: bool) -> Tensor:
    if not sparse:
        return torch.zeros_like(parameter)
    rows = torch.zeros(1, 0, dtype=torch.int64, device=parameter.device)
    values = parameter.new_zeros(0, *parameter.shape[1:])
    return torch.sparse_coo_tensor(rows, values, parameter.shape, check_invariants=False)


def _placeholders(optimiser: Optimizer, sparse_tables: set[Tensor]) -> dict[Tensor, State]:
    """A checkpoint loads only into tensors that exist, and most optimisers make theirs in the first
    step. So the parameters that have none take a step of zero, whose state is then removed."""
    parameters = _parameters(optimiser)
    new = {each for each in parameters if each.requires_grad and not optimiser.state.get(each)}
    if not new:
        return {}
    gradients = [each.grad for each in parameters]
    groups = [dict(group) for group in optimiser.param_groups]
    try:
        for each in parameters:
            sparse = isinstance(optimiser, SparseAdam) or each in sparse_tables
            each.grad = _zero_gradient(each, sparse) if each in new else None
        for group in optimiser.param_groups:
            if "lr" in group:
                group["lr"] = group["lr"] * 0
        optimiser.step()
    finally:
        for each, gradient in zip(parameters, gradients, strict=True):
            each.grad = gradient
        for group, before in zip(optimiser.param_groups, groups, strict=True):
            group.update(before)
    return {each: optimiser.state.pop(each, {}) for each in new}


def _to_save(name: str, value: Any, table: ShardedEmbeddingBag | None) -> Any:
    if not isinstance(value, Tensor) or value.dim() == 0:
        return value
    value = value.to_dense() if value.is_sparse else value  # Momentum, from sparse gradients.
    if table is None or table._owner is not None:
        return value
    if len(value) != len(table.weight):
        raise UnsupportedError(
            f"the optimiser's {name} for a sharded table is {tuple(value.shape)}, but only state "
            "that has a row for each of the table's can be saved"
        )
    return table.as_dtensor(value)


def _stepped(optimiser: Optimizer, tables: dict[Tensor, ShardedEmbeddingBag]) -> list[int]:
    """The parameters that have state. Of a whole table, only its owner can tell."""
    parameters = _parameters(optimiser)
    flags = [bool(optimiser.state.get(each)) for each in parameters]
    whole = [
        tables[each] for each in parameters if each in tables and tables[each]._owner is not None
    ]
    for table in {id(each.process_group): each for each in whole}.values():
        own = torch.tensor(flags, dtype=torch.uint8, device=table.weight.device)
        flags = from_each_rank(table.process_group, own).any(0).tolist()
    return [i for i, flag in enumerate(flags) if flag]


class TrainingState:
    """Give it to `torch.distributed.checkpoint.save` or `load`, as a value of the dict.

    It loads onto any number of ranks, and under either wrapper or none. The optimisers must be of
    the same kinds, with their parameters in the same order and the same ones frozen.
    """

    def __init__(self, model: nn.Module, *optimisers: Optimizer) -> None:
        for optimiser in optimisers:
            if not isinstance(optimiser, Optimizer):
                raise TypeError(f"an optimiser is a {type(optimiser).__name__}, not an Optimizer")
        self._model, self._optimisers = model, optimisers

    def state_dict(self) -> State:
        optimisers = {str(i): self._state_of(each) for i, each in enumerate(self._optimisers)}
        return {"model": get_model_state_dict(self._model), "optimisers": optimisers}

    def load_state_dict(self, state_dict: State) -> None:
        # A whole table is in its owner's state dict alone.
        is_whole = not any(each._is_elsewhere() for each in tables_by_weight(self._model).values())
        options = StateDictOptions(strict=is_whole)
        set_model_state_dict(self._model, state_dict["model"], options=options)
        for i, optimiser in enumerate(self._optimisers):
            self._load(optimiser, state_dict["optimisers"][str(i)])

    def _state_of(self, optimiser: Optimizer) -> State:
        if not set(_parameters(optimiser)) <= set(self._model.parameters()):
            raise InvalidArgumentError("an optimiser has a parameter that is not in the model")
        tables = tables_by_weight(self._model)
        placeholders = _placeholders(optimiser, {w for w, table in tables.items() if table.sparse})
        own = optimiser.state_dict()
        state = {
            str(i): {
                name: _to_save(name, value, tables.get(each))
                for name, value in (own["state"].get(i) or placeholders.get(each, {})).items()
            }
            for i, each in enumerate(_parameters(optimiser))
            if not (each in tables and tables[each]._is_elsewhere())
        }
        stepped = _stepped(optimiser, tables)
        return {"state": state, "stepped": stepped, "param_groups": own["param_groups"]}

    def _load(self, optimiser: Optimizer, saved: State) -> None:
        tables, parameters = tables_by_weight(self._model), _parameters(optimiser)
        elsewhere = {
            i
            for i, each in enumerate(parameters)
            if each in tables and tables[each]._is_elsewhere()
        }
        stepped = [i for i in saved["stepped"] if i not in elsewhere]
        if lost := [i for i in stepped if not saved["state"].get(str(i))]:
            raise InvalidArgumentError(
                f"the optimiser's parameter {lost[0]} has saved state, but is frozen: unfreeze it "
                "before you load"
            )

        def local(i: int, value: Any) -> Any:
            is_rows = parameters[i] in tables and isinstance(value, DTensor)
            return value.to_local() if is_rows else value

        state = {
            i: {name: local(i, value) for name, value in saved["state"][str(i)].items()}
            for i in stepped
        }
        state |= {
            i: optimiser.state[parameters[i]]
            for i in elsewhere
            if optimiser.state.get(parameters[i])
        }
        optimiser.load_state_dict({"state": state, "param_groups": saved["param_groups"]})
