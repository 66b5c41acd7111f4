"""Draws the README's chart, docs/programs.svg, from the tables of docs/performance.md."""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from peers.saving import AHEAD, BEHIND

DOCS = Path(__file__).parents[1] / "docs"
# A heading, the text that a row of its table must have, and the rows' plain names.
GROUPS = [
    (
        "Serving from C++, beside ONNX Runtime",
        "",
        {
            "dlrm/1/f32": "Recommender (DLRM), 1 sample",
            "dlrm/2048/f32": "Recommender, 2048 samples",
            "dlrm/1/int8": "Recommender, 1 sample, our int8 beside f32",
            "minilm/1x16/f32": "Text encoder (MiniLM), 16 tokens",
            "minilm/16x128/f32": "Text encoder, 2048 tokens",
            "minilm/16x128/int8": "Text encoder, 2048 tokens, both int8",
        },
    ),
    (
        "A training step, beside PyTorch",
        "",
        {
            "train/mambapy": "Mamba, with our scan",
            "train/minGRU-recurrence": "minGRU, with our recurrence",
            "train/minGRU-pytorch": "minGRU, with accelerate() alone",
            "train/dlrm/multi-hot": "Recommender, many ids a feature",
            "train/dlrm/one-hot": "Recommender, one id a feature",
            "train/model2vec": "Text classifier, with accelerate() alone",
            "train/torchsurv": "Survival model, with accelerate() alone",
        },
    ),
    (
        "A recommender's training step, beside Meta's libraries",
        "FBGEMM|TorchRec",
        {
            "train/dlrm/multi-hot": "FBGEMM, many ids a feature",
            "train/dlrm/one-hot": "FBGEMM, one id a feature",
            "train/dlrm/two-ranks": "TorchRec, two processes",
        },
    ),
]


def ratio(page: str, name: str, mark: str) -> float:
    """The first ratio in the first such row."""
    rows = re.findall(rf"^\| {re.escape(name)} \|.*", page, re.MULTILINE)
    row = next(each for each in rows if re.search(mark, each))
    return float(re.findall(r"([\d.]+)x \|", row)[0])


def main() -> None:
    page = (DOCS / "performance.md").read_text("utf-8")
    chart = Figure((8, 5.4), layout="constrained")
    heights = [len(names) for _, _, names in GROUPS]
    panels = chart.subplots(len(GROUPS), sharex=True, height_ratios=heights)
    for axes, (heading, mark, names) in zip(panels, GROUPS, strict=True):
        ratios = [ratio(page, name, mark) for name in names]
        colours = [AHEAD if each >= 1 else BEHIND for each in ratios]
        axes.bar_label(axes.barh(list(names.values()), ratios, color=colours), fmt=" {:.2f}x")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_title(heading, loc="left", fontweight="bold")
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].xaxis.set_major_formatter("{x:g}x")
    panels[-1].set_xlabel("How many times as fast Sylvite is. Left of the line, it is slower.")
    chart.savefig(DOCS / "programs.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    with rc_context({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": ""}):
        main()
