"""Which recipes a file of format 1 may hold: the kinds of kernel that a run tries for its call.

Any other might fail to compile, or give wrong results. Users have stored these, so a rule here may
be widened, for a new candidate, but never narrowed.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from tools.tuning.case import DTYPE_BYTES, MOST_RANK, SIZE_LIMIT, Case, parse_shapes
from tools.tuning.recipe import BadResultError, Recipe, read_fields

SIZE = "[1-9][0-9]*"
FLOATS = "f16|bf16|f32|f64"
# For each operator, patterns for its dtype, shape and options.
CALLS = {
    "embedding_bag": (FLOATS, f"{SIZE}x{SIZE}", "mode=(sum|mean|max)"),
    "logcumsumexp": (FLOATS, f"{SIZE}(x{SIZE})*", f"dim=(0|{SIZE})( reverse)?"),
    "matmul": (f"{FLOATS}|i8", f"{SIZE}(x{SIZE})+,{SIZE}(x{SIZE})+", "|transpose_b"),
}
# A file has only the table's shape. Its kernel takes these bags as well as any others.
SOME_BAGS = (16, 9)


@dataclass(frozen=True)
class Patterns:
    """Regular expressions for the fields of these names."""

    variant: str
    tile: str
    form: str = ""
    settings: str = ""
    algorithms: str = ""


def expect(recipe: Recipe, **patterns: str) -> None:
    for field, pattern in patterns.items():
        if not re.fullmatch(pattern, value := getattr(recipe, field)):
            raise BadResultError(
                f'its "{field}" is "{value}", which no tuning run makes with its other fields'
            )


def call_of(recipe: Recipe) -> Case:
    """Raises BadResultError for a call that the operator would not take."""
    expect(recipe, operator="|".join(CALLS), isa="baseline|avx2|avx512|avx512_dot|cuda")
    for number in re.findall("[0-9]+", f"{recipe.shape} {recipe.settings}"):
        if int(number) >= SIZE_LIMIT:
            raise BadResultError(f'its "shape" or "settings" has {number}, which is not below 2^31')
    if any(shape.count("x") >= MOST_RANK for shape in recipe.shape.split(",")):
        raise BadResultError(f'its "shape" has more than {MOST_RANK} dimensions')
    dtypes, shape, options = CALLS[recipe.operator]
    expect(recipe, dtype=dtypes, shape=shape, options=options)

    shapes = parse_shapes(recipe.shape)
    given = dict(word.partition("=")[::2] for word in recipe.options.split())
    dim, rank = int(given["dim"]) if "dim" in given else None, len(shapes[0])
    if dim is not None and dim >= rank:
        raise BadResultError(f'its "options" has dim={dim}, but its "shape" has rank {rank}')
    try:
        return Case(
            recipe.operator,
            recipe.dtype,
            (*shapes, SOME_BAGS) if recipe.operator == "embedding_bag" else shapes,
            transpose_b="transpose_b" in given,
            dim=dim,
            reverse="reverse" in given,
            mode=given.get("mode"),
        )
    except ValueError as error:
        raise BadResultError(f'in its "shape" {error}') from None


def autoscheduled(recipe: Recipe, variant: str, estimated: str, form: str = "") -> Patterns:
    names = "Anderson2021" if recipe.isa == "cuda" else "Mullapudi2016|Li2018|Adams2019"
    settings = rf"autoscheduler=({names}) autoscheduler\.parallelism={SIZE} estimated={estimated}"
    return Patterns(variant, "1x1", form, settings, rf"halide-[0-9.]+ revision-{SIZE}")


def bag_patterns(recipe: Recipe, call: Case) -> Patterns:
    rows, width = call.shapes[0]
    variant = "max" if call.mode == "max" else "sum"
    if recipe.isa == "cuda":
        return Patterns(variant, f"[248]x(1|{16 // DTYPE_BYTES[recipe.dtype]})")
    if recipe.algorithms:
        return autoscheduled(recipe, variant, f"{width}x{rows}x1x{SIZE}")
    settings = "prefetch_distance=(4|8|16|32|64)( streamed_bytes=(256|8192))?"
    return Patterns(variant, "1x(4|8|12|16)", settings=settings)


def cuda_scan_tiles(recipe: Recipe, steps: int) -> str:
    """Only the first tile, the default kernel's own, can take a scan that is longer than it is."""
    elements = 2048 if recipe.dtype == "f64" else 4096
    tiles = [(elements // 16, 16) if recipe.variant == "columns" else (elements, 1)]
    for rows in (2**power for power in range(4, 13)):
        tiles += [(rows, n // rows) for n in (elements, elements // 2) if steps <= rows <= n]
    return "|".join(f"{rows}x{lanes}" for rows, lanes in tiles)


def scan_patterns(recipe: Recipe, call: Case) -> Patterns:
    if recipe.isa == "cuda":
        tiles = cuda_scan_tiles(recipe, call.shapes[0][call.scan_dim])
        return Patterns("columns|rows|vectors", tiles, "real", "part_steps=(8|16)")
    if recipe.algorithms:
        return autoscheduled(recipe, "columns", f"{SIZE}x{SIZE}x1", "real")
    tiles = "(8|16|32)x[124]" if recipe.variant == "rows" else "(4|8|16|32)x[124]"
    return Patterns("columns|rows", tiles, "real", "prefetch_distance=(0|4|8|16|32|64)")


def packed_patterns(recipe: Recipe) -> Patterns:
    tiles = "([2-9]|1[0-4])x1|[2-6]x2|[2-4]x3|2x[45]"  # For 16 registers.
    if recipe.isa.startswith("avx512"):
        tiles = "([2-9]|1[0-4])x[12]|[2-9]x3|[2-6]x4|[2-5]x5|[2-4]x6"
    forms = {"i8": "quads", "bf16": "pairs"} if recipe.isa == "avx512_dot" else {"i8": "pairs"}
    return Patterns("packed", tiles, forms.get(recipe.dtype, ""))


def product_patterns(recipe: Recipe, call: Case) -> Patterns:
    on_cuda = recipe.isa == "cuda"
    if recipe.algorithms:
        a, b = call.shapes
        n, k = b[-2 if call.transpose_b else -1], a[-1]
        estimated = f"{n}x{SIZE}x{k}x{SIZE}x{SIZE}x{call.transpose_b:d}"
        return autoscheduled(recipe, "direct" if on_cuda else "packed", estimated)
    if on_cuda and recipe.variant == "tiled":
        return Patterns("tiled", "(16|32|64|128)x1")
    if on_cuda:
        return Patterns("direct", "[1248]x[124]")
    if recipe.variant == "packed":
        return packed_patterns(recipe)
    if recipe.variant == "batched" and recipe.dtype != "i8":
        return Patterns("batched", "1x[124]")
    return Patterns("streaming|dot", "[248]x[124]")


KERNELS = {"embedding_bag": bag_patterns, "logcumsumexp": scan_patterns, "matmul": product_patterns}


def validate(recipe: Recipe) -> None:
    call = call_of(recipe)
    allowed = KERNELS[recipe.operator](recipe, call)
    order = "algorithms", "variant", "form", "settings", "tile"
    expect(recipe, **{field: getattr(allowed, field) for field in order})


def read(path: Path) -> Recipe:
    """Raises BadResultError, with the cause, for a file that a build must leave out."""
    recipe = read_fields(path)
    validate(recipe)
    return recipe
