"""embedding_bag, logcumsumexp, matmul and layers built on them, on any array that speaks DLPack.

Inputs are never copied, and a result is the same kind of array as the first argument.
`sylvite.torch` has the same operators with PyTorch's signatures, autograd and compilation.
"""

from sylvite import _public
from sylvite._bag_gradients import (
    BagGradients,
    embedding_bag_backward,
    embedding_bag_backward_shape,
    embedding_bag_tables_backward,
    embedding_bag_tables_backward_shape,
)
from sylvite._bags import (
    BagLookup,
    embedding_bag,
    embedding_bag_shape,
    embedding_bag_tables,
    embedding_bag_tables_shape,
)
from sylvite._context import Context, release_scratch, set_cublas_library
from sylvite._core import __version__
from sylvite._linear import linear, linear_shape, pack_linear, pack_linear_shape
from sylvite._logcumsumexp import (
    logcumsumexp,
    logcumsumexp_backward,
    logcumsumexp_backward_shape,
    logcumsumexp_shape,
)
from sylvite._matmul import matmul, matmul_backward, matmul_backward_shape, matmul_shape
from sylvite._norms import layer_norm, layer_norm_shape, softmax, softmax_shape
from sylvite._pages import use_huge_pages
from sylvite._quantised import pack_table, pack_table_shape, unpack_table, unpack_table_shape
from sylvite._recurrence import (
    linear_recurrence,
    linear_recurrence_backward,
    linear_recurrence_backward_shape,
    linear_recurrence_shape,
)
from sylvite._renorm import embedding_renorm, embedding_renorm_shape
from sylvite._selective_scan import (
    selective_scan,
    selective_scan_backward,
    selective_scan_backward_shape,
    selective_scan_shape,
)
from sylvite._shapes import Shape
from sylvite._updates import update_rows, update_rows_shape

__all__ = [
    "BagGradients",
    "BagLookup",
    "Context",
    "Shape",
    "__version__",
    "embedding_bag",
    "embedding_bag_backward",
    "embedding_bag_backward_shape",
    "embedding_bag_shape",
    "embedding_bag_tables",
    "embedding_bag_tables_backward",
    "embedding_bag_tables_backward_shape",
    "embedding_bag_tables_shape",
    "embedding_renorm",
    "embedding_renorm_shape",
    "layer_norm",
    "layer_norm_shape",
    "linear",
    "linear_recurrence",
    "linear_recurrence_backward",
    "linear_recurrence_backward_shape",
    "linear_recurrence_shape",
    "linear_shape",
    "logcumsumexp",
    "logcumsumexp_backward",
    "logcumsumexp_backward_shape",
    "logcumsumexp_shape",
    "matmul",
    "matmul_backward",
    "matmul_backward_shape",
    "matmul_shape",
    "pack_linear",
    "pack_linear_shape",
    "pack_table",
    "pack_table_shape",
    "release_scratch",
    "selective_scan",
    "selective_scan_backward",
    "selective_scan_backward_shape",
    "selective_scan_shape",
    "set_cublas_library",
    "softmax",
    "softmax_shape",
    "unpack_table",
    "unpack_table_shape",
    "update_rows",
    "update_rows_shape",
    "use_huge_pages",
]
_public.publish(__name__)
