"""What a run tries, likeliest first: the manual schedules' parameters, and the autoschedulers.

A build takes only these, so format_1.py must allow each one that is added.
"""

from dataclasses import dataclass, replace
from itertools import groupby, product
from math import prod

from tools.tuning.case import DTYPE_BYTES, SIZE_LIMIT, Case, text
from tools.tuning.kernels import ALGORITHMS, quick_layout
from tools.tuning.recipe import Recipe

CPU_AUTOSCHEDULERS = ("Mullapudi2016", "Li2018", "Adams2019")
MANUAL_BEFORE_AUTOSCHEDULERS = 4  # So that a short budget reaches both.
MOST_ROWS_UNPACKED = 16
MOST_TINY_RESULTS = 64  # Of one matrix, for the batched kernel. It also bounds k here.
SCAN_STRIP_BYTES = 2048  # The runtime's kScanStripBytes.


@dataclass(frozen=True)
class Candidate:
    """A kernel, in a recipe's words."""

    variant: str
    tile: tuple[int, int] = (1, 1)
    form: str = ""
    settings: str = ""
    autoscheduler: str = ""

    @property
    def name(self) -> str:
        words = self.form.replace("real", ""), self.variant, text(self.tile), self.settings
        return self.autoscheduler or " ".join(filter(None, words))

    def recipe(self, case: Case, isa: str) -> Recipe:
        call = case.operator, case.dtype, isa, case.matched_shapes, case.options
        kernel = self.variant, self.form, text(self.tile), self.settings
        return Recipe(*call, *kernel, algorithms=ALGORITHMS if self.autoscheduler else "")


def product_sizes(case: Case) -> list[int]:
    """n, m, k and two batch sizes, as plan_matmul folds row-major operands."""
    a, b = case.shapes
    sizes = [(a[-2], 1), *case.batch_sizes]
    runs = groupby((each for each in sizes if max(each) > 1), lambda s: (s[0] > 1, s[1] > 1))
    loops = [(in_b, prod(map(max, run))) for (_, in_b), run in runs]
    rows = max((loop for loop in loops if not loop[0]), default=None)
    if rows:
        loops.remove(rows)
    batch = [size for _, size in loops] + [1, 1]
    return [b[-2 if case.transpose_b else -1], rows[1] if rows else 1, a[-1], *batch[:2]]


def cpu_products(case: Case, isa: str) -> list[Candidate]:
    registers = 32 if isa.startswith("avx512") else 16
    tiles = [
        (rows, vectors)
        for rows, vectors in product(range(2, 15), range(1, 7))
        if registers // 4 <= rows * vectors < registers - vectors
    ]
    tiles.sort(key=lambda tile: -prod(tile) / sum(tile))  # Multiplications for each load.
    has_dot = isa == "avx512_dot"
    forms = {"i8": "quads" if has_dot else "pairs", "bf16": "pairs" * has_dot}
    packed = [Candidate("packed", tile, forms.get(case.dtype, "")) for tile in tiles]
    n, m, k, batch, _ = product_sizes(case)
    shorter = sorted((n, m, batch))[:2]  # The longest becomes the vectors' lanes.
    is_tiny = prod(shorter) <= MOST_TINY_RESULTS and k <= MOST_TINY_RESULTS
    has_batched = is_tiny and isa != "baseline" and case.dtype != "i8"
    batched = [Candidate("batched", (1, vectors)) for vectors in (2, 1, 4) if has_batched]
    if min(n, m) > MOST_ROWS_UNPACKED:
        return packed
    unpacked = product(product((4, 8, 2), (1, 2, 4)), ("streaming", "dot"))
    return batched + [Candidate(variant, tile) for tile, variant in unpacked] + packed


def pooling(case: Case) -> str:
    return "max" if case.mode == "max" else "sum"


def cpu_bags(case: Case, _isa: str) -> list[Candidate]:
    """The default streams rows from 1024 bytes, so the other choice is tried."""
    row_bytes = case.shapes[0][1] * DTYPE_BYTES[case.dtype]
    threshold = 256 if row_bytes < 1024 else 8192
    other_way = f"prefetch_distance=16 streamed_bytes={threshold}"
    streaming = [Candidate(pooling(case), (1, 12), settings=other_way)] * (256 <= row_bytes < 8192)
    return streaming + [
        Candidate(pooling(case), (1, vectors), settings=f"prefetch_distance={distance}")
        for vectors, distance in product((12, 16, 8, 4), (32, 8, 16, 64, 4))
    ]


