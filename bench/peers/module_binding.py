"""Sylvite on the CPU, through its Python module."""

from collections.abc import Callable
from enum import Enum
from functools import partial

import torch

from peers.binding import BagGradients, BagLookup, Call, ChangingFloat, ChangingIndices
from peers.contest import in_numpy
from sylvite import _core


def converted(argument: object) -> object:
    """Shares a tensor's memory. PyTorch's `__dlpack__` takes microseconds; NumPy's does not."""
    match argument:
        case Enum():
            return getattr(_core, type(argument).__name__)[argument.name]
        case BagLookup():
            return _core.BagLookup(*map(converted, argument))
        case BagGradients():
            return _core.BagGradients(**converted_values(argument._asdict()))
        case list():
            return list(map(converted, argument))
        case torch.Tensor() as tensor if in_numpy(tensor):
            return tensor.numpy()
    return argument


def converted_values(named: dict[str, object]) -> dict[str, object]:
    return {name: converted(value) for name, value in named.items()}


def next_value(argument: ChangingIndices | ChangingFloat) -> Callable[[], object]:
    if isinstance(argument, ChangingFloat):
        return argument.next
    sets, pick = list(argument.sets.numpy()), argument.pick
    return lambda: sets[pick()]


class ModuleBinding:
    device = "cpu"

    def __init__(self, threads: int) -> None:
        self.context = _core.Context(threads=threads)

    def last_kernel(self) -> str:
        return str(self.context.last_kernel)

    def bind(self, operator: str, *arguments: object, **options: object) -> Call:
        keywords = converted_values(options)
        function = partial(getattr(_core, operator), **keywords, context=self.context)
        values = list(map(converted, arguments))
        changes = [
            (i, next_value(each))
            for i, each in enumerate(arguments)
            if isinstance(each, ChangingIndices | ChangingFloat)
        ]

        def call() -> None:
            for i, change in changes:
                values[i] = change()
            function(*values)

        return call
