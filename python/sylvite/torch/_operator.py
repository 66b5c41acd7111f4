"""Registers operators with PyTorch's dispatcher, with all that its own operators have.

`torch.library.register_autograd` is not enough: it drops forward-mode tangents without a word, and
cannot run under `torch.func`. So the autograd kernel here does what a built-in operator's does.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.autograd.forward_ad import make_dual, unpack_dual

import sylvite
from sylvite.torch import _private
from sylvite.torch._eager import are_ordinary, is_freed, is_unwatched
from sylvite.torch._stock import exporting_to_onnx

Arguments = tuple[Any, ...]
Gradients = Sequence[Tensor | None]

LIBRARY = torch.library.Library("sylvite", "DEF")
# A context keeps its scratch, which the memory pools of Inductor's CUDA graphs do not allow.
TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe)
ONLY_DUAL_LEVEL = 0


def shape_of(tensor: Tensor | None) -> sylvite.Shape | None:
    """For the library's own checks. A symbolic size stays unknown, so that nothing guards on it."""
    if tensor is None:
        return None
    sizes = tuple(size if isinstance(size, int) else None for size in tensor.shape)
    return sylvite.Shape(sizes, str(tensor.dtype))


def is_plain_backward() -> bool:
    """Whether the backward pass that is running is neither compiled nor itself differentiated."""
    return not (torch.compiler.is_dynamo_compiling() or torch.is_grad_enabled())


def batch_first(tensor: Tensor, batch_dim: int | None, size: int) -> Tensor:
    return tensor.expand(size, *tensor.shape) if batch_dim is None else tensor.movedim(batch_dim, 0)


def with_rank(batch: Tensor, rank: int) -> Tensor:
    """Inserts dimensions after the first, so that it takes no part in broadcasting."""
    return batch[(slice(None), *[None] * (rank - batch.dim()))]


def _map(function: Callable[..., Any], *arguments: Any) -> Any:
    """Over an operator's arguments or results, with the lists in them."""
    if not isinstance(arguments[0], (list, tuple)):
        return function(*arguments)
    return type(arguments[0])(_map(function, *each) for each in zip(*arguments, strict=True))


def readable(argument: Any) -> Any:
    """Copies a tensor that is unaligned, or whose memory does not hold its values as they are."""
    return argument if are_ordinary(argument) or is_freed(argument) else argument.clone()