def quick_scans(layout: str) -> list[Candidate]:
    """A tile is the steps in a group, and the size of a block. Prefetching is on or off."""
    groups = (16, 8) if layout == "rows" else (8, 16, 4)
    return [
        Candidate(layout, (group, size), "real", f"prefetch_distance={distance}")
        for group, distance, size in product(groups, (16, 0), (4, 1, 2))
    ]


def cpu_scans(case: Case, isa: str) -> list[Candidate]:
    if quick := quick_layout(case, isa):
        return quick_scans(quick)
    shape, dim = case.shapes[0], case.scan_dim
    in_rows = prod(shape[dim + 1 :]) == 1 and not case.reverse and DTYPE_BYTES[case.dtype] > 2
    layout, steps = ("rows", (16, 32, 8)) if in_rows else ("columns", (8, 16, 4, 32))
    return [
        Candidate(layout, (rows, vectors), "real", f"prefetch_distance={tiles_ahead * rows}")
        for vectors, rows, tiles_ahead in product((2, 1, 4), steps, (2 if in_rows else 1, 0))
    ]


def cuda_products(_case: Case, _isa: str) -> list[Candidate]:
    direct = [Candidate("direct", tile) for tile in product((4, 2, 8, 1), (4, 2, 1))]
    return [Candidate("tiled", (side, 1)) for side in (64, 32, 16, 128)] + direct


def cuda_bags(case: Case, _isa: str) -> list[Candidate]:
    lanes = 16 // DTYPE_BYTES[case.dtype]
    columns = 1 if case.shapes[0][1] % lanes else lanes
    return [Candidate(pooling(case), (group, columns)) for group in (8, 4, 2)]


def cuda_scans(case: Case, _isa: str) -> list[Candidate]:
    """A scan longer than its tile needs the tile for which the archive has a kernel of sums."""
    shape, dim = case.shapes[0], case.scan_dim
    elements = 2048 if case.dtype == "f64" else 4096
    in_rows = prod(shape[dim + 1 :]) == 1
    layouts, of_sums = (("vectors", "rows"), 1) if in_rows else (("columns",), 16)
    tiles = [(elements // of_sums, of_sums)]
    steps = max(2 ** (shape[dim] - 1).bit_length(), 16)
    tiles += [(steps, size // steps) for size in (elements, elements // 2) if steps <= size]
    return [
        Candidate(layout, tile, "real", f"part_steps={part}")
        for tile, layout, part in product(dict.fromkeys(tiles), layouts, (16, 8))
    ]


def unscheduled(case: Case, isa: str) -> tuple[Candidate, list[int]]:
    """The kernel to leave to an autoscheduler, and the sizes that its generator takes."""
    if case.operator == "matmul":
        variant = "direct" if isa == "cuda" else "packed"
        return Candidate(variant), [*product_sizes(case), int(case.transpose_b)]
    if case.operator == "logcumsumexp":
        shape, dim = case.shapes[0], case.scan_dim
        # The runtime shares out the scans, and gives the kernel a strip of them at a time.
        lanes = min(prod(shape[dim + 1 :]), SCAN_STRIP_BYTES // max(DTYPE_BYTES[case.dtype], 4))
        sizes = [lanes, shape[dim], 1] if lanes > 1 else [16, min(shape[dim], 64), 1]
        return Candidate("columns", form="real"), sizes
    (rows, width), (_, length) = case.shapes
    return Candidate(pooling(case)), [width, rows, 1, length]


def autoscheduled(case: Case, isa: str, threads: int) -> list[Candidate]:
    # The other CUDA algorithms already speak of threads and blocks, which it cannot schedule.
    names = CPU_AUTOSCHEDULERS if isa != "cuda" else ("Anderson2021",) * (case.operator == "matmul")
    kernel, sizes = unscheduled(case, isa)
    parallelism = 132 if isa == "cuda" else threads  # An H100's multiprocessors.
    estimated = tuple(min(size, SIZE_LIMIT - 1) for size in sizes)  # Folded sizes may pass an int.
    settings = f"autoscheduler.parallelism={parallelism} estimated={text(estimated)}"
    return [
        replace(kernel, autoscheduler=name, settings=f"autoscheduler={name} {settings}")
        for name in names
    ]


MANUAL = {
    "embedding_bag": (cpu_bags, cuda_bags),
    "logcumsumexp": (cpu_scans, cuda_scans),
    "matmul": (cpu_products, cuda_products),
}


def candidates(case: Case, isa: str, threads: int) -> list[Candidate]:
    manual = MANUAL[case.operator][isa == "cuda"](case, isa)
    first = MANUAL_BEFORE_AUTOSCHEDULERS
    return manual[:first] + autoscheduled(case, isa, threads) + manual[first:]
