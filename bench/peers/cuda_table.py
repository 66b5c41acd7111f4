"""Times on a GPU against their targets, as a Markdown table."""

import torch

from peers.checking import Checked
from peers.contest import OURS
from peers.figures import column_heads, duration, figure, giga, line
from peers.workloads import Workload

SHARE_OF_COPY_TARGETS = {"embedding_bag": 0.8, "logcumsumexp": 0.6, "linear_recurrence": 0.6}
RATIO_TARGETS = {
    "embedding_bag": 2,
    "logcumsumexp": 2,
    "linear_recurrence": 2,
    "selective_scan": 1,
    "matmul": 1,
}

WIDTHS = {
    "workload": 41,
    OURS: 8,
    "rate": 14,
    "PyTorch": 8,
    "ratio": 6,
    "of copy": 7,
    "target": 8,
    "share of target": 15,
    "kernel": 6,
}


def heading(copy_bandwidth: float) -> str:
    return f"""\
PyTorch {torch.__version__}. Ceiling: copy {giga(copy_bandwidth, "B")}
A ratio is PyTorch's median time over ours. "Of copy" counts each byte of a call's data once.
Targets apply to scaled rows: for the ratio, then for the share of copy. The worse share is shown.

{column_heads(WIDTHS)}"""


def target_cells(workload: Workload, ratio: float | None, of_copy: float) -> list[str]:
    targeted = workload.operator in RATIO_TARGETS and "no_cuda_target" not in workload.settings
    if not targeted or "scaled" not in workload.settings:
        return ["-", "-"]
    ratio_target = float(workload.settings.get("cuda_target", RATIO_TARGETS[workload.operator]))
    targets = [f"{ratio_target:g}x"]
    shares = [ratio / ratio_target] if ratio else []
    if copy_target := SHARE_OF_COPY_TARGETS.get(workload.operator):
        targets.append(f"{copy_target:.0%}")
        shares.append(of_copy / copy_target)
    return [", ".join(targets), f"{min(shares):.0%}" if shares else "-"]


def row(
    workload: Workload, checked: Checked, seconds: dict[str, float], copy_bandwidth: float
) -> str:
    trial, ours, theirs = checked.trial, seconds[OURS], seconds.get("PyTorch")
    ratio = theirs / ours if theirs else None
    of_copy = trial.traffic / ours / copy_bandwidth
    cells = [
        workload.name,
        duration(ours),
        giga(trial.amount / ours, trial.unit),
        duration(theirs) if theirs else "inexact" if checked.wrong_peers else "-",
        f"{figure(ratio)}x" if ratio else "-",
        f"{of_copy:.0%}",
        *target_cells(workload, ratio, of_copy),
        trial.kernel,
    ]
    return line(WIDTHS, cells)


def failed_row(workload: Workload, error: Exception) -> str:
    return line(WIDTHS, [workload.name, "FAILED", *["-"] * (len(WIDTHS) - 3), str(error)])
