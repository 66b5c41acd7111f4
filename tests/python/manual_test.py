"""Runs the manual's Python blocks: each page's in order, in a process of their own.

A comment after a `print` is the line that it prints. A page that calls `init_process_group` runs on
two ranks, and blocks that name CUDA run only where there is a GPU.
"""

import io
import re
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from processes import on_ranks

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHOWN = re.compile(r"\bprint\(.*\)  # (.*)")


def blocks_of(page):
    """Each after as many empty lines as give it the page's line numbers."""
    text = page.read_text()
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in BLOCK.finditer(text)]


def cases():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks = blocks_of(page)
        on_cpu = [block for block in blocks if not re.search(r"\bcuda\b", block)]
        if on_cpu:
            yield pytest.param(page, on_cpu, False, id=page.name)
        if on_cpu != blocks:
            yield pytest.param(page, blocks, True, id=f"{page.name}-cuda")


def run_blocks(page, blocks):
    names = {"__name__": "__main__"}
    for block in blocks:
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(block, page, "exec"), names)
        if shown := SHOWN.findall(block):
            lines = printed.getvalue().splitlines()
            assert lines == shown, f"it prints {lines}, but shows {shown}"


@pytest.mark.parametrize(("page", "blocks", "needs_gpu"), list(cases()))
def test_a_page_runs_and_prints_what_it_shows(page, blocks, needs_gpu, tmp_path, request):
    if needs_gpu:
        request.getfixturevalue("gpu")
    ranks = 2 if any("init_process_group" in block for block in blocks) else 1
    on_ranks(ranks, tmp_path, run_blocks, page, blocks)


def test_a_wrong_output_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Sums\n\n```python\nprint(1 + 1)  # 3\n```\n")
    with pytest.raises(AssertionError, match=r"prints \['2'\], but shows \['3'\]"):
        run_blocks(page, blocks_of(page))
