"""Every private name of PyTorch's that Sylvite uses, each with a way to do without it.

Any release of PyTorch may drop one. Calls then take a slower way, and give the same results.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from inspect import isfunction
from pkgutil import resolve_name
from typing import Any

import torch
from torch import Tensor

LOOKED_FOR: list[str] = []  # The tests hide each of these in turn.


def _find(path: str, otherwise: Any = None) -> Any:
    LOOKED_FOR.append(path)
    try:
        return resolve_name(path)
    except (ImportError, AttributeError):
        return otherwise


def _flag(module: str, name: str, quiet: object) -> tuple[dict[str, Any], str, object]:
    return ({} if _find(f"{module}:{name}") is None else vars(resolve_name(module))), name, quiet


# ---- What may have to see a call. Without one of these, every call goes through the dispatcher.

_is_tracing = _find("torch._C:_is_tracing")
_transforms_are_active = _find("torch._C:_are_functorch_transforms_active")
WATCHERS: list[Callable[[], object]] = [
    watcher or (lambda: True)
    for watcher in (
        _find("torch._C:_is_torch_function_mode_enabled"),
        _find("torch._C:_len_torch_dispatch_stack"),
        _transforms_are_active,
        _is_tracing,
    )
]
# A module's variables, the name of one, and its value while nothing is watching.
DUAL_LEVEL = _flag("torch.autograd.forward_ad", "_current_level", -1)
PROFILER = _flag("torch.autograd.profiler", "_is_profiler_enabled", False)


def may_have_tangents() -> bool:
    variables, name, quiet = DUAL_LEVEL
    return variables.get(name) != quiet


is_tracing: Callable[[], bool] = _is_tracing or (lambda: False)
transforms_are_active: Callable[[], bool] = _transforms_are_active or (lambda: False)


# ---- What an autograd kernel needs to be like a built-in operator's. Without one of these, its
# nodes are those of a public `autograd.Function`. Neither tracers nor torch.func can follow them,
# so `sylvite.torch` gives such calls to PyTorch's operators.

_single_level_function = _find("torch.autograd.function:_SingleLevelFunction")
_allow_single_level = _find("torch._functorch.utils:enable_single_level_autograd_function")
_below_autograd = _find("torch._C:_AutoDispatchBelowAutograd")
_tangents_are_on = _find("torch._C:_is_fwd_grad_enabled")
_set_tangents = _find("torch.autograd.forward_ad:_set_fwd_grad_enabled")
_compiled_autograd_key = _find("torch.autograd:Function._compiled_autograd_key")
CAN_REDISPATCH = None not in (
    _single_level_function,
    _allow_single_level,
    _below_autograd,
    _tangents_are_on,
    _set_tangents,
    _compiled_autograd_key,
    _transforms_are_active,
)


def node_type(name: str, forward: Callable[..., Any], backward: Callable[..., Any]) -> Any:
    # Compiled autograd needs a plain function, and a key.
    plain = backward if isfunction(backward) else lambda *args: backward(*args)  # noqa: PLW0108
    methods: dict[str, Any] = {"forward": staticmethod(forward), "backward": staticmethod(plain)}
    if not CAN_REDISPATCH:
        return type(name, (torch.autograd.Function,), methods)
    methods["_compiled_autograd_key"] = staticmethod(_compiled_autograd_key)
    return type(name, (_single_level_function,), methods)


def apply_node(node: Any, *args: Any) -> Any:
    with _allow_single_level() if CAN_REDISPATCH and transforms_are_active() else nullcontext():
        return node.apply(*args)


def autograd_modes() -> tuple[bool, bool]:
    return torch.is_grad_enabled(), CAN_REDISPATCH and _tangents_are_on()


def below_autograd(op: Any, args: tuple[Any, ...], modes: tuple[bool, bool] | None = None) -> Any:
    """Goes on to the rest of the dispatcher, if need be with the `autograd_modes` given."""
    if modes is None:
        with _below_autograd():
            return op(*args)
    with torch.set_grad_enabled(modes[0]), _set_tangents(modes[1]), _below_autograd():
        return op(*args)


# ---- The rest stand alone.

# The tensors that tracers pass. Without one of these types, its calls go to PyTorch's operators.
_fake = _find("torch._subclasses.fake_tensor:FakeTensor")
_functional = _find("torch._subclasses.functional_tensor:FunctionalTensor")
TRACED_TYPES: tuple[type, ...] = (_fake, _functional) if _fake and _functional else ()
CAN_BE_TRACED = CAN_REDISPATCH and bool(TRACED_TYPES)

# The public form imports the compiler, which takes seconds.
hide_from_dynamo: Callable[[Any], Any] = _find("torch:_disable_dynamo", torch.compiler.disable)

# It takes a tuple of tensors. The public form is this one behind a Python function.
increment_version = _find("torch._C:_increment_version", torch.autograd.graph.increment_version)

is_any_autocast_enabled: Callable[[], bool] = _find(
    "torch._C:_is_any_autocast_enabled",
    lambda: torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda"),
)

statically_known_true: Callable[[Any], bool] = _find(
    "torch.fx.experimental.symbolic_shapes:statically_known_true",
    lambda condition: condition is True,
)


def _check_now(condition: Any, message: Callable[[], str]) -> None:
    if not condition:
        raise RuntimeError(message())


# Unlike an `if`, this can leave a condition on a size that depends on data until the program runs.
check: Callable[[Any, Callable[[], str]], None] = _find("torch:_check", _check_now)

_key_set = _find("torch._C:DispatchKeySet")
_keys = _find("torch._C:DispatchKey")
_excluding = _find("torch._C:_ExcludeDispatchKeyGuard")


def dispatch_keys(key: str) -> Any:
    """The set of that one key. Without it, a kernel has to be given each call's own."""
    return None if None in (_key_set, _keys) else _key_set(getattr(_keys, key))


