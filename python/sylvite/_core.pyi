# The private module that python/core/ builds. Operators write to outputs that the caller made.
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, TypeAlias

_TypeCode: TypeAlias = tuple[int, int]
_Inferred: TypeAlias = tuple[tuple[int, ...], _TypeCode]

__version__: str

class Array:
    @property
    def has_memory(self) -> bool: ...
    @property
    def on_cuda(self) -> bool: ...
    def element(self, i: int, /) -> Array: ...
    def reinterpret_as(self, dtype: _TypeCode, /) -> None: ...

def borrow(array: object, writable: bool, /) -> Array | None: ...
def describe(sizes: Sequence[int], dtype: _TypeCode, /) -> Array: ...
def empty(sizes: Sequence[int], dtype: _TypeCode, /) -> object: ...
def prefer_huge_pages(array: Array, /) -> None: ...
def release_scratch() -> None: ...
def set_cublas_library(library: bytes, /) -> None: ...
def unpacked_shape(weight: Array, /) -> _Inferred | None: ...

class Isa(Enum):
    best = 0
    baseline = 1
    avx2 = 2
    avx512 = 3
    avx512_dot = 4

class Runner: ...

class Waiting(Runner):
    def __init__(self, inner: Runner, /) -> None: ...

class Context(Runner):
    def __init__(self, *, threads: int = 0, isa: Isa = ...) -> None: ...
    @property
    def last_kernel(self) -> str: ...

class TorchRunner(Runner):
    def synchronize(self, gpu: int, /) -> None: ...

class Eager:
    def __init__(
        self, runner: TorchRunner, internals: object, allows_tf32: Callable[[], bool], /
    ) -> None: ...
    def is_unwatched(self, arguments: tuple[object, ...], /) -> bool: ...
    def are_ordinary(self, arguments: object, /) -> bool: ...
    def is_freed(self, tensor: object, /) -> bool: ...
    def embedding_bag(self, arguments: tuple[object, ...], /) -> Any: ...
    def embedding_bag_tables(self, arguments: list[tuple[object, ...]], /) -> Any: ...
    def learned_bags(self, arguments: list[tuple[object, ...]], /) -> Any: ...
    def logcumsumexp(
        self, input: object, dim: object, reverse: object, exclusive: object, out: object, /
    ) -> Any: ...
    def matmul(self, input: object, other: object, out: object, /) -> Any: ...

_Kernel: TypeAlias = Callable[..., Any]

class SmallProducts:
    def __init__(
        self,
        runner: TorchRunner,
        internals: object,
        mm: _Kernel,
        matmul: _Kernel,
        with_dense_gradient: _Kernel,
        limit: float,
        /,
    ) -> None: ...
    def multiply(self, input: object, other: object, /) -> Any: ...

class EagerTraining:
    def __init__(
        self, runner: TorchRunner, internals: object, allows_tf32: Callable[[], bool], /
    ) -> None: ...
    logcumsumexp_backward: _Kernel
    table_gradients: _Kernel
    is_rising: _Kernel
    update_rows: _Kernel

class Takeover:
    def __init__(
        self, gate: _Kernel | None, attempt: _Kernel, pytorchs: _Kernel, keys: object, /
    ) -> None: ...
    def decompose_for(self, types: tuple[type, ...], decomposition: _Kernel, /) -> None: ...
    def shorten_way_back(self, name: str, thresholds: Sequence[Sequence[float]], /) -> None: ...
    def __call__(self, *arguments: object, **named: object) -> Any: ...
    @property
    def needs_keys(self) -> bool: ...
    @property
    def taken(self) -> int: ...
    @property
    def returned(self) -> int: ...

class NativeLibrary:
    def add(self, operator: str, takeover: Takeover, /) -> bool: ...

class AtenProducts:
    def __init__(
        self,
        runner: TorchRunner,
        internals: object,
        allows_tf32: Callable[[], bool],
        thresholds: Sequence[Sequence[float]],
        /,
    ) -> None: ...
    dot: _Kernel
    mv: _Kernel
    mm: _Kernel
    bmm: _Kernel
    addmm: _Kernel
    would_expand: _Kernel
    broadcast_product: _Kernel
    logcumsumexp: _Kernel
    recorded_scan: _Kernel

keep_scan: _Kernel

class AtenBags:
    def __init__(
        self,
        runner: TorchRunner,
        internals: object,
        allows_tf32: Callable[[], bool],
        takes_all: bool,
        /,
    ) -> None: ...
    pool: _Kernel
    pool_forward_only: _Kernel

class BagMode(Enum):
    sum = 0
    mean = 1
    max = 2

class TableFormat(Enum):
    floats = 0
    rowwise_8bit = 1
    rowwise_4bit = 2

class BagLookup:
    def __init__(
        self, weight: object, indices: object, offsets: object, *options: object, **named: object
    ) -> None: ...

class BagGradients:
    def __init__(self, **outputs: object) -> None: ...

embedding_bag: Callable[..., None]
embedding_bag_backward: Callable[..., None]
embedding_bag_tables: Callable[..., None]
embedding_bag_tables_backward: Callable[..., None]
embedding_renorm: Callable[..., None]
use_huge_pages: Callable[..., None]
pack_table: Callable[..., None]
unpack_table: Callable[..., None]
logcumsumexp: Callable[..., None]
logcumsumexp_backward: Callable[..., None]
linear_recurrence: Callable[..., None]
linear_recurrence_backward: Callable[..., None]
selective_scan: Callable[..., None]
selective_scan_backward: Callable[..., None]
matmul: Callable[..., None]
matmul_backward: Callable[..., None]
linear: Callable[..., None]
pack_linear: Callable[..., None]
layer_norm: Callable[..., None]
softmax: Callable[..., None]
update_rows: Callable[..., None]

embedding_bag_shape: Callable[..., _Inferred]
embedding_bag_backward_shape: Callable[..., dict[str, _Inferred]]
embedding_bag_tables_shape: Callable[..., _Inferred]
embedding_bag_tables_backward_shape: Callable[..., list[dict[str, _Inferred]]]
embedding_renorm_shape: Callable[..., _Inferred]
pack_table_shape: Callable[..., _Inferred]
unpack_table_shape: Callable[..., _Inferred]
logcumsumexp_shape: Callable[..., _Inferred]
logcumsumexp_backward_shape: Callable[..., _Inferred]
linear_recurrence_shape: Callable[..., _Inferred]
linear_recurrence_backward_shape: Callable[..., dict[str, _Inferred]]
selective_scan_shape: Callable[..., tuple[_Inferred, _Inferred]]
selective_scan_backward_shape: Callable[..., dict[str, _Inferred]]
matmul_shape: Callable[..., _Inferred]
matmul_backward_shape: Callable[..., tuple[_Inferred, _Inferred]]
linear_shape: Callable[..., _Inferred]
pack_linear_shape: Callable[..., _Inferred]
layer_norm_shape: Callable[..., _Inferred]
softmax_shape: Callable[..., _Inferred]
update_rows_shape: Callable[..., _Inferred]
