"""Run the three operators on a real model's weights and English text, beside PyTorch.

Every run of one to four sentences is a passage. The model's embedding table is pooled over each
passage's tokens, the first layer's query weight turns the results into scores, and a scan gives
each score's running softmax normaliser over the passages.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from statistics import median

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional

import sylvite

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LONGEST_PASSAGE = 4  # Sentences.
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Step:
    title: str
    ours: Callable[[], None]
    out: torch.Tensor  # What `ours` writes.
    pytorch: Callable[[], torch.Tensor]
    expected: torch.Tensor  # From PyTorch in f64, all the way from the weights.


def tokenise_passages(sentences: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids and bag offsets: all one-sentence passages, then all of two, and so on."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    passages = [
        " ".join(sentences[start : start + length])
        for length in range(1, LONGEST_PASSAGE + 1)
        for start in range(len(sentences) - LONGEST_PASSAGE + 1)
    ]
    bags = [each.ids for each in tokenizer.encode_batch(passages, padding=None, truncation=None)]
    offsets = accumulate(map(len, bags[:-1]), initial=0)
    return torch.tensor(list(chain(*bags))), torch.tensor(list(offsets))


def make_steps(sentences: list[str], context: sylvite.Context) -> list[Step]:
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    table = weights["embeddings.word_embeddings.weight"].clone()
    query = weights["encoder.layer.0.attention.self.query.weight"].clone()
    tokens, offsets = tokenise_passages(sentences)
    shape = (LONGEST_PASSAGE, len(offsets) // LONGEST_PASSAGE, table.shape[1])
    pooled, scores, scanned, their_out = (torch.empty(shape) for _ in range(4))

    exact_pooled = functional.embedding_bag(tokens, table.double(), offsets, mode="mean")
    exact_scores = exact_pooled.view(shape) @ query.double().T

    bag_rows = pooled.flatten(0, 1)
    return [
        Step(
            f"embedding_bag: mean of {len(tokens)} tokens in {len(offsets)} passages, "
            f"from a {tuple(table.shape)} table",
            partial(
                sylvite.embedding_bag,
                table,
                tokens,
                offsets,
                mode="mean",
                out=bag_rows,
                context=context,
            ),
            bag_rows,
            partial(functional.embedding_bag, tokens, table, offsets, mode="mean"),
            exact_pooled,
        ),
        Step(
            f"matmul: {shape} by layer 0's query weight, {tuple(query.shape)} transposed",
            partial(sylvite.matmul, pooled, query, transpose_b=True, out=scores, context=context),
            scores,
            partial(torch.matmul, pooled, query.T, out=their_out),
            exact_scores,
        ),
        Step(
            f"logcumsumexp: {shape} along the passages",
            partial(sylvite.logcumsumexp, scores, 1, out=scanned, context=context),
            scanned,
            partial(torch.logcumsumexp, scores, 1, out=their_out),
            exact_scores.logcumsumexp(1),
        ),
    ]


def seconds_per_call(call: Callable[[], object]) -> float:
    time.sleep(0.05)  # Lets the other library's threads go idle.
    return median(timeit.repeat(call, number=1, repeat=50))


def run(step: Step, context: sylvite.Context) -> None:
    step.ours()
    our_error, their_error = (
        float((result - step.expected).abs().max()) for result in (step.out, step.pytorch())
    )
    print(f"\n{step.title}")
    print(f"  kernel  {context.last_kernel}")
    print(f"  error   {our_error:.1e} at most, against PyTorch in f64 (its f32: {their_error:.1e})")
    if not our_error < TOLERANCE:
        raise SystemExit(f"minilm: the error is above {TOLERANCE}")

    turns = [(seconds_per_call(step.ours), seconds_per_call(step.pytorch)) for _ in range(7)]
    ours, theirs = (median(seconds) * 1e3 for seconds in zip(*turns, strict=True))
    print(f"  time    {ours:.3f} ms; PyTorch in f32 {theirs:.3f} ms; ratio {theirs / ours:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, default=Path(__file__).with_name("sentences.txt"))
    path = parser.parse_args().text
    try:
        sentences = [line for line in path.read_text("utf-8").splitlines() if line.strip()]
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {path} as text: {error}")
    if len(sentences) < LONGEST_PASSAGE:
        parser.error(f"{path} needs at least {LONGEST_PASSAGE} sentences, one on each line")

    threads = torch.get_num_threads()
    context = sylvite.Context(threads=threads)
    steps = make_steps(sentences, context)
    print(f"{MODEL} on {len(sentences)} sentences; PyTorch {torch.__version__}; threads: {threads}")
    for step in steps:
        run(step, context)


if __name__ == "__main__":
    main()