def without_autocast(device: str) -> Callable[[], AbstractContextManager[Any]]:
    """Makes a context for the rest of an autocast kernel."""
    if None in (_key_set, _keys, _excluding):
        return lambda: torch.autocast(device, enabled=False)
    keys = _key_set(getattr(_keys, f"Autocast{device.upper()}"))
    return lambda: _excluding(keys)


# Without these a sparse gradient is not marked as coalesced, and optimisers sort it again.
_queue_callback = _find("torch.autograd:Variable._execution_engine.queue_callback")
_indices = _find("torch:Tensor._indices")
_values = _find("torch:Tensor._values")
_set_coalesced = _find("torch:Tensor._coalesced_")


def after_backward(callback: Callable[[], None]) -> None:
    if _queue_callback is not None:
        _queue_callback(callback)


def rows_and_values(sparse: Tensor) -> tuple[Tensor, Tensor]:
    """As they are stored, so a row may repeat. The public way sorts them first."""
    if _indices is not None and _values is not None:
        return _indices(sparse)[0], _values(sparse)
    coalesced = sparse.coalesce()
    return coalesced.indices()[0], coalesced.values()


def mark_if_coalesced(
    gradients: list[Tensor], are_rising: Callable[[list[Tensor]], list[bool]]
) -> None:
    if _indices is not None and _set_coalesced is not None:
        verdicts = are_rising([_indices(each)[0] for each in gradients])
        for sparse, is_coalesced in zip(gradients, verdicts, strict=True):
            _set_coalesced(sparse, is_coalesced)


class HasOwnStateDict(torch.nn.Module):
    """A module that edits its entries of a state dict. The public way is hooks, but a pickled
    module would hold those by name, and one from a release that had none would be left without."""

    def _after_save(self, state: dict[str, Any], prefix: str) -> None:
        raise NotImplementedError

    def _before_load(self, state: dict[str, Any], prefix: str) -> None:
        raise NotImplementedError

    if _find("torch.nn:Module._save_to_state_dict") and _find(
        "torch.nn:Module._load_from_state_dict"
    ):

        def _save_to_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
            super()._save_to_state_dict(state, prefix, *rest)
            self._after_save(state, prefix)

        def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
            self._before_load(state, prefix)
            super()._load_from_state_dict(state, prefix, *rest)

    else:

        def __init__(self) -> None:
            super().__init__()
            self.register_state_dict_post_hook(
                lambda module, *given: module._after_save(*given[:2])
            )
            self.register_load_state_dict_pre_hook(
                lambda module, *given: module._before_load(*given[:2])
            )
