"""The call to tune, as the command line or a stored result gives it."""

import argparse
import re
from dataclasses import dataclass
from itertools import zip_longest

Shape = tuple[int, ...]

DTYPE_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8, "i8": 1}
# In the order of their SYLVITE_ISA_ values.
ISAS = ("best", "baseline", "avx2", "avx512", "avx512_dot")
EXAMPLES = {
    "embedding_bag": "1000000x64,2048x100: rows x width, then bags x length",
    "logcumsumexp": "4096x1024",
    "matmul": "3x50x200,1x200x72: a, then b",
}
MOST_RANK, SIZE_LIMIT = 16, 2**31


def text(shape: Shape) -> str:
    return "x".join(map(str, shape))


def parse_shapes(typed: str) -> tuple[Shape, ...]:
    tight = re.sub(
        r"\s*([x,])\s*", r"\1", re.sub("[X*\N{MULTIPLICATION SIGN}]", "x", typed.strip())
    )
    if not re.fullmatch(r"[1-9][0-9]*([x,][1-9][0-9]*)*", tight):
        raise argparse.ArgumentTypeError(
            f"{typed!r} is not sizes above 0, joined by x, with a comma between shapes"
        )
    shapes = tuple(tuple(map(int, shape.split("x"))) for shape in tight.split(","))
    if max(map(len, shapes)) > MOST_RANK or max(map(max, shapes)) >= SIZE_LIMIT:
        raise argparse.ArgumentTypeError(f"a shape has at most {MOST_RANK} sizes, each below 2^31")
    return shapes


@dataclass(frozen=True)
class Case:
    """Raises ValueError for a call that the operator would not take."""

    operator: str
    dtype: str
    shapes: tuple[Shape, ...]
    transpose_b: bool = False
    dim: int | None = None
    reverse: bool = False
    mode: str | None = None
    skewed: bool = False

    def __post_init__(self) -> None:
        owners = {
            "--transpose-b": (self.transpose_b, "matmul"),
            "--dtype i8": (self.dtype == "i8", "matmul"),
            "--dim": (self.dim is not None, "logcumsumexp"),
            "--reverse": (self.reverse, "logcumsumexp"),
            "--mode": (self.mode is not None, "embedding_bag"),
            "--skewed": (self.skewed, "embedding_bag"),
        }
        for flag, (given, owner) in owners.items():
            if given and owner != self.operator:
                raise ValueError(f"{flag} is for {owner}, not {self.operator}")
        ranks = [len(shape) for shape in self.shapes]
        fits = {
            "embedding_bag": ranks == [2, 2],
            "logcumsumexp": len(ranks) == 1,
            "matmul": len(ranks) == 2 and min(ranks) >= 2,
        }
        if not fits[self.operator]:
            raise ValueError(f"{self.operator} takes a --shape like {EXAMPLES[self.operator]}")
        if self.dim is not None and not -ranks[0] <= self.dim < ranks[0]:
            raise ValueError(f"--dim is {self.dim}, but the shape has rank {ranks[0]}")
        if self.operator == "matmul":
            self.check_product()

    def check_product(self) -> None:
        a, b = self.shapes
        if a[-1] != (depth := b[-1 if self.transpose_b else -2]):
            raise ValueError(f"the sizes to sum over, {a[-1]} and {depth}, differ")
        for left, right in self.batch_sizes:
            if left != right and min(left, right) > 1:
                raise ValueError(f"the batch sizes {left} and {right} do not broadcast")

    @property
    def batch_sizes(self) -> list[tuple[int, int]]:
        """Of a and b, innermost first."""
        a, b = self.shapes
        return list(zip_longest(a[-3::-1], b[-3::-1], fillvalue=1))

    @property
    def scan_dim(self) -> int:
        return (-1 if self.dim is None else self.dim) % len(self.shapes[0])

    @property
    def options(self) -> str:
        if self.operator == "embedding_bag":
            return f"mode={self.mode or 'sum'}"
        if self.operator == "logcumsumexp":
            return f"dim={self.scan_dim}" + " reverse" * self.reverse
        return "transpose_b" * self.transpose_b

    @property
    def matched(self) -> tuple[Shape, ...]:
        """Bags change from call to call, so only their table is matched."""
        return self.shapes[: 2 if self.operator == "matmul" else 1]

    @property
    def matched_shapes(self) -> str:
        return ",".join(map(text, self.matched))

    @property
    def workload(self) -> str:
        """A line like those of bench/workloads.txt."""
        keys = {"embedding_bag": ["table", "bags"], "logcumsumexp": ["shape"], "matmul": ["a", "b"]}
        named = zip(keys[self.operator], self.shapes, strict=True)
        words = [*(f"{key}={text(shape)}" for key, shape in named), self.options]
        return " ".join([f"{self.operator}/tuned/{self.dtype}", *words, "skewed" * self.skewed])

    def stem(self, isa: str) -> str:
        words = self.operator, self.matched_shapes, self.options, self.dtype, isa
        return re.sub("[ ,]+", "-", " ".join(words).replace("=", "_"))
