"""Mamba's selective scan, and its gradients. The arguments are those of `mamba_ssm`'s."""

from collections.abc import Iterable
from typing import Any

from sylvite import _core
from sylvite._arrays import Array, Call, read_all
from sylvite._context import Context
from sylvite._shapes import Shape, Symbols

NEEDED = ("u", "delta", "A", "B", "C")
OPTIONAL = ("D", "z", "delta_bias", "initial_state")


def _read(reader: Call[Any] | Symbols, *inputs: object) -> tuple[object, ...]:
    optional = dict(zip(OPTIONAL, inputs[len(NEEDED) :], strict=True))
    return read_all(reader, dict(zip(NEEDED, inputs, strict=False)), **optional)


def selective_scan(
    u: Array,
    delta: object,
    A: object,
    B: object,
    C: object,
    D: object = None,
    z: object = None,
    delta_bias: object = None,
    delta_softplus: bool = False,
    return_last_state: bool = False,
    *,
    initial_state: object = None,
    out: Array | None = None,
    context: Context | None = None,
) -> Array | tuple[Array, Array]:
    """With d = delta + delta_bias, through softplus if asked, each channel follows

        h[t] = exp(d[t] * A) * h[t - 1] + d[t] * B[t] * u[t]
        out[t] = (dot(C[t], h[t]) + D * u[t]) * silu(z[t])

    u, delta and z are (batch, channels, length), and A is (channels, N). B and C are
    (batch, N, length) or (batch, groups, N, length). The states are (batch, channels, N).
    """
    call = Call(u, context)
    inputs = _read(call, u, delta, A, B, C, D, z, delta_bias, initial_state)
    of_out, of_state = _core.selective_scan_shape(inputs)
    result, written = call.output(of_out) if out is None else (out, call.write("out", out))
    state, written_state = call.output(of_state) if return_last_state else (None, None)
    _core.selective_scan(inputs, bool(delta_softplus), written, written_state, call.runner)
    return (call.result(result), call.result(state)) if return_last_state else call.result(result)


def selective_scan_shape(
    u: object,
    delta: object,
    A: object,
    B: object,
    C: object,
    D: object = None,
    z: object = None,
    delta_bias: object = None,
    *,
    initial_state: object = None,
) -> tuple[Shape, Shape]:
    """Those of the output, and of the last state."""
    symbols = Symbols()
    inputs = _read(symbols, u, delta, A, B, C, D, z, delta_bias, initial_state)
    of_out, of_state = _core.selective_scan_shape(inputs)
    return symbols.shape(of_out), symbols.shape(of_state)


def selective_scan_backward(
    grad_out: Array,
    u: object,
    delta: object,
    A: object,
    B: object,
    C: object,
    D: object = None,
    z: object = None,
    delta_bias: object = None,
    delta_softplus: bool = False,
    *,
    initial_state: object = None,
    grad_last_state: object = None,
    of: Iterable[str] | None = None,
    context: Context | None = None,
) -> dict[str, Array]:
    """The gradient of each input that is given, by its name, or only of those that `of` lists."""
    call = Call(grad_out, context)
    incoming = read_all(call, {"grad_out": grad_out}, grad_last_state=grad_last_state)
    operands = *incoming, _read(call, u, delta, A, B, C, D, z, delta_bias, initial_state)
    shapes = _core.selective_scan_backward_shape(*operands)
    return call.gradients(
        _core.selective_scan_backward, shapes, (*operands, bool(delta_softplus)), of
    )


def selective_scan_backward_shape(
    grad_out: object,
    u: object,
    delta: object,
    A: object,
    B: object,
    C: object,
    D: object = None,
    z: object = None,
    delta_bias: object = None,
    *,
    initial_state: object = None,
    grad_last_state: object = None,
) -> dict[str, Shape]:
    symbols = Symbols()
    incoming = read_all(symbols, {"grad_out": grad_out}, grad_last_state=grad_last_state)
    inputs = _read(symbols, u, delta, A, B, C, D, z, delta_bias, initial_state)
    inferred = _core.selective_scan_backward_shape(*incoming, inputs)
    return {name: symbols.shape(each) for name, each in inferred.items()}