class Operator:
    """An instance is `torch.ops.sylvite.<name>`. Methods that take *args take the schema's."""

    name: ClassVar[str]
    schema: ClassVar[str]

    def __init__(self) -> None:
        LIBRARY.define(self.name + self.schema, tags=TAGS)
        self.op = getattr(torch.ops.sylvite, self.name).default
        self._node = _private.node_type(type(self).__name__, self._record, self._replay)
        kernel = _private.hide_from_dynamo(torch.no_grad()(self._kernel))
        for backend in ("CPU", "CUDA"):
            LIBRARY.impl(self.name, kernel, backend)
        LIBRARY.impl(self.name, _private.hide_from_dynamo(partial(self._autograd)), "Autograd")
        torch.library.register_fake(self.op, self.fake, lib=LIBRARY)
        torch.library.register_vmap(self.op, self.batched, lib=LIBRARY)

    def __call__(self, *args: Any) -> Any:
        """As `op`, but past the dispatcher if only autograd has to see the call."""
        if torch.compiler.is_dynamo_compiling() or not is_unwatched(args):
            return self.op(*args)
        if torch.is_grad_enabled() and any(each.requires_grad for each in self.inputs(args)):
            # Inference mode records nothing, even under enable_grad.
            inference = torch.is_inference_mode_enabled()
            return self.op(*args) if inference else self.differentiated(args, None)
        return self.compute(*args)

    def compute(self, *args: Any) -> Any:
        raise NotImplementedError

    def fake(self, *args: Any) -> Any:
        raise NotImplementedError

    def in_pytorch(self, *args: Any) -> Any:
        """The same from PyTorch's own operators, for an export to ONNX."""
        raise NotImplementedError(f"{self.name} is a gradient, which cannot be exported to ONNX")

    def inputs(self, args: Arguments) -> Sequence[Tensor]:
        """The arguments that can have a gradient."""
        return [arg for arg in args if isinstance(arg, Tensor) and arg.dtype.is_floating_point]

    def save(self, ctx: Any, args: Arguments, output: Any) -> None:
        """Keeps what `gradients` will need."""

    def gradients(self, ctx: Any, grad: Tensor) -> Gradients:
        """One for each of `inputs`, given that of the first output."""
        raise NotImplementedError(f"{self.name} has no derivative")

    def gradients_from_all(self, ctx: Any, grads: Sequence[Tensor]) -> Gradients:
        """The same, for an operator whose other outputs have gradients too."""
        return self.gradients(ctx, grads[0])

    def tangent(self, args: Arguments, tangents: Gradients) -> Tensor:
        """The output's, given one for each of `inputs`."""
        raise NotImplementedError(f"{self.name} has no forward-mode derivative")

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        """The rule for vmap. This one takes the samples one at a time."""

        def sample(i: int) -> Any:
            return _map(lambda arg, dim: arg if dim is None else arg.select(dim, i), args, dims)

        results = [self.op(*sample(i)) for i in range(info.batch_size)]
        return _map(lambda *each: torch.stack(each), *results), 0

    def differentiated(self, args: Arguments, tangents: Gradients | None) -> Any:
        """Runs a call that needs a gradient, or has a tangent for some of its `inputs`."""
        if tangents is None:
            return self._recorded(args, args)
        inputs = {id(each) for each in self.inputs(args)}
        primals = tuple(
            unpack_dual(arg, level=ONLY_DUAL_LEVEL).primal if id(arg) in inputs else arg
            for arg in args
        )
        tangent = self.tangent(primals, tangents)
        return make_dual(self._recorded(primals, args), tangent, level=ONLY_DUAL_LEVEL)

    def _kernel(self, *args: Any) -> Any:
        return self.compute(*(args if are_ordinary(args) else _map(readable, args)))

    def _below_autograd(self, args: Arguments, modes: tuple[bool, bool] | None = None) -> Any:
        if _private.CAN_REDISPATCH:
            return _private.below_autograd(self.op, args, modes)
        with torch.no_grad():
            first = args[0] if isinstance(args[0], Tensor) else args[0][0]
            return self.fake(*args) if first.is_meta else self._kernel(*args)

    def _autograd(self, *args: Any) -> Any:
        inputs = self.inputs(args)
        # In this order, since finding that a transform's tensor is not ordinary takes milliseconds.
        if exporting_to_onnx() and not are_ordinary(args):
            return self.in_pytorch(*args)
        tangents = [unpack_dual(each, level=ONLY_DUAL_LEVEL).tangent for each in inputs]
        if any(each is not None for each in tangents):
            return self.differentiated(args, tangents)
        if torch.is_grad_enabled() and any(each.requires_grad for each in inputs):
            return self.differentiated(args, None)
        return self._below_autograd(args)

    def _recorded(self, args: Arguments, to_save: Arguments) -> Any:
        """`to_save` still have their tangents, which the gradient's own tangent needs."""
        call = args, to_save, _private.autograd_modes()
        return _private.apply_node(self._node, call, *self.inputs(args))

    def _record(
        self, ctx: Any, call: tuple[Arguments, Arguments, tuple[bool, bool]], *_inputs: Tensor
    ) -> Any:
        args, to_save, modes = call
        # A node runs with both modes off, but the outer transforms of torch.func need them.
        output = self.compute(*args) if is_unwatched(args) else self._below_autograd(args, modes)
        ctx.wanted = ctx.needs_input_grad[1:]
        self.save(ctx, to_save, output)
        return output

    def _replay(self, ctx: Any, grad: Tensor, *of_others: Tensor) -> Gradients:
        # It is sparse if the output served as the table of a sparse lookup.
        first = grad.to_dense() if grad.is_sparse else grad
        return (None, *self.gradients_from_all(ctx, (first, *of_others)))
