"""all-MiniLM-L6-v2. The peers stop at the tokens' states, and Sylvite also pools them."""

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import onnx
import torch
from huggingface_hub import hf_hub_download
from onnxruntime.transformers.optimizer import optimize_model
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from serving.contestants import (
    ONNX_RUNTIME,
    OURS,
    PYTORCH,
    Race,
    running,
    session,
    sylvite,
    with_int8_layers,
)

MODEL, EXPORTED = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
TEXT = Path(__file__).parents[2] / "examples" / "minilm" / "sentences.txt"


@cache
def pytorch_model() -> Any:
    return AutoModel.from_pretrained(MODEL).eval()


@cache
def sessions(layers: str) -> dict[str, Any]:
    """The model as it is published, and after ONNX Runtime's optimiser for transformers."""
    path = hf_hub_download(EXPORTED, "onnx/model.onnx")
    fused = optimize_model(path, "bert", num_heads=12, hidden_size=384, opt_level=0).model
    if all(each.domain != "com.microsoft" for each in fused.opset_import):
        fused.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    models = {"published": onnx.load(path), "fused": fused}
    return {
        name: session(with_int8_layers(model) if layers == "int8" else model)
        for name, model in models.items()
    }


def race(count: int, length: int, layers: str) -> Race:
    words = AutoTokenizer.from_pretrained(MODEL)(TEXT.read_text() * 2, verbose=False)["input_ids"]
    tokens = torch.tensor(words[: count * length]).view(count, length)
    model = pytorch_model()

    def pytorch(_: int) -> torch.Tensor:
        return model(input_ids=tokens).last_hidden_state

    expected = functional.normalize(pytorch(0).mean(1))
    offsets = torch.tensor(list(accumulate([length] * count, initial=0)), dtype=torch.int32)
    arrays = model.state_dict() | {"tokens": tokens.flatten().int(), "offsets": offsets}
    feed = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
    contestants = {OURS: sylvite("minilm", arrays, expected.shape, layers), PYTORCH: pytorch}
    for name, loaded in sessions(layers).items():
        contestants[f"{ONNX_RUNTIME}/{name}"] = running(loaded, [feed])
    return Race(contestants, expected, 1e-5 if layers == "f32" else 0.03, 1.3, result=pooled)


def pooled(result: torch.Tensor) -> torch.Tensor:
    return functional.normalize(result.mean(1)) if result.dim() == 3 else result


ROWS: dict[str, Callable[[], Race]] = {
    f"minilm/{count}x{length}/{layers}": partial(race, count, length, layers)
    for layers in ("f32", "int8")
    for count, length in ((1, 16), (1, 128), (16, 128))
}
