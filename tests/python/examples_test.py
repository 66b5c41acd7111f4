"""Each example checks its own results, and fails if they are wrong."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def output_of(name):
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / name], text=True)
    assert re.search(r"Sylvite [\d.]+ ms, stock PyTorch [\d.]+ ms", printed)
    return printed


def test_cox_matches_the_packages_coefficients():
    rows = re.findall(r"^\w+ +(-?[\d.]+) +(-?[\d.]+)$", output_of("cox.py"), re.MULTILINE)
    assert len(rows) == 5
    assert all(abs(float(ours) - float(theirs)) < 1e-6 for ours, theirs in rows)


def test_mingru_learns():
    losses = [float(each) for each in re.findall(r"loss ([\d.]+)", output_of("mingru.py"))]
    assert losses[-1] < 0.6 * losses[0]


def test_mamba_learns_and_decodes_with_the_whole_sequences_logits():
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / "mamba.py"], text=True)
    losses = [float(each) for each in re.findall(r"loss ([\d.]+)", printed)]
    assert losses[-1] < 0.6 * losses[0]
    assert float(re.search(r"logits differ by (\S+)", printed)[1]) < 1e-4


def test_minilm_in_cpp_matches_pytorch():
    script = ROOT / "examples" / "minilm" / "minilm.py"
    printed = subprocess.check_output([sys.executable, script], text=True)
    rows = re.findall(r"Sylvite (\w+) .* error (\S+); least cosine (\S+)", printed)
    figures = {name: (float(error), float(cosine)) for name, error, cosine in rows}
    assert figures["f32"][0] < 1e-5
    assert min(figures["bf16"][1], figures["int8"][1]) >= 0.995
