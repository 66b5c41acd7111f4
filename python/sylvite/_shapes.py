"""Sizes and types without data, as the shape functions take and give them."""

from typing import Any, NamedTuple

from sylvite import _core
from sylvite._arguments import integer
from sylvite._errors import UnsupportedError

TypeCode = tuple[int, int]  # DLPack's code, and the bits.
Inferred = tuple[tuple[int, ...], TypeCode]

TYPE_CODES: dict[str, TypeCode] = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "complex64": (5, 64),
    "complex128": (5, 128),
    "bool": (6, 8),
}
TYPE_NAMES = {code: name for name, code in TYPE_CODES.items()}
UNKNOWN_SIZE = -1


class Shape(NamedTuple):
    """A size is a number, a string as a symbol, or None if it is unknown."""

    shape: tuple[int | str | None, ...]
    dtype: str


def type_code(dtype: object) -> TypeCode:
    """From a name such as "float32", or any framework's dtype."""
    name = getattr(dtype, "__name__", None) or str(dtype).rpartition(".")[2]
    if name not in TYPE_CODES:
        raise UnsupportedError(f"Sylvite has no type {name}")
    return TYPE_CODES[name]


class Symbols:
    """Numbers the symbols of one call for the C API, and names them again in its answer."""

    def __init__(self) -> None:
        self._names: list[str | None] = [None]

    def read(self, name: str, shaped: Any, *, needs_data: bool = False) -> _core.Array:
        if not (hasattr(shaped, "shape") and hasattr(shaped, "dtype")):
            raise TypeError(f"{name} is a {type(shaped).__name__}, not an array or a sylvite.Shape")
        sizes = [self._number(name, size) for size in shaped.shape]
        return _core.describe(sizes, type_code(shaped.dtype))

    write = read

    def shape(self, inferred: Inferred) -> Shape:
        sizes, code = inferred
        named = (size if size >= 0 else self._names[UNKNOWN_SIZE - size] for size in sizes)
        return Shape(tuple(named), TYPE_NAMES[code])

    def _number(self, name: str, size: int | str | None) -> int:
        if size is None or isinstance(size, str):
            if size not in self._names:
                self._names.append(size)
            return UNKNOWN_SIZE - self._names.index(size)
        if (number := integer(f"a size of {name}", size)) < 0:
            raise ValueError(f"{name} has size {size}; an unknown size is written None")
        return number
