"""Registers operators with PyTorch's dispatcher, with all that its own operators have.

`torch.library.register_autograd` is not enough: it drops forward-mode tangents without a word, and
cannot run under `torch.func`. So the autograd kernel here does what a built-in operator's does.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd.forward_ad import _set_fwd_grad_enabled, make_dual, unpack_dual
from torch.autograd.function import _SingleLevelFunction
from torch.utils._pytree import tree_map

import sylvite
from sylvite.torch._eager import is_unwatched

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


def batch_first(tensor: Tensor, batch_dim: int | None, size: int) -> Tensor:
    return tensor.expand(size, *tensor.shape) if batch_dim is None else tensor.movedim(batch_dim, 0)


class Operator:
    """An instance is `torch.ops.sylvite.<name>`. Methods that take *args take the schema's."""

    name: ClassVar[str]
    schema: ClassVar[str]

    def __init__(self) -> None:
        LIBRARY.define(self.name + self.schema, tags=TAGS)
        self.op = getattr(torch.ops.sylvite, self.name).default
        methods = {
            "forward": staticmethod(self._record),
            # Compiled autograd needs a plain function, and a key.
            "backward": staticmethod(lambda *args: self._replay(*args)),  # noqa: PLW0108
            "_compiled_autograd_key": staticmethod(torch.autograd.Function._compiled_autograd_key),
        }
        self._node: Any = type(type(self).__name__, (_SingleLevelFunction,), methods)
        for backend in ("CPU", "CUDA"):
            LIBRARY.impl(self.name, torch._disable_dynamo(torch.no_grad()(self.compute)), backend)
        LIBRARY.impl(self.name, torch._disable_dynamo(partial(self._autograd)), "Autograd")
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

    def inputs(self, args: Arguments) -> Sequence[Tensor]:
        """The arguments that can have a gradient."""
        return [arg for arg in args if isinstance(arg, Tensor) and arg.dtype.is_floating_point]

    def save(self, ctx: Any, args: Arguments, output: Any) -> None:
        """Keeps what `gradients` will need."""

    def gradients(self, ctx: Any, grad: Tensor) -> Gradients:
        """One for each of `inputs`, given that of the first output."""
        raise NotImplementedError(f"{self.name} has no derivative, as in PyTorch")

    def tangent(self, args: Arguments, tangents: Gradients) -> Tensor:
        """The output's, given one for each of `inputs`."""
        raise NotImplementedError(f"{self.name} has no forward-mode derivative, as in PyTorch")

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        """The rule for vmap. This one takes the samples one at a time."""

        def sample(i: int) -> Any:
            return tree_map(lambda arg, dim: arg if dim is None else arg.select(dim, i), args, dims)

        results = [self.op(*sample(i)) for i in range(info.batch_size)]
        return tree_map(lambda *each: torch.stack(each), *results), 0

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

    def _autograd(self, *args: Any) -> Any:
        inputs = self.inputs(args)
        tangents = [unpack_dual(each, level=ONLY_DUAL_LEVEL).tangent for each in inputs]
        if any(each is not None for each in tangents):
            return self.differentiated(args, tangents)
        if torch.is_grad_enabled() and any(each.requires_grad for each in inputs):
            return self.differentiated(args, None)
        with torch._C._AutoDispatchBelowAutograd():
            return self.op(*args)

    def _recorded(self, args: Arguments, to_save: Arguments) -> Any:
        """`to_save` still have their tangents, which the gradient's own tangent needs."""
        modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        under_transform = torch._C._are_functorch_transforms_active()
        with enable_single_level_autograd_function() if under_transform else nullcontext():
            return self._node.apply((args, to_save, *modes), *self.inputs(args))

    def _record(
        self, ctx: Any, call: tuple[Arguments, Arguments, bool, bool], *_inputs: Tensor
    ) -> Any:
        args, to_save, backward_mode, forward_mode = call
        if is_unwatched(args):
            output = self.compute(*args)
        else:
            # A node runs with both modes off, but the outer transforms of torch.func need them.
            with (
                torch.set_grad_enabled(backward_mode),
                _set_fwd_grad_enabled(forward_mode),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                output = self.op(*args)
        ctx.wanted = ctx.needs_input_grad[1:]
        self.save(ctx, to_save, output)
        return output

    def _replay(self, ctx: Any, grad: Tensor, *_of_other_outputs: Tensor) -> Gradients:
        # It is sparse if the output served as the table of a sparse lookup.
        return (None, *self.gradients(ctx, grad.to_dense() if grad.is_sparse else grad))
