"""./dev on a machine that it cannot serve."""

import platform
import runpy

import pytest

from tools.workspace import ROOT


@pytest.mark.parametrize(("system", "machine"), [("Darwin", "arm64"), ("Linux", "aarch64")])
def test_another_platform_gets_one_line(system, machine, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    advice = ". For AArch64, see docs/arm.md" if system == "Linux" else ""
    line = f"^dev: ./dev runs on x86-64 Linux only, and this is {system} on {machine}{advice}$"
    with pytest.raises(SystemExit, match=line):
        runpy.run_path(str(ROOT / "dev"))
