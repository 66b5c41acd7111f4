"""What has been released. A later release may add to these tables, but not remove or change."""

import inspect
import pickle
import pkgutil
import runpy
import shlex
from pathlib import Path

import pytest
import torch
from processes import on_ranks

import sylvite
import sylvite.distributed
import sylvite.torch
from tools.commands import make_parser

# fmt: off
SIGNATURES = {
    "BagGradients":
        lambda *, weight=None, sparse_rows=None, sparse_values=None, per_sample_weights=None: ...,
    "BagLookup": lambda weight, indices, offsets=None, **options: ...,
    "Context": lambda *, threads=0: ...,
    "Shape": lambda shape, dtype: ...,
    "embedding_bag":
        lambda weight, indices, offsets=None, *, out=None, out_dtype=None, context=None,
        **options: ...,
    "embedding_bag_shape": lambda weight, indices, offsets=None, **options: ...,
    "embedding_bag_backward":
        lambda grad_out, weight, indices, offsets=None, *, of=("weight",), context=None,
        **options: ...,
    "embedding_bag_backward_shape": lambda grad_out, weight, indices, offsets=None, **options: ...,
    "embedding_bag_tables": lambda lookups, *, out=None, out_dtype=None, context=None: ...,
    "embedding_bag_tables_shape": lambda lookups: ...,
    "embedding_bag_tables_backward": lambda grad_out, lookups, *, of=("weight",), context=None: ...,
    "embedding_bag_tables_backward_shape": lambda grad_out, lookups: ...,
    "embedding_renorm":
        lambda weight, indices, max_norm, *, norm_type=2.0, total_rows=0, first_row=0,
        context=None: ...,
    "embedding_renorm_shape":
        lambda weight, indices, max_norm, *, norm_type=2.0, total_rows=0, first_row=0: ...,
    "layer_norm":
        lambda input, weight=None, bias=None, *, eps=1e-5, residual=None, rms=False, out=None,
        context=None: ...,
    "layer_norm_shape": lambda input, weight=None, bias=None, *, eps=1e-5, residual=None: ...,
    "linear":
        lambda input, weight, bias=None, *, activation=None, residual=None, allow_tf32=False,
        out=None, context=None: ...,
    "linear_shape": lambda input, weight, bias=None, *, activation=None, residual=None: ...,
    "linear_recurrence":
        lambda a, b, dim, *, initial=None, reverse=False, out=None, out_dtype=None,
        context=None: ...,
    "linear_recurrence_shape": lambda a, b, dim, *, initial=None: ...,
    "linear_recurrence_backward":
        lambda grad_out, a, h, dim, *, initial=None, reverse=False, of=None, context=None: ...,
    "linear_recurrence_backward_shape": lambda grad_out, a, h, dim, *, initial=None: ...,
    "logcumsumexp":
        lambda input, dim, *, reverse=False, exclusive=False, out=None, context=None: ...,
    "logcumsumexp_shape": lambda input, dim: ...,
    "logcumsumexp_backward":
        lambda grad_out, input, dim, *, reverse=False, exclusive=False, context=None: ...,
    "logcumsumexp_backward_shape": lambda grad_out, input, dim: ...,
    "matmul":
        lambda a, b, *, transpose_a=False, transpose_b=False, allow_tf32=False, out=None,
        out_dtype=None, context=None: ...,
    "matmul_shape": lambda a, b, *, transpose_a=False, transpose_b=False: ...,
    "matmul_backward":
        lambda grad_out, a, b, *, of_a=True, of_b=True, transpose_a=False, transpose_b=False,
        allow_tf32=False, context=None: ...,
    "matmul_backward_shape": lambda grad_out, a, b, *, transpose_a=False, transpose_b=False: ...,
    "pack_linear": lambda weight, weight_format="float", *, out=None, context=None: ...,
    "pack_linear_shape": lambda weight, weight_format="float": ...,
    "pack_table": lambda weight, table_format, *, out=None, context=None: ...,
    "pack_table_shape": lambda weight, table_format: ...,
    "release_scratch": lambda: ...,
    "set_cublas_library": lambda library: ...,
    "selective_scan":
        lambda u, delta, A, B, C, D=None, z=None, delta_bias=None, delta_softplus=False,
        return_last_state=False, *, initial_state=None, out=None, context=None: ...,
    "selective_scan_shape":
        lambda u, delta, A, B, C, D=None, z=None, delta_bias=None, *, initial_state=None: ...,
    "selective_scan_backward":
        lambda grad_out, u, delta, A, B, C, D=None, z=None, delta_bias=None, delta_softplus=False,
        *, initial_state=None, grad_last_state=None, of=None, context=None: ...,
    "selective_scan_backward_shape":
        lambda grad_out, u, delta, A, B, C, D=None, z=None, delta_bias=None, *, initial_state=None,
        grad_last_state=None: ...,
    "softmax": lambda input, *, scale=1.0, lengths=None, out=None, context=None: ...,
    "softmax_shape": lambda input, *, scale=1.0, lengths=None: ...,
    "unpack_table": lambda packed, table_format, *, out=None, context=None: ...,
    "unpack_table_shape": lambda packed, table_format: ...,
    "update_rows":
        lambda weight, indices, values, lr, *, rule="sgd", squares=None, momentum=None, eps=None,
        betas=(0.9, 0.999), weight_decay=0, decoupled_weight_decay=False, maximize=False,
        steps_taken=0, seed=0, context=None: ...,
    "update_rows_shape":
        lambda weight, indices, values, *, rule="sgd", squares=None, momentum=None: ...,
    "use_huge_pages": lambda table: ...,

    "torch.accelerate": lambda *, cuda=False, force=False: ...,
    "torch.EmbeddingBag": torch.nn.EmbeddingBag,
    "torch.EmbeddingBag.forward": lambda self, input, offsets=None, per_sample_weights=None: ...,
    "torch.EmbeddingBagTables": lambda tables=None, *, feature_tables=None: ...,
    "torch.EmbeddingBagTables.forward":
        lambda self, inputs, offsets=None, per_sample_weights=None: ...,
    "torch.embedding_bag":
        lambda input, weight, offsets=None, max_norm=None, norm_type=2, scale_grad_by_freq=False,
        mode="mean", sparse=False, per_sample_weights=None, include_last_offset=False,
        padding_idx=None: ...,
    "torch.linear_recurrence": lambda a, b, dim, *, initial=None, reverse=False: ...,
    "torch.logcumsumexp": lambda input, dim, *, reverse=False, exclusive=False, out=None: ...,
    "torch.matmul": lambda input, other, *, out=None: ...,
    "torch.selective_scan":
        lambda u, delta, A, B, C, D=None, z=None, delta_bias=None, delta_softplus=False,
        return_last_state=False, *, initial_state=None: ...,
    "torch.set_fallback": lambda enabled: ...,

    "torch.optim.SGD":
        lambda params, lr=1e-3, momentum=0, *, weight_decay=0, decoupled_weight_decay=False,
        maximize=False, seed=0: ...,
    **dict.fromkeys(
        ["torch.optim.Adagrad", "torch.optim.RowwiseAdagrad"],
        lambda params, lr=1e-2, lr_decay=0, weight_decay=0, initial_accumulator_value=0, eps=1e-10,
        *, decoupled_weight_decay=False, maximize=False, seed=0: ...,
    ),
    "torch.optim.SparseAdam":
        lambda params, lr=1e-3, betas=(0.9, 0.999), eps=1e-8, maximize=False, *, weight_decay=0,
        decoupled_weight_decay=False, seed=0: ...,
    "torch.optim.clip_grad_norm_":
        lambda parameters, max_norm, norm_type=2.0, error_if_nonfinite=False: ...,

    "distributed.ShardedEmbeddingBag":
        lambda num_embeddings, embedding_dim, *, max_norm=None, norm_type=2.0,
        scale_grad_by_freq=False, mode="mean", sparse=False, include_last_offset=False,
        padding_idx=None, device=None, dtype=None, process_group=None: ...,
    "distributed.ShardedEmbeddingBag.forward":
        lambda self, input, offsets=None, per_sample_weights=None: ...,
    "distributed.ShardedEmbeddingBag.as_dtensor": lambda self, rows: ...,
    "distributed.ShardedEmbeddingBag.reset_parameters": lambda self: ...,
    "distributed.ShardedEmbeddingBagTables":
        lambda tables, *, owners=None, feature_tables=None, device=None, process_group=None: ...,
    "distributed.ShardedEmbeddingBagTables.forward":
        lambda self, inputs, offsets=None, per_sample_weights=None: ...,
    "distributed.TrainingState": lambda model, *optimisers: ...,
    "distributed.clip_grad_norm_": lambda model, max_norm, norm_type=2.0: ...,
    "distributed.data_parallel": lambda model, **options: ...,
    "distributed.fully_shard": lambda module, **options: ...,
}
# fmt: on

