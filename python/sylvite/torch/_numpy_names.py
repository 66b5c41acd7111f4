"""PyTorch's built-in functions also take their arguments under NumPy's names, such as `axis`.

A wrapper that renamed them would add a tenth to a small call. So a function's leading parameters
default to MISSING, and it takes the other names as `**numpy_names`.
"""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any, TypeVar

MISSING: Any = object()
OUR_NAMES = {"axis": "dim", "a": "input", "x": "input", "x1": "input", "x2": "other"}

Function = TypeVar("Function", bound=Callable[..., Any])


def renamed(function: str, numpy_names: dict[str, Any], **given: Any) -> list[Any]:
    """The values of the parameters in `given`. Raises what Python would for a wrong call."""
    for name, value in numpy_names.items():
        if (ours := OUR_NAMES.get(name, name)) not in given:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
        if given[ours] is not MISSING:
            raise TypeError(f"{function}() got {ours!r} twice, once as {name!r}")
        given[ours] = value
    for name, value in given.items():
        if value is MISSING:
            raise TypeError(f"{function}() is missing the argument {name!r}")
    return list(given.values())


def with_plain_signature(function: Function) -> Function:
    """`help` and `inspect` then show the parameters as PyTorch's manual does."""
    whole = signature(function)
    plain = [
        each.replace(default=Parameter.empty) if each.default is MISSING else each
        for each in whole.parameters.values()
        if each.kind != Parameter.VAR_KEYWORD
    ]
    vars(function)["__signature__"] = whole.replace(parameters=plain)
    return function
