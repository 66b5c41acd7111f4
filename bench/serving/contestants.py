"""What each row is made of: Sylvite's C++ through ctypes, and ONNX Runtime's sessions."""

import ctypes
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic

BUILD = Path(__file__).parents[2] / ".dev" / "build" / "bench"
OURS, ONNX_RUNTIME, PYTORCH = "Sylvite", "ONNX Runtime", "PyTorch"
FORMATS = {"f32": 0, "bf16": 1, "int8": 2}
TYPE_CODES = {torch.int32: 0, torch.int64: 0, torch.uint8: 1, torch.float32: 2}

Arrays = Mapping[str, torch.Tensor]
# Takes the turn, which chooses among inputs that rotate, and returns the result.
Contestant = Callable[[int], Any]


@dataclass(frozen=True)
class Race:
    """Contestants whose names differ only after a "/" are one peer, at its fastest."""

    contestants: dict[str, Contestant]
    expected: torch.Tensor  # On turn 0.
    tolerance: float  # For Sylvite. A peer need only be computing the same thing.
    target: float
    held_to: tuple[str, ...] = (ONNX_RUNTIME,)
    # Makes what a contestant returns comparable with `expected`, outside the time.
    result: Callable[[torch.Tensor], torch.Tensor] = lambda returned: returned


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(BUILD / "libsylvite_programs.so"))
    pointer, text, byte = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint8
    loaded.new_arrays.restype = loaded.prepare.restype = pointer
    loaded.last_failure.restype = text
    loaded.add_array.argtypes = pointer, text, pointer, byte, byte, pointer, ctypes.c_size_t
    loaded.prepare.argtypes = text, pointer, ctypes.c_int32
    loaded.take_turn.argtypes = pointer, ctypes.c_int64
    loaded.finish.argtypes = (pointer,)
    return loaded


def sylvite(program: str, arrays: Arrays, out_shape: torch.Size, layers: str = "f32") -> Contestant:
    held = {name: each.contiguous() for name, each in arrays.items()}
    out = held["out"] = torch.empty(out_shape)
    named = library().new_arrays()
    for name, each in held.items():
        sizes = (ctypes.c_int64 * each.dim())(*each.shape)
        element = TYPE_CODES[each.dtype], 8 * each.itemsize
        library().add_array(named, name.encode(), each.data_ptr(), *element, sizes, each.dim())
    prepared = library().prepare(program.encode(), named, FORMATS[layers])
    if not prepared:
        raise SystemExit(f"{program}: {library().last_failure().decode()}")
    take_turn = partial(library().take_turn, prepared)

    def call(turn: int) -> torch.Tensor:
        take_turn(turn)
        return out

    weakref.finalize(call, lambda _arrays: library().finish(prepared), held)
    return call


def graph(nodes: list[Any], inputs: Arrays, constants: Arrays) -> Any:
    """A model whose result is called "out". `inputs` are examples."""
    helper = onnx.helper

    def described(name: str, example: torch.Tensor) -> Any:
        element = helper.np_dtype_to_tensor_dtype(example.numpy().dtype)
        return helper.make_tensor_value_info(name, element, ["rows", *example.shape[1:]])

    whole = helper.make_graph(
        nodes,
        "model",
        [described(*each) for each in inputs.items()],
        [helper.make_tensor_value_info("out", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(each.numpy(), name) for name, each in constants.items()],
    )
    return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=10)


def with_int8_layers(model: Any, *, in_7_bits: bool = False) -> Any:
    """By ONNX Runtime's own dynamic quantisation. Without VNNI, sums of 8 bits can saturate."""
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        products = ["MatMul", "Attention"]
        quantize_dynamic(model, file.name, products, reduce_range=in_7_bits, extra_options=options)
        return onnx.load(file.name)


def session(model: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def running(loaded: Any, turns: list[Arrays]) -> Contestant:
    """With its inputs and its output bound beforehand, which is ONNX Runtime's fastest way."""
    name = loaded.get_outputs()[0].name
    feeds = [{key: each.contiguous().numpy() for key, each in turn.items()} for turn in turns]
    out = torch.tensor(loaded.run([name], feeds[0])[0])
    bindings = [loaded.io_binding() for _ in feeds]
    for binding, feed in zip(bindings, feeds, strict=True):
        for key, each in feed.items():
            binding.bind_cpu_input(key, each)
        binding.bind_output(name, "cpu", 0, out.numpy().dtype, out.shape, out.data_ptr())

    def call(turn: int) -> torch.Tensor:
        loaded.run_with_iobinding(bindings[turn % len(feeds)])
        return out

    return call
