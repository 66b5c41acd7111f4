"""From a recipe's words, which never change, to today's generators and the runtime's table.

Whoever renames a generator, a variant, a form or a parameter, or changes what one means, must keep
the tables here in step, so that stored results still make kernels that the runtime can call.
"""

from dataclasses import dataclass, field
from math import prod

from tools.tuning.case import Case
from tools.tuning.format_1 import call_of
from tools.tuning.recipe import Recipe

# What an autoscheduler is given. Raise the revision when a tuned operator's algorithm changes, and
# the build will tell users which of their kernels no run has seen.
ALGORITHMS = "halide-21.0.0 revision-4"


@dataclass(frozen=True)
class Generator:
    """The words are those of sylvite_program, sylvite_keys and sylvite_kernels."""

    program: str
    name: str
    variant_enum: str
    form_enum: str
    types: dict[str, str] = field(default_factory=dict)  # Where they differ from the call's dtype.
    by_array: bool = False


BAG = Generator("embedding_bag", "embedding_bag", "Pooling", "TableForm")
CUDA_BAG = Generator("embedding_bag", "embedding_bag_cuda", "Pooling", "TableForm")
SCAN = Generator("scan", "scan", "ScanJob", "ScanKind", {"f16": "f32", "bf16": "f32"}, True)
QUICK_SCAN = Generator("quick_scan", "quick_scan", "ScanJob", "")
CUDA_SCAN = Generator("scan", "blocked_scan", "ScanJob", "ScanKind", by_array=True)
PRODUCT = Generator("matmul", "matmul", "ProductMethod", "Grouping")
CUDA_PRODUCT = Generator("matmul", "matmul_cuda", "ProductMethod", "Grouping", {"i8": "i8:i32"})


@dataclass(frozen=True)
class Kernel:
    generator: Generator
    variant: str
    form: str = ""
    strict: bool = False


# A recipe's operator, device, variant and form, and the kernel that they mean today.
KERNELS = {
    ("embedding_bag", "cpu", "sum", ""): Kernel(BAG, "sum"),
    ("embedding_bag", "cpu", "max", ""): Kernel(BAG, "max", strict=True),
    ("embedding_bag", "cuda", "sum", ""): Kernel(CUDA_BAG, "sum", strict=True),
    ("embedding_bag", "cuda", "max", ""): Kernel(CUDA_BAG, "max", strict=True),
    ("logcumsumexp", "cpu", "columns", "real"): Kernel(SCAN, "columns", "real"),
    ("logcumsumexp", "cpu", "rows", "real"): Kernel(SCAN, "rows", "real"),
    ("logcumsumexp", "cuda", "columns", "real"): Kernel(CUDA_SCAN, "columns", "real"),
    ("logcumsumexp", "cuda", "rows", "real"): Kernel(CUDA_SCAN, "rows", "real"),
    ("logcumsumexp", "cuda", "vectors", "real"): Kernel(CUDA_SCAN, "vectors", "real"),
    ("matmul", "cpu", "packed", ""): Kernel(PRODUCT, "packed"),
    ("matmul", "cpu", "packed", "pairs"): Kernel(PRODUCT, "packed", "pairs"),
    ("matmul", "cpu", "packed", "quads"): Kernel(PRODUCT, "packed", "quads"),
    ("matmul", "cpu", "streaming", ""): Kernel(PRODUCT, "streaming"),
    ("matmul", "cpu", "dot", ""): Kernel(PRODUCT, "dot"),
    ("matmul", "cpu", "batched", ""): Kernel(PRODUCT, "batched"),
    ("matmul", "cuda", "tiled", ""): Kernel(CUDA_PRODUCT, "tiled"),
    ("matmul", "cuda", "direct", ""): Kernel(CUDA_PRODUCT, "direct"),
}
# A key of a recipe's settings, and the generator's parameter that it sets today.
PARAMETERS = {
    "prefetch_distance": "prefetch_distance",
    "streamed_bytes": "streamed_bytes",
    "part_steps": "part_steps",
    "autoscheduler": "autoscheduler",
    "autoscheduler.parallelism": "autoscheduler.parallelism",
    "estimated": "estimated",
}


def quick_layout(call: Case, isa: str) -> str | None:
    """How a row-major scan takes the fast path, by runtime/scan/quick_scan.cpp's rule."""
    shape, dim = call.shapes[0], call.scan_dim
    steps, lanes = shape[dim], prod(shape[dim + 1 :])
    if isa in ("baseline", "cuda") or steps < 16:
        return None
    if lanes == 1:
        return "rows" if steps >= 24 else None
    return "columns" if lanes >= 8 and lanes * steps >= 2048 else None


def kernel_of(recipe: Recipe) -> Kernel:
    """A manual schedule of a scan is for the kernel that takes the call's ordinary values."""
    is_manual_scan = recipe.operator == "logcumsumexp" and not recipe.autoscheduler
    if is_manual_scan and (layout := quick_layout(call_of(recipe), recipe.isa)):
        return Kernel(QUICK_SCAN, layout)
    device = "cuda" if recipe.isa == "cuda" else "cpu"
    return KERNELS[recipe.operator, device, recipe.variant, recipe.form]


def name_of(recipe: Recipe) -> str:
    return f"{recipe.operator}_tuned_{recipe.check}"


def call_key(call: Case) -> list[str]:
    """The words of TunedKernel::call, as the operator's entry point spells them out."""
    key = [str(word) for shape in call.matched for word in (*shape, "kEndOfShape")]
    if call.mode:
        key.append(f"SYLVITE_BAG_{call.mode.upper()}")
    if call.dim is not None:
        key.append(str(call.dim))
    return key + ["1"] * (call.transpose_b or call.reverse)


def description(recipe: Recipe) -> list[str]:
    """For a valid recipe, the arguments of sylvite_describe_tuned_kernel in cmake/Tunings.cmake."""
    kernel = kernel_of(recipe)
    generator, name = kernel.generator, name_of(recipe)
    key = ", ".join(call_key(call_of(recipe)))
    form_key = ["FORM", generator.form_enum] if generator.form_enum else []
    keywords = {
        "PROGRAM": [generator.program],
        "ENTRY": [f"{name}_argv" if generator.by_array else name],
        "KEYS": ["VARIANT", generator.variant_enum, *form_key],
        "TARGET": [recipe.isa],
        "TYPE": [generator.types.get(recipe.dtype, recipe.dtype)],
        "TILE": recipe.tile.split("x"),
        "SET": [f"{PARAMETERS[word]}={value}" for word, value in recipe.parameters.items()],
        "PLUGIN": recipe.autoscheduler.lower().split(),
        "CALL": [f"TunedOperator::{recipe.operator}, {recipe.dtype}, kCall<{key}>"],
    }
    words = [word for keyword, values in keywords.items() if values for word in (keyword, *values)]
    return [name, generator.name, kernel.variant, kernel.form, *words] + ["STRICT"] * kernel.strict
