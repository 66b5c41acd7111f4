"""Sylvite on the CPU, through its Python module."""

from collections.abc import Callable
from enum import Enum
from functools import partial

import torch

from peers.binding import BagGradients, BagLookup, Call, ChangingFloat, ChangingIndices
from sylvite import _core


def converted(argument: object) -> object:
    match argument:
        case Enum():
            return getattr(_core, type(argument).__name__)[argument.name]
        case BagLookup():
            return _core.BagLookup(*map(converted, argument))
        case BagGradients():
            return _core.BagGradients(**converted_values(argument._asdict()))
        case list():
            return tuple(map(converted, argument))
        case torch.Tensor():
            return _core.borrow(argument, False)
    return argument


def converted_values(named: dict[str, object]) -> dict[str, object]:
    return {name: converted(value) for name, value in named.items()}


def next_value(argument: ChangingIndices | ChangingFloat) -> Callable[[], object]:
    if isinstance(argument, ChangingFloat):
        return argument.next
    sets, pick = list(map(converted, argument.sets)), argument.pick
    return lambda: sets[pick()]


class ModuleBinding:
    device = "cpu"

    def __init__(self, threads: int, avx2: bool = False) -> None:
        self.context = _core.Context(threads=threads, isa=_core.Isa["avx2" if avx2 else "best"])

    def scratch_bytes(self) -> int:
        return int(getattr(self.context, "_scratch_bytes"))  # noqa: B009 (not in the stubs)

    def last_kernel(self) -> str:
        return str(self.context.last_kernel)

    def function(self, operator: str, options: dict[str, object]) -> Callable[..., None]:
        """Takes the C function's arguments. The module wants a bag's as one object."""
        lookup, context = partial(_core.BagLookup, **options), self.context
        if operator == "embedding_bag":
            return lambda *args: _core.embedding_bag(lookup(*args[:3]), args[3], context)
        if operator == "embedding_bag_backward":
            backward = _core.embedding_bag_backward
            return lambda *args: backward(args[0], lookup(*args[1:4]), args[4], context)
        return partial(getattr(_core, operator), **options, context=context)

    def bind(self, operator: str, *arguments: object, **options: object) -> Call:
        function = self.function(operator, converted_values(options))
        values = list(map(converted, arguments))
        changes = [
            (i, next_value(each))
            for i, each in enumerate(arguments)
            if isinstance(each, ChangingIndices | ChangingFloat)
        ]

        if not changes:
            return partial(function, *values)

        def call() -> None:
            for i, change in changes:
                values[i] = change()
            function(*values)

        return call
