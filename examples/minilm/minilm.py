"""Embed English text with the C++ MiniLM example, and check it against PyTorch.

This script only fetches the model and tokenises. The encoder is encoder.cpp.
"""

import argparse
import subprocess
import time
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer
from transformers.utils.logging import disable_progress_bar

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PROGRAM = Path(__file__).parents[2] / ".dev" / "build" / "examples" / "sylvite_minilm"
MOST_TOKENS = 256  # As the model was trained. Longer lines are cut.
BATCH = 32
LARGEST_F32_ERROR = 1e-5
LEAST_COSINE = 0.995


def by_pytorch(sentences: list[list[int]]) -> tuple[torch.Tensor, float]:
    """The embeddings, and the seconds that they took."""
    model = AutoModel.from_pretrained(MODEL).eval()
    embeddings, start = [], time.perf_counter()
    for first in range(0, len(sentences), BATCH):
        batch = [torch.tensor(each) for each in sentences[first : first + BATCH]]
        tokens = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True, padding_value=-1)
        mask = tokens >= 0
        with torch.inference_mode():
            states = model(input_ids=tokens.clamp(min=0), attention_mask=mask).last_hidden_state
        embeddings.append(functional.normalize((states * mask[..., None]).sum(1)))
    return torch.cat(embeddings), time.perf_counter() - start


def by_sylvite(sentences: list[list[int]], weight_format: str) -> tuple[torch.Tensor, str]:
    """The embeddings, and the time that the program reports."""
    command = [str(PROGRAM), hf_hub_download(MODEL, "model.safetensors"), weight_format]
    lines = "".join(" ".join(map(str, each)) + "\n" for each in sentences)
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr.strip() or f"minilm: the program ended with {done.returncode}")
    rows = [list(map(float, line.split())) for line in done.stdout.splitlines()]
    return torch.tensor(rows), done.stderr.strip().rpartition("\n")[2]


def read_sentences() -> list[str]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, default=Path(__file__).with_name("sentences.txt"))
    path = parser.parse_args().text
    try:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {path} as UTF-8 text: {error}")
    if not lines:
        parser.error(f"{path} has no sentences")
    return lines


def main() -> None:
    lines = read_sentences()
    disable_progress_bar()
    tokenise = AutoTokenizer.from_pretrained(MODEL)
    sentences = tokenise(lines, truncation=True, max_length=MOST_TOKENS)["input_ids"]
    lengths = [len(each) for each in sentences]
    print(f"{MODEL} on {len(lines)} sentences of {min(lengths)} to {max(lengths)} tokens")
    expected, seconds = by_pytorch(sentences)
    print(f"PyTorch f32   {seconds * 1e3:.1f} ms")
    for weight_format in ("f32", "bf16", "int8"):
        embeddings, took = by_sylvite(sentences, weight_format)
        error = float((embeddings - expected).abs().max())
        cosine = float(functional.cosine_similarity(embeddings, expected).min())
        print(f"Sylvite {weight_format:5} {took}; error {error:.1e}; least cosine {cosine:.5f}")
        if not (error < LARGEST_F32_ERROR if weight_format == "f32" else cosine >= LEAST_COSINE):
            raise SystemExit(f"minilm: {weight_format} is too far from PyTorch")


if __name__ == "__main__":
    main()
