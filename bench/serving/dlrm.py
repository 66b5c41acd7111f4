"""DLRM with MLPerf's 26 tables and bags. The tables are capped, and the 8 largest are 8-bit."""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any

import torch
from onnx.helper import make_node
from torch.nn import functional

from peers.dlrm_sizes import BELOW_DIAGONAL, LENGTHS, MOST_ROWS, TABLE_ROWS
from serving.contestants import (
    ONNX_RUNTIME,
    OURS,
    PYTORCH,
    Arrays,
    Race,
    graph,
    running,
    session,
    sylvite,
)

WIDTH, QUANTISED = 128, 8
MLPS = {"bottom": (13, 512, 256, WIDTH), "top": (479, 1024, 1024, 512, 256, 1)}


def uniform(limit: float, *sizes: int) -> torch.Tensor:
    return torch.empty(sizes).uniform_(-limit, limit)


@cache
def weights() -> dict[str, torch.Tensor]:
    made = {}
    for name, widths in MLPS.items():
        for i, (depth, width) in enumerate(pairwise(widths)):
            made[f"{name}.{i}.weight"] = uniform((6 / depth) ** 0.5, width, depth)
            made[f"{name}.{i}.bias"] = uniform(0.1, width)
    for t, rows in enumerate(TABLE_ROWS):
        table = uniform(0.1 / LENGTHS[t] ** 0.5, rows, WIDTH)
        pack = torch.ops.quantized.embedding_bag_byte_prepack
        made[f"tables.{t}"] = pack(table) if rows == MOST_ROWS else table
    assert sum(each.dtype == torch.uint8 for each in made.values()) == QUANTISED
    return made


def by_pytorch(inputs: Arrays) -> torch.Tensor:
    def mlp(name: str, x: torch.Tensor) -> torch.Tensor:
        for i in range(len(MLPS[name]) - 1):
            layer = weights()[f"{name}.{i}.weight"], weights()[f"{name}.{i}.bias"]
            x = functional.linear(x.relu_() if i else x, *layer)
        return x

    vectors = [mlp("bottom", inputs["dense"]).relu_()]
    for t in range(len(TABLE_ROWS)):
        table, indices = weights()[f"tables.{t}"], inputs[f"indices.{t}"]
        if table.dtype == torch.uint8:
            vectors.append(torch.ops.quantized.embedding_bag_byte_rowwise_offsets(table, indices))
        else:
            vectors.append(functional.embedding_bag(indices, table, mode="sum"))
    stacked = torch.stack(vectors, 1)
    dots = (stacked @ stacked.mT).flatten(1).index_select(1, BELOW_DIAGONAL)
    return mlp("top", torch.cat([vectors[0], dots], 1)).sigmoid_()


class OnnxModel:
    """ONNX has no bags, so each is a gather and a sum, or for 8 bits a product with the scales."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[str, torch.Tensor] = {}
        dense = self.add("Relu", self.mlp("bottom", "dense"))
        bags = [self.bag(t) for t in range(len(TABLE_ROWS))]
        second = torch.tensor([1])
        stacked = self.add("Concat", self.add("Unsqueeze", dense, second), *bags, axis=1)
        dots = self.add("MatMul", stacked, self.add("Transpose", stacked, perm=[0, 2, 1]))
        below = self.add("Gather", self.add("Flatten", dots), BELOW_DIAGONAL, axis=1)
        logits = self.mlp("top", self.add("Concat", dense, below, axis=1))
        self.nodes.append(make_node("Sigmoid", [logits], ["out"]))

    def add(self, operator: str, *inputs: str | torch.Tensor, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        names = [each if isinstance(each, str) else f"{name}.{i}" for i, each in enumerate(inputs)]
        self.constants |= {
            key: each for key, each in zip(names, inputs, strict=True) if not isinstance(each, str)
        }
        self.nodes.append(make_node(operator, names, [name], **attributes))
        return name

    def mlp(self, name: str, x: str) -> str:
        for i in range(len(MLPS[name]) - 1):
            layer = weights()[f"{name}.{i}.weight"], weights()[f"{name}.{i}.bias"]
            x = self.add("Gemm", self.add("Relu", x) if i else x, *layer, transB=1)
        return x

    def bag(self, t: int) -> str:
        """As (batch, 1, width)."""
        table, indices = weights()[f"tables.{t}"], f"indices.{t}"

        def summed(rows: str) -> str:
            return rows if LENGTHS[t] == 1 else self.add("ReduceSum", rows, torch.tensor([1]))

        if table.dtype != torch.uint8:
            return summed(self.add("Gather", table, indices))
        scale, bias = table[:, WIDTH:].contiguous().view(torch.float32).T.contiguous()
        codes = self.add("Cast", self.add("Gather", table[:, :WIDTH].contiguous(), indices), to=1)
        scales = self.add("Unsqueeze", self.add("Gather", scale, indices), torch.tensor([1]))
        biases = summed(self.add("Gather", bias[:, None], indices))
        return self.add("Add", self.add("MatMul", scales, codes), biases)


def random_inputs(batch: int, turns: int) -> dict[str, torch.Tensor]:
    return {"dense": uniform(1, batch, MLPS["bottom"][0])} | {
        f"indices.{t}": torch.randint(rows, (turns, batch, LENGTHS[t]), dtype=torch.int32)
        for t, rows in enumerate(TABLE_ROWS)
    }


def turn_of(inputs: Arrays, turn: int) -> Arrays:
    return {name: each if name == "dense" else each[turn] for name, each in inputs.items()}


@cache
def onnx_session() -> Any:
    model = OnnxModel()
    return session(graph(model.nodes, turn_of(random_inputs(1, 1), 0), model.constants))


def race(batch: int, layers: str) -> Race:
    count = max(2048 // batch, 4)
    inputs = random_inputs(batch, count)
    turns = [turn_of(inputs, turn) for turn in range(count)]
    expected = by_pytorch(turns[0])
    contestants = {
        OURS: sylvite("dlrm", weights() | inputs, expected.shape, layers),
        ONNX_RUNTIME: running(onnx_session(), turns),
        PYTORCH: lambda turn: by_pytorch(turns[turn % count]),
    }
    return Race(contestants, expected, *((1e-5, 2.5) if layers == "f32" else (0.03, 4)))


ROWS: dict[str, Callable[[], Race]] = {
    f"dlrm/{batch}/{layers}": partial(race, batch, layers)
    for layers in ("f32", "int8")
    for batch in (1, 16, 128, 2048)
}