# Exported programs name these.
SCHEMAS = [
    "embedding_bag(Tensor[] weights, Tensor[] indices, Tensor?[] offsets, "
    "Tensor?[] per_sample_weights, int[] settings, bool keep_winners) -> (Tensor, Tensor)",
    "embedding_bag_backward(Tensor grad_out, Tensor? weight, Tensor indices, Tensor? offsets, "
    "Tensor? per_sample_weights, Tensor? winners, SymInt rows, ScalarType dtype, int[] settings) "
    "-> Tensor",
    "embedding_renorm_(Tensor(a0!) weight, Tensor indices, float max_norm, float norm_type) -> ()",
    "linear_recurrence(Tensor a, Tensor b, Tensor? initial, int dim, bool reverse) -> Tensor",
    "linear_recurrence_backward(Tensor grad_out, Tensor a, Tensor saved, Tensor? initial, int dim, "
    "bool reverse, bool is_b, bool[3] wanted) -> (Tensor, Tensor, Tensor)",
    "selective_scan(Tensor u, Tensor delta, Tensor A, Tensor B, Tensor C, Tensor? D, Tensor? z, "
    "Tensor? delta_bias, Tensor? initial_state, bool delta_softplus) -> (Tensor, Tensor)",
    "selective_scan_backward(Tensor grad_out, Tensor grad_last_state, Tensor u, Tensor delta, "
    "Tensor A, Tensor B, Tensor C, Tensor? D, Tensor? z, Tensor? delta_bias, "
    "Tensor? initial_state, bool delta_softplus, bool[] wanted) "
    "-> (Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor)",
    "logcumsumexp(Tensor input, int dim, bool reverse, bool exclusive) -> Tensor",
    "logcumsumexp_backward(Tensor grad_out, Tensor input, int dim, bool reverse, bool exclusive) "
    "-> Tensor",
    "matmul(Tensor input, Tensor other) -> Tensor",
    "summed_matmul(Tensor a, Tensor b, SymInt[] shape) -> Tensor",
]

