"""Checks the arguments that are not arrays. `_core` would refuse them without naming them."""

from collections.abc import Mapping
from operator import index
from typing import Any, TypeVar

Choice = TypeVar("Choice")


def integer(name: str, value: Any, bits: int = 64) -> int:
    try:
        number = index(value)
    except TypeError:
        raise TypeError(f"{name} is a {type(value).__name__}, not an integer") from None
    if number >> (bits - 1) not in (0, -1):
        raise ValueError(f"{name} does not fit in {bits} bits")
    return number


def real(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):  # Unlike `float`, this refuses strings.
        raise TypeError(f"{name} is a {type(value).__name__}, not a number")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} does not fit in a float64") from None


def one_of(name: str, value: object, choices: Mapping[str, Choice]) -> Choice:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} is {value!r}, but it must be one of {', '.join(choices)}")
    return choices[value]
