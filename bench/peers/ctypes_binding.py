"""Sylvite through a plain shared library, which serves any Python and any PyTorch.

Calls go to the legacy default stream, as PyTorch's do.
"""

from ctypes import (
    CDLL,
    Structure,
    byref,
    c_char_p,
    c_double,
    c_int32,
    c_int64,
    c_void_p,
    pointer,
    sizeof,
)
from enum import Enum
from pathlib import Path
from typing import Any

import torch

from peers import c_api
from peers.binding import BagGradients, Call, ChangingFloat, ChangingIndices

TYPE_CODES = {
    torch.int8: c_api.INT,
    torch.int32: c_api.INT,
    torch.int64: c_api.INT,
    torch.uint8: c_api.UINT,
    torch.bfloat16: c_api.BFLOAT,
    torch.complex64: c_api.COMPLEX,
}


class SylviteError(Exception):
    """A call returned a status other than SYLVITE_OK."""


def described(tensor: torch.Tensor) -> c_api.Tensor:
    description = c_api.Tensor(
        data=tensor.data_ptr(),
        device=(c_api.DEVICE_TYPES[tensor.device.type], tensor.device.index or 0),
        ndim=tensor.ndim,
        dtype=(TYPE_CODES.get(tensor.dtype, c_api.FLOAT), 8 * tensor.element_size(), 1),
        shape=(c_int64 * tensor.ndim)(*tensor.shape),
        strides=(c_int64 * tensor.ndim)(*tensor.stride()),
    )
    description.owner = tensor  # Keeps the memory alive.
    return description


def address(tensor: torch.Tensor | None) -> object:
    return None if tensor is None else pointer(described(tensor))


def sized(kind: type[Structure], *values: object, **fields: object) -> object:
    return byref(kind(sizeof(kind), *values, **fields))


def converted_options(operator: str, options: dict[str, object]) -> object:
    if not options:
        return None
    fields = {key: each.value if isinstance(each, Enum) else each for key, each in options.items()}
    if "padding_idx" in options:
        fields["has_padding_idx"] = True
    return sized(c_api.OPTIONS[operator], **fields)


class Arguments:
    """The C arguments of a call, and the steps that change some of them before each call."""

    def __init__(self, arguments: tuple[object, ...]) -> None:
        self.values: list[object] = []
        self.changes: list[Call] = []
        for argument in arguments:
            self.add(argument)

    def add(self, argument: Any) -> None:
        match argument:
            case Enum():
                self.values.append(c_int32(argument.value))
            case int():
                self.values.append(c_int64(argument))
            case float():
                self.values.append(c_double(argument))
            case BagGradients():
                self.values.append(sized(c_api.BagGradients, *map(address, argument)))
            case list():
                lookups = (c_api.BagLookup(*map(address, lookup)) for lookup in argument)
                self.values += (c_api.BagLookup * len(argument))(*lookups), c_int64(len(argument))
            case ChangingIndices(sets, pick):
                indices, step = described(sets[0]), sets[0].nbytes
                self.values.append(byref(indices))
                self.changes.append(lambda: setattr(indices, "byte_offset", pick() * step))
            case ChangingFloat(next_value):
                number = c_double()
                self.values.append(number)
                self.changes.append(lambda: setattr(number, "value", next_value()))
            case _:
                self.values.append(byref(described(argument)))


class CtypesBinding:
    def __init__(self, library: Path, device: str) -> None:
        self.device = device
        self.library = CDLL(str(library.resolve()))
        self.library.sylvite_last_error.restype = c_char_p
        self.library.sylvite_context_last_kernel.restype = c_char_p
        self.context = c_void_p()
        options = sized(c_api.ContextOptions, device=(c_api.DEVICE_TYPES[device], 0))
        if self.library.sylvite_context_create(options, byref(self.context)):
            raise self.last_error()

    def last_error(self) -> SylviteError:
        return SylviteError(self.library.sylvite_last_error().decode())

    def last_kernel(self) -> str:
        return str(self.library.sylvite_context_last_kernel(self.context).decode())

    def bind(self, operator: str, *arguments: object, **options: object) -> Call:
        function = self.library[f"sylvite_{operator}"]
        converted = Arguments(arguments)
        values = self.context, *converted.values, converted_options(operator, options)

        def call() -> None:
            for change in converted.changes:
                change()
            if function(*values):
                raise self.last_error()

        return call