DEV_COMMANDS = [
    "demo",
    "test",
    "test --huge",
    "test --python",
    "test --python --torch 2.11",
    "test --sanitize address",
    "test --sanitize thread",
    "install prefix",
    "bench --filter matmul --threads 1",
    "bench --peers",
    "bench --programs",
    "bench --torch",
    "tune matmul --shape 8x4,2x4 --transpose-b --budget 5 --threads 1 --into folder",
    "tune logcumsumexp --shape 8x4 --dim 0 --reverse",
    "tune embedding_bag --shape 8x4,2x3 --skewed",
    *(f"tune embedding_bag --shape 8x4,2x3 --mode {mode}" for mode in ("sum", "mean", "max")),
    *(f"tune matmul --shape 8x4,4x2 --dtype {dtype}" for dtype in ("f16", "bf16", "f32", "f64")),
    *(
        f"tune matmul --shape 8x4,4x2 --isa {isa}"
        for isa in ("best", "baseline", "avx2", "avx512", "cuda")
    ),
    "bundle --output file",
    "bundle --python .",
    "bundle --wheel .",
    "bench --programs --torchrec",
    "dist --output folder",
    "test --arm",
    "test --arm --sample",
    "test --dist",
    "minilm --text .",
    "lint --fix . ..",
]


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_signature_has_only_gained_optional_parameters(name):
    released = inspect.signature(SIGNATURES[name]).parameters
    current = inspect.signature(pkgutil.resolve_name(f"sylvite.{name}")).parameters

    def described(parameters):
        return {each.name: (each.kind, each.default) for each in parameters.values()}

    assert {key: described(current).get(key) for key in released} == described(released)
    positional = [key for key, each in released.items() if each.kind < each.VAR_POSITIONAL]
    assert list(current)[: len(positional)] == positional
    added = [each for key, each in current.items() if key not in released]
    assert [each for each in added if each.default is each.empty] == []


@pytest.mark.parametrize("package", [sylvite, sylvite.torch, sylvite.distributed])
def test_a_package_shows_only_what_it_exports(package):
    shown = {name for name in vars(package) if not name.startswith("_")}
    shown |= {each.name for each in pkgutil.iter_modules(package.__path__) if each.name[0] != "_"}
    assert shown - {"torch", "distributed"} == set(package.__all__) - {"__version__"}


@pytest.mark.parametrize(
    "package", [sylvite, sylvite.torch, sylvite.torch.optim, sylvite.distributed]
)
def test_pickles_name_no_private_module(package):
    for name in set(package.__all__) - {"__version__", "optim"}:
        assert f"{package.__name__}\n{name}\n".encode() in pickle.dumps(getattr(package, name), 0)


@pytest.mark.parametrize("schema", SCHEMAS, ids=lambda schema: schema.partition("(")[0])
def test_an_operator_takes_what_it_took(schema):
    current = getattr(torch.ops.sylvite, schema.partition("(")[0]).default._schema
    assert current.is_backward_compatible_with(torch._C.parse_schema(f"sylvite::{schema}"))


@pytest.mark.parametrize("line", DEV_COMMANDS)
def test_dev_knows_every_word_of_a_command(line):
    _, unknown = make_parser().parse_known_args(shlex.split(line))
    assert unknown == []


@pytest.mark.parametrize(
    "script", sorted(Path(__file__).parent.glob("frozen/*.py")), ids=lambda path: path.stem
)
def test_a_released_script_still_runs(script, tmp_path):
    on_ranks(1, tmp_path, runpy.run_path, str(script), None, "__main__")
