"""PyTorch's private names stand in one module, and Sylvite works without any one of them."""

import ast
import re
import subprocess
import sys
from pathlib import Path

from sylvite.torch import _private

PACKAGE = Path(__file__).parents[3] / "python"
NAMED_TUPLES = {"._fields", "._replace"}


def private_names_in(tree):
    """Those that it imports from PyTorch, or reads from anything but what is its own."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("torch"):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("torch"))
        elif isinstance(node, ast.Attribute):
            yield f".{node.attr}"


def test_no_other_file_names_one():
    files = [path for path in PACKAGE.rglob("*.py") if path.name != "_private.py"]
    text = "".join(path.read_text() for path in files)
    own = {*re.findall(r"def (_\w+)|self\.(_\w+)", text)}
    own = {f".{name}" for pair in own for name in pair} | NAMED_TUPLES
    used = {name for path in files for name in private_names_in(ast.parse(path.read_text()))}
    assert ".weight" in used
    assert {name for name in used - own if re.search(r"\._[^_]|experimental", name)} == set()
    for source in [*PACKAGE.rglob("*.cpp"), *PACKAGE.rglob("*.h")]:
        assert re.findall(r'(?:attr|interned)\("_[^_]', source.read_text()) == [], source


def test_everything_works_without_each():
    script = Path(__file__).with_name("without_private_names.py")
    printed = subprocess.check_output([sys.executable, script, *_private.LOOKED_FOR], text=True)
    assert len(_private.LOOKED_FOR) > 20
    assert printed.split() == [*_private.LOOKED_FOR, "all"]


def test_a_name_that_is_gone_for_good():
    script = """
import torch
del torch._C._is_tracing
import sylvite.torch as st
st.set_fallback(False)
x = torch.ones(2, requires_grad=True)
st.matmul(x, x).backward()
print(x.grad.tolist(), st.matmul(x.grad, x.grad).item())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[2.0, 2.0] 8.0\n"
