"""The results file, in Markdown."""

from bundle.machine import SIMULATED
from bundle.running import Outcome
from peers.workloads import Workload

SIMULATION_NOTICE = """\
# Sylvite on a CUDA simulator

**No GPU ran any of this.** `CUDA_SIM` is set, so the kernels were interpreted on the CPU. The \
simulator does not model time, so there are no speeds or ratios here. PyTorch cannot use a \
simulated device, so the comparison with it was left out."""


def bullets(items: dict[str, str]) -> str:
    return "\n".join(f"- {name}: {text}" for name, text in items.items())


def section(title: str, text: str) -> str:
    return f"## {title}\n\n```\n{text}\n```"


def report(facts: dict[str, str], outcomes: dict[str, Outcome], workloads: list[Workload]) -> str:
    parts = [
        SIMULATION_NOTICE if SIMULATED else "# Sylvite on a GPU",
        bullets(facts),
        "## Outcome",
        bullets({name: outcome.summary for name, outcome in outcomes.items()}),
        *(section(name, outcome.output) for name, outcome in outcomes.items() if outcome.output),
        section("Workloads", "\n".join(map(str, workloads))),
    ]
    return "\n\n".join(parts) + "\n"
